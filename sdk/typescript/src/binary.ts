import { createRequire } from "node:module";
import { resolve } from "node:path";

import { InterlockError } from "./errors.js";

export const VERSION = "0.1.0";

export function findBinary(): string {
  const named = process.env["INTERLOCK_BINARY"];
  if (named) return resolve(named);
  const carrier = `interlock-gateway-${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(`${carrier}/interlock`);
  } catch {
    throw new InterlockError(
      `The package ${carrier} is missing. Install with optional dependencies, or set INTERLOCK_BINARY.`,
    );
  }
}
