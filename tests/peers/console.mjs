// An operator's day in Chromium, on the gateway of `interlock demo --serve`. With a folder, it keeps screenshots.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { browser, look as lookAt, newPage, press as pressIn } from "./browser.mjs";

const [link, shop, pictures] = process.argv.slice(2);
const { origin, hash } = new URL(link);
const page = await newPage();

const press = (name, within = page) => pressIn(name, within);
const look = (name) => lookAt(page, name, pictures);
const card = (text) => page.locator("article", { hasText: text });
const refunds = async () => (await (await fetch(`${shop}/refunds?tenant_id=default`)).json()).refunds;
async function call(run, tool, args) {
  const body = JSON.stringify({ run, tool, arguments: args });
  return (await fetch(`${origin}/v1/agents/support/calls`, { method: "POST", body })).json();
}


await page.goto(`${origin}/console`);
await page.keyboard.type("wrong\n");
await page.getByRole("alert").waitFor();
await look("sign-in");
await page.getByLabel("token").fill(hash.split("=")[1]);
await page.keyboard.press("Enter");
await card("A1005").getByText("Yes, by cancel_refund").waitFor();
await look("inbox");

// A new call appears by itself, and what was being typed stays. Enter in a field decides nothing.
await card("A1005").getByLabel("Reason").fill("Saw the photo");
await page.keyboard.press("Enter");
const markup = "<img src=x onerror=alert(1)></pre><script>alert(1)</script>";
const email = await call("r", "send_email", { to: "shop@elm.example", subject: markup, body: "a\u202eb", idempotency_key: "e-2" });
await card(markup).getByText("a\\u{202e}b").waitFor();
assert.equal((await refunds()).length, 1);

// Another port of this machine gets the cookie sent along, and must still be refused.
const proof = await card(markup).locator("[name=proof]").inputValue();
const form = `<form method=post action="${origin}/console/calls/${email.id}"><input name=proof value=${proof}><button name=action value=approve>Win</button>`;
const site = createServer((_, reply) => reply.setHeader("content-type", "text/html").end(form)).listen(0, "127.0.0.1");

await page.waitForTimeout(900);
await card("A1005").getByLabel("Reason").focus();
await page.keyboard.press("Tab");
await page.keyboard.press("Enter");
await page.getByRole("status").waitFor();
await page.goto(`http://127.0.0.1:${site.address().port}`);
await press("Win");
await page.getByText("did not come from the console").waitFor();
await look("trouble");
site.close();

await page.goto(`${origin}/console`);
await press("Deny", card(markup));
await page.getByRole("status").getByText("refused").waitFor();
await card("desk lamp").getByLabel("Its result").fill(JSON.stringify(markup));
await press("It happened", card("desk lamp"));
await card("desk lamp").getByText("resolved as happened").waitFor();
await look("decided");
await card("desk lamp").getByRole("link").first().click();
await page.locator("pre", { hasText: markup }).waitFor();
assert.equal(await page.locator("main img, main script").count(), 0);

await page.getByRole("link", { name: "Calls" }).click();
await page.getByRole("img", { name: "Calls by status" }).waitFor();
await look("calls");
await page.getByLabel("Status", { exact: false }).first().selectOption("succeeded");
await page.getByLabel("Tool").fill("refund_order");
await press("Search");
await page.waitForURL(/tool=refund_order/);
await page.getByRole("link", { name: "refund_order" }).first().click();
await page.getByText("Saw the photo").first().waitFor();
await page.getByText("Roll back", { exact: true }).click();
await look("call");
await press("Confirm", page.locator("details[open]"));
await page.locator(".badge.rolled_back").waitFor();

await page.goto(`${origin}/console/run?id=ticket-41`);
await page.getByText("Roll back the run").click();
await press("Confirm");
await page.locator(".badge.rolled_back").waitFor();
await look("run");
assert.deepEqual((await refunds()).map((refund) => refund.status), ["cancelled", "cancelled"]);

await page.getByRole("link", { name: "Catalog" }).click();
await card("refund_order").getByText("undone by cancel_refund").first().waitFor();
await look("catalog");
await press("Sign out");
await page.getByLabel("token").waitFor();
await page.goto("about:blank");
await page.goto(link);
await page.getByText("Nothing is waiting").waitFor();
await browser.close();
