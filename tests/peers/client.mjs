// Makes the requests of a plan with the official TypeScript client, and prints the results as JSON.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { server, mode, requests, root } = JSON.parse(process.argv[2]);
const capabilities = root ? { roots: { listChanged: true }, sampling: {}, elicitation: { form: {} } } : {};
const client = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation: { mode } });
let rootsGiven = Promise.resolve();
if (root) {
  rootsGiven = new Promise((resolve) => {
    client.setRequestHandler("roots/list", () => {
      setTimeout(resolve, 500);
      return { roots: [{ uri: root }] };
    });
  });
  client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { name: "Ada" } }));
  const content = { type: "text", text: "Paris" };
  client.setRequestHandler("sampling/createMessage", () => ({ role: "assistant", model: "m", content }));
}
await client.connect(
  Array.isArray(server)
    ? new StdioClientTransport({ command: server[0], args: server.slice(1), env: process.env })
    : new StreamableHTTPClientTransport(new URL(server)),
);
await rootsGiven;

const results = [client.getServerVersion(), client.getInstructions() ?? null];
for (const [method, params] of requests) {
  results.push(await client[method](params).catch((error) => ({ raised: error.message })));
}
await client.close();
console.log(JSON.stringify(results));
