"""An application: its functions, and what an operator does to their calls."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar, overload

from ._events import TYPES, Subscription, read_feed
from ._function import Function
from ._gateway import Entry, Gateway
from ._invoker import Invoker
from ._link import Link
from ._records import Answer, Record
from ._run_steps import Caller, id_of
from ._threads import running_loop
from ._tool import Tool
from ._transport import Request, Steps, User, body, query, step

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

P = ParamSpec("P")
R = TypeVar("R")
Path = str | os.PathLike[str]


class Decorator(Protocol):
    def __call__(self, fn: Callable[P, R], /) -> Tool[P, R]: ...


class Interlock(Gateway):
    """Holds your functions to their contracts. The gateway is a child process, started when it is first needed."""

    def __init__(
        self,
        *,
        name: str = "default",
        store: Path | None = None,
        catalog: Path | None = None,
        defaults: Mapping[str, Any] | None = None,
        agent: str | None = None,
        require_run: bool = False,
    ) -> None:
        """
        Args:
            name: Processes of one name run each other's approved calls.
            store: An SQLite file, or a postgres:// URL. It is .interlock/ledger.db unless the catalog names one.
            catalog: A file whose tools, agents, policies and budgets join the functions.
            defaults: As a catalog's, such as {"write": {"timeout": "10s"}}.
            agent: The catalog's agent that is meant where none is named.
            require_run: Refuse a call that is made in no run.
        """
        paths = {"store": store and os.fspath(store), "catalog": catalog and os.fspath(catalog)}
        self._invoker = Invoker(lambda run, user: self._enter(Caller(user, run)))
        self._link = Link({"name": name, "defaults": defaults, **paths}, self._invoker)
        self._link.on_start = self._start_subscriptions
        self._link.on_close = self._stop_subscriptions
        self._subscriptions: list[Subscription] = []
        super().__init__(self._link, agent=agent, require_run=require_run)

    @overload
    def read(self, fn: Callable[P, R], /, **contract: Any) -> Tool[P, R]: ...
    @overload
    def read(self, /, **contract: Any) -> Decorator: ...
    def read(self, fn: Callable[..., Any] | None = None, /, **contract: Any) -> Any:
        """Declares a function that changes nothing. Keyword arguments are a catalog's fields, and `name`."""
        return self._declare("read", fn, contract)

    @overload
    def write(self, fn: Callable[P, R], /, **contract: Any) -> Tool[P, R]: ...
    @overload
    def write(self, /, **contract: Any) -> Decorator: ...
    def write(self, fn: Callable[..., Any] | None = None, /, **contract: Any) -> Any:
        """Declares a function that can change something. It must give `idempotency` and `approval`."""
        return self._declare("write", fn, contract)

    def start(self) -> None:
        """Starts the gateway now: it checks every contract, and runs the calls that have been approved."""
        if loop := running_loop():
            self._note_loop(loop)
        self._link.get_ready()

    def catalog(self) -> str:
        """The contracts as one catalog, in JSON."""
        return self._link.describe()

    def on(self, event: str, handler: Callable[[Record], object], *, after: str | None = None) -> Callable[[], None]:
        """Calls `handler` with each later event of this type, or each `after` a cursor. Gives what stops that."""
        if event not in TYPES:
            raise ValueError(f"There is no event {event!r}. These are: {', '.join(TYPES)}.")
        self.start()
        if after is None:
            # What the start itself has set off counts as later.
            after = self._drive(read_feed("latest"))["next"] if self._link.has_served else self._link.about["cursor"]
        subscription = Subscription(event, handler, after)
        self._subscriptions.append(subscription)
        self._start_subscriptions()
        return subscription.stop

    def calls(
        self,
        *,
        status: str | None = None,
        tool: str | None = None,
        tenant: str | None = None,
        run: str | None = None,
        limit: int = 100,
    ) -> list[Answer]:
        """The calls that match, newest first."""
        return self._drive(_list(limit, status=status, tool=tool, tenant=tenant, run=run))

    async def acalls(
        self,
        *,
        status: str | None = None,
        tool: str | None = None,
        tenant: str | None = None,
        run: str | None = None,
        limit: int = 100,
    ) -> list[Answer]:
        return await self._adrive(_list(limit, status=status, tool=tool, tenant=tenant, run=run))

    def approve(self, call: Answer | str, *, by: str, reason: str | None = None) -> Answer:
        """Lets a pending call run, once. It waits up to two seconds for the call's end."""
        return self._drive(_decide(call, "approve", by, reason=reason))

    async def aapprove(self, call: Answer | str, *, by: str, reason: str | None = None) -> Answer:
        return await self._adrive(_decide(call, "approve", by, reason=reason))

    def deny(self, call: Answer | str, *, by: str, reason: str | None = None) -> Answer:
        """Refuses a pending call. The model is told the reason."""
        return self._drive(_decide(call, "deny", by, reason=reason))

    async def adeny(self, call: Answer | str, *, by: str, reason: str | None = None) -> Answer:
        return await self._adrive(_decide(call, "deny", by, reason=reason))

    def resolve(
        self, call: Answer | str, *, happened: bool, by: str, result: Any = None, reason: str | None = None
    ) -> Answer:
        """Settles an unknown call, once someone has looked at the backend."""
        return self._drive(_decide(call, "resolve", by, happened=happened, result=result, reason=reason))

    async def aresolve(
        self, call: Answer | str, *, happened: bool, by: str, result: Any = None, reason: str | None = None
    ) -> Answer:
        return await self._adrive(_decide(call, "resolve", by, happened=happened, result=result, reason=reason))

    def rollback(self, call: Answer | str, *, by: str, reason: str | None = None) -> Answer:
        """Undoes a write by its contract's `rollback`. The status is `rolled_back` if that has succeeded."""
        return self._drive(_decide(call, "rollback", by, reason=reason))

    async def arollback(self, call: Answer | str, *, by: str, reason: str | None = None) -> Answer:
        return await self._adrive(_decide(call, "rollback", by, reason=reason))

    def _declare(self, effect: str, fn: Callable[..., Any] | None, contract: dict[str, Any]) -> Any:
        frame = sys._getframe(2)
        place = frame.f_code.co_filename, frame.f_lineno

        def declare(fn: Callable[..., Any]) -> Tool[..., Any]:
            function = Function(fn, effect, _with_names(contract), place)
            self._invoker.add(function)
            return Tool(self, function)

        return declare if fn is None else declare(fn)

    def _enter(self, caller: Caller) -> None:
        self._entered.set((Entry(caller),))

    def _start_subscriptions(self) -> None:
        for subscription in self._subscriptions:
            subscription.start(self._drive, self._invoker)

    def _stop_subscriptions(self) -> None:
        while self._subscriptions:
            self._subscriptions.pop().stop()

    def _note_loop(self, loop: AbstractEventLoop) -> None:
        self._invoker.note_loop(loop)

    def _listing(self) -> tuple[bool, bool]:
        self.start()
        return True, self._link.about["tools_differ_by_user"]

    def _check_sync_call(self, request: Request) -> None:
        functions = self._invoker.functions
        if request.tool is not None:
            names = [request.tool, *functions[request.tool].facts_from()] if request.tool in functions else []
            needed = [functions[name] for name in names if name in functions]
        elif any(mark in request.path for mark in ("/approve", "/rollback", "/turns", "wait=")):
            needed = list(functions.values())
        else:
            return
        if blocked := [function.name for function in needed if function.is_async]:
            raise RuntimeError(
                f"A sync call here would block the event loop that {blocked[0]} needs."
                " Await the method's async twin, such as run.acall or il.aapprove."
            )


def _with_names(value: Any) -> Any:
    """A contract may name another tool by the tool itself."""
    if isinstance(value, Tool):
        return value.name
    if isinstance(value, Mapping):
        return {key: _with_names(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_with_names(item) for item in value]
    return value


def _decide(call: Answer | str, action: str, by: str, **fields: object) -> Steps[Answer]:
    if not by:
        raise ValueError("Say who decides, with by=NAME.")
    path = f"/v1/admin/calls/{step(id_of(call))}/{action}"
    return Answer((yield Request("POST", path, User(subject=by), body(**fields))))


def _list(limit: int, **filters: object) -> Steps[list[Answer]]:
    calls: list[Answer] = []
    cursor = None
    while len(calls) < limit:
        page = yield Request("GET", "/v1/admin/calls" + query(limit=limit - len(calls), cursor=cursor, **filters))
        calls += map(Answer, page["calls"])
        if not (cursor := page["next"]):
            break
    return calls
