"""The adapter for LangChain and LangGraph: `create_agent(model, **interlock.langchain.setup(il))`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.types import interrupt

from . import _langchain_stamps as stamps
from ._adapter import Adapter, Definition, OnPending, RunOf, ToolCall, pause_of, text_of
from ._gateway import Gateway
from ._records import Answer
from ._transport import Steps

__all__ = ["Middleware", "setup"]

_RUNTIME = "interlock_runtime"


def setup(
    gateway: Gateway, *, run: RunOf | None = None, on_pending: OnPending = "tell", agent: str | None = None
) -> dict[str, Any]:
    """Keyword arguments for `create_agent`. `run` is given the runtime's `context`."""
    return {"middleware": [Middleware(gateway, run=run, on_pending=on_pending, agent=agent)]}


class Middleware(AgentMiddleware[Any, Any]):
    """Brings the gateway's tools, and shows each user theirs. In a graph of your own, give `.tools` to a `ToolNode`."""

    def __init__(
        self, gateway: Gateway, *, run: RunOf | None = None, on_pending: OnPending = "tell", agent: str | None = None
    ) -> None:
        self._adapter = Adapter(gateway, run, on_pending, agent)
        stamps.watch(self._adapter.definitions)
        self.tools = [_tool(self._adapter, tool) for tool in self._adapter.definitions.values()]

    @property
    def name(self) -> str:
        return f"interlock:{','.join(self._adapter.definitions)}".replace(":", "_")

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._adapter.drive(self._for_user(request)))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(await self._adapter.adrive(self._for_user(request)))

    def _for_user(self, request: ModelRequest[Any]) -> Steps[ModelRequest[Any]]:
        hidden = yield from self._adapter.hidden_tools(request.runtime.context)
        shown = [tool for tool in request.tools if not isinstance(tool, BaseTool) or tool.name not in hidden]
        return request.override(tools=shown)


class _Tool(StructuredTool):
    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[Any, dict[str, Any]]:
        """As one value, since LangChain would overwrite an argument that is named `config` or `callbacks`."""
        arguments = dict(tool_input)
        runtime = arguments.pop(_RUNTIME, None)
        return (arguments, tool_call_id), {_RUNTIME: runtime}


def _tool(adapter: Adapter, tool: Definition) -> BaseTool:
    def steps(arguments: dict[str, Any], call_id: str | None, runtime: ToolRuntime[Any, Any] | None) -> Steps[Any]:
        context = runtime.context if runtime else None
        call = _call_of(tool.name, arguments, call_id, runtime)
        answer = yield from adapter.call(context, call)
        # Whatever a resume brings, only the gateway says whether the call is approved.
        while adapter.must_pause(answer):
            interrupt(pause_of(answer))
            answer = yield from adapter.call(context, call)
        return _message(answer, tool.name, call_id)

    # LangGraph passes its runtime to the parameter of this type.
    def run(arguments: dict[str, Any], call_id: str | None, interlock_runtime: ToolRuntime[Any, Any]) -> Any:
        return adapter.drive(steps(arguments, call_id, interlock_runtime))

    async def arun(arguments: dict[str, Any], call_id: str | None, interlock_runtime: ToolRuntime[Any, Any]) -> Any:
        return await adapter.adrive(steps(arguments, call_id, interlock_runtime))

    return _Tool(name=tool.name, description=tool.description, args_schema=tool.schema, func=run, coroutine=arun)


def _call_of(tool: str, arguments: dict[str, Any], call_id: str | None, runtime: Any) -> ToolCall:
    message = _message_with(call_id, runtime.state) if runtime else None
    if message is None:
        return ToolCall(tool, text_of(None, arguments))
    turn = stamps.turn_of(message)
    text = text_of(stamps.written_for(message, call_id, arguments), arguments)
    return ToolCall(tool, text, (turn, call_id) if turn else None, stamps.stop_reason_of(message))


def _message_with(call_id: str | None, state: Any) -> AIMessage | None:
    if isinstance(state, list):
        fields: Any = [state]
    else:
        # A graph may keep its messages under any key.
        fields = (state if isinstance(state, Mapping) else getattr(state, "__dict__", {})).values()
    for messages in fields:
        for message in reversed(messages if isinstance(messages, list) else []):
            if isinstance(message, AIMessage) and any(call["id"] == call_id for call in message.tool_calls):
                return message
    return None


def _message(answer: Answer, tool: str, call_id: str | None) -> ToolMessage | str:
    text = str(answer.pop("text"))
    if call_id is None:
        return text
    status = "success" if answer.status == "succeeded" else "error"
    return ToolMessage(text, name=tool, tool_call_id=call_id, status=status, artifact=dict(answer))
