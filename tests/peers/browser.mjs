// Chromium, for the scripts that use the console. It loads nothing from outside this machine.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim();
const args = ["--disable-quic", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
export const browser = await chromium.launch({ executablePath, args });

export async function newPage(options = {}) {
  const page = await browser.newPage({ viewport: { width: 1040, height: 760 }, locale: "en-GB", ...options });
  page.on("pageerror", (error) => assert.fail(error));
  page.on("dialog", () => assert.fail("markup has run"));
  return page;
}

/** As a person would, who has taken a moment to read: a card that has just moved ignores its buttons. */
export async function press(name, within) {
  const button = within.getByRole("button", { name, exact: true });
  await button.waitFor();
  await button.page().waitForTimeout(900);
  await button.click();
}

/** Checks that the page fits a phone. With a folder, it keeps screenshots. */
export async function look(page, name, pictures) {
  for (const [suffix, colorScheme, width] of [["-phone", "light", 375], ["-dark", "dark", 1040], ["", "light", 1040]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 760 });
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name}${suffix} is too wide`);
    if (pictures) await page.screenshot({ path: `${pictures}/${name}${suffix}.png`, fullPage: true });
  }
}
