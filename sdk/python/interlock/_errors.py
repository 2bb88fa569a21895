"""The exceptions."""

from ._records import Answer


class InterlockError(Exception):
    """The gateway could not start, or did not take a request."""


class ContractError(InterlockError):
    """A contract has faults. The message gives the file and the line of each."""


class CallError(InterlockError):
    """A decorated function was called, and has no result. It may have run: see `answer.status`."""

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer)
        self.answer = answer

    def __str__(self) -> str:
        error = self.answer["error"]
        return f"{self.answer.tool} is {self.answer.status} ({error['code']}). {error['message']}"


class NoEffect(Exception):
    """Raise it to say that nothing happened. The call is `failed`, and the model is told `message`."""

    def __init__(self, code: str, message: str = "") -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
