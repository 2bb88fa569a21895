"""Keeps what a model wrote in its message's `response_metadata`, before LangChain repairs it.

The stamp is `{"id": TURN, "calls": {INDEX: {"id": CALL_ID, "text": TEXT}}}`. In a stream each chunk gets its own
piece, and LangChain joins the pieces as it joins the chunks. A checkpoint keeps it, and no provider is sent it.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage
from langchain_core.messages.tool import tool_call
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

from ._adapter import UNREADABLE, parsed

_KEY = "interlock"
_STOP_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_watched: set[str] = set()


class _Stamper(BaseCallbackHandler):
    run_inline = True
    raise_error = True

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, run_id: UUID, **_: Any) -> None:
        message = getattr(chunk, "message", None)
        pieces = getattr(message, "tool_call_chunks", [])
        if message and pieces:
            calls: dict[str, Any] = {}
            for piece in pieces:
                place = piece["id"] if piece["index"] is None else piece["index"]
                call = calls.setdefault(str(place), {"id": piece["id"] or None, "text": ""})
                call["text"] += piece["args"] or ""
            message.response_metadata[_KEY] = {"id": str(run_id), "calls": calls}

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        for generations in response.generations:
            for generation in generations:
                message = getattr(generation, "message", None)
                if isinstance(message, AIMessage):
                    _stamp(message, str(run_id))


def _stamp(message: AIMessage, turn: str) -> None:
    unreadable = [call for call in message.invalid_tool_calls if call["name"] in _watched]
    if not unreadable and not any(call["name"] in _watched for call in message.tool_calls):
        return
    calls = message.response_metadata.get(_KEY, {}).get("calls", {})
    # LangChain would end the agent's loop at these, and tell the model nothing.
    for call in unreadable:
        calls[f"unreadable {len(calls)}"] = {"id": call["id"], "text": call["args"] or ""}
        message.invalid_tool_calls.remove(call)
        message.tool_calls.append(tool_call(name=call["name"] or "", args=dict(UNREADABLE), id=call["id"]))
    message.response_metadata[_KEY] = {"id": turn, "calls": calls}


def watch(tools: Iterable[str]) -> None:
    """From now on, in every model of this process, so that no graph can forget it."""
    if not _watched:
        register_configure_hook(ContextVar("interlock_stamper", default=_Stamper()), inheritable=True)  # noqa: B039
    _watched.update(tools)


def turn_of(message: AIMessage) -> str | None:
    return message.response_metadata.get(_KEY, {}).get("id") or message.id


def written_for(message: AIMessage, call_id: str | None, arguments: dict[str, Any]) -> str | None:
    """Of calls that share an id, the one with these arguments, or else one that was cut."""
    calls = message.response_metadata.get(_KEY, {}).get("calls", {}).values()
    # Some servers repeat the id in each chunk, or give none.
    texts: list[str] = [call["text"] for call in calls if call["id"] in (call_id, None)]
    fitting = [text for text in texts if parsed(text) == arguments] or [text for text in texts if parsed(text) is None]
    return fitting[0] if fitting else None


def stop_reason_of(message: AIMessage) -> str | None:
    reasons = [message.response_metadata.get(key) for key in _STOP_KEYS]
    return next((reason for reason in reasons if isinstance(reason, str) and reason), None)
