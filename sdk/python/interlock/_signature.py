"""A function's parameters as a JSON Schema, and JSON as its parameters."""

from __future__ import annotations

import functools
import inspect
import typing
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema
from typing_extensions import NotRequired, TypedDict

from ._errors import NoEffect
from ._records import Context

_CONFIG = ConfigDict(extra="forbid", val_json_bytes="base64", ser_json_bytes="base64")
_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class _Schemas(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def uuid_schema(self, schema: core_schema.UuidSchema) -> JsonSchemaValue:
        """One spelling, since two would be two operations."""
        return {**super().uuid_schema(schema), "pattern": "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"}

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        """Only a number: as text, rules could not compare it, and "1.0" and "1.00" would be two operations."""
        either = super().decimal_schema(schema)
        return next(dict(option) for option in either["anyOf"] if option["type"] == "number")


class Signature:
    def __init__(self, fn: Callable[..., Any]) -> None:
        bare = fn.func if isinstance(fn, functools.partial) else fn
        fixed = fn.keywords if isinstance(fn, functools.partial) else {}
        self._hints = typing.get_type_hints(bare, include_extras=True)
        self._context_names: list[str] = []
        self.names: list[str] = []
        """The parameters that a caller gives, in their order."""
        fields = {}
        for name, parameter in inspect.signature(fn).parameters.items():
            hint = self._hints.get(name, Any)
            if parameter.kind not in _BY_NAME or name == "self":
                raise TypeError(f"a model cannot give `{parameter}`. Use named parameters, and bind a method first.")
            if hint in (Context, Context | None):
                self._context_names.append(name)
            elif name not in fixed:
                self.names.append(name)
                fields[name] = _with_default(hint, parameter.default)
        arguments: Any = typing.cast(Any, TypedDict)("Arguments", fields)
        arguments.__pydantic_config__ = _CONFIG
        self._arguments: TypeAdapter[dict[str, Any]] = TypeAdapter(arguments)
        self.schema = self._arguments.json_schema(schema_generator=_Schemas)
        del self.schema["title"]

    def build(self, arguments: dict[str, Any], context: Context) -> dict[str, Any]:
        try:
            built = self._arguments.validate_python(arguments, strict=False)
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5]]
            raise NoEffect("", f"Its arguments could not be built. {'; '.join(faults)}") from None
        except Exception as error:
            raise NoEffect(
                "", f"Its arguments could not be built: a validator raised {type(error).__name__}."
            ) from None
        return built | dict.fromkeys(self._context_names, context)

    def rebuild(self, result: Any) -> Any:
        """The result as its annotation has it, or as JSON if it does not fit, as when fields are omitted."""
        try:
            return self._result.validate_python([result], strict=False)[0] if self._result else result
        except ValidationError:
            return result

    @property
    def returns_text(self) -> bool:
        return self._hints.get("return") is str

    @functools.cached_property
    def _result(self) -> TypeAdapter[list[Any]] | None:
        # In a list, since pydantic takes no settings for a model or a dataclass that stands alone.
        listed = typing.cast(Any, list)[self._hints.get("return", Any)]
        try:
            return TypeAdapter(listed, config=ConfigDict(val_json_bytes="base64"))
        except (TypeError, RuntimeError):
            return None


def _with_default(hint: Any, default: Any) -> Any:
    if default is inspect.Parameter.empty:
        return hint
    field = default if isinstance(default, FieldInfo) else Field(default)
    annotated = Annotated[hint, field]
    return annotated if field.is_required() else NotRequired[annotated]
