// What goes to a gateway and comes back, whether it is a child or a server.

import { InterlockError } from "./errors.js";
import type { Answer } from "./records.js";

/** Whose request it is. On an admin route, `subject` is the operator. */
export interface User {
  tenant?: string | undefined;
  subject?: string | undefined;
  claims?: Record<string, unknown> | undefined;
  agent?: string | undefined;
}

export interface Request {
  method: string;
  /** Below the agent's routes, unless it starts with /v1. */
  path: string;
  user?: User;
  body?: string;
  key?: string | undefined;
  /** Set if it is a call, which gets an answer whatever goes wrong. */
  tool?: string;
}

export interface Reply {
  status: number;
  body: unknown;
}

/** No reply came. */
export interface Lost {
  why: string;
  mayHaveArrived: boolean;
  callId?: string | undefined;
}

export interface Transport {
  send(request: Request): Promise<Reply | Lost>;
  /** Whether every user's tools can be listed at once, and whether they may differ by user. */
  listing(): Promise<{ listsEveryone: boolean; differsByUser: boolean }>;
  close(): Promise<void>;
}

export function wholePath(request: Request, agent: string): string {
  return request.path.startsWith("/v1/") ? request.path : `/v1/agents/${encodeURIComponent(agent)}${request.path}`;
}

export function query(fields: Record<string, string | number | boolean | null | undefined>): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined && value !== null);
  return `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

export function idOf(call: Answer | string): string {
  const id = typeof call === "string" ? call : call.id;
  if (!id) throw new TypeError("This answer names no recorded call. Make the same call again to learn how it stands.");
  return encodeURIComponent(id);
}

export function detailOf(reply: Reply): string {
  return (reply.body as { detail: string }).detail;
}

export async function ask<T>(transport: Transport, request: Request): Promise<T> {
  const reply = await transport.send(request);
  if ("status" in reply) {
    if (reply.status !== 200) throw new InterlockError(detailOf(reply));
    return reply.body as T;
  }
  if (request.tool === undefined) {
    throw new InterlockError(`${reply.why}.${reply.mayHaveArrived ? " Look at the ledger before you try again." : ""}`);
  }
  const error = reply.mayHaveArrived
    ? {
        code: "outcome_unknown",
        next: reply.callId ? "wait" : "retry_later",
        message: `It may have run. ${reply.why}. Send the same call again, unchanged, to learn how it stands.`,
      }
    : { code: "ledger_unavailable", next: "retry_later", message: `Not executed. ${reply.why}.` };
  return {
    id: reply.callId ?? "",
    tool: request.tool,
    status: reply.mayHaveArrived ? "unknown" : "refused",
    replayed: false,
    attempts: reply.callId ? 1 : 0,
    error,
    text: `${error.code}: ${error.message}`,
  } as T;
}
