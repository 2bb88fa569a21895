// A gateway as an agent sees it, and its runs.

import { AsyncLocalStorage } from "node:async_hooks";

import { Caller, type Arguments, type CallOptions } from "./caller.js";
import { stringify } from "./json.js";
import type { Answer, Turn, Verdict } from "./records.js";
import { query, type Transport, type User } from "./transport.js";

export type { CallOptions };

export interface RunOptions extends User {
  id: string;
}

export interface TurnOptions {
  strict?: boolean;
  maxTokens?: number;
  key?: string;
}

/** The key of what the SDK's own modules share. The package does not export it. */
export const CALLER = Symbol("caller");

/** What `Interlock` and `connect` have in common. Adapters take either. */
export class Gateway {
  protected entered = new AsyncLocalStorage<Caller>();
  #transport: Transport;
  #agent: string | undefined;
  #requiresRun: boolean;

  constructor(transport: Transport, options: { agent?: string | undefined; requireRun?: boolean | undefined }) {
    this.#transport = transport;
    this.#agent = options.agent;
    this.#requiresRun = options.requireRun ?? false;
  }

  /** One task of one user. Within `work`, every call of this gateway's tools belongs to it. */
  run(options: RunOptions | string): Run;
  run<T>(options: RunOptions | string, work: (run: Run) => T): T;
  run<T>(options: RunOptions | string, work?: (run: Run) => T): Run | T {
    const { id, tenant, subject, claims, agent = this.#agent, ...others }: RunOptions =
      typeof options === "string" ? { id: options } : options;
    if (typeof id !== "string") throw new TypeError("A run needs an id, as in il.run({ id: 'ticket-7' }, ...).");
    if (typeof options === "object" && "tenant" in options && typeof tenant !== "string") {
      throw new TypeError(`A run's tenant must be a string, and is ${tenant}. Leave it out for the default tenant.`);
    }
    refuseOthers("A run", others);
    // From now on, a call that has lost its run must not pass for the default tenant's.
    this.#requiresRun ||= tenant !== undefined;
    const caller = new Caller(this.#transport, { tenant, subject, claims, agent }, id);
    return work ? this.entered.run(caller, work, new Run(caller)) : new Run(caller);
  }

  /** Lets the calls in flight end, for up to 25 seconds. */
  close(): Promise<void> {
    return this.#transport.close();
  }

  get [CALLER](): Caller {
    return this.entered.getStore() ?? new Caller(this.#transport, { agent: this.#agent }, undefined, this.#requiresRun);
  }
}

/** The calls of one task. */
export class Run {
  readonly id: string;
  readonly [CALLER]: Caller;

  constructor(caller: Caller) {
    this.id = caller.run ?? "";
    this[CALLER] = caller;
  }

  /** `given` may be the model's raw text. A refusal or a failure is an answer too. */
  async call(tool: string, given: Arguments = {}, { key, stopReason, ...others }: CallOptions = {}): Promise<Answer> {
    refuseOthers("call", others);
    return this[CALLER].call(tool, given, { key, stopReason });
  }

  /** As `call`, but it stops before the send. The status is `admitted` if `call` would send it. */
  async admit(tool: string, given: Arguments = {}, { key, stopReason, ...others }: CallOptions = {}): Promise<Answer> {
    refuseOthers("admit", others);
    return this[CALLER].call(tool, given, { key, stopReason }, { send: false });
  }

  /** The call's answer once it has settled, or as it stands after `timeoutMs`. */
  async wait(answer: Answer | string, { timeoutMs = 60_000, ...others } = {}): Promise<Answer> {
    refuseOthers("wait", others);
    return this[CALLER].wait(answer, timeoutMs);
  }

  /** Takes back a call that still waits for its approval. */
  withdraw(answer: Answer | string): Promise<Answer> {
    return this[CALLER].withdraw(answer);
  }

  /** Gives this user's own approval, where the contract says `by: subject`. Never let a model reach it. */
  confirm(answer: Answer | string): Promise<Answer> {
    return this[CALLER].confirm(answer);
  }

  /** Makes the calls of a provider's response. */
  async turn(response: unknown, { strict, maxTokens, key, ...others }: TurnOptions = {}): Promise<Turn> {
    refuseOthers("turn", others);
    const body = typeof response === "string" ? response : stringify(response);
    return this[CALLER].ask("POST", `/turns${query({ run: this.id, strict, max_tokens: maxTokens })}`, body, key);
  }

  /** Judges a final message by the agent's `outcomes`. */
  async finish(message: string, { close = true, ...others } = {}): Promise<Verdict> {
    refuseOthers("finish", others);
    return this[CALLER].ask("POST", `/runs/${encodeURIComponent(this.id)}/finish`, stringify({ message, close }));
  }

  /** This user's tools, in a provider's format such as `openai-chat` or `anthropic`. */
  async tools(format = "mcp", { strict = false, ...others } = {}): Promise<Record<string, unknown>[]> {
    refuseOthers("tools", others);
    return this[CALLER].tools({ format, strict });
  }
}

/** A misspelt setting must not vanish. */
export function refuseOthers(owner: string, others: object): void {
  const [name] = Object.keys(others);
  if (name !== undefined) throw new TypeError(`${owner} has no option \`${name}\`.`);
}
