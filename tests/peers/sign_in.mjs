// People sign in through nginx with a real provider, approve a call together, and sign out.
import assert from "node:assert/strict";
import { browser, newPage, press } from "./browser.mjs";

const [site, ...gateways] = process.argv.slice(2);

async function signIn(name) {
  const page = await newPage({ ignoreHTTPSErrors: true });
  await page.goto(`${site}/console?status=pending`);
  await page.getByRole("link", { name: "identity provider" }).click();
  await page.locator("[name=login]").fill(name);
  await page.locator("[name=password]").fill("any");
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Continue" }).click();
  await page.waitForURL((url) => url.origin === site);
  return page;
}

await (await signIn("mallory.sales")).getByText("in none of the groups").waitFor();
const olga = await signIn("olga.oncall");
await olga.getByText("You are not in such a group").waitFor();
assert.equal(await olga.getByRole("button", { name: "Approve" }).count(), 0);
await olga.goto(`${site}/console/callback?code=stolen&state=guessed`);
await olga.getByText("was not begun in this browser").waitFor();

const fay = await signIn("fay.finance");
assert.equal(fay.url(), `${site}/console?status=pending`);
await press("Approve", fay);
await fay.getByText("Approved by fay.finance@acme.example. 1 more to go").waitFor();
const fayAgain = await signIn("fay.finance");
await fayAgain.getByText("1 more to go").waitFor();
assert.equal(await fayAgain.getByRole("button", { name: "Approve" }).count(), 0);
await press("Approve", await signIn("gus.finance"));
await fay.getByRole("status").getByText("succeeded").waitFor();

const cookie = (await fay.context().cookies(`${site}/console`)).find(({ name }) => name === "interlock_session");
assert.ok(cookie.secure && cookie.httpOnly);
const statuses = (path, headers) => Promise.all(gateways.map(async (url) => (await fetch(url + path, { headers })).status));
const withCookie = { cookie: `${cookie.name}=${cookie.value}` };
assert.deepEqual(await statuses("/console", withCookie), [200, 200]);
assert.deepEqual(await statuses("/v1/admin/calls", withCookie), [401, 401]);
assert.deepEqual(await statuses("/v1/admin/calls", { authorization: `Bearer ${cookie.value}` }), [401, 401]);
await press("Sign out", fay);
await fay.getByRole("heading", { name: "Sign in" }).waitFor();
assert.deepEqual(await statuses("/console", withCookie), [401, 401]);
await browser.close();
