"""What goes to a gateway and comes back, whether it is a child or a server."""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Generator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar
from urllib.parse import quote, urlencode

from ._json import dumps

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

T = TypeVar("T")


class User(NamedTuple):
    """Whose request it is. On an admin route, `subject` is the operator."""

    tenant: str | None = None
    subject: str | None = None
    claims: Mapping[str, Any] | None = None
    agent: str | None = None


class Request(NamedTuple):
    method: str
    path: str
    """Below the agent's routes, unless it starts with /v1."""
    user: User = User()
    body: str = ""
    key: str | None = None
    tool: str | None = None
    """Set if it is a call, which gets an answer whatever goes wrong."""

    def whole_path(self, agent: str) -> str:
        return self.path if self.path.startswith("/v1/") else f"/v1/agents/{step(agent)}{self.path}"


class Reply(NamedTuple):
    status: int
    body: Any


class Lost(NamedTuple):
    """No reply came."""

    why: str
    may_have_arrived: bool = True
    call_id: str | None = None


class Origin:
    """The caller that waits for a request."""

    __slots__ = ("blocks_loop", "call_id", "deliver", "loop", "variables")

    def __init__(
        self, deliver: Callable[[Reply | Lost], object], loop: AbstractEventLoop | None, *, blocks_loop: bool
    ) -> None:
        self.deliver = deliver
        self.loop = loop
        self.blocks_loop = blocks_loop
        self.variables = contextvars.copy_context()
        self.call_id: str | None = None


class Transport(Protocol):
    def is_ready(self) -> bool:
        """Whether `begin` would return at once."""

    def get_ready(self) -> object: ...

    def begin(self, request: Request, origin: Origin) -> Callable[[], None]:
        """Gives what is to be called if the caller leaves."""

    def close(self) -> None: ...


Steps = Generator[Request, Any, T]
"""Yields requests and is sent their replies, so that one text serves sync and async callers."""


def step(name: str) -> str:
    """One step of a path."""
    return quote(name, safe="")


def query(**fields: object) -> str:
    return "?" + urlencode({name: value for name, value in fields.items() if value is not None})


def body(**fields: object) -> str:
    return dumps({name: value for name, value in fields.items() if value is not None})
