"""Handlers for the events feed."""

from __future__ import annotations

import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from typing import Any

from ._errors import InterlockError
from ._invoker import Invoker, log
from ._records import Record
from ._threads import start_thread
from ._transport import Request, Steps, query

TYPES = ("call.pending", "call.unknown", "call.decided", "call.settled")
_SECONDS_AFTER_ERROR = 1


def read_feed(after: str, wait: str | None = None) -> Steps[Any]:
    return (yield Request("GET", "/v1/admin/events" + query(after=after, wait=wait)))


class Subscription:
    """One handler. It gets its events one at a time, in their order."""

    def __init__(self, event: str, handler: Callable[[Record], object], cursor: str) -> None:
        self._event = event
        self._handler = handler
        self._cursor = cursor
        self._stopped = threading.Event()
        self._process: int | None = None

    def start(self, drive: Callable[[Steps[Any]], Any], invoker: Invoker) -> None:
        """It does nothing a second time, but in a forked process, which has lost the thread."""
        if self._process != os.getpid():
            self._process = os.getpid()
            start_thread("events", lambda: self._follow(drive, invoker))

    def stop(self) -> None:
        self._stopped.set()

    def _follow(self, drive: Callable[[Steps[Any]], Any], invoker: Invoker) -> None:
        while not self._stopped.is_set():
            try:
                page = drive(read_feed(self._cursor, "30s"))
            except InterlockError as error:
                if not self._stopped.wait(_SECONDS_AFTER_ERROR):
                    log.warning("the events feed cannot be read: %s", error)
                continue
            for event in page["events"]:
                if event["type"] == self._event and not self._stopped.is_set():
                    self._handle(Record(event), invoker)
            self._cursor = page["next"]

    def _handle(self, event: Record, invoker: Invoker) -> None:
        try:
            handling = self._handler(event)
            if inspect.isawaitable(handling):
                import asyncio

                asyncio.run_coroutine_threadsafe(_awaited(handling), invoker.home_loop()).result()
        except Exception:
            log.exception("a handler of %s raised", self._event)


async def _awaited(handling: Awaitable[object]) -> None:
    await handling
