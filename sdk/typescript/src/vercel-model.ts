// The adapter's part around a model. A tool is given only a call's id and its parsed input, and a model may use one
// id many times. So each id gets a stamp here, under which the raw text is kept. The model is never sent a stamp.

import { randomBytes } from "node:crypto";

import { simulateReadableStream, type LanguageModelMiddleware, type ModelMessage, type wrapLanguageModel } from "ai";

import { stringify } from "./json.js";

export type Model = Parameters<typeof wrapLanguageModel>[0]["model"];
type Middleware = Required<LanguageModelMiddleware>;
type Params = Parameters<Middleware["transformParams"]>[0]["params"];
type Result = Awaited<ReturnType<Middleware["wrapGenerate"]>>;
type Content = Result["content"][number];
type CallPart = Extract<Content, { type: "tool-call" }>;
type Finish = Result["finishReason"];
type StreamPart = Awaited<ReturnType<Middleware["wrapStream"]>>["stream"] extends ReadableStream<infer P> ? P : never;

export const PENDING = "approval_required";
const STAMP = /_il[0-9a-f]{16}$/;
const MOST_KEPT = 10_000;
const CALLS_TOOLS: Finish = { unified: "tool-calls", raw: undefined };
const NO_USAGE: Result["usage"] = {
  inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 0, text: 0, reasoning: 0 },
};

/** A model's call, as it was written. */
export interface ToolCall {
  tool: string;
  text: string;
  step?: string | undefined;
  stopReason?: string | undefined;
}

interface Adapter {
  names: Set<string>;
  interrupts: boolean;
  hiddenTools(): Promise<Set<string>>;
  withdraw(call: ToolCall): Promise<void>;
}

/** The calls that have left the model, and have yet to reach their tool. */
export class Stamps {
  #calls = new Map<string, ToolCall>();

  keep(id: string, call: ToolCall): void {
    this.#calls.set(id, call);
    const [oldest = ""] = this.#calls.keys();
    if (this.#calls.size > MOST_KEPT) this.forget(oldest);
  }

  forget(id: string): void {
    this.#calls.delete(id);
  }

  callOf(tool: string, input: unknown, { toolCallId, messages }: { toolCallId: string; messages: ModelMessage[] }) {
    return this.#calls.get(toolCallId) ?? callIn(messages, toolCallId) ?? { tool, text: stringify(input) };
  }
}

export function middleware(stamps: Stamps, adapter: Adapter): LanguageModelMiddleware {
  const isOurs = (part: Content | StreamPart): part is CallPart =>
    part.type === "tool-call" && adapter.names.has(part.toolName);
  // A resume is no approval, so calls that are still pending are made again, in the model's place.
  const repeats = new WeakMap<Params, CallPart[]>();

  function stamped(part: CallPart, stamp: string, finish: Finish): CallPart {
    const toolCallId = part.toolCallId + stamp;
    const stopReason = ["stop", "tool-calls"].includes(finish.unified) ? undefined : finish.unified;
    const call = { tool: part.toolName, text: part.input, step: toolCallId.slice(-200), stopReason };
    return withCall({ ...part, toolCallId }, call);
  }

  function withCall(part: CallPart, call: ToolCall): CallPart {
    stamps.keep(part.toolCallId, call);
    // The framework would not pass on text that is no JSON, and the gateway must refuse it.
    const input = isObjectText(call.text) ? call.text : '{"_unreadable":true}';
    return { ...part, input, providerMetadata: { ...part.providerMetadata, interlock: { ...call } } };
  }

  /** After a cut the framework runs no tool, and so the model would not be told. Another's tool must still not run. */
  function finishOf(calls: (Content | StreamPart)[], finish: Finish): Finish {
    const hasOnlyOurs = calls.length > 0 && calls.every(isOurs);
    return hasOnlyOurs && finish.unified !== "stop" ? { ...finish, unified: "tool-calls" } : finish;
  }

  return {
    async transformParams({ params }) {
      const again: CallPart[] = [];
      for (const { toolCallId, output } of lastResults(params)) {
        const call = callIn(params.prompt, toolCallId);
        if (!call || !adapter.interrupts) continue;
        if (output.type === "execution-denied") await adapter.withdraw(call);
        if (output.type === "text" && output.value.startsWith(`${PENDING}: Not executed yet.`)) {
          const id = `again_${randomBytes(6).toString("hex")}`;
          again.push(withCall({ type: "tool-call", toolCallId: id, toolName: call.tool, input: "" }, call));
        }
      }
      const hidden = await adapter.hiddenTools();
      const tools = params.tools?.filter((tool) => !hidden.has(tool.name));
      const transformed = { ...params, ...(tools && { tools }), prompt: withoutStamps(params.prompt) };
      if (again.length > 0) repeats.set(transformed, again);
      return transformed;
    },

    async wrapGenerate({ doGenerate, params }) {
      const again = repeats.get(params);
      if (again) return { content: again, finishReason: CALLS_TOOLS, usage: NO_USAGE, warnings: [] };
      const result = await doGenerate();
      const stamp = newStamp();
      const content = result.content.map((part) => (isOurs(part) ? stamped(part, stamp, result.finishReason) : part));
      const calls = content.filter((part) => part.type === "tool-call");
      return { ...result, content, finishReason: finishOf(calls, result.finishReason) };
    },

    async wrapStream({ doStream, params }) {
      const again = repeats.get(params);
      if (again) {
        const chunks: StreamPart[] = [...again, { type: "finish", finishReason: CALLS_TOOLS, usage: NO_USAGE }];
        return { stream: simulateReadableStream({ chunks }) };
      }
      const result = await doStream();
      const stamp = newStamp();
      const ourIds = new Set<string>();
      const calls: CallPart[] = [];
      const transform = (part: StreamPart, out: TransformStreamDefaultController<StreamPart>) => {
        if (part.type === "tool-input-start" && adapter.names.has(part.toolName)) ourIds.add(part.id);
        if (part.type === "tool-call") calls.push(part);
        if (part.type === "finish") {
          // They have waited for the reason why the model stopped.
          calls.filter(isOurs).forEach((call) => out.enqueue(stamped(call, stamp, part.finishReason)));
          out.enqueue({ ...part, finishReason: finishOf(calls, part.finishReason) });
        } else if (part.type.startsWith("tool-input-") && "id" in part && ourIds.has(part.id ?? "")) {
          out.enqueue({ ...part, id: part.id + stamp });
        } else if (!isOurs(part)) {
          out.enqueue(part);
        }
      };
      return { ...result, stream: result.stream.pipeThrough(new TransformStream({ transform })) };
    },
  };
}

function newStamp(): string {
  return `_il${randomBytes(8).toString("hex")}`;
}

function isObjectText(text: string): boolean {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null && !Array.isArray(value);
  } catch {
    return false;
  }
}

/** A history keeps a call's `providerMetadata` as `providerOptions`. */
function callIn(messages: ModelMessage[] | Params["prompt"], id: string): ToolCall | undefined {
  for (const { content } of messages) {
    for (const part of Array.isArray(content) ? content : []) {
      if (part.type !== "tool-call" || part.toolCallId !== id) continue;
      const kept = part.providerOptions?.["interlock"] as Partial<ToolCall> | undefined;
      const step = kept?.step ?? (STAMP.test(id) ? id.slice(-200) : undefined);
      return { tool: part.toolName, text: kept?.text ?? stringify(part.input), step, stopReason: kept?.stopReason };
    }
  }
  return undefined;
}

function lastResults({ prompt }: Params) {
  const since = prompt.findLastIndex((message) => message.role === "assistant");
  const parts = prompt.slice(since + 1).flatMap((message) => (message.role === "tool" ? message.content : []));
  return parts.filter((part) => part.type === "tool-result");
}

function withoutStamps(prompt: Params["prompt"]): Params["prompt"] {
  const plain = (part: object) =>
    "toolCallId" in part ? { ...part, toolCallId: String(part.toolCallId).replace(STAMP, "") } : part;
  const messages = prompt.map((message) =>
    Array.isArray(message.content) ? { ...message, content: message.content.map(plain) } : message,
  );
  return messages as Params["prompt"];
}
