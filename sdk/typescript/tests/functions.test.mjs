import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { test } from "node:test";

import { z } from "zod";

import { VERSION } from "../dist/binary.js";
import { connect, Interlock, NoEffect } from "../dist/index.js";
import { application, BINARY, childrenOf, command, eventually, GATED, isAlive, KEYLESS } from "./support.mjs";
import { listed, moduleUrl, ONCE, paying } from "./support.mjs";

function node(body) {
  const program = `
    import { appendFileSync } from "node:fs";
    import { Interlock } from ${moduleUrl("../dist/index.js")};
    import { childrenOf, ONCE } from ${moduleUrl("support.mjs")};
    const il = new Interlock();
    ${body}`;
  return spawnSync(process.execPath, ["--input-type=module", "--eval", program], { encoding: "utf8", timeout: 60_000 });
}

test("the package, its platforms and the binary have one version", () => {
  const manifest = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));
  const versions = [manifest.version, ...Object.values(manifest.optionalDependencies), VERSION];
  assert.deepEqual(new Set(versions), new Set([command("--version").stdout.trim().split(" ")[1]]));
});

test("a schema's defaults and refinements apply, and a function learns whose call it is", async (t) => {
  const il = application(t);
  const input = z.object({ city: z.string().refine((city) => city !== "Atlantis"), most: z.int().default(5) });
  const ship = il.write({ name: "ship", description: "Ship.", input, ...KEYLESS }, (given, context) => [given, context]);
  await il.run({ id: "r", tenant: "acme", subject: "ann" }, async (run) => {
    const [given, { id: _, ...context }] = await ship({ city: "Oslo" });
    assert.deepEqual(given, { city: "Oslo", most: 5 });
    assert.deepEqual(context, { tenant: "acme", subject: "ann", run: "r", attempt: 1 });
    assert.equal((await run.call("ship", { city: "Atlantis" })).status, "failed");
    assert.equal((await run.call("ship", { city: "Oslo", dry_run: true })).error.code, "arguments_invalid");
  });
  await assert.rejects(ship({ city: "Oslo" }), /run_required/);
});

test("values are exact, and a result that cannot be sent still counts as having run", async (t) => {
  const il = application(t);
  const echo = il.read({ name: "echo", description: "Echo.", input: { properties: { n: {} } } }, ({ n }) => ({
    n,
    text: `"${n}\u2028\n`,
    day: new Date(0),
    scan: Buffer.from([0xfb, 0xff, 0]),
  }));
  const n = 2n ** 70n + 1n;
  assert.deepEqual(await echo({ n }), { n, text: `"${n}\u2028\n`, day: "1970-01-01T00:00:00.000Z", scan: "+/8A" });

  il.write({ name: "pay", description: "Pay.", ...KEYLESS }, () => Number.NaN);
  const answer = await il.run("r").call("pay");
  assert.deepEqual([answer.status, answer.warnings.length], ["succeeded", 1]);
});

test("a program gets a long result whole", async (t) => {
  const all = [...Array(2000).keys()];
  const rows = application(t).read({ name: "rows", description: "List.", output: { max_bytes: 1000 } }, () => all);
  assert.deepEqual(await rows(), all);
});

test("NoEffect fails a write, and any other exception leaves it unknown and is kept from the model", async (t) => {
  const il = application(t);
  const logged = t.mock.method(console, "error", () => {});
  il.write({ name: "closed", description: "Ship.", ...ONCE }, () => Promise.reject(new NoEffect("closed", "No port.")));
  il.write({ name: "broken", description: "Ship.", ...ONCE }, () => Promise.reject(new Error("s3cret")));
  const [closed, broken] = [await il.run("r").call("closed"), await il.run("r").call("broken")];
  assert.deepEqual([closed.status, closed.error.code, broken.status], ["failed", "closed", "unknown"]);
  assert.doesNotMatch(JSON.stringify(broken), /s3cret/);
  assert.equal(logged.mock.callCount(), 1);
  assert.match(command("calls", "show", broken.id).stdout, /s3cret/);
  assert.equal((await il.resolve(broken, { happened: false, by: "dana" })).status, "failed");
});

test("a fault names the function's file and line, and a misspelt option is refused", async (t) => {
  const il = application(t);
  const line = readFileSync(new URL(import.meta.url), "utf8").split("\n").findIndex((text) => text.endsWith("// here"));
  il.write({ name: "pay", description: "Pay.", approval: "never" }, () => 1); // here
  const message = new RegExp(`functions.test.mjs:${line + 1}: .*does not answer \`idempotency\``);
  await assert.rejects(il.start(), { name: "ContractError", message });
  await assert.rejects(il.start(), { name: "ContractError", message });
  assert.throws(() => new Interlock({ require_run: true }), /no option `require_run`/);
});

test("a gated call is admitted, withdrawn or approved, and its end is an event", async (t) => {
  const il = application(t);
  const { paid } = paying(il, GATED);
  const settled = [];
  const stop = await il.on("call.settled", (event) => settled.push(event.call.status));
  const run = il.run({ id: "r", tenant: "acme" });
  assert.equal((await run.withdraw(await run.admit("pay", { cents: 1 }))).error.code, "call_withdrawn");
  const answer = await run.call("pay", { cents: 2 });
  await il.run({ id: "other", tenant: "other" }, () => il.approve(answer, { by: "dana" }));
  assert.deepEqual([(await run.wait(answer)).result, paid], ["Receipt 1", [["acme", "r", 2]]]);
  await eventually(() => settled.length === 2);
  assert.deepEqual(settled, ["refused", "succeeded"]);
  stop();
});

test("SIGKILL inside a function leaves unknown and no child, and a program ends by itself", async (t) => {
  application(t);
  const program = `
    il.write({ name: "pay", description: "Pay.", ...ONCE }, () => {
      appendFileSync("effects", childrenOf(process.pid) + "\\n");
      process.kill(process.pid, "SIGKILL");
    });
    console.log((await il.run("r").call("pay")).status);`;
  assert.equal(node(program).signal, "SIGKILL");
  const effects = readFileSync("effects", "utf8");
  assert.match(effects, /^\d+\n$/);
  await eventually(() => !isAlive(Number(effects)));
  assert.equal(listed()[0].status, "unknown");
  const repeat = node(program);
  assert.deepEqual([repeat.status, repeat.stdout, readFileSync("effects", "utf8")], [0, "unknown\n", effects]);
});

test("if the child dies its calls are unknown, and the next starts another", async (t) => {
  const il = application(t);
  const { pay } = paying(il, ONCE);
  il.write({ name: "kill", description: "Kill.", ...ONCE }, () => process.kill(childrenOf(process.pid)[0], "SIGKILL"));
  assert.equal((await il.run("r").call("kill")).status, "unknown");
  assert.equal(await pay({ cents: 1 }), "Receipt 1");
});

test("connect gives the same runs over a remote gateway", async (t) => {
  application(t);
  command("init");
  const gateway = spawn(BINARY, ["serve", "--listen", "127.0.0.1:0"]);
  t.after(() => gateway.kill());
  let url;
  createInterface(gateway.stderr).on("line", (line) => (url ??= line.split("listening on ")[1]));
  await eventually(() => url);
  const run = connect(url).run({ id: "r", tenant: "äcme" });
  const note = { text: "Buy milk", idempotency_key: "n-1" };
  assert.deepEqual([(await run.call("add_note", note)).replayed, (await run.call("add_note", note)).replayed], [false, true]);
  assert.equal(listed()[0].tenant, "äcme");
  gateway.kill();
  await once(gateway, "exit");
  assert.match((await run.call("add_note", note)).error.message, /^Not executed. The gateway cannot be reached/);
});

test("a misspelt option, or a tenant that was not found, sends nothing", async (t) => {
  const il = application(t);
  const { paid } = paying(il, KEYLESS);
  await assert.rejects(il.run("r").call("pay", { cents: 1 }, { stop_reason: "length" }), /no option `stop_reason`/);
  assert.throws(() => il.run({ id: "r", tenant: undefined }), /Leave it out/);
  assert.deepEqual(paid, []);
});
