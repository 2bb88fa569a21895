// One `interlock link` process, and the requests that wait for it.

import { AsyncResource } from "node:async_hooks";
import { spawn, type ChildProcess } from "node:child_process";
import type { Socket } from "node:net";

import { findBinary } from "./binary.js";
import { InterlockError } from "./errors.js";
import { parse, stringify } from "./json.js";
import type { Context } from "./records.js";
import type { Lost, Reply } from "./transport.js";

export const LONGEST_LINE = 256 * 2 ** 20;
const MS_TO_CLOSE = 30_000;

export interface Invocation {
  type: "invoke";
  id: number;
  request: number | null;
  tool: string;
  arguments: unknown;
  context: Context;
  agent: string;
  claims: Record<string, unknown>;
}

/** Runs a function, and gives the line that says how it ended. It never rejects. */
export type Invoke = (invocation: Invocation) => Promise<string>;

interface Waiter {
  deliver(reply: Reply | Lost): void;
  /** The caller's async context, in which its function runs. */
  scope: AsyncResource;
  callId?: string;
}

// For a function that no caller waits for. It must not see the context in which the child was started.
const NOBODY = new AsyncResource("interlock");

export class Child {
  hasEnded = false;
  #process: ChildProcess;
  #input: Socket;
  #output: Socket;
  #invoke: Invoke;
  #waiting = new Map<number, Waiter>();
  #lastId = 0;
  #holds = 0;
  #startOfLine = "";
  #ended: Promise<void>;

  constructor(folder: string, invoke: Invoke) {
    // In a session of its own, Ctrl-C does not stop it before the program has ended.
    this.#process = spawn(findBinary(), ["link"], { cwd: folder, stdio: ["pipe", "pipe", "inherit"], detached: true });
    this.#input = this.#process.stdin as Socket;
    this.#output = this.#process.stdout as Socket;
    this.#invoke = invoke;
    let why = "The gateway's process ended";
    this.#process.on("error", (error) => (why = `The gateway could not be started: ${error.message}`));
    this.#input.on("error", () => (this.hasEnded = true));
    this.#process.on("exit", () => (this.hasEnded = true));
    this.#ended = new Promise((resolve) => this.#process.on("close", () => resolve(this.#abandon(why))));
    this.#output.setEncoding("utf8").on("data", (chunk: string) => this.#read(chunk));
  }

  ask(message: Record<string, unknown>): Promise<Reply | Lost> {
    const id = ++this.#lastId;
    const line = stringify({ ...message, id });
    if (Buffer.byteLength(line) >= LONGEST_LINE) {
      throw new InterlockError("The request is over the limit of 256 MiB. Send less in one call.");
    }
    return this.#holding(
      new Promise((deliver) => {
        this.#waiting.set(id, { deliver, scope: new AsyncResource("interlock") });
        this.#input.write(`${line}\n`, (error) => {
          if (error && this.#waiting.delete(id)) deliver({ why: "The gateway's process ended", mayHaveArrived: false });
        });
      }),
    );
  }

  /** Lets the calls in flight end first. */
  async close(): Promise<void> {
    this.#input.write('{"type":"close"}\n');
    const timer = setTimeout(() => this.#process.kill("SIGKILL"), MS_TO_CLOSE);
    await this.#holding(this.#ended);
    clearTimeout(timer);
  }

  /** `readline` would also end a line at U+2028, which a JSON string may hold. */
  #read(chunk: string): void {
    const lines = chunk.split("\n");
    lines[0] = this.#startOfLine + lines[0];
    this.#startOfLine = lines.pop() ?? "";
    lines.forEach((line) => this.#take(line));
  }

  #take(line: string): void {
    let message: Invocation | ({ type: "response"; id: number } & Reply);
    try {
      message = parse(line) as typeof message;
    } catch {
      // Its caller must not wait for ever.
      this.#input.end();
      return;
    }
    if (message.type === "response") {
      this.#waiting.get(message.id)?.deliver({ status: message.status, body: message.body });
      this.#waiting.delete(message.id);
      return;
    }
    const invocation = message;
    const caller = this.#waiting.get(invocation.request ?? 0);
    if (caller) caller.callId = invocation.context.id;
    const ending = (caller?.scope ?? NOBODY).runInAsyncScope(() => this.#invoke(invocation));
    void this.#holding(ending).then((outcome) => this.#input.write(`${outcome}\n`));
  }

  #abandon(why: string): void {
    this.hasEnded = true;
    for (const { deliver, callId } of this.#waiting.values()) deliver({ why, mayHaveArrived: true, callId });
    this.#waiting.clear();
  }

  /** An idle child does not keep the program from ending. It ends by itself when its input does. */
  async #holding<T>(work: Promise<T>): Promise<T> {
    const handles = [this.#process, this.#input, this.#output];
    if (this.#holds++ === 0) handles.forEach((handle) => handle.ref());
    try {
      return await work;
    } finally {
      if (--this.#holds === 0) handles.forEach((handle) => handle.unref());
    }
  }
}
