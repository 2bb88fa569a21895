// A gateway that runs elsewhere.

import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import { text } from "node:stream/consumers";

import { Gateway, refuseOthers } from "./gateway.js";
import { parse, stringify } from "./json.js";
import { wholePath, type Lost, type Reply, type Request } from "./transport.js";

const MS_TO_ANSWER = 900_000;

export interface ConnectOptions {
  key?: string | undefined;
  agent?: string;
  requireRun?: boolean;
}

/** The runs and the tools of the gateway that `interlock serve` keeps at `url`. */
export function connect(url: string, { key, agent = "default", requireRun, ...others }: ConnectOptions = {}): Gateway {
  refuseOthers("connect", others);
  const base = new URL(url);
  const transport = {
    send: (request: Request) => send(base, key, request),
    listing: async () => ({ listsEveryone: false, differsByUser: true }),
    close: async () => {},
  };
  return new Gateway(transport, { agent, requireRun });
}

/** Each request has a connection of its own, so one that fails to connect is known not to have arrived. */
async function send(base: URL, key: string | undefined, request: Request): Promise<Reply | Lost> {
  const isSecure = base.protocol === "https:";
  const outgoing = (isSecure ? httpsRequest : httpRequest)(base, {
    method: request.method,
    path: base.pathname.replace(/\/$/, "") + wholePath(request, request.user?.agent ?? ""),
    headers: headersOf(request, key),
    agent: false,
    signal: AbortSignal.timeout(MS_TO_ANSWER),
  });
  let mayHaveArrived = false;
  outgoing.on("socket", (socket) => socket.on(isSecure ? "secureConnect" : "connect", () => (mayHaveArrived = true)));
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      outgoing.on("response", resolve).on("error", reject).end(Buffer.from(request.body ?? ""));
    });
    const status = response.statusCode ?? 0;
    const body = await text(response);
    if (status !== 200 && response.headers["content-type"] !== "application/problem+json") {
      return { why: `Something other than the gateway answered HTTP ${status}`, mayHaveArrived };
    }
    return { status, body: parse(body) };
  } catch (error) {
    const what = mayHaveArrived ? "gave no whole answer" : "cannot be reached";
    return { why: `The gateway ${what}: ${(error as Error).message}`, mayHaveArrived };
  }
}

function headersOf({ user = {}, key: requestKey }: Request, key: string | undefined): Record<string, string> {
  const named = Object.entries({
    "Content-Type": "application/json",
    Authorization: key && `Bearer ${key.trim()}`,
    "Idempotency-Key": requestKey,
    "Interlock-Tenant": user.tenant,
    "Interlock-Subject": user.subject,
    "Interlock-Claims": user.claims && stringify(user.claims),
  });
  // Node writes each character of a header as one byte.
  const asBytes = (value: string) => Buffer.from(value).toString("latin1");
  return Object.fromEntries(named.flatMap(([name, value]) => (value === undefined ? [] : [[name, asBytes(value)]])));
}
