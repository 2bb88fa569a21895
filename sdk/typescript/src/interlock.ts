// An application: its functions, and what an operator does to their calls.

import { setTimeout as sleep } from "node:timers/promises";

import { Caller } from "./caller.js";
import { CallError } from "./errors.js";
import { Functions, placeOfCaller, type Implementation, type Place } from "./functions.js";
import { CALLER, Gateway, refuseOthers } from "./gateway.js";
import { parse, stringify } from "./json.js";
import { Link } from "./link.js";
import { EVENT_TYPES, type Answer, type Call, type Context, type Contract, type Event } from "./records.js";
import type { EventType, Status } from "./records.js";
import type { InputOf, OutputOf, Schema } from "./schema.js";
import { ask, idOf, query } from "./transport.js";

export interface InterlockOptions {
  /** Processes of one name run each other's approved calls. */
  name?: string;
  /** An SQLite file, or a postgres:// URL. It is .interlock/ledger.db unless the catalog names one. */
  store?: string;
  /** A file whose tools, agents, policies and budgets join the functions. */
  catalog?: string;
  /** As a catalog's, such as `{ write: { timeout: "10s" } }`. */
  defaults?: Record<string, unknown>;
  /** The catalog's agent that is meant where none is named. */
  agent?: string;
  /** Refuse a call that is made in no run. */
  requireRun?: boolean;
}

export interface Decision {
  by: string;
  reason?: string;
}

/** A function under its contract. A call goes through the gateway, and gives the result as JSON has it. */
export interface Tool<S, Result> {
  (input?: InputOf<S>): Promise<Awaited<Result>>;
  /** The bare function, for tests. */
  fn: (input: OutputOf<S>, context: Context) => Result;
}

type Filters = { status?: Status; tool?: string; tenant?: string; run?: string; limit?: number };
type Page = { events: Event[]; next: string };

/** Holds your functions to their contracts. The gateway is a child process, started when it is first needed. */
export class Interlock extends Gateway {
  #link: Link;
  #functions: Functions;
  #subscriptions = new Set<AbortController>();

  constructor({ name, store, catalog, defaults, agent, requireRun, ...others }: InterlockOptions = {}) {
    refuseOthers("Interlock", others);
    const functions = new Functions();
    const link: Link = new Link({
      get revision() {
        return functions.revision;
      },
      declaration: () => ({ name, store, catalog, defaults, functions: functions.declarations() }),
      invoke: (invocation) => {
        const { tenant, subject, run } = invocation.context;
        const user = { tenant, subject: subject ?? undefined, claims: invocation.claims, agent: invocation.agent };
        return this.entered.run(new Caller(link, user, run ?? undefined), () => functions.run(invocation));
      },
    });
    super(link, { agent, requireRun });
    this.#link = link;
    this.#functions = functions;
  }

  /** Declares a function that changes nothing. */
  read<S extends Schema, Result>(contract: Contract<S>, fn: Tool<S, Result>["fn"]): Tool<S, Result> {
    return this.#declare("read", contract, fn, placeOfCaller(this.read)) as Tool<S, Result>;
  }

  /** Declares a function that can change something. It must give `idempotency` and `approval`. */
  write<S extends Schema, Result>(contract: Contract<S>, fn: Tool<S, Result>["fn"]): Tool<S, Result> {
    return this.#declare("write", contract, fn, placeOfCaller(this.write)) as Tool<S, Result>;
  }

  /** Starts the gateway now: it checks every contract, and runs the calls that have been approved. */
  async start(): Promise<void> {
    await this.#link.start();
  }

  /** The contracts as one catalog, in JSON. */
  catalog(): Promise<string> {
    return this.#link.describe();
  }

  /** Calls `handler` with each later event of this type, or each `after` a cursor. Gives what stops that. */
  async on(type: EventType, handler: (event: Event) => unknown, options: { after?: string } = {}): Promise<() => void> {
    if (!EVENT_TYPES.includes(type)) throw new TypeError(`There is no event ${type}. These are: ${EVENT_TYPES}.`);
    const { cursor } = await this.#link.start();
    // What the start itself has set off counts as later.
    const after = options.after ?? (this.#link.hasServed ? (await this.#events("latest")).next : cursor);
    const subscription = new AbortController();
    this.#subscriptions.add(subscription);
    void this.#follow(type, handler, after, subscription.signal).then(() => this.#subscriptions.delete(subscription));
    return () => subscription.abort();
  }

  /** The calls that match, newest first. */
  async calls({ limit = 100, ...filters }: Filters = {}): Promise<Call[]> {
    const calls: Call[] = [];
    let cursor: string | null = null;
    do {
      const path: string = `/v1/admin/calls${query({ ...filters, cursor, limit: limit - calls.length })}`;
      const page: { calls: Call[]; next: string | null } = await ask(this.#link, { method: "GET", path });
      calls.push(...page.calls);
      cursor = page.next;
    } while (cursor && calls.length < limit);
    return calls;
  }

  /** Lets a pending call run, once. It waits up to two seconds for the call's end. */
  approve(call: Answer | string, decision: Decision): Promise<Call> {
    return this.#decide(call, "approve", decision);
  }

  /** Refuses a pending call. The model is told the reason. */
  deny(call: Answer | string, decision: Decision): Promise<Call> {
    return this.#decide(call, "deny", decision);
  }

  /** Settles an unknown call, once someone has looked at the backend. */
  resolve(call: Answer | string, decision: Decision & { happened: boolean; result?: unknown }): Promise<Call> {
    return this.#decide(call, "resolve", decision);
  }

  /** Undoes a write by its contract's `rollback`. The status is `rolled_back` if that has succeeded. */
  rollback(call: Answer | string, decision: Decision): Promise<Call> {
    return this.#decide(call, "rollback", decision);
  }

  override close(): Promise<void> {
    this.#subscriptions.forEach((subscription) => subscription.abort());
    return super.close();
  }

  #declare(effect: string, contract: Contract<Schema>, fn: Implementation, place: Place): unknown {
    this.#functions.add(effect, contract, fn, place);
    const tool = async (input: Record<string, unknown> = {}) => {
      const caller = this[CALLER];
      const answer = await caller.call(contract.name, input, {});
      if (answer.status !== "succeeded") throw new CallError(answer);
      return answer.page ? wholeResult(caller, answer) : answer.result;
    };
    return Object.assign(tool, { fn });
  }

  async #decide(call: Answer | string, action: string, { by, ...fields }: Partial<Decision> = {}): Promise<Call> {
    if (!by) throw new TypeError("Say who decides, with { by: NAME }.");
    const path = `/v1/admin/calls/${idOf(call)}/${action}`;
    return ask(this.#link, { method: "POST", path, user: { subject: by }, body: stringify(fields) });
  }

  #events(after: string, wait?: string): Promise<Page> {
    return ask(this.#link, { method: "GET", path: `/v1/admin/events${query({ after, wait })}` });
  }

  /** The handler gets its events one at a time, in their order. */
  async #follow(type: EventType, handler: (event: Event) => unknown, after: string, stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      try {
        // A wait keeps the program from ending, so it is short.
        const page = await this.#events(after, "2s");
        for (const event of page.events) {
          if (event.type === type && !stop.aborted) await handle(handler, event);
        }
        after = page.next;
      } catch (error) {
        if (stop.aborted) return;
        console.error("interlock: the events feed cannot be read:", error);
        await sleep(1000);
      }
    }
  }
}

async function handle(handler: (event: Event) => unknown, event: Event): Promise<void> {
  try {
    await handler(event);
  } catch (error) {
    console.error(`interlock: a handler of ${event.type} threw:`, error);
  }
}

/** Pages are for a model. A program gets them joined. */
async function wholeResult(caller: Caller, answer: Answer): Promise<unknown> {
  let text = "";
  let offset: number | null = 0;
  while (offset !== null) {
    const page: Answer = await caller.look(answer, { offset });
    text += page.result;
    offset = page.page?.next_offset ?? null;
  }
  try {
    return parse(text);
  } catch {
    return text;
  }
}
