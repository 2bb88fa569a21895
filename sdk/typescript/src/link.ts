// An application's gateway: a child that is started when it is needed, and again if it is gone.

import { VERSION } from "./binary.js";
import { Child, type Invoke } from "./child.js";
import { ContractError, InterlockError } from "./errors.js";
import { detailOf, wholePath, type Lost, type Reply, type Request, type Transport } from "./transport.js";

export interface Application {
  /** Grows with each function. */
  readonly revision: number;
  declaration(): Record<string, unknown>;
  invoke: Invoke;
}

/** What a child says when it is ready. */
interface About {
  agent: string | null;
  cursor: string;
  tools_differ_by_user: boolean;
}

interface Started {
  child: Child;
  revision: number;
  about: Promise<About>;
}

export class Link implements Transport {
  /** Whether the child has had a request that may have changed anything. */
  hasServed = false;
  #application: Application;
  #folder = process.cwd();
  #started: Started | undefined;

  constructor(application: Application) {
    this.#application = application;
  }

  start(): Promise<About> {
    return this.#current().about;
  }

  async send(request: Request): Promise<Reply | Lost> {
    const reply = await this.#sendOnce(request);
    // A child that has just died has not got the request, so its successor may.
    return "why" in reply && !reply.mayHaveArrived ? this.#sendOnce(request) : reply;
  }

  async listing(): Promise<{ listsEveryone: boolean; differsByUser: boolean }> {
    return { listsEveryone: true, differsByUser: (await this.start()).tools_differ_by_user };
  }

  async describe(): Promise<string> {
    const declaration = this.#application.declaration();
    return declare<string>(new Child(this.#folder, this.#application.invoke), "describe", declaration);
  }

  async close(): Promise<void> {
    const child = this.#started?.child;
    this.#started = undefined;
    await child?.close();
  }

  #current(): Started {
    const { revision, invoke } = this.#application;
    const living = this.#started?.child.hasEnded ? undefined : this.#started;
    if (living?.revision === revision) return living;
    const declaration = this.#application.declaration();
    const child = living?.child ?? new Child(this.#folder, invoke);
    const about = declare<About>(child, "declare", declaration).catch((error: unknown) => {
      // A child that refuses its first declaration ends.
      child.hasEnded ||= !living;
      throw error;
    });
    this.hasServed &&= Boolean(living);
    return (this.#started = { child, revision, about });
  }

  async #sendOnce(request: Request): Promise<Reply | Lost> {
    const { child, about } = this.#current();
    const onlyAgent = (await about).agent;
    const { agent = onlyAgent, ...user } = request.user ?? {};
    if (agent === null && !request.path.startsWith("/v1/")) {
      throw new InterlockError("The catalog has several agents. Name one, as in il.run({ id, agent }, ...).");
    }
    this.hasServed ||= request.method !== "GET";
    const { method, body, key } = request;
    const reply = await child.ask({ type: "request", method, path: wholePath(request, agent ?? ""), body, key, ...user });
    child.hasEnded ||= "why" in reply;
    return reply;
  }
}

async function declare<T>(child: Child, type: string, declaration: Record<string, unknown>): Promise<T> {
  const reply = await child.ask({ type, version: VERSION, ...declaration });
  if ("why" in reply) {
    throw new InterlockError(
      `${reply.why}. Its reason is on stderr. If it does not know \`link\`, it is older than this SDK.`,
    );
  }
  if (reply.status === 200) return reply.body as T;
  throw new (reply.status === 422 ? ContractError : InterlockError)(detailOf(reply));
}
