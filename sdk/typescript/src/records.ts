// What the gateway takes and gives. The fields are those of the catalog and of the HTTP API.

export type Status = "succeeded" | "refused" | "failed" | "pending" | "running" | "unknown" | "rolled_back" | "admitted";

export interface Problem {
  code: string;
  next: "fix_arguments" | "retry_later" | "wait" | "stop";
  message: string;
  retry_after_ms?: number;
  details?: Record<string, unknown>;
}

/** How a call stands. */
export interface Answer {
  /** It is empty if no call is known to be recorded. */
  id: string;
  tool: string;
  status: Status;
  replayed: boolean;
  attempts: number;
  result?: unknown;
  error?: Problem;
  warnings?: string[];
  page?: { offset: number; next_offset: number | null; total_bytes: number };
}

/** A call as an operator sees it. */
export interface Call extends Answer {
  tenant: string;
  subject: string;
  agent: string;
  run: string | null;
  arguments: unknown;
  [field: string]: unknown;
}

export const EVENT_TYPES = ["call.pending", "call.unknown", "call.decided", "call.settled"] as const;
export type EventType = (typeof EVENT_TYPES)[number];

export interface Event {
  type: EventType;
  at: string;
  cursor: string;
  call: Call;
}

export interface Turn {
  calls: Answer[];
  /** What to send back to the model. */
  messages: unknown[];
  cut?: string;
}

export interface Verdict {
  accepted: boolean;
  outcome: string | null;
  error?: Problem;
}

/** Whose call it is. The model never sees it. */
export interface Context {
  /** The same on every attempt of a call, so it is fit to be your backend's idempotency key. */
  id: string;
  tenant: string;
  subject: string | null;
  run: string | null;
  attempt: number;
}

/** A tool's entry in a catalog, with its name. */
export interface Contract<Input> {
  name: string;
  description: string | { summary: string; [section: string]: unknown };
  /** A Standard Schema, such as zod's, or a JSON Schema. Without one, the tool takes no arguments. */
  input?: Input;
  [field: string]: unknown;
}
