"""Checking a model's arguments, and telling it what was wrong in words that it can act on."""

from __future__ import annotations

import asyncio
import inspect
import sys
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from typing import Any

from core.base import fastjson
from core.base.errors import RoostError
from core.base.logs import log
from core.base.text import shorten


class ArgumentError(RoostError):
    pass


def parse(raw: str | dict[str, Any] | None) -> dict[str, Any]:
    if isinstance(raw, dict):
        return raw
    try:
        arguments = fastjson.loads(raw) if raw and raw.strip() else None
    except (ValueError, RecursionError) as error:
        raise ArgumentError(f"they are not valid JSON ({error})") from None
    if not isinstance(arguments, dict | None):
        raise ArgumentError("they must be a JSON object")
    return arguments or {}


async def check_schema(schema: dict[str, Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments, without the nulls that models write for optional parameters which take none."""
    if "jsonschema" not in sys.modules:
        await asyncio.to_thread(import_module, "jsonschema")
    validator = _validator(fastjson.dumps(schema))
    try:
        errors = list(validator.iter_errors(arguments)) if validator else []
    except Exception as error:  # Such as a reference that leads nowhere. The model cannot mend that.
        log.warning("a tool's schema cannot be applied, so its arguments go unchecked", error=str(error))
        return arguments
    nulls = {error.path[0] for error in errors if len(error.path) == 1 and error.instance is None}
    nulls.difference_update(schema.get("required", ()) if nulls else ())
    problems = [
        ": ".join(filter(None, (".".join(map(str, error.path)), shorten(error.message, 300))))
        for error in errors
        if not (error.path and error.path[0] in nulls)
    ]
    if problems:
        raise ArgumentError("; ".join(problems[:10]))
    return {name: value for name, value in arguments.items() if name not in nulls}


def check_signature(function: Callable[..., Any], arguments: dict[str, Any]) -> None:
    try:
        inspect.signature(function).bind("event", **arguments)
    except TypeError as error:
        raise ArgumentError(str(error)) from None


@lru_cache(maxsize=512)
def _validator(schema_json: bytes) -> Any:
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry

    schema = fastjson.loads(schema_json)
    kind = validators.validator_for(schema, default=Draft202012Validator)
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        log.warning("a tool's schema is invalid, so its arguments go unchecked", error=error.message)
        return None
    return kind(schema, registry=Registry())  # An empty registry: no reference is ever fetched.
