"""A gateway as an agent sees it, and its runs."""

from __future__ import annotations

import contextlib
import contextvars
import inspect
import queue
import sys
from collections.abc import Mapping
from types import EllipsisType, FrameType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ._errors import InterlockError
from ._records import Answer, Record
from ._run_steps import Arguments, Caller
from ._threads import running_loop
from ._transport import Lost, Origin, Reply, Request, Steps, Transport, User

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

T = TypeVar("T")
G = TypeVar("G", bound="Gateway")


class Entry(NamedTuple):
    """A run whose `with` is open."""

    caller: Caller
    is_in_generator: bool = False


class Gateway:
    """What `Interlock` and `connect` have in common. Adapters take either."""

    def __init__(self, transport: Transport, *, agent: str | None, require_run: bool) -> None:
        self._transport = transport
        self._agent = agent
        self._requires_run = require_run
        self._entered: contextvars.ContextVar[tuple[Entry, ...]] = contextvars.ContextVar("run", default=())

    def run(
        self,
        id: str,
        *,
        tenant: str | EllipsisType = ...,
        subject: str | None = None,
        claims: Mapping[str, Any] | None = None,
        agent: str | None = None,
    ) -> Run:
        """One task of one user. Within `with`, every call of this gateway's tools belongs to it."""
        if not isinstance(id, str):
            raise TypeError(f"A run's id must be a str, and is {id!r}.")
        if tenant is ...:
            return Run(self, Caller(User(None, subject, claims, agent or self._agent), id))
        if not isinstance(tenant, str):
            raise TypeError(f"A run's tenant must be a str, and is {tenant!r}. Leave it out for the default tenant.")
        # From now on, a call that has lost its run must not pass for the default tenant's.
        self._requires_run = True
        return Run(self, Caller(User(tenant, subject, claims, agent or self._agent), id))

    def close(self) -> None:
        """Lets the calls in flight end, for up to 25 seconds."""
        self._transport.close()

    def __enter__(self: G) -> G:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _caller(self) -> Caller:
        entered = self._entered.get()
        return entered[-1].caller if entered else Caller(User(agent=self._agent), None, self._requires_run)

    def _check_sync_call(self, request: Request) -> None:
        """Called if the request is about to block an event loop."""

    def _note_loop(self, loop: AbstractEventLoop) -> None:
        """Called with the loop of each async request."""

    def _listing(self) -> tuple[bool, bool]:
        """Whether every user's tools can be listed at once, and whether they may differ by user."""
        return False, True

    def _drive(self, steps: Steps[T]) -> T:
        reply = None
        while True:
            try:
                request = steps.send(reply)
            except StopIteration as end:
                result: T = end.value
                return result
            reply = _body_of(self._exchange(request), request)

    async def _adrive(self, steps: Steps[T]) -> T:
        reply = None
        while True:
            try:
                request = steps.send(reply)
            except StopIteration as end:
                result: T = end.value
                return result
            reply = _body_of(await self._aexchange(request), request)

    def _exchange(self, request: Request) -> Reply | Lost:
        if loop := running_loop():
            self._check_sync_call(request)
        replies: queue.SimpleQueue[Reply | Lost] = queue.SimpleQueue()
        leave = self._transport.begin(request, Origin(replies.put, loop, blocks_loop=True))
        try:
            return replies.get()
        except BaseException:
            leave()
            raise

    async def _aexchange(self, request: Request) -> Reply | Lost:
        import asyncio

        loop = asyncio.get_running_loop()
        self._note_loop(loop)
        if not self._transport.is_ready():
            await asyncio.to_thread(self._transport.get_ready)
        replied: asyncio.Future[Reply | Lost] = loop.create_future()

        def settle(reply: Reply | Lost) -> None:
            if not replied.cancelled():
                replied.set_result(reply)

        def deliver(reply: Reply | Lost) -> None:
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(settle, reply)

        leave = self._transport.begin(request, Origin(deliver, loop, blocks_loop=False))
        try:
            return await replied
        except asyncio.CancelledError:
            leave()
            raise


class Run:
    """The calls of one task. Each method has an async twin, whose name starts with `a`."""

    def __init__(self, gateway: Gateway, caller: Caller) -> None:
        self._gateway = gateway
        self._caller = caller

    @property
    def id(self) -> str:
        return self._caller.run or ""

    def __enter__(self) -> Run:
        return self._enter(sys._getframe(1))

    def __exit__(self, *_: object) -> None:
        entries = list(self._gateway._entered.get())
        own = [place for place, entry in enumerate(entries) if entry.caller is self._caller]
        if own:
            del entries[own[-1]]
        self._gateway._entered.set(tuple(entries))

    async def __aenter__(self) -> Run:
        return self._enter(sys._getframe(1))

    async def __aexit__(self, *_: object) -> None:
        self.__exit__()

    def call(
        self, tool: str, arguments: Arguments = None, *, key: str | None = None, stop_reason: str | None = None
    ) -> Answer:
        """`arguments` may be the model's raw text. A refusal or a failure is an answer too."""
        return self._gateway._drive(self._caller.call(tool, arguments, key=key, stop_reason=stop_reason))

    async def acall(
        self, tool: str, arguments: Arguments = None, *, key: str | None = None, stop_reason: str | None = None
    ) -> Answer:
        return await self._gateway._adrive(self._caller.call(tool, arguments, key=key, stop_reason=stop_reason))

    def admit(
        self, tool: str, arguments: Arguments = None, *, key: str | None = None, stop_reason: str | None = None
    ) -> Answer:
        """As `call`, but it stops before the send. The status is `admitted` if `call` would send it."""
        return self._gateway._drive(self._admit(tool, arguments, key, stop_reason))

    async def aadmit(
        self, tool: str, arguments: Arguments = None, *, key: str | None = None, stop_reason: str | None = None
    ) -> Answer:
        return await self._gateway._adrive(self._admit(tool, arguments, key, stop_reason))

    def wait(self, answer: Answer | str, timeout: float = 60) -> Answer:
        """The call's answer once it has settled, or as it stands after `timeout` seconds."""
        return self._gateway._drive(self._caller.wait(answer, timeout))

    async def await_(self, answer: Answer | str, timeout: float = 60) -> Answer:
        return await self._gateway._adrive(self._caller.wait(answer, timeout))

    def withdraw(self, answer: Answer | str) -> Answer:
        """Takes back a call that still waits for its approval."""
        return self._gateway._drive(self._caller.withdraw(answer))

    async def awithdraw(self, answer: Answer | str) -> Answer:
        return await self._gateway._adrive(self._caller.withdraw(answer))

    def confirm(self, answer: Answer | str) -> Answer:
        """Gives this user's own approval, where the contract says `by: subject`. Never let a model reach it."""
        return self._gateway._drive(self._caller.confirm(answer))

    async def aconfirm(self, answer: Answer | str) -> Answer:
        return await self._gateway._adrive(self._caller.confirm(answer))

    def turn(
        self, response: Any, *, strict: bool = False, max_tokens: int | None = None, key: str | None = None
    ) -> Record:
        """Makes the calls of a provider's response. It gives `calls`, and the `messages` to send back."""
        return self._gateway._drive(self._caller.turn(response, key, strict=strict, max_tokens=max_tokens))

    async def aturn(
        self, response: Any, *, strict: bool = False, max_tokens: int | None = None, key: str | None = None
    ) -> Record:
        return await self._gateway._adrive(self._caller.turn(response, key, strict=strict, max_tokens=max_tokens))

    def finish(self, message: str, *, close: bool = True) -> Record:
        """Judges a final message by the agent's `outcomes`. It gives `accepted`, `outcome` and `error`."""
        return self._gateway._drive(self._caller.finish(message, close))

    async def afinish(self, message: str, *, close: bool = True) -> Record:
        return await self._gateway._adrive(self._caller.finish(message, close))

    def tools(self, format: str = "mcp", *, strict: bool = False) -> list[dict[str, Any]]:
        """This user's tools, in a provider's format such as `openai-chat` or `anthropic`."""
        return self._gateway._drive(self._caller.tools(format=format, strict=strict))

    async def atools(self, format: str = "mcp", *, strict: bool = False) -> list[dict[str, Any]]:
        return await self._gateway._adrive(self._caller.tools(format=format, strict=strict))

    def _enter(self, frame: FrameType) -> Run:
        entries = self._gateway._entered.get()
        is_in_generator = bool(frame.f_code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR))
        # Generators share their consumer's context, so each one's calls would land in the latest run.
        if is_in_generator and any(entry.is_in_generator for entry in entries):
            raise RuntimeError(
                "Another generator has a run open here, and their calls could not be told apart."
                " Give the adapter run=, or use each run's own call method."
            )
        self._gateway._entered.set((*entries, Entry(self._caller, is_in_generator)))
        return self

    def _admit(self, tool: str, arguments: Arguments, key: str | None, stop_reason: str | None) -> Steps[Answer]:
        return self._caller.call(tool, arguments, key=key, stop_reason=stop_reason, options="?send=false")


def _body_of(reply: Reply | Lost, request: Request) -> Any:
    if isinstance(reply, Reply):
        if reply.status != 200:
            raise InterlockError(reply.body["detail"])
        return reply.body
    if request.tool is None:
        doubt = " Look at the ledger before you try again." if reply.may_have_arrived else ""
        raise InterlockError(f"{reply.why}.{doubt}")
    if reply.may_have_arrived:
        status, code, next_step = "unknown", "outcome_unknown", "wait" if reply.call_id else "retry_later"
        message = f"It may have run. {reply.why}. Send the same call again, unchanged, to learn how it stands."
    else:
        status, code, next_step = "refused", "ledger_unavailable", "retry_later"
        message = f"Not executed. {reply.why}."
    return {
        "id": reply.call_id,
        "tool": request.tool,
        "status": status,
        "replayed": False,
        "attempts": int(reply.call_id is not None),
        "error": {"code": code, "next": next_step, "message": message},
        "text": f"{code}: {message}",
    }
