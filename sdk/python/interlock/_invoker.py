"""Runs a function when the gateway sends it a call, and says how it ended."""

from __future__ import annotations

import contextvars
import inspect
import logging
import traceback
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from ._child import LONGEST_LINE, Child
from ._errors import NoEffect
from ._function import Function
from ._json import dumps
from ._records import Context
from ._threads import pool, start_thread
from ._transport import Origin, User

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Task

log = logging.getLogger("interlock")

# A loop keeps only weak references to its tasks.
_tasks: set[Task[None]] = set()


class Invoker:
    def __init__(self, enter_run: Callable[[str | None, User], None]) -> None:
        self.functions: dict[str, Function] = {}
        self.revision = 0
        """Grows with each function."""
        self.enter_run = enter_run
        self._home: AbstractEventLoop | None = None

    def add(self, function: Function) -> None:
        if earlier := self.functions.get(function.name):
            function.check_that_it_replaces(earlier)
        self.functions[function.name] = function
        self.revision += 1

    def note_loop(self, loop: AbstractEventLoop) -> None:
        """The first loop that is still running is where the program's async connections are taken to live."""
        if self._home is None or not self._home.is_running():
            self._home = loop

    def forget_loop(self) -> None:
        self._home = None

    def home_loop(self) -> AbstractEventLoop:
        home = self._home
        return home if home and home.is_running() else pool.own_loop()

    def invoke(self, child: Child, message: dict[str, Any], origin: Origin | None) -> None:
        """It runs on the link's thread, and so must neither wait nor write."""
        invocation = _Invocation(self, child, message, origin)
        try:
            if invocation.function.is_async:
                invocation.move_to_loop(invocation.call)
            else:
                pool.submit(invocation.run_in_thread)
        except RuntimeError as error:
            invocation.obstacle = f"its function could not be started: {error}"


class _Invocation:
    def __init__(self, invoker: Invoker, child: Child, message: dict[str, Any], origin: Origin | None) -> None:
        self.has_begun = False
        self.obstacle = "its event loop was closed"
        self._child = child
        self._message = message
        self._invoker = invoker
        self._origin = origin
        self._variables = origin.variables.copy() if origin else contextvars.Context()
        self.function = invoker.functions[message["tool"]]
        if origin and self.function.is_write:
            origin.call_id = message["context"]["id"]

    def __del__(self) -> None:
        """A loop that closes drops what it has not begun, without a word."""
        if not self.has_begun and not self._child.has_ended:
            child = self._child
            line = self._line("not_run", message=self.obstacle)
            start_thread("function", lambda: child.write(line))

    def call(self) -> Any:
        self.has_begun = True
        message = self._message
        context = Context(**message["context"])
        self._invoker.enter_run(context.run, User(context.tenant, context.subject, message["claims"], message["agent"]))
        return self.function.call(message["arguments"], context)

    def run_in_thread(self) -> None:
        try:
            result = self._variables.run(self.call)
            if inspect.isawaitable(result):
                return self.move_to_loop(lambda: result)
        except BaseException as error:
            return self._tell_of_exception(error)
        self._tell_of_result(result)

    def move_to_loop(self, start: Callable[[], Awaitable[Any]]) -> None:
        loop = self._origin.loop if self._origin else None
        if loop and self._origin and self._origin.blocks_loop:
            raise RuntimeError("it is async, and a sync call has blocked its event loop. Use the async method")
        loop = loop or self._invoker.home_loop()

        def begin() -> None:
            task = loop.create_task(self._run_on_loop(start))
            _tasks.add(task)
            task.add_done_callback(_tasks.discard)

        loop.call_soon_threadsafe(begin, context=self._variables.copy())

    async def _run_on_loop(self, start: Callable[[], Awaitable[Any]]) -> None:
        try:
            result = await start()
        except BaseException as error:
            self._tell_of_exception(error)
            if not isinstance(error, Exception):
                raise
        else:
            self._tell_of_result(result)

    def _tell_of_result(self, result: Any) -> None:
        try:
            line = self._line("returned", result=result)
            if len(line) >= LONGEST_LINE:
                raise ValueError("it is over the limit of 256 MiB")
        except Exception as error:
            log.error("the result of %s cannot be written as JSON", self.function.name, exc_info=error)
            line = self._line("unsendable", message=f"this {type(result).__name__} has a value that JSON lacks.")
        self._child.write(line)

    def _tell_of_exception(self, error: BaseException) -> None:
        if isinstance(error, NoEffect):
            self._child.write(self._line("no_effect", code=str(error.code), message=_as_text(str(error.message))))
            return
        log.error("%s raised in call %s", self.function.name, self._message["context"]["id"], exc_info=error)
        trace = "".join(traceback.format_exception(error))
        self._child.write(self._line("raised", message=_as_text(trace[-(1 << 16) :])))

    def _line(self, outcome: str, **fields: Any) -> str:
        return dumps({"type": "outcome", "id": self._message["id"], "outcome": outcome, **fields})


def _as_text(text: str) -> str:
    return text[: 1 << 16].encode(errors="replace").decode()
