"""A gateway that runs elsewhere."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from urllib.parse import urlsplit

from ._gateway import Gateway
from ._json import dumps, loads
from ._threads import pool
from ._transport import Lost, Origin, Reply, Request

_SECONDS_TO_CONNECT = 10
_SECONDS_TO_ANSWER = 900


def connect(url: str, *, key: str | None = None, agent: str = "default", require_run: bool = False) -> Gateway:
    """The runs and the tools of the gateway that `interlock serve` keeps at `url`."""
    return Gateway(_Server(url, key), agent=agent, require_run=require_run)


class _Server:
    """Each request has a connection of its own, so one that fails to connect is known not to have arrived."""

    def __init__(self, url: str, key: str | None) -> None:
        self._url = urlsplit(url)
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise ValueError("The gateway's URL must be one such as https://interlock.example.")
        self._address = self._url.hostname, self._url.port
        self._key = key

    def is_ready(self) -> bool:
        return True

    def get_ready(self) -> None:
        """There is nothing to start."""

    def close(self) -> None:
        """No connection outlives its request."""

    def begin(self, request: Request, origin: Origin) -> Callable[[], None]:
        import socket
        from http.client import HTTPConnection, HTTPException, HTTPSConnection

        kind = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
        connection = kind(*self._address, timeout=_SECONDS_TO_CONNECT)
        path = self._url.path.rstrip("/") + request.whole_path(request.user.agent or "")
        headers = self._headers(request)
        data = request.body.encode(errors="backslashreplace")

        def exchange() -> Reply | Lost:
            try:
                connection.connect()
            except (OSError, ValueError) as error:
                return Lost(f"The gateway cannot be reached: {error}", may_have_arrived=False)
            try:
                connection.sock.settimeout(_SECONDS_TO_ANSWER)
                connection.request(request.method, path, data, headers)
                response = connection.getresponse()
                if response.status != 200 and response.getheader("Content-Type") != "application/problem+json":
                    return Lost(f"Something other than the gateway answered HTTP {response.status}")
                return Reply(response.status, loads(response.read().decode()))
            except (OSError, HTTPException, ValueError, RecursionError, ArithmeticError) as error:
                return Lost(f"The gateway gave no whole answer: {error}")
            finally:
                connection.close()

        def leave() -> None:
            with contextlib.suppress(OSError, AttributeError):
                connection.sock.shutdown(socket.SHUT_RDWR)

        pool.submit(lambda: origin.deliver(exchange()))
        return leave

    def _headers(self, request: Request) -> dict[str, bytes]:
        user = request.user
        named = {
            "Content-Type": "application/json",
            "Authorization": self._key and f"Bearer {self._key.strip()}",
            "Idempotency-Key": request.key,
            "Interlock-Tenant": user.tenant,
            "Interlock-Subject": user.subject,
            "Interlock-Claims": dumps(user.claims) if user.claims else None,
        }
        headers = {name: value for name, value in named.items() if value is not None}
        for name, value in headers.items():
            if not value.isprintable():
                raise ValueError(f"The value for {name} has a control character.")
        return {name: value.encode() for name, value in headers.items()}
