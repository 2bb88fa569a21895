import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import { Interlock } from "../dist/index.js";

export const BINARY = (process.env.INTERLOCK_BINARY ??= fileURLToPath(
  new URL("../../../target/debug/interlock", import.meta.url),
));
export const KEYLESS = { idempotency: "none", approval: "never" };
export const ONCE = { idempotency: { identity: "all" }, approval: "never" };
export const GATED = { idempotency: "none", approval: "always" };

/** An application in an empty working folder. */
export function application(t, options) {
  const folder = mkdtempSync(join(tmpdir(), "interlock-"));
  process.chdir(folder);
  const il = new Interlock(options);
  t.after(async () => {
    await il.close();
    rmSync(folder, { recursive: true });
  });
  return il;
}

export function paying(il, contract) {
  const paid = [];
  const input = { type: "object", required: ["cents"], properties: { cents: { type: "integer" } } };
  const pay = il.write({ name: "pay", description: "Pay.", input, ...contract }, ({ cents }, { tenant, run }) => {
    paid.push([tenant, run, cents]);
    return `Receipt ${paid.length}`;
  });
  return { pay, paid };
}

export function command(...words) {
  return spawnSync(BINARY, words, { encoding: "utf8" });
}

export function listed() {
  return JSON.parse(command("calls", "list", "--json").stdout).calls;
}

/** The ids of the living gateways that are children of this process. */
export function childrenOf(parent) {
  const rows = spawnSync("ps", ["-A", "-o", "pid=,ppid=,args="], { encoding: "utf8" }).stdout.split("\n");
  const fields = rows.map((row) => row.trim().split(/\s+/));
  return fields.filter((row) => Number(row[1]) === parent && row.at(-1) === "link").map((row) => Number(row[0]));
}

export function isAlive(pid) {
  return /^[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout.trim());
}

export async function eventually(holds) {
  for (const deadline = Date.now() + 60_000; !holds(); await sleep(20)) {
    if (Date.now() > deadline) throw new Error("it never came to hold");
  }
}

/** For the text of another program. */
export function moduleUrl(path) {
  return JSON.stringify(new URL(path, import.meta.url).href);
}
