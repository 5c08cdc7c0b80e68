"""A `@register.command` method: its names, its help, and its arguments from what a user typed."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from inspect import Parameter
from typing import Any

from pydantic import TypeAdapter, ValidationError

from core.plugin import CommandInfo
from core.plugin.marks import CommandMark
from core.tools.function import type_hints

_WORD = re.compile(r'"([^"]*)"(?!\S)|“([^”]*)”(?!\S)|(\S+)')


class UsageError(Exception):
    def __init__(self, text_key: str, **fields: object) -> None:
        self.text_key = text_key
        self.fields = fields


class Command:
    """Raises TypeError for a function that could never be called as a command."""

    def __init__(self, function: Callable[..., Any], mark: CommandMark) -> None:
        self.names = [name.lstrip("/").lower() for name in (mark.name or function.__name__, *mark.aliases)]
        if not all(name and not re.search(r"\s", name) for name in self.names):
            raise TypeError("a command's name is one word")
        self._mark = mark
        self._docstring = (inspect.getdoc(function) or "").partition("\n")[0]
        parameters = [p for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_KEYWORD]
        if not parameters or any(p.kind == p.KEYWORD_ONLY and p.default is p.empty for p in parameters):
            raise TypeError("it must take the event, then the command's arguments by position")
        self._parameters = [
            parameter for parameter in parameters[1:] if parameter.kind != parameter.KEYWORD_ONLY
        ]
        self._hints = type_hints(function, [parameter.name for parameter in self._parameters])
        self._converters = {
            name: TypeAdapter(hint) for name, hint in self._hints.items() if not self._is_text(name)
        }

    @property
    def arguments(self) -> str:
        return " ".join(
            f"[{p.name}...]"
            if p.kind == p.VAR_POSITIONAL
            else f"<{p.name}>"
            if p.default is p.empty
            else f"[{p.name}]"
            for p in self._parameters
        )

    def info(self, plugin_id: str, language: str) -> CommandInfo:
        text = self._mark.help or self._docstring
        if isinstance(text, dict):
            text = text.get(language) or text.get("en", "")
        return CommandInfo(
            self.names[0], tuple(self.names[1:]), self.arguments, text, self._mark.admin is True, plugin_id
        )

    def parse(self, text: str) -> list[Any]:
        """Words, or several in double quotes, for each parameter. Raises UsageError."""
        words = list(_WORD.finditer(text))
        values: list[Any] = []
        for parameter in self._parameters:
            if parameter.kind == parameter.VAR_POSITIONAL:
                return values + [self._convert(parameter, word) for word in words]
            if not words and parameter.default is parameter.empty:
                raise UsageError("argument_missing", name=parameter.name)
            if len(words) > 1 and parameter is self._parameters[-1] and self._is_text(parameter.name):
                return [*values, text[words[0].start() :]]
            if words:
                values.append(self._convert(parameter, words.pop(0)))
        if words:
            raise UsageError("argument_extra", value=words[0][0][:80])
        return values

    def _is_text(self, name: str) -> bool:
        return self._hints.get(name, str) in (str, str | None)

    def _convert(self, parameter: Parameter, word: re.Match[str]) -> Any:
        value = word[word.lastindex or 0]
        converter = self._converters.get(parameter.name)
        try:
            return converter.validate_python(value) if converter else value
        except ValidationError as error:
            reason = error.errors()[0]["msg"].replace("Input should be", "expected").partition(", unable")[0]
            raise UsageError(
                "argument_invalid", name=parameter.name, value=value[:80], reason=reason
            ) from None
