// The adapter for the Vercel AI SDK: `generateText({ ...(await setup(il, model)), prompt })`.

import { jsonSchema, wrapLanguageModel, type LanguageModel, type ModelMessage, type Tool, type ToolSet } from "ai";

import { Caller } from "./caller.js";
import { CALLER, refuseOthers, type Gateway, type Run } from "./gateway.js";
import type { Answer } from "./records.js";
import { middleware, PENDING, Stamps, type Model, type ToolCall } from "./vercel-model.js";

// How long an agent waits for a call that has its approval, or is running.
const MS_FOR_RESULT = 30_000;

export interface SetupOptions {
  /** Gives the run from the framework's `context`, in place of the ambient one. */
  run?: (context: never) => Run | undefined;
  onPending?: "tell" | "interrupt";
  agent?: string;
}

interface Definition {
  function: { name: string; description: string; parameters: Record<string, unknown> };
}

/** Version 7 has `context`, and version 6 `experimental_context`. */
interface Occasion {
  toolCallId: string;
  messages: ModelMessage[];
  context?: unknown;
  experimental_context?: unknown;
}

/** The `model` and the `tools` for `generateText`, `streamText` or an agent. Make them once, for all users. */
export async function setup(
  gateway: Gateway,
  model: Model,
  { run, onPending = "tell", agent, ...others }: SetupOptions = {},
): Promise<{ model: LanguageModel; tools: ToolSet }> {
  refuseOthers("setup", others);
  if (!["tell", "interrupt"].includes(onPending)) throw new TypeError('onPending must be "tell" or "interrupt".');
  if (typeof model !== "object") throw new TypeError("The model must be an object, such as openai(NAME).");

  const callerOf = (occasion?: Occasion): Caller => {
    const context = (occasion?.context ?? occasion?.experimental_context) as never;
    const { transport, user, run: id, requiresRun } = ((occasion && run?.(context)) ?? gateway)[CALLER];
    return new Caller(transport, { ...user, agent: agent ?? user.agent }, id, requiresRun);
  };
  const send = (caller: Caller, call: ToolCall, flags: Record<string, boolean>) =>
    caller.call(call.tool, call.text, call, flags);

  const { listsEveryone, differsByUser } = await gateway[CALLER].transport.listing();
  const listed = await callerOf().tools<Definition>({ format: "openai-chat", everyone: listsEveryone || undefined });
  const names = new Set(listed.map((tool) => tool.function.name));
  const stamps = new Stamps();

  const toolOf = ({ function: { name, description, parameters } }: Definition): Tool => ({
    description,
    inputSchema: jsonSchema(parameters),
    strict: false,
    async execute(input: unknown, occasion: Occasion) {
      const caller = callerOf(occasion);
      let answer = await send(caller, stamps.callOf(name, input, occasion), { text: true });
      stamps.forget(occasion.toolCallId);
      if (answer.error?.code === "still_running") answer = await caller.wait(answer, MS_FOR_RESULT, { text: true });
      return (answer as Answer & { text: string }).text;
    },
    ...(onPending === "interrupt" && {
      async needsApproval(input: unknown, occasion: Occasion) {
        // It is asked again at a resume, where version 6 takes a no for a denial.
        if (wasAsked(occasion)) return true;
        const answer = await send(callerOf(occasion), stamps.callOf(name, input, occasion), { send: false });
        const mustPause = answer.error?.code === PENDING;
        if (mustPause) stamps.forget(occasion.toolCallId);
        return mustPause;
      },
    }),
  });

  const ours = middleware(stamps, {
    names,
    interrupts: onPending === "interrupt",
    async hiddenTools() {
      // A model is not given the framework's context.
      if (!differsByUser || run) return new Set();
      const own = await callerOf().tools<Definition>({ format: "openai-chat" });
      return new Set([...names].filter((name) => own.every((tool) => tool.function.name !== name)));
    },
    async withdraw(call) {
      if (run) return;
      const answer = await send(callerOf(), call, { send: false });
      if (answer.status === "pending") await callerOf().withdraw(answer);
    },
  });
  return {
    model: wrapLanguageModel({ model, middleware: ours }),
    tools: Object.fromEntries(listed.map((tool) => [tool.function.name, toolOf(tool)])),
  };
}

function wasAsked({ messages, toolCallId }: Occasion): boolean {
  return messages.some(
    ({ content }) =>
      Array.isArray(content) &&
      content.some((part) => part.type === "tool-approval-request" && part.toolCallId === toolCallId),
  );
}
