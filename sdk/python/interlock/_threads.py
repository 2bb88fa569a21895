"""Threads and event loops for the user's code. None of them keeps the program from ending."""

from __future__ import annotations

import os
import queue
import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_IDLE_SECONDS = 60


class _Pool:
    """Work never waits for other work. The gateway bounds how much there is."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._idle: list[queue.SimpleQueue[Callable[[], object]]] = []
        self._lock = threading.Lock()
        self._loop: AbstractEventLoop | None = None

    def submit(self, work: Callable[[], object]) -> None:
        with self._lock:
            inbox = self._idle.pop() if self._idle else None
        if inbox is None:
            inbox = queue.SimpleQueue()
            start_thread("function", lambda: self._serve(inbox))
        inbox.put(work)

    def own_loop(self) -> AbstractEventLoop:
        import asyncio

        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                start_thread("loop", self._loop.run_forever)
            return self._loop

    def _serve(self, inbox: queue.SimpleQueue[Callable[[], object]]) -> None:
        while work := self._next_work(inbox):
            work()
            del work
            with self._lock:
                self._idle.append(inbox)

    def _next_work(self, inbox: queue.SimpleQueue[Callable[[], object]]) -> Callable[[], object] | None:
        try:
            return inbox.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            with self._lock:
                if inbox in self._idle:
                    self._idle.remove(inbox)
                    return None
            return inbox.get()


def start_thread(name: str, work: Callable[[], object]) -> None:
    threading.Thread(target=work, name=f"interlock-{name}", daemon=True).start()


def running_loop() -> AbstractEventLoop | None:
    """It does not import asyncio, which is slow, for a program that has none."""
    get_loop = getattr(sys.modules.get("asyncio"), "get_running_loop", None)
    try:
        return get_loop() if get_loop else None
    except RuntimeError:
        return None


def after_fork(forget: Callable[[], None]) -> None:
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=forget)


pool = _Pool()
after_fork(pool.forget)
