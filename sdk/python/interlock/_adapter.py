"""What the adapters have in common."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from ._gateway import Gateway, Run
from ._json import dumps
from ._records import Answer
from ._run_steps import Caller
from ._transport import Steps, User

OnPending = Literal["tell", "interrupt"]
RunOf = Callable[[Any], Run | None]

UNREADABLE = {"_unreadable": True}
"""Stands in a framework's history for argument text that is no JSON object."""

# How long an agent waits for a call that has its approval, or is running.
_SECONDS_FOR_RESULT = 30


class Definition(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]
    is_read: bool


class ToolCall(NamedTuple):
    """A model's call, as near to what it wrote as its framework lets one get."""

    tool: str
    text: str
    step: tuple[object, ...] | None = None
    """What stays the same when the framework runs it again, and only then."""
    stop_reason: str | None = None


class Adapter:
    def __init__(self, gateway: Gateway, run: RunOf | None, on_pending: OnPending, agent: str | None) -> None:
        if on_pending not in ("tell", "interrupt"):
            raise ValueError(f'on_pending must be "tell" or "interrupt", and is {on_pending!r}.')
        self.drive = gateway._drive
        self.adrive = gateway._adrive
        self.interrupts = on_pending == "interrupt"
        self._gateway = gateway
        self._run_of = run
        self._agent = agent or gateway._agent
        lists_everyone, self.tools_differ_by_user = gateway._listing()
        self.definitions = {tool.name: tool for tool in self.drive(self._definitions(lists_everyone))}

    def caller(self, context: Any) -> Caller:
        """`context` is the framework's own."""
        run = self._run_of(context) if self._run_of else None
        if run is not None and not (isinstance(run, Run) and run._gateway is self._gateway):
            raise TypeError(f"The function in run= must give this gateway's run(...) or None, and gave {run!r}.")
        caller = run._caller if run else self._gateway._caller()
        return caller._replace(user=caller.user._replace(agent=self._agent or caller.user.agent))

    def hidden_tools(self, context: Any) -> Steps[set[str]]:
        """Those that `available_when` keeps from this user."""
        if not self.tools_differ_by_user:
            return set()
        listed = yield from self.caller(context).tools(format="openai-chat")
        return self.definitions.keys() - {tool["function"]["name"] for tool in listed}

    def call(self, context: Any, call: ToolCall) -> Steps[Answer]:
        """The answer's `text` is for the model."""
        caller = self.caller(context)
        answer = yield from _send(caller, call, "?text=true")
        if code_of(answer) == "still_running":
            return (yield from caller.wait(answer, _SECONDS_FOR_RESULT, text=True))
        return answer

    def admit(self, context: Any, call: ToolCall) -> Steps[Answer]:
        return _send(self.caller(context), call, "?send=false")

    def withdraw(self, context: Any, call: ToolCall) -> Steps[None]:
        """After a rejection in the framework. The model is told that it did not run, so it must not run later."""
        answer = yield from self.admit(context, call)
        if answer.status == "pending":
            yield from self.caller(context).withdraw(answer)

    def must_pause(self, answer: Answer) -> bool:
        return self.interrupts and code_of(answer) == "approval_required"

    def _definitions(self, of_everyone: bool) -> Steps[list[Definition]]:
        caller = Caller(User(agent=self._agent))
        everyone = of_everyone or None
        plain = yield from caller.tools(format="openai-chat", everyone=everyone)
        annotated = yield from caller.tools(everyone=everyone)
        reads = {tool["name"] for tool in annotated if tool.get("annotations", {}).get("readOnlyHint")}
        functions = [tool["function"] for tool in plain]
        return [Definition(f["name"], f["description"], f["parameters"], f["name"] in reads) for f in functions]


def _send(caller: Caller, call: ToolCall, options: str) -> Steps[Answer]:
    step = call.step and hashlib.sha256(dumps([str(part) for part in call.step]).encode()).hexdigest()
    return caller.call(call.tool, call.text, stop_reason=call.stop_reason, step=step or None, options=options)


def code_of(answer: Answer) -> str | None:
    return answer["error"]["code"] if "error" in answer else None


def parsed(text: str) -> dict[str, Any] | None:
    """As a framework reads it. `None` if it is no JSON object."""
    try:
        value = json.loads(text, parse_constant=int)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def text_of(written: str | None, arguments: dict[str, Any]) -> str:
    """What the model has `written`, unless that was whole and a person or a middleware has changed it since."""
    if written is not None and parsed(written) in (None, arguments):
        return written
    return dumps(arguments, decimals_as_numbers=True)


def pause_of(answer: Answer) -> dict[str, Any]:
    """What the framework's pause says."""
    return {"call_id": answer.id, "tool": answer.tool, "message": answer["error"]["message"]}
