"""What an agent can ask of a gateway, as requests."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from ._json import dumps
from ._records import Answer, Record
from ._transport import Request, Steps, User, body, query, step

Arguments = Mapping[str, Any] | str | None


class Caller(NamedTuple):
    user: User
    run: str | None = None
    requires_run: bool = False

    def call(
        self,
        tool: str,
        arguments: Arguments,
        *,
        key: str | None = None,
        stop_reason: str | None = None,
        step: str | None = None,
        options: str = "",
    ) -> Steps[Answer]:
        text = arguments if isinstance(arguments, str) else dumps(arguments or {}, decimals_as_numbers=True)
        fields = body(
            tool=tool,
            arguments=text,
            run=self.run,
            stop_reason=stop_reason,
            step=step,
            require_run=self.requires_run or None,
        )
        return Answer((yield Request("POST", f"/calls{options}", self.user, fields, key, tool)))

    def look(self, call: Answer | str, **options: object) -> Steps[Answer]:
        return Answer((yield Request("GET", f"/calls/{step(id_of(call))}{query(**options)}", self.user)))

    def wait(self, call: Answer | str, timeout: float, **options: object) -> Steps[Answer]:
        deadline = time.monotonic() + timeout
        while True:
            seconds = min(max(deadline - time.monotonic(), 0), 30)
            answer = yield from self.look(call, wait=f"{round(seconds * 1000)}ms", **options)
            if answer.get("error", {}).get("next") != "wait" or time.monotonic() >= deadline:
                return answer

    def withdraw(self, call: Answer | str) -> Steps[Answer]:
        return Answer((yield Request("DELETE", f"/calls/{step(id_of(call))}", self.user)))

    def confirm(self, call: Answer | str) -> Steps[Answer]:
        return Answer((yield Request("POST", f"/calls/{step(id_of(call))}/confirm", self.user)))

    def turn(self, response: Any, key: str | None, **options: object) -> Steps[Record]:
        if hasattr(response, "model_dump_json"):
            response = response.model_dump_json(by_alias=True, exclude_unset=True)
        text = response if isinstance(response, str) else dumps(response, decimals_as_numbers=True)
        return Record((yield Request("POST", f"/turns{query(run=self.run, **options)}", self.user, text, key)))

    def finish(self, message: str, close: bool) -> Steps[Record]:
        path = f"/runs/{step(self.run or '')}/finish"
        return Record((yield Request("POST", path, self.user, body(message=message, close=close))))

    def tools(self, **options: object) -> Steps[list[dict[str, Any]]]:
        return list((yield Request("GET", f"/tools{query(**options)}", self.user))["tools"])


def id_of(call: Answer | str) -> str:
    call_id = call if isinstance(call, str) else call.get("id")
    if not call_id:
        raise ValueError("This answer names no recorded call. Make the same call again to learn how it stands.")
    return call_id
