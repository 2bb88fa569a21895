// An application's functions: their declarations, and running one when the gateway sends it a call.

import { fileURLToPath } from "node:url";
import { inspect } from "node:util";

import { LONGEST_LINE, type Invocation } from "./child.js";
import { ContractError, NoEffect } from "./errors.js";
import { stringify } from "./json.js";
import type { Context, Contract } from "./records.js";
import { buildArguments, jsonSchemaOf, type Schema } from "./schema.js";

export type Implementation = (input: never, context: Context) => unknown;

export interface Place {
  file: string;
  line: number;
}

interface Declared extends Place {
  name: string;
  contract: Record<string, unknown>;
  input: Schema | undefined;
  fn: Implementation;
}

export class Functions {
  revision = 0;
  #byName = new Map<string, Declared>();

  add(effect: string, { name, input, ...fields }: Contract<Schema>, fn: Implementation, place: Place): void {
    const fault = (message: string) => new ContractError(`${place.file}:${place.line}: ${message}`);
    const earlier = this.#byName.get(name);
    if (typeof fn !== "function") throw fault(`${name} has no function. Give it after the contract.`);
    if (/Generator/.test(fn.constructor.name)) throw fault(`${name} is a generator, so a call would not run it.`);
    if ("effect" in fields) throw fault("`effect` comes from read or write. Remove it.");
    if (earlier) throw fault(`\`${name}\` is already declared at ${earlier.file}:${earlier.line}.`);
    try {
      this.#byName.set(name, { name, contract: { ...fields, effect, input: jsonSchemaOf(input) }, input, fn, ...place });
    } catch (error) {
      throw fault(`No schema can be made of the input of ${name}: ${(error as Error).message}`);
    }
    this.revision++;
  }

  declarations(): object[] {
    return [...this.#byName.values()].map(({ name, contract, file, line }) => ({ name, contract, file, line }));
  }

  /** Gives the line that says how it ended. */
  async run({ id, tool, context, arguments: given }: Invocation): Promise<string> {
    const line = (outcome: string, fields: object) => stringify({ type: "outcome", id, outcome, ...fields });
    const { input, fn } = this.#byName.get(tool) as Declared;
    let result: unknown;
    try {
      result = await fn((await buildArguments(input, given)) as never, context);
    } catch (error) {
      if (error instanceof NoEffect) return line("no_effect", { code: error.code, message: asText(error.message) });
      console.error(`interlock: ${tool} threw in call ${context.id}:`, error);
      return line("raised", { message: asText(inspect(error)) });
    }
    try {
      const returned = line("returned", { result: result ?? null });
      if (Buffer.byteLength(returned) >= LONGEST_LINE) throw new RangeError("it is over the limit of 256 MiB");
      return returned;
    } catch (error) {
      console.error(`interlock: the result of ${tool} cannot be written as JSON:`, error);
      return line("unsendable", { message: "it holds a value that JSON cannot." });
    }
  }
}

/** Where `callee` was called from. */
export function placeOfCaller(callee: (...all: never[]) => unknown): Place {
  const trace = { stack: "" };
  Error.captureStackTrace(trace, callee);
  const [, file = "unknown", line = "1"] = /at (?:.*? \()?(.+):(\d+):\d+/.exec(trace.stack) ?? [];
  return { file: file.startsWith("file:") ? fileURLToPath(file) : file, line: Number(line) };
}

/** Half a surrogate pair is no text. */
function asText(text: string): string {
  return Buffer.from(text.slice(0, 16_000)).toString();
}
