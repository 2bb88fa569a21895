"""One `interlock link` process, and the requests that wait for it."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from ._errors import InterlockError
from ._json import dumps, loads
from ._threads import start_thread
from ._transport import Lost, Origin, Reply

LONGEST_LINE = 256 << 20
_SECONDS_TO_CLOSE = 30
_SECONDS_TO_START = 3600  # A ledger may have to be migrated.

OnInvoke = Callable[["Child", dict[str, Any], Origin | None], None]


class Child:
    def __init__(self, folder: str, on_invoke: OnInvoke) -> None:
        binary = _find_binary()
        try:
            # In a session of its own, Ctrl-C does not stop it before the program has ended.
            self._process = subprocess.Popen(
                [binary, "link"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                cwd=folder,
                start_new_session=True,
            )
        except OSError as error:
            raise InterlockError(f"{binary} cannot be started: {error}. Install interlock-gateway again.") from None
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._on_invoke = on_invoke
        self._writing = threading.Lock()
        self._ids = itertools.count(1)
        self._waiting: dict[int, Origin] = {}
        self.has_ended = False
        start_thread("link", self._read)

    def begin(self, message: dict[str, Any], origin: Origin) -> int | None:
        """Gives the message's id, or `None` if the process has ended and never got it."""
        number = message["id"] = next(self._ids)
        line = dumps(message)
        if len(line) >= LONGEST_LINE:
            raise InterlockError("The request is over the limit of 256 MiB. Send less in one call.")
        self._waiting[number] = origin
        if self.write(line) or self._waiting.pop(number, None) is None:
            return number
        return None

    def ask(self, message: dict[str, Any]) -> Reply:
        """For a message that can run no function."""
        replies: list[Reply | Lost] = []
        answered = threading.Event()

        def deliver(reply: Reply | Lost) -> None:
            replies.append(reply)
            answered.set()

        if self.begin(message, Origin(deliver, None, blocks_loop=False)):
            answered.wait(_SECONDS_TO_START)
        if not replies or isinstance(replies[0], Lost):
            raise InterlockError(
                f"{self._process.args!r} gave no answer. Its reason is on stderr. If it does not know `link`, it is"
                " older than this SDK: install both from one package."
            )
        return replies[0]

    def cancel(self, number: int) -> None:
        if self._waiting.pop(number, None):
            self.write(f'{{"type":"cancel","id":{number}}}')

    def write(self, line: str) -> bool:
        data = memoryview(f"{line}\n".encode())
        with self._writing:
            try:
                while data and not self.has_ended:
                    data = data[self._input.write(data) :]
            except (OSError, ValueError):
                self.has_ended = True
            except BaseException:
                # Half a line must not run into the next.
                self._end_input()
                raise
        return not data

    def close(self) -> None:
        """Lets the calls in flight end first."""
        self.write('{"type":"close"}')
        try:
            self._process.wait(_SECONDS_TO_CLOSE)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def disown(self) -> None:
        """In a forked process. The child must see its input end when its own program does."""
        self._end_input()
        self._output.close()
        self._process.returncode = 0

    def _end_input(self) -> None:
        self.has_ended = True
        self._input.close()

    def _read(self) -> None:
        try:
            for line in self._lines():
                self._take(line)
        finally:
            with self._writing:
                self._end_input()
            self._output.close()
            with contextlib.suppress(KeyError):
                while True:
                    _, origin = self._waiting.popitem()
                    origin.deliver(Lost("The gateway's process ended", call_id=origin.call_id))
            self._process.wait()

    def _lines(self) -> Iterator[bytes]:
        start: list[bytes] = []
        while chunk := self._output.read(1 << 16):
            *lines, rest = chunk.split(b"\n")
            if lines:
                lines[0] = b"".join([*start, lines[0]])
                start.clear()
            start.append(rest)
            yield from lines

    def _take(self, line: bytes) -> None:
        try:
            message = loads(line.decode())
        except (RecursionError, ArithmeticError):
            return self._give_up_on(line)
        if message["type"] == "invoke":
            self._on_invoke(self, message, self._waiting.get(message["request"]))
        elif origin := self._waiting.pop(message["id"], None):
            origin.deliver(Reply(message["status"], message["body"]))

    def _give_up_on(self, line: bytes) -> None:
        why = "Python cannot read JSON that is nested so deeply, or has such a number"
        kind, number = re.findall(rb'"type":"(\w+)","id":(\d+)', line[:100])[0]
        if kind == b"invoke":
            outcome = dumps({"type": "outcome", "id": int(number), "outcome": "no_effect", "message": why})
            start_thread("function", lambda: self.write(outcome))
        elif origin := self._waiting.pop(int(number), None):
            origin.deliver(Lost(why, call_id=origin.call_id))


def _find_binary() -> str:
    if named := os.environ.get("INTERLOCK_BINARY"):
        return os.path.abspath(named)
    # Where pip puts it: beside the interpreter, above lib/, or with `--target` beside the module.
    package = os.path.dirname(os.path.abspath(__file__))
    folders = [f"{package}/../bin", f"{package}/../../../../bin", os.path.dirname(sys.executable), *os.get_exec_path()]
    if found := shutil.which("interlock", path=os.pathsep.join(folders)):
        return os.path.abspath(found)
    raise InterlockError("The interlock binary is missing. Install interlock-gateway, or set INTERLOCK_BINARY.")
