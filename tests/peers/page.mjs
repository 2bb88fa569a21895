// A page on each of two origins tries an MCP session in Chromium. Prints what each could read.
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

const [url, ...origins] = process.argv.slice(2);
const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-quic", "--disable-gpu"] });

async function useMcp(endpoint) {
  const headers = { "Content-Type": "application/json", Accept: "application/json, text/event-stream" };
  const post = (method, params) => {
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
    return fetch(endpoint, { method: "POST", headers, body });
  };
  const greeted = await post("initialize", { protocolVersion: "2025-11-25", capabilities: {} });
  const session = greeted.headers.get("Mcp-Session-Id");
  Object.assign(headers, { "MCP-Protocol-Version": "2025-11-25" }, session && { "Mcp-Session-Id": session });
  const called = await (await post("tools/call", { name: "echo", arguments: { word: "hello" } })).text();
  const operators = await fetch(new URL("/v1/admin/calls", endpoint)).catch(() => null);
  return { hasResult: called.includes("hello"), readsOperatorRoutes: operators !== null };
}

const seen = [];
for (const origin of origins) {
  const page = await browser.newPage();
  await page.goto(origin);
  seen.push(await page.evaluate(useMcp, url).catch(() => "blocked"));
}
await browser.close();
console.log(JSON.stringify(seen));
