// Runs the reference server's long tool as a task, with the official client, and prints what it saw.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" }, { capabilities: { tasks: {} } });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
await client.listTools();

const steps = new Set();
let last;
const call = { name: "simulate-research-query", arguments: { topic: "tides" } };
for await (last of client.experimental.tasks.callToolStream(call)) steps.add(last.type);
const { tasks } = await client.experimental.tasks.listTasks();
console.log(JSON.stringify({ steps: [...steps], content: last.result?.content, listed: tasks.map((task) => task.status) }));
await client.close();
