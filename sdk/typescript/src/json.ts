// JSON in which no digit of a whole number is lost.

import { randomUUID } from "node:crypto";

// JSON.parse and JSON.stringify take a bigint only as a string, which this marks.
const MARK = `${randomUUID()}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** A whole number that no `number` can hold becomes a `bigint`. */
export function parse(text: string): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${MARK}${token}"` : token,
  );
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}

/** Also takes a bigint, a Map, a Set and bytes, which go as base64. It throws for NaN and Infinity. */
export function stringify(value: unknown): string {
  return JSON.stringify(value ?? null, simplified).replace(MARKED, "$1");
}

function simplified(this: Record<string, unknown>, name: string, value: unknown): unknown {
  // A Buffer has already been through its own toJSON.
  const original = this[name];
  if (original instanceof Uint8Array) return Buffer.from(original).toString("base64");
  if (typeof value === "bigint") return `${MARK}${value}`;
  if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`JSON has no ${value}`);
  if (value instanceof Promise || value instanceof Error) throw new TypeError(`JSON has no ${value.constructor.name}`);
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  return value;
}
