"""Copies of the plugin API's objects on the other side of a worker's connection. Both sides use this."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from typing import Any, Callable, NoReturn

import core.chat
import core.llm
from core.base.errors import OwnerError, RoostError
from core.chat import ActionError, AdapterInfo, BaseTag, MediaError, UnsupportedError
from core.llm import BaseTool, OpenAIMessage
from core.llm.plain import PlainMessages
from core.plugin.timers import Timer

OBJECT = "$object"
KINDS: dict[str, type[Any]] = {
    name: kind
    for module in (core.chat, core.llm)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and not (issubclass(kind, Exception) or name.endswith("Client"))
} | {"Timer": Timer}
_VALUES: dict[str, Callable[[dict[str, Any]], Any]] = {
    "timedelta": lambda frozen: timedelta(seconds=frozen["seconds"]),
    "datetime": lambda frozen: datetime.fromisoformat(frozen["text"]),
    "set": lambda frozen: set(frozen["texts"]),
    "match": lambda frozen: re.search(*frozen["search"]),
}
ERRORS = {
    kind.__name__: kind
    for kind in (UnsupportedError, ActionError, MediaError, RoostError, ValueError, TypeError)
}
"""Those that keep their type as they cross, the most specific first."""


def freeze_error(error: Exception) -> list[str]:
    return [next(name for name, kind in ERRORS.items() if isinstance(error, kind)), str(error)]


def thaw_error(frozen: list[str]) -> Exception:
    return ERRORS[frozen[0]](frozen[1])


class NotAvailableError(OwnerError, AttributeError):
    """An AttributeError too, so that a plugin can test for a member with `hasattr`."""


def refuse(what: str) -> NoReturn:
    raise NotAvailableError(
        f"{what} is not available to a plugin that runs in a process of its own. It has tools, commands,"
        " jobs, timers, sends, questions, actions, the transcript, its store, and hooks that edit plain"
        " fields or stop and route an event."
    )


class Opaque:
    """Stands for an object that stays in the host."""

    def __getattr__(self, name: str) -> NoReturn:
        refuse(f"`{name}` of this object")


class Mirror:
    """One exchange. Objects are numbered, so changes to a copy reach its original when it comes back."""

    def __init__(self, *, in_host: bool) -> None:
        self._in_host = in_host
        self._objects: dict[int, Any] = {}
        self._numbers: dict[int, int] = {}
        self._sent: dict[int, dict[str, Any]] = {}

    def freeze(self, value: Any) -> Any:
        if value is None or isinstance(value, (str, int, float, bytes)):
            return value
        if isinstance(value, (list, tuple, PlainMessages)):
            return [self.freeze(item) for item in value]
        if isinstance(value, set) and all(isinstance(item, str) for item in value):
            return {OBJECT: "set", "texts": sorted(value)}
        if isinstance(value, timedelta):
            return {OBJECT: "timedelta", "seconds": value.total_seconds()}
        if isinstance(value, datetime):
            return {OBJECT: "datetime", "text": value.isoformat()}
        if isinstance(value, re.Match):
            return {OBJECT: "match", "search": [value.re.pattern, value.string, value.re.flags]}
        if isinstance(value, OpenAIMessage):  # pydantic 1 takes its configuration for a field.
            value = {name: item for name, item in value.to_dict().items() if name != "model_config"}
        if isinstance(value, dict):
            items = {key: self.freeze(item) for key, item in value.items()}
            # A user's data must not pass for one of our objects.
            return {OBJECT: [list(pair) for pair in items.items()]} if OBJECT in items else items
        return self._freeze_object(value)

    def thaw(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.thaw(item) for item in value]
        if not isinstance(value, dict):
            return value
        if OBJECT not in value:
            return {key: self.thaw(item) for key, item in value.items()}
        number = value[OBJECT]
        if isinstance(number, str):
            return _VALUES[number](value)
        if isinstance(number, list):
            return {key: self.thaw(item) for key, item in number}
        if number not in self._objects:
            self._enter(number, object.__new__(KINDS.get(value["kind"], Opaque)))
        target, sent = self._objects[number], self._sent.get(number, {})
        for name, frozen in value.get("fields", {}).items():
            item = self.thaw(frozen)
            if name not in sent or sent[name] != frozen:
                vars(target)[name] = item
        return target

    def _freeze_object(self, value: Any) -> Any:
        number = self._numbers.get(id(value))
        kind = next((each.__name__ for each in type(value).__mro__ if KINDS.get(each.__name__) is each), "")
        if number is None:
            if not self._in_host and isinstance(value, (BaseTool, BaseTag)):
                refuse("Adding a tool or a tag to a turn")
            if not (self._in_host or kind):
                return value  # The plugin's own, which crosses as plain data.
            number = self._enter(len(self._objects), value)
        if number in self._sent:
            return {OBJECT: number}
        self._sent[number] = {}
        fields = self._sent[number] = self.freeze(_fields_of(value)) if kind else {}
        return {OBJECT: number, "kind": kind, "fields": fields}

    def _enter(self, number: int, value: Any) -> int:
        self._objects[number], self._numbers[id(value)] = value, number
        return number


def _fields_of(value: Any) -> dict[str, Any]:
    if isinstance(value, BaseTool):
        return value.get_schema()
    if isinstance(value, BaseTag):
        return {"name": value.name, "description": value.description, "parent": value.parent}
    return {**vars(value), "config": {}} if isinstance(value, AdapterInfo) else vars(value)
