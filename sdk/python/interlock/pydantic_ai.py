"""The adapter for pydantic-ai: `Agent(model, **interlock.pydantic_ai.setup(il))`."""

from __future__ import annotations

from typing import Any

from pydantic_ai import ApprovalRequired, RunContext, ToolDefinition
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ModelResponse, ToolReturnPart
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool

from ._adapter import UNREADABLE, Adapter, OnPending, RunOf, ToolCall, parsed, pause_of, text_of
from ._gateway import Gateway

__all__ = ["Toolset", "setup"]


def setup(
    gateway: Gateway, *, run: RunOf | None = None, on_pending: OnPending = "tell", agent: str | None = None
) -> dict[str, Any]:
    """Keyword arguments for `Agent`. `run` is given the run's `deps`."""
    return {"toolsets": [Toolset(gateway, run=run, on_pending=on_pending, agent=agent)]}


class Toolset(AbstractToolset[Any]):
    """The gateway's tools."""

    def __init__(
        self, gateway: Gateway, *, run: RunOf | None = None, on_pending: OnPending = "tell", agent: str | None = None
    ) -> None:
        self._adapter = Adapter(gateway, run, on_pending, agent)

    @property
    def id(self) -> str | None:
        return None

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        adapter = self._adapter
        await self._withdraw_denied_calls(ctx)
        hidden = await adapter.adrive(adapter.hidden_tools(ctx.deps))
        return {
            name: ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=name, description=tool.description, parameters_json_schema=tool.schema, strict=False
                ),
                max_retries=0,
                args_validator=_AnyArguments(),
            )
            for name, tool in adapter.definitions.items()
            if name not in hidden
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str:
        adapter = self._adapter
        answer = await adapter.adrive(adapter.call(ctx.deps, _call_of(ctx, name, ctx.tool_call_id, tool_args)))
        if adapter.must_pause(answer):
            raise ApprovalRequired(pause_of(answer))
        if answer.status != "succeeded":
            raise ToolFailed(answer["text"])
        return str(answer["text"])

    async def _withdraw_denied_calls(self, ctx: RunContext[Any]) -> None:
        for message in reversed(ctx.messages):
            if isinstance(message, ModelResponse):
                return
            for part in message.parts:
                is_denied = isinstance(part, ToolReturnPart) and part.outcome == "denied"
                if is_denied and isinstance(part, ToolReturnPart) and part.tool_name in self._adapter.definitions:
                    call = _call_of(ctx, part.tool_name, part.tool_call_id, None)
                    await self._adapter.adrive(self._adapter.withdraw(ctx.deps, call))


class _AnyArguments:
    """The gateway judges them."""

    def validate_json(self, input: str | bytes | bytearray, **_: Any) -> Any:
        arguments = parsed(input if isinstance(input, str) else input.decode())
        return dict(UNREADABLE) if arguments is None else arguments

    def validate_python(self, input: Any, **_: Any) -> Any:
        return input


def _call_of(ctx: RunContext[Any], tool: str, call_id: str | None, arguments: dict[str, Any] | None) -> ToolCall:
    responses = [message for message in ctx.messages if isinstance(message, ModelResponse)]
    for response in responses[-1:]:
        for part in response.tool_calls:
            if part.tool_call_id == call_id:
                written = None if isinstance(part.args, dict) else part.args or ""
                text = text_of(written, part.args_as_dict() if arguments is None else arguments)
                stop_reason = None if response.finish_reason == "tool_call" else response.finish_reason
                return ToolCall(tool, text, (response.run_id, response.timestamp.isoformat(), call_id), stop_reason)
    return ToolCall(tool, text_of(None, arguments or {}))
