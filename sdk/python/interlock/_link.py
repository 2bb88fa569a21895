"""An application's gateway: a child that is started when it is needed, and again if it is gone."""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Callable
from typing import Any, ClassVar

from ._child import Child
from ._errors import ContractError, InterlockError
from ._invoker import Invoker
from ._threads import after_fork
from ._transport import Lost, Origin, Reply, Request
from ._version import VERSION


class Link:
    _started: ClassVar[set[Link]] = set()
    _store_of_all: ClassVar[str | None] = None

    def __init__(self, settings: dict[str, Any], invoker: Invoker) -> None:
        self._settings = settings
        self._invoker = invoker
        self._folder = os.getcwd()
        self._starting = threading.Lock()
        self._child: Child | None = None
        self._declared = -1
        self.about: dict[str, Any] = {}
        """What the child said when it was ready."""
        self.has_served = False
        """Whether the child has had a request that may have changed anything."""
        self.on_start: Callable[[], None] = lambda: None
        self.on_close: Callable[[], None] = lambda: None

    @classmethod
    def use_store(cls, store: str | None) -> None:
        """In place of every application's own."""
        cls.close_all()
        cls._store_of_all = store

    @classmethod
    def close_all(cls) -> None:
        for link in list(cls._started):
            link.close()

    @classmethod
    def disown_all(cls) -> None:
        while cls._started:
            link = cls._started.pop()
            link._starting = threading.Lock()
            link._invoker.forget_loop()
            if link._child:
                link._child.disown()
            link._child = None

    def is_ready(self) -> bool:
        return self._child is not None and not self._child.has_ended and self._declared == self._invoker.revision

    def get_ready(self) -> Child:
        if (child := self._child) and self.is_ready():
            return child
        Link._started.add(self)
        with self._starting:
            if self._child is None or self._child.has_ended:
                return self._start()
            if not self.is_ready():
                self._declare(self._child)
            return self._child

    def begin(self, request: Request, origin: Origin) -> Callable[[], None]:
        # A child that has just died has not got the request, so its successor may.
        for _ in range(2):
            child = self.get_ready()
            self.has_served |= request.method != "GET"
            if number := child.begin(self._message(request), origin):
                return lambda: child.cancel(number)
        origin.deliver(Lost("The gateway's process ended", may_have_arrived=False))
        return lambda: None

    def describe(self) -> str:
        child = Child(self._folder, self._invoker.invoke)
        try:
            return str(_accepted(child.ask(self._declaration("describe"))))
        finally:
            child.close()

    def close(self) -> None:
        self.on_close()
        with self._starting:
            child, self._child = self._child, None
        if child:
            child.close()

    def _start(self) -> Child:
        # It starts up while the schemas are made.
        self._declared = -1
        self.has_served = False
        child = self._child = Child(self._folder, self._invoker.invoke)
        try:
            self._declare(child)
        except BaseException:
            self._child = None
            child.close()
            raise
        self.on_start()
        return child

    def _declare(self, child: Child) -> None:
        revision = self._invoker.revision
        self.about = _accepted(child.ask(self._declaration("declare")))
        self._declared = revision

    def _declaration(self, kind: str) -> dict[str, Any]:
        functions = [function.declaration() for function in list(self._invoker.functions.values())]
        store = Link._store_of_all or self._settings["store"]
        return {"type": kind, "version": VERSION, **self._settings, "store": store, "functions": functions}

    def _message(self, request: Request) -> dict[str, Any]:
        user = request.user
        agent = user.agent or self.about["agent"]
        if agent is None and not request.path.startswith("/v1/"):
            raise InterlockError("The catalog has several agents. Name one, as in il.run(..., agent=NAME).")
        return {
            "type": "request",
            "method": request.method,
            "path": request.whole_path(agent),
            "body": request.body,
            "key": request.key,
            "tenant": user.tenant,
            "subject": user.subject,
            "claims": user.claims,
        }


def _accepted(reply: Reply) -> Any:
    if reply.status == 200:
        return reply.body
    raise (ContractError if reply.status == 422 else InterlockError)(reply.body["detail"])


atexit.register(Link.close_all)
after_fork(Link.disown_all)
