// The adapter on the real framework, with a scripted model. INTERLOCK_CUT_STEP=1 tries every cut.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { test } from "node:test";

import { z } from "zod";

import { agentOn, answering } from "./agent.mjs";
import { startModel } from "./model.mjs";
import { application, BINARY, command, GATED, KEYLESS, listed, moduleUrl, paying } from "./support.mjs";

const PAY = { tool: "pay", written: '{"cents": 12500}' };
const lines = [1, 2, 3, 4, 5, 6].map((n) => `Line ${n}: the "quarterly" total is ${n * 1250} euros.`);
const WHOLE = `{"path": "reports/summary.md", "content": ${JSON.stringify(lines.join("\n"))}, "mode": 420}`;

for (const streams of [false, true]) {
  const way = streams ? "streamText" : "generateText";

  test(`${way}: no cut runs the function, and the model is told to send it again`, async (t) => {
    const [il, model, written] = [application(t), await startModel(t), []];
    const input = z.object({ path: z.string(), content: z.string(), mode: z.int().default(384) });
    il.write({ name: "write_file", description: "Write.", input, ...KEYLESS }, (file) => written.push(file));
    const agent = await agentOn(il, model.url, { streams });
    const cuts = [{ written: WHOLE, stop: "length" }];
    for (let cut = 0; cut < WHOLE.length; cut += Number(process.env.INTERLOCK_CUT_STEP ?? 49)) {
      cuts.push({ written: WHOLE.slice(0, cut), stop: "length" }, { written: WHOLE.slice(0, cut) });
    }
    for (const cut of cuts) {
      model.play({ tool: "write_file", ...cut });
      assert.deepEqual([(await agent("Write it.")).text, written], ["All done.", []]);
      assert.match(model.told(), cut.written ? /arguments_truncated: Not executed.*again/ : /Not executed/);
    }
    model.play({ tool: "write_file", written: WHOLE });
    await agent("Write it.");
    assert.deepEqual(written, [JSON.parse(WHOLE)]);
  });

  test(`${way}: each call_0 is a new call, two equal keys are refused, and the model sees no stamp`, async (t) => {
    const [il, model] = [application(t), await startModel(t)];
    const { paid } = paying(il, KEYLESS);
    model.play(PAY, PAY, { tool: "pay", written: '{"cents": 1, "cents": 2}' });
    await (await agentOn(il, model.url, { streams }))("Pay.");
    assert.equal(paid.length, 2);
    assert.match(model.told(), /arguments_malformed/);
    assert.doesNotMatch(JSON.stringify(model.requests), /_il|interlock/);
  });

  test(`${way}: a paused call survives its process, and no resume is an approval`, async (t) => {
    const [il, model] = [application(t), await startModel(t)];
    const program = `
      import { writeFileSync } from "node:fs";
      import { Interlock } from ${moduleUrl("../dist/index.js")};
      import { agentOn, answering } from ${moduleUrl("agent.mjs")};
      import { GATED, paying } from ${moduleUrl("support.mjs")};
      const il = new Interlock();
      paying(il, GATED);
      const agent = await agentOn(il, "${model.url}", { onPending: "interrupt", streams: ${streams} });
      await il.run({ id: "r", tenant: "acme" }, async () => {
        writeFileSync("paused.json", JSON.stringify(await agent(answering(await agent("Pay."), true))));
      });
      process.kill(process.pid, "SIGKILL");`;
    model.play(PAY);
    const first = spawn(process.execPath, ["--input-type=module", "--eval", program], { stdio: "inherit" });
    assert.deepEqual(await once(first, "exit"), [null, "SIGKILL"]);
    const paused = JSON.parse(readFileSync("paused.json", "utf8"));
    assert.deepEqual([paused.waiting.length, model.requests.length, listed().length], [1, 1, 1]);
    assert.equal(command("calls", "approve", listed()[0].id).status, 0);

    const { paid } = paying(il, GATED);
    const agent = await agentOn(il, model.url, { onPending: "interrupt", streams });
    for (const _ of ["once", "twice"]) {
      const resumed = await il.run({ id: "r", tenant: "acme" }, () => agent(answering(paused, true)));
      assert.equal(resumed.text, "All done.");
      assert.match(model.told(), /Receipt 1/);
    }
    assert.deepEqual(paid, [["acme", "r", 12500]]);
  });

  test(`${way}: a rejection in the framework withdraws the call`, async (t) => {
    const [il, model] = [application(t), await startModel(t)];
    paying(il, GATED);
    const agent = await agentOn(il, model.url, { onPending: "interrupt", streams });
    model.play(PAY);
    await agent(answering(await agent("Pay."), false));
    assert.deepEqual((await il.calls()).map((call) => call.error.code), ["call_withdrawn"]);
  });

  test(`${way}: behind a guard that retries, the task is finished after a cut turn`, async (t) => {
    const [il, model] = [application(t), await startModel(t)];
    const { paid } = paying(il, KEYLESS);
    const guard = spawn(BINARY, ["guard", model.url, "--on-cut", "retry", "--listen", "127.0.0.1:0"]);
    t.after(() => guard.kill("SIGKILL"));
    const [line] = await once(createInterface(guard.stderr), "line");
    model.play({ tool: "pay", written: '{"cents": 125', stop: "length" }, PAY);
    const agent = await agentOn(il, line.split("listening on ")[1], { streams });
    assert.deepEqual([(await agent("Pay.")).text, paid], ["All done.", [["default", null, 12500]]]);
    assert.match(JSON.stringify(model.requests[1]), /was withheld and did not run/);
  });
}

for (const way of ["ambient", "context"]) {
  test(`one agent serves fifty users at once, by the ${way} run`, async (t) => {
    const [il, model] = [application(t), await startModel(t)];
    const { paid } = paying(il, KEYLESS);
    const optionsOf = (user) => ({ id: `r${user}`, tenant: `t${user}` });
    const run = way === "context" ? ({ user }) => il.run(optionsOf(user)) : undefined;
    const agent = await agentOn(il, model.url, { run });
    model.answerWith(({ messages }) =>
      messages.length > 1 ? { text: "All done." } : { tool: "pay", written: `{"cents": ${messages[0].content}}` },
    );
    const users = [...Array(50).keys()];
    const serve = (user) => (run ? agent(`${user}`, { user }) : il.run(optionsOf(user), () => agent(`${user}`)));
    await Promise.all(users.map(serve));
    assert.deepEqual(paid.toSorted((a, b) => a[2] - b[2]), users.map((user) => [`t${user}`, `r${user}`, user]));
  });
}

test("each user is offered only their own tools, and a pending call is told by default", async (t) => {
  const [il, model] = [application(t), await startModel(t)];
  paying(il, { available_when: "caller.claims.desk == 'billing'", ...GATED });
  const agent = await agentOn(il, model.url);
  const attempt = async (desk) => {
    model.play(PAY);
    await il.run({ id: "r", subject: desk, claims: { desk } }, () => agent("Pay."));
    return [model.requests[0].tools.some((tool) => tool.function.name === "pay"), /"(\w+): Not/.exec(model.told())[1]];
  };
  assert.deepEqual(await attempt("billing"), [true, "approval_required"]);
  assert.deepEqual(await attempt("sales"), [false, "unknown_tool"]);
});
