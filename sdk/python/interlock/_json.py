"""JSON in which no digit is lost."""

import base64
import dataclasses
import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any


def _number(text: str) -> float | Decimal:
    number = float(text)
    return number if repr(number) == text or Decimal(repr(number)) == Decimal(text) else Decimal(text)


def _integer(text: str) -> int | Decimal:
    # Python refuses to read an int of over 4,300 digits.
    return int(text) if len(text) < 600 else Decimal(text)


_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode

loads = json.JSONDecoder(parse_float=_number, parse_int=_integer).decode
"""A number that no float can hold becomes a `Decimal`."""


def dumps(value: Any, *, decimals_as_numbers: bool = False) -> str:
    """Also takes dataclasses, pydantic models, dates and bytes, which go as base64."""
    try:
        return _encode(value)
    except TypeError:
        return _write(value, decimals_as_numbers)


def _write(value: Any, decimals_as_numbers: bool) -> str:
    if value is None or isinstance(value, str | int | float):
        return _encode(value)
    if isinstance(value, Decimal):
        return str(value) if decimals_as_numbers and value.is_finite() else _encode(str(value))
    if isinstance(value, Mapping):
        members = [f"{_name(key)}:{_write(member, decimals_as_numbers)}" for key, member in value.items()]
        return "{" + ",".join(members) + "}"
    if isinstance(value, list | tuple | set | frozenset):
        return "[" + ",".join(_write(item, decimals_as_numbers) for item in value) + "]"
    return _write(_simplified(value, decimals_as_numbers), decimals_as_numbers)


def _name(key: Any) -> str:
    text = _write(key, False)
    return text if text.startswith('"') else _encode(text)


def _simplified(value: Any, keeps_decimals: bool) -> Any:
    import pydantic
    import pydantic_core

    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(value).decode()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, pydantic.BaseModel):
        return value.model_dump(mode="python" if keeps_decimals else "json", by_alias=True)
    return pydantic_core.to_jsonable_python(value)
