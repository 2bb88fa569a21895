"""What a decorator returns."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar, cast

from ._errors import CallError
from ._function import Function
from ._gateway import Gateway
from ._json import loads
from ._records import Answer
from ._run_steps import Caller
from ._transport import Steps

P = ParamSpec("P")
R = TypeVar("R")


class Tool(Generic[P, R]):
    """A function under its contract. A call goes through the gateway, and gives the result or raises `CallError`."""

    fn: Callable[P, R]
    """The bare function, for tests."""

    def __init__(self, gateway: Gateway, function: Function) -> None:
        functools.update_wrapper(self, function.fn, updated=())
        # Whatever unwraps a callable must not find a way round the contract.
        del self.__dict__["__wrapped__"]
        self.fn = function.fn
        self.name = function.name
        self._gateway = gateway
        self._function = function

    @property
    def __signature__(self) -> inspect.Signature:
        whole = inspect.signature(self.fn)
        return whole.replace(parameters=[whole.parameters[name] for name in self._function.signature.names])

    def __call__(self, /, *args: Any, **kwargs: Any) -> R:
        steps = self._call(self._gateway._caller(), args, kwargs)
        drive = self._gateway._adrive if self._function.is_async else self._gateway._drive
        return cast(R, drive(steps))

    def _call(self, caller: Caller, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Steps[Any]:
        signature = self._function.signature
        by_position = dict(zip(signature.names, args, strict=False))
        if len(by_position) < len(args) or by_position.keys() & kwargs.keys():
            raise TypeError(f"{self.name} takes each of these once: {', '.join(signature.names)}.")
        answer = yield from caller.call(self.name, by_position | kwargs)
        if answer.status != "succeeded":
            raise CallError(answer)
        result = answer["result"]
        if "page" in answer:
            result = yield from _whole_text(caller, answer)
            with contextlib.suppress(ValueError):
                result = result if signature.returns_text else loads(result)
        return signature.rebuild(result)


def _whole_text(caller: Caller, answer: Answer) -> Steps[str]:
    """Pages are for a model. A program gets them joined."""
    pages = []
    offset = 0
    while offset is not None:
        page = yield from caller.look(answer.id, offset=offset)
        pages.append(page["result"])
        offset = page["page"]["next_offset"]
    return "".join(pages)
