import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs, streamText } from "ai";

import { setup } from "../dist/vercel.js";

/** Gives a function that takes a history, and gives the final text, the longer history, and what waits. */
export async function agentOn(il, url, { streams = false, ...options } = {}) {
  const parts = await setup(il, createOpenAICompatible({ name: "scripted", baseURL: url })("m"), options);
  return async (given, context) => {
    const history = typeof given === "string" ? [{ role: "user", content: given }] : given;
    const settings = { ...parts, messages: history, stopWhen: stepCountIs(5), maxRetries: 0 };
    const toolsContext = { pay: context };
    const result = await (streams ? streamText : generateText)({ ...settings, toolsContext, experimental_context: context });
    const messages = (await result.responseMessages) ?? (await result.response).messages;
    const waiting = (await result.content).filter((part) => part.type === "tool-approval-request");
    return { text: await result.text, history: [...history, ...messages], waiting };
  };
}

export function answering({ history, waiting }, approved) {
  const content = waiting.map(({ approvalId }) => ({ type: "tool-approval-response", approvalId, approved }));
  return [...history, { role: "tool", content }];
}
