// Has `ai` mean its version 6, also for the adapter.

import { registerHooks } from "node:module";

const OLDER = { ai: "ai6", "@ai-sdk/openai-compatible": "openai-compatible6" };

registerHooks({ resolve: (name, context, next) => next(OLDER[name] ?? name, context) });
