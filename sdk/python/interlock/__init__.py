"""Contracts for the tools of LLM agents, and a gateway that enforces them."""

from ._errors import CallError, ContractError, InterlockError, NoEffect
from ._gateway import Gateway, Run
from ._interlock import Interlock
from ._records import Answer, Context, Record
from ._remote import connect
from ._tool import Tool
from ._version import VERSION as __version__

__all__ = [
    "Answer",
    "CallError",
    "Context",
    "ContractError",
    "Gateway",
    "Interlock",
    "InterlockError",
    "NoEffect",
    "Record",
    "Run",
    "Tool",
    "__version__",
    "connect",
]
