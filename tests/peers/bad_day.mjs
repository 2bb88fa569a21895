// One case for each way in which a console can mislead. The first argument is a gateway, and the second names the cases.
import assert from "node:assert/strict";
import { browser, look, newPage, press } from "./browser.mjs";

const [origin, part, pictures] = process.argv.slice(2);
const page = await newPage();
const card = (text) => page.locator("article", { hasText: text });

async function ask(key, path, body) {
  const request = { headers: { authorization: `Bearer ${key}` }, ...(body && { method: "POST", body: JSON.stringify(body) }) };
  return (await fetch(`${origin}/v1${path}`, request)).json();
}
const call = (tool, args, run) => ask("bot", "/agents/default/calls", { tool, arguments: args, run });
const statusOf = async ({ id }) => (await ask("olga", `/admin/calls/${id}`)).status;
const deny = ({ id }) => ask("olga", `/admin/calls/${id}/deny`, { reason: "Not today" });

async function signIn(browsing) {
  await browsing.goto(`${origin}/console`);
  await browsing.getByLabel("token").fill("dana");
  await browsing.keyboard.press("Enter");
  await browsing.getByRole("heading", { name: "Needs you" }).waitFor();
}

const inbox = {
  async "a slow double click decides only the call that was read"() {
    for (const javaScriptEnabled of [true, false]) {
      const calls = [await call("gated", { first: javaScriptEnabled }), await call("gated", { second: javaScriptEnabled })];
      const browsing = await newPage({ javaScriptEnabled });
      await signIn(browsing);
      const { x, y } = await browsing.getByRole("button", { name: "Approve" }).first().boundingBox();
      await browsing.mouse.click(x + 10, y + 10);
      await browsing.getByRole("status").getByText("approved").waitFor();
      await browsing.waitForTimeout(1000);
      await browsing.mouse.click(x + 10, y + 10);
      await browsing.waitForTimeout(300);
      assert.equal(await statusOf(calls[1]), "pending");
      await deny(calls[1]);
      await ask("bot", `/agents/default/calls/${calls[0].id}?wait=30s`);
      await browsing.close();
    }
  },
  async "a quick double click is one decision, shown as made"() {
    const { id } = await call("gated", { order: "quick" });
    await page.reload();
    const fields = await card("quick").locator("form").evaluate((form) => Object.fromEntries(new FormData(form)));
    await card("quick").getByRole("button", { name: "Approve" }).dblclick();
    await card("quick").getByRole("status").getByText("succeeded").waitFor();
    assert.equal(await card("quick").getByRole("alert").count(), 0);
    const again = await page.request.post(`${origin}/console/calls/${id}`, { form: { ...fields, action: "approve" } });
    assert.equal(again.status(), 200);
    const { story } = await ask("olga", `/admin/calls/${id}`);
    assert.equal(story.filter(({ event }) => event === "approved").length, 1);
  },
  async "a call that was decided elsewhere shows who decided what, and a typed reason stays"() {
    const calls = [await call("gated", { order: "elsewhere" }), await call("gated", { order: "typing" })];
    await card("typing").getByLabel("Reason").fill("Half a thou");
    await deny(calls[0]);
    await card("elsewhere").getByText("denied by olga Not today").waitFor();
    assert.equal(await card("elsewhere").getByRole("button").count(), 0);
    assert.equal(await card("typing").getByLabel("Reason").inputValue(), "Half a thou");
    await page.reload();
    assert.equal(await card("typing").getByLabel("Reason").inputValue(), "Half a thou");
    await deny(calls[1]);
  },
  async "a long argument is folded, and all of it can be read"() {
    const long = await call("gated", { lines: Array.from({ length: 5000 }, (_, n) => `line ${n}`) });
    await card("line 4999").getByText("Scroll the box").waitFor();
    assert.ok((await card("line 4999").boundingBox()).height < 900);
    await card("line 4999").locator("pre").press("End");
    const isAtItsEnd = (box) => box.scrollTop > 0 && box.scrollTop + box.clientHeight >= box.scrollHeight - 2;
    await page.waitForFunction(isAtItsEnd, await card("line 4999").locator("pre").elementHandle());
    await deny(long);
  },
  async "many calls are counted, come oldest first, and are all within reach"() {
    for (let n = 0; n < 30; n++) await call("gated", { order: `many-${n}.` });
    await page.reload();
    assert.match(await page.locator("article").first().innerText(), /many-0\./);
    await call("gated", { order: "newest" });
    await page.getByRole("link", { name: "Approvals 31" }).waitFor();
    assert.match(await page.title(), /^\(31\)/);
    await press("Deny", card("many-0."));
    await card("many-25.").waitFor();
    await page.getByRole("link", { name: "Later calls" }).click();
    await card("newest").waitFor();
  },
};

const others = {
  async "search finds the calls about one order"() {
    await Promise.all(["A-1", "A-2"].map((order) => call("echo", { order })));
    await page.getByRole("link", { name: "Calls" }).click();
    await page.getByLabel("A value").fill("a-1");
    await page.keyboard.press("Enter");
    await page.waitForURL(/q=a-1/);
    assert.equal(await page.locator("tbody tr").count(), 1);
    await look(page, "search", pictures);
  },
  async "the form for an unknown outcome says what the rollback needs"() {
    await call("lost", { order: "lost" });
    await call("gated", { order: "A-7" });
    await page.goto(`${origin}/console`);
    await card("lost").getByText("A rollback by echo needs result.id").waitFor();
    await card("A-7").getByRole("meter").waitFor();
    await look(page, "waiting", pictures);
  },
  async "a run's rollback has a preview and a report, and each compensation leads to its call"() {
    await call("echo", { order: "sent" }, "trip");
    const booked = await call("book", { id: "B-9" }, "trip");
    await page.goto(`${origin}/console/run?id=trip&tenant=acme`);
    await page.getByText("Roll back the run").click();
    await page.locator("li", { hasText: "is undone by echo" }).getByText("B-9").waitFor();
    await page.getByText("echo is irreversible").waitFor();
    await look(page, "preview", pictures);
    await press("Confirm", page);
    await page.getByRole("heading", { name: "Undone: 1", exact: true }).waitFor();
    await page.getByRole("heading", { name: "Not undone: 1" }).waitFor();
    await page.locator("#undone a").last().click();
    await page.getByRole("link", { name: booked.id }).click();
    await page.getByText("Undone by").waitFor();
  },
  async "a halted run warns until it is resumed"() {
    const { id } = await call("plan", {}, "stuck");
    await page.goto(`${origin}/console/calls/${id}`);
    await page.getByText("The run is halted by plan").waitFor();
    await page.getByRole("link", { name: "stuck" }).click();
    await press("Resume", page);
    await page.getByText("The run is halted").waitFor({ state: "detached" });
  },
  async "a pause shows on every page, and its banner goes with it"() {
    await page.getByRole("link", { name: "Pauses" }).click();
    await page.getByLabel("Tool").fill("book");
    await page.getByLabel("Reason").fill("Double bookings");
    await press("Pause", page);
    await card("Double bookings").waitFor();
    await look(page, "pauses", pictures);
    assert.equal((await call("book", { id: "B-10" })).error.code, "paused");
    const watching = await newPage();
    await signIn(watching);
    await watching.getByText("Paused: writes of the tool book").waitFor();
    await page.getByText("Lift", { exact: true }).click();
    await press("Confirm", page);
    await watching.getByText("Paused:").waitFor({ state: "detached" });
  },
  async "the catalog has every tool, with its limits and failure rules"() {
    await page.getByRole("link", { name: "Catalog" }).click();
    for (const text of ["none has it", "5 calls in 1m", "held until an operator resolves it"]) await card("spare").getByText(text).waitFor();
    await page.getByRole("link", { name: "Budgets" }).click();
    await page.getByText("0 of 100 used").waitFor();
  },
  async "an observed rule is counted, and leads to the calls that it would have stopped"() {
    for (const cents of [5, 500, 700]) assert.equal((await call("tried", { cents })).status, "succeeded");
    await page.goto(`${origin}/console/observed`);
    const row = page.locator("tbody tr", { hasText: "args.cents < 100" });
    assert.equal(await row.locator("td").last().innerText(), "2");
    await look(page, "observed", pictures);
    await row.getByRole("link", { name: "tried" }).click();
    await page.waitForURL(/observed=true/);
    assert.equal(await page.locator("tbody tr").count(), 2);
  },
  async "a wrong address gives a page with a way back"() {
    for (const path of ["/console/nothing", "/console/calls/nothing", "/console/calls?limit=x", "/console/sign-out", "/"]) {
      await page.goto(origin + path);
      await page.getByRole("link", { name: "Back to what needs you" }).waitFor();
    }
  },
  async "the cookie is no key, and ends with the session"() {
    await page.goto(`${origin}/console`);
    const [{ name, value }] = await page.context().cookies();
    const status = async (path, headers) => (await fetch(origin + path, { headers })).status;
    assert.equal(await status("/v1/admin/calls", { authorization: `Bearer ${value}` }), 401);
    assert.equal(await status("/console", { cookie: `${name}=${value}` }), 200);
    await press("Sign out", page);
    await page.getByLabel("token").waitFor();
    assert.equal(await status("/console", { cookie: `${name}=${value}` }), 401);
  },
};

await signIn(page);
for (const [name, test] of Object.entries({ inbox, others }[part])) {
  console.error(name);
  await test();
}
await browser.close();
