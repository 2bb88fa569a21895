"""The adapter for the OpenAI Agents SDK: `Agent("desk", **interlock.openai_agents.setup(il))`."""

from __future__ import annotations

import uuid
from typing import Any

from agents import AgentHooks, FunctionTool, ModelResponse, RunContextWrapper, RunState, ToolApprovalItem
from agents.tool_context import ToolContext

from ._adapter import Adapter, Definition, OnPending, RunOf, ToolCall
from ._gateway import Gateway

__all__ = ["resume", "setup"]

# A call's step is its item's id, which alone outlives a resume. One that is too short to be unique is replaced, as
# is the placeholder that Chat Completions get. No result refers to it.
_SHORTEST_ID = 20


def setup(
    gateway: Gateway,
    *,
    run: RunOf | None = None,
    on_pending: OnPending = "tell",
    agent: str | None = None,
    hooks: AgentHooks[Any] | None = None,
) -> dict[str, Any]:
    """Keyword arguments for `Agent`. `run` is given the run's `context`, and `hooks` are your own."""
    ours = _Hooks(Adapter(gateway, run, on_pending, agent), hooks or AgentHooks())
    return {"tools": [ours.tool(tool) for tool in ours.adapter.definitions.values()], "hooks": ours}


async def resume(state: RunState[Any, Any], context: Any = None) -> RunState[Any, Any]:
    """Lets go the interruptions whose calls no longer wait, so that the others pause again. `context` is for `run`."""
    for item in state.get_interruptions():
        hooks = item.agent.hooks
        if isinstance(hooks, _Hooks) and (call := hooks.call_of(item.raw_item)):
            if not await hooks.must_pause(context, call):
                state.approve(item)
    return state


class _Hooks(AgentHooks[Any]):
    def __init__(self, adapter: Adapter, others: AgentHooks[Any]) -> None:
        self.adapter = adapter
        self._others = others
        for name in ("on_start", "on_end", "on_handoff", "on_tool_start", "on_tool_end"):
            setattr(self, name, getattr(others, name))

    async def on_llm_start(
        self, context: RunContextWrapper[Any], agent: Any, system_prompt: str | None, input_items: list[Any]
    ) -> None:
        calls = {item["call_id"]: item for item in input_items if item.get("type") == "function_call"}
        for item in reversed(input_items):
            if item.get("type") != "function_call_output":
                break
            asked = calls.get(item["call_id"], {})
            if not (self.adapter.interrupts and (call := self.call_of(asked))):
                continue
            approval = ToolApprovalItem(agent=agent, raw_item=asked, tool_name=call.tool)
            if context.get_approval_status(call.tool, item["call_id"], current_invocation=approval) is False:
                await self.adapter.adrive(self.adapter.withdraw(context.context, call))
        await self._others.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Any, response: ModelResponse) -> None:
        for item in response.output:
            if item.type == "function_call" and item.name in self.adapter.definitions:
                if len(item.id or "") < _SHORTEST_ID:
                    item.id = f"fc_{uuid.uuid4().hex}"
                # A `needs_approval` function is not given the text, and is not asked about text that was cut.
                call = self.call_of(item)
                if call and self.adapter.interrupts and not await self.must_pause(context.context, call):
                    context.approve_tool(ToolApprovalItem(agent=agent, raw_item=item, tool_name=item.name))
        await self._others.on_llm_end(context, agent, response)

    async def must_pause(self, context: Any, call: ToolCall) -> bool:
        return self.adapter.must_pause(await self.adapter.adrive(self.adapter.admit(context, call)))

    def call_of(self, item: Any) -> ToolCall | None:
        """`None` unless it is a call that `on_llm_end` has seen."""
        fields = dict(item)
        if len(fields.get("id") or "") < _SHORTEST_ID or fields.get("name") not in self.adapter.definitions:
            return None
        return ToolCall(fields["name"], fields["arguments"], (fields["id"], fields["call_id"]))

    def tool(self, tool: Definition) -> FunctionTool:
        adapter = self.adapter

        async def invoke(context: ToolContext[Any], text: str) -> str:
            call = self.call_of(context.tool_call or {}) or ToolCall(tool.name, text)
            return str((await adapter.adrive(adapter.call(context.context, call)))["text"])

        async def is_enabled(context: RunContextWrapper[Any], _: object) -> bool:
            return tool.name not in await adapter.adrive(adapter.hidden_tools(context.context))

        return FunctionTool(
            name=tool.name,
            description=tool.description,
            params_json_schema=tool.schema,
            on_invoke_tool=invoke,
            strict_json_schema=False,
            is_enabled=is_enabled if adapter.tools_differ_by_user else True,
            needs_approval=adapter.interrupts,
        )
