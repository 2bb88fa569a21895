"""A Python function with its contract."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._errors import ContractError
from ._records import Context

if TYPE_CHECKING:
    from ._signature import Signature


class Function:
    def __init__(self, fn: Callable[..., Any], effect: str, contract: dict[str, Any], place: tuple[str, int]) -> None:
        self.fn = fn
        self.file, self.line = place
        self.name: str = contract.get("name") or getattr(fn, "__name__", "")
        self.is_write = effect == "write"
        self.is_async = inspect.iscoroutinefunction(fn)
        self._contract = {key: value for key, value in contract.items() if key != "name"}
        if not self.name:
            raise self._fault("The function has no name. Give it one with name=.")
        if inspect.isgeneratorfunction(fn) or inspect.isasyncgenfunction(fn):
            raise self._fault(f"{self.name} is a generator, so a call would not run it. Return a list.")
        if given := {"effect", "input"} & contract.keys():
            raise self._fault(f"`{given.pop()}` comes from the function itself. Remove it.")
        self._contract["effect"] = effect

    @functools.cached_property
    def signature(self) -> Signature:
        """Made late: pydantic is slow to import, and an annotation may name what is defined further down."""
        from ._signature import Signature

        try:
            return Signature(self.fn)
        except Exception as error:
            raise self._fault(f"No schema can be made of the parameters of {self.name}: {error}") from error

    def declaration(self) -> dict[str, Any]:
        contract = {**self._contract, "input": self.signature.schema}
        summary = inspect.getdoc(self.fn.func if isinstance(self.fn, functools.partial) else self.fn)
        description = contract.get("description", summary)
        if description is None:
            raise self._fault(f"{self.name} has no docstring. Write one: it is what the model reads.")
        if isinstance(description, dict) and summary:
            description = {"summary": summary, **description}
        contract["description"] = description
        return {"name": self.name, "contract": contract, "file": self.file, "line": self.line}

    def call(self, arguments: dict[str, Any], context: Context) -> Any:
        return self.fn(**self.signature.build(arguments, context))

    def facts_from(self) -> list[str]:
        facts = self._contract.get("facts")
        reads = facts.values() if isinstance(facts, dict) else []
        return [str(fact.get("tool")) for fact in reads if isinstance(fact, dict)]

    def check_that_it_replaces(self, earlier: Function) -> None:
        """A notebook's cell may be run again."""
        names = [(function.fn.__module__, getattr(function.fn, "__qualname__", "")) for function in (self, earlier)]
        # Each closure of one factory is another function.
        if names[0] != names[1] or "<locals>" in names[0][1]:
            raise self._fault(f"`{self.name}` is already declared at {earlier.file}:{earlier.line}. Use name=.")

    def _fault(self, message: str) -> ContractError:
        return ContractError(f"{self.file}:{self.line}: {message}")
