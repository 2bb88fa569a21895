// What an agent can ask of a gateway.

import { stringify } from "./json.js";
import type { Answer } from "./records.js";
import { ask, idOf, query, type Transport, type User } from "./transport.js";

export type Arguments = Record<string, unknown> | string;
export type Query = Parameters<typeof query>[0];

export interface CallOptions {
  /** The `Idempotency-Key`. */
  key?: string | undefined;
  /** Why the model stopped, in its provider's words. */
  stopReason?: string | undefined;
}

export class Caller {
  constructor(
    readonly transport: Transport,
    readonly user: User,
    readonly run?: string | undefined,
    readonly requiresRun = false,
  ) {}

  ask<T>(method: string, path: string, body?: string, key?: string): Promise<T> {
    return ask(this.transport, { method, path, user: this.user, body: body ?? "", key });
  }

  async call(tool: string, given: Arguments, options: CallOptions & { step?: string | undefined }, flags: Query = {}) {
    const body = stringify({
      tool,
      arguments: typeof given === "string" ? given : stringify(given),
      run: this.run,
      stop_reason: options.stopReason,
      step: options.step,
      require_run: this.requiresRun || undefined,
    });
    const path = `/calls${query(flags)}`;
    return ask<Answer>(this.transport, { method: "POST", path, user: this.user, body, key: options.key, tool });
  }

  async look(call: Answer | string, flags: Query): Promise<Answer> {
    return this.ask("GET", `/calls/${idOf(call)}${query(flags)}`);
  }

  async wait(call: Answer | string, timeoutMs: number, flags: Query = {}): Promise<Answer> {
    const deadline = Date.now() + timeoutMs;
    for (;;) {
      const wait = `${Math.round(Math.min(Math.max(deadline - Date.now(), 0), 30_000))}ms`;
      const answer = await this.look(call, { wait, ...flags });
      if (answer.error?.next !== "wait" || Date.now() >= deadline) return answer;
    }
  }

  async withdraw(call: Answer | string): Promise<Answer> {
    return this.ask("DELETE", `/calls/${idOf(call)}`);
  }

  async confirm(call: Answer | string): Promise<Answer> {
    return this.ask("POST", `/calls/${idOf(call)}/confirm`);
  }

  async tools<T>(flags: Query): Promise<T[]> {
    return (await this.ask<{ tools: T[] }>("GET", `/tools${query(flags)}`)).tools;
  }
}
