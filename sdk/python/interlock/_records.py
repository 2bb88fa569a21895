"""What the gateway gives."""

from typing import Any, Literal, NamedTuple

Status = Literal["succeeded", "refused", "failed", "pending", "running", "unknown", "rolled_back", "admitted"]

_NESTED = {"approval": "record", "call": "answer", "compensation": "answer", "error": "record", "page": "record"}
_OPTIONAL = {"error", "id", "page", "result"}


class Record(dict[str, Any]):
    """An object of the HTTP API. Its fields are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self and name not in _OPTIONAL:
            raise AttributeError(f"There is no field {name!r}. These are here: {', '.join(self)}.")
        value = self.get(name)
        if name == "calls":
            return [Answer(call) for call in self[name]]
        if value is not None and name in _NESTED:
            return Answer(value) if _NESTED[name] == "answer" else Record(value)
        return value


class Answer(Record):
    """How a call stands."""

    id: str
    tool: str
    status: Status
    replayed: bool
    attempts: int
    result: Any
    error: Record | None
    """Its `code`, `next` and `message`, unless the call has succeeded."""

    @property
    def warnings(self) -> list[str]:
        return list(self.get("warnings", []))


class Context(NamedTuple):
    """Give a function a parameter of this type to learn whose call it is. The model never sees it."""

    id: str
    """The same on every attempt of a call, so it is fit to be your backend's idempotency key."""
    tenant: str = "default"
    subject: str | None = None
    run: str | None = None
    attempt: int = 1
