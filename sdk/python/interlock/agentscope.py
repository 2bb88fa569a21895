"""The adapter for AgentScope: `Agent("desk", prompt, model, **interlock.agentscope.setup(il))`."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from typing import Any

from agentscope.agent import Agent
from agentscope.event import UserConfirmResultEvent
from agentscope.message import TextBlock, ToolCallBlock, ToolResultState
from agentscope.middleware import MiddlewareBase
from agentscope.permission import PermissionBehavior, PermissionContext, PermissionDecision
from agentscope.tool import ToolBase, ToolChunk, Toolkit, ToolResponse

from ._adapter import Adapter, Definition, OnPending, RunOf, ToolCall
from ._gateway import Gateway

__all__ = ["setup"]

Stream = AsyncGenerator[Any, None]


def setup(
    gateway: Gateway,
    *,
    run: RunOf | None = None,
    on_pending: OnPending = "tell",
    agent: str | None = None,
    tools: Sequence[ToolBase] = (),
) -> dict[str, Any]:
    """Keyword arguments for any number of `Agent`s. `run` is given the agent, and `tools` are your own."""
    adapter = Adapter(gateway, run, on_pending, agent)
    ours = [_Tool(tool) for tool in adapter.definitions.values()]
    return {"toolkit": Toolkit(tools=[*ours, *tools]), "middlewares": [_Middleware(adapter)]}


class _Tool(ToolBase):
    """A tool gets only repaired arguments, so the middleware makes its calls."""

    def __init__(self, tool: Definition) -> None:
        super().__init__()
        self.name = tool.name
        self.description = tool.description
        # The model is shown the true one, and the gateway judges by it.
        self.input_schema = {"type": "object", "properties": {}}
        self.is_read_only = self.is_concurrency_safe = tool.is_read

    async def check_permissions(self, tool_input: dict[str, Any], context: PermissionContext) -> PermissionDecision:
        return PermissionDecision(behavior=PermissionBehavior.ALLOW, message="Its contract decides.")

    async def call(self, *args: Any, **kwargs: Any) -> ToolChunk:
        raise RuntimeError("Not executed. The agent lacks the middleware that interlock.agentscope.setup gives.")


class _Middleware(MiddlewareBase):
    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter

    async def on_reply(self, agent: Agent, input_kwargs: dict[str, Any], next_handler: Callable[..., Stream]) -> Stream:
        event = input_kwargs.get("inputs")
        for result in event.confirm_results if isinstance(event, UserConfirmResultEvent) else []:
            if not result.confirmed and result.tool_call.name in self._adapter.definitions:
                await self._adapter.adrive(self._adapter.withdraw(agent, _call_of(agent, result.tool_call)))
        async for item in next_handler(**input_kwargs):
            yield item

    async def on_model_call(
        self, agent: Agent, input_kwargs: dict[str, Any], next_handler: Callable[..., Awaitable[Any]]
    ) -> Any:
        hidden = await self._adapter.adrive(self._adapter.hidden_tools(agent))
        tools = []
        for tool in input_kwargs["tools"] or []:
            ours = self._adapter.definitions.get(tool["function"]["name"])
            if ours is None:
                tools.append(tool)
            elif ours.name not in hidden:
                tools.append({**tool, "function": {**tool["function"], "parameters": ours.schema}})
        return await next_handler(**{**input_kwargs, "tools": tools})

    async def on_check_permission(
        self, agent: Agent, input_kwargs: dict[str, Any], next_handler: Callable[..., Awaitable[PermissionDecision]]
    ) -> PermissionDecision:
        adapter = self._adapter
        decision = await next_handler(**input_kwargs)
        block = input_kwargs["tool_call"]
        if adapter.interrupts and block.name in adapter.definitions and decision.behavior == PermissionBehavior.ALLOW:
            answer = await adapter.adrive(adapter.admit(agent, _call_of(agent, block)))
            if adapter.must_pause(answer):
                message = answer["error"]["message"]
                return PermissionDecision(behavior=PermissionBehavior.ASK, message=message, bypass_immune=True)
        return decision

    async def on_acting(
        self, agent: Agent, input_kwargs: dict[str, Any], next_handler: Callable[..., Stream]
    ) -> Stream:
        block = input_kwargs["tool_call"]
        if block.name not in self._adapter.definitions:
            async for item in next_handler(**input_kwargs):
                yield item
            return
        answer = await self._adapter.adrive(self._adapter.call(agent, _call_of(agent, block)))
        state = ToolResultState.SUCCESS if answer.status == "succeeded" else ToolResultState.ERROR
        chunk = ToolChunk(content=[TextBlock(text=answer["text"])], state=state)
        yield chunk
        yield ToolResponse(id=block.id).append_chunk(chunk)


def _call_of(agent: Agent, block: ToolCallBlock) -> ToolCall:
    return ToolCall(block.name, block.input, (agent.state.reply_id, block.id, block.created_at))
