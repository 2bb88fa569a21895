// A Chat Completions server on loopback that says what it is told to.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const DONE = { text: "All done." };

export async function startModel(t) {
  const model = {
    play(...turns) {
      model.answerWith(() => turns.shift() ?? DONE);
    },
    answerWith(turnFor) {
      Object.assign(model, { turnFor, requests: [] });
    },
    told: () => JSON.stringify(model.requests.at(-1).messages.at(-1)),
  };
  const server = createServer(async (request, response) => {
    const asked = await json(request);
    model.requests.push(asked);
    const turn = model.turnFor(asked);
    response.setHeader("Content-Type", asked.stream ? "text/event-stream" : "application/json");
    response.end(asked.stream ? streamed(turn) : whole(turn));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  model.play();
  return Object.assign(model, { url: `http://127.0.0.1:${server.address().port}` });
}

function choice(fields) {
  const usage = { prompt_tokens: 9, completion_tokens: 20, total_tokens: 29 };
  return JSON.stringify({ id: "chatcmpl-1", created: 1, model: "m", usage, choices: [{ index: 0, ...fields }] });
}

function call(tool, text) {
  return { index: 0, id: "call_0", type: "function", function: { name: tool, arguments: text } };
}

function stopOf({ tool, stop }) {
  return stop ?? (tool ? "tool_calls" : "stop");
}

function whole(turn) {
  const calls = turn.tool && [call(turn.tool, turn.written)];
  const message = { role: "assistant", content: turn.text ?? "", tool_calls: calls };
  return choice({ message, finish_reason: stopOf(turn) });
}

function streamed(turn) {
  const deltas = [{ role: "assistant", content: turn.text ?? "" }];
  if (turn.tool) {
    deltas.push({ tool_calls: [call(turn.tool, "")] });
    for (const piece of turn.written.match(/.{1,24}/gs) ?? []) {
      deltas.push({ tool_calls: [{ index: 0, function: { arguments: piece } }] });
    }
  }
  const chunks = [...deltas.map((delta) => choice({ delta })), choice({ delta: {}, finish_reason: stopOf(turn) })];
  return [...chunks, "[DONE]"].map((data) => `data: ${data}\n\n`).join("");
}
