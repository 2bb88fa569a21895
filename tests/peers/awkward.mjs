// Servers on the official SDK that do what the protocol allows and few servers do.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const onHttp = process.argv[2] === "--http";
let calls = 0;

function start(transport) {
  const server = new Server({ name: "awkward", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, async () => {
    const description = onHttp ? "A job." : (await server.listRoots()).roots[0].uri;
    return { tools: [{ name: "job", description, inputSchema: { type: "object" } }] };
  });
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, extra) => {
    if (params.arguments.fail) throw Object.assign(new Error("quota"), { code: -32001, data: { retry: 5 } });
    extra.closeSSEStream?.();
    await new Promise((resolve) => setTimeout(resolve, 300));
    calls += 1;
    return { content: [{ type: "text", text: `job number ${calls} is done` }], structuredContent: { id: 7 } };
  });
  return server.connect(transport);
}

const events = [];
const eventStore = {
  storeEvent: async (stream, message) => String(events.push({ stream, message }) - 1),
  async replayEventsAfter(last, { send }) {
    const { stream } = events[Number(last)];
    for (const [index, event] of events.entries()) {
      if (index > Number(last) && event.stream === stream) await send(String(index), event.message);
    }
    return stream;
  },
};

if (onHttp) {
  const sessions = new Map();
  const listener = createServer(async (request, response) => {
    let transport = sessions.get(request.headers["mcp-session-id"]);
    if (!transport) {
      const onsessioninitialized = (id) => sessions.set(id, transport);
      const options = { sessionIdGenerator: randomUUID, eventStore, retryInterval: 600, onsessioninitialized };
      transport = new StreamableHTTPServerTransport(options);
      await start(transport);
    }
    await transport.handleRequest(request, response);
  });
  listener.listen(0, "127.0.0.1", () => console.log(listener.address().port));
} else {
  console.error("Please sign in.");
  await start(new StdioServerTransport());
}
