"""From the words of a command line to the values of a command's parameters."""

from __future__ import annotations

import re
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from inspect import Parameter
from itertools import islice, takewhile
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from core.base.durations import parse_duration
from core.base.text import half_width
from core.chat import User
from core.tools.command_line import CommandLine, Word

LONGEST_DURATION = 10
"""In words, as in "1 hour 30 minutes"."""
USUAL_TYPES = (str, int, float, bool, User, timedelta)
_ID = re.compile(r"[^@\s]+|@[^\s:]+:\S+")
"""Only Matrix's ids start with "@". Any other such word is a mention that was typed, and names no account."""


class UsageError(Exception):
    def __init__(self, text_key: str, **fields: object) -> None:
        self.text_key = text_key
        self.fields = fields


class Argument:
    def __init__(self, parameter: Parameter, hint: Any) -> None:
        self.name, self.default = parameter.name, parameter.default
        self.is_repeated = parameter.kind == parameter.VAR_POSITIONAL
        self.is_required = parameter.default is parameter.empty and not self.is_repeated
        self.types = _types_in(hint)
        self.is_text = self.types == [str]
        self._hint = hint
        if any(kind not in USUAL_TYPES for kind in self.types):
            self._converter = TypeAdapter(hint)  # A type that it cannot make should stop the plugin's load.

    @cached_property
    def _converter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self._hint)

    def __str__(self) -> str:
        return f"<{self.name}>" if self.is_required else f"[{self.name}{'...' if self.is_repeated else ''}]"

    def convert(self, typed: str, meant: User | timedelta | None = None) -> Any:
        """`meant` is what the text stands for, where that is known."""
        if self._hint in (str, str | None):
            return typed
        # As typed first, so that text stays as it is. Then without wide digits and a phone's capital.
        for value in (typed, half_width(typed), half_width(typed).lower()) if meant is None else (meant,):
            try:
                converted = self._converter.validate_python(value)
            except ValidationError as error:
                reason = error.errors()[0]["msg"].replace("Input should be", "expected")
            else:
                if not (isinstance(converted, timedelta) and converted < timedelta(0)):
                    return converted
                reason = ""
        key = "argument_invalid"
        if meant is None and (User in self.types or timedelta in self.types):
            key = "argument_no_user" if User in self.types else "argument_no_duration"
        raise UsageError(key, name=self.name, value=typed[:80], reason=reason.partition(", unable")[0])


def read_arguments(arguments: list[Argument], line: CommandLine) -> list[Any]:
    """Raises UsageError."""
    words, quoted = line.words(), line.quoted
    # In a reply, "/mute 5" means the quoted sender. A word is an id only if it fits nowhere else.
    try:
        return _Reader(line, deque(words), quoted).read(arguments)
    except UsageError as error:
        # The "10" of "/mute 10" or "/mute 10 spam" is a mistyped duration, and must not name another user.
        with suppress(UsageError):
            if quoted and (len(words) > 1 or error.text_key == "argument_extra"):
                return _Reader(line, deque(words), None, may_skip=False).read(arguments)
        raise


@dataclass(eq=False, repr=False)
class _Reader:
    line: CommandLine
    words: deque[Word]
    quoted: User | None
    may_skip: bool = True

    def read(self, arguments: list[Argument]) -> list[Any]:
        values: list[Any] = []
        # A last mention of the bot addresses it, unless it can be the user that the command asks for.
        address = self.words.pop() if self.words and self._is_bot(self.words[-1]) else None
        self._end = address.start if address else len(self.line.text)
        takes_user = any(User in argument.types for argument in arguments)
        for argument in arguments:
            is_last = argument is arguments[-1]
            if User in argument.types and address and not (self.words or self.quoted):
                self.words, address = deque([address]), None
            if User in argument.types and self.quoted and not (self.words and self.words[0].mention):
                values.append(self.quoted)
                self.quoted = None
            elif not self.words or (self.may_skip and not is_last and self._is_left_out(argument)):
                if argument.is_required:
                    raise UsageError("argument_missing", name=argument.name)
                values += [] if argument.is_repeated else [argument.default]
            elif is_last and argument.is_text and not argument.is_repeated:
                values.append(argument.convert(self._rest()))
            elif takes_user and self.words[0].mention and {User, str}.isdisjoint(argument.types):
                break  # In "/mute 5 @42", the mention is no number of minutes.
            else:
                values.append(self._take(argument))
            while argument.is_repeated and self.words:
                values.append(self._take(argument))
        if self.words:
            raise UsageError("argument_extra", value=self.words[0].typed[:80])
        return values

    def _is_bot(self, word: Word) -> bool:
        return word.mention is not None and word.text == self.line.message.self_id

    def _is_left_out(self, argument: Argument) -> bool:
        """Whether the next word is plainly for a later parameter. "10mm" is a mistyped duration."""
        word = self.words[0]
        if argument.types == [User]:
            return not word.mention and self._duration() is not None
        if argument.types != [timedelta] or argument.is_required:
            return False
        return bool(word.mention) or not (self._duration() or re.search(r"\d", word.text))

    def _rest(self) -> str:
        first, is_alone = self.words[0], len(self.words) == 1
        self.words.clear()
        if is_alone and not first.typed.startswith(("「", "‘")):
            return first.text
        return self.line.text[first.start : self._end].rstrip()

    def _take(self, argument: Argument) -> Any:
        if timedelta in argument.types and (found := self._duration()):
            count, duration = found
            return argument.convert(" ".join(self.words.popleft().text for _ in range(count)), duration)
        word = self.words.popleft()
        return argument.convert(word.text, self._user(word) if User in argument.types else None)

    def _duration(self) -> tuple[int, timedelta] | None:
        """The longest run of the next words that is a duration, and how many they are."""
        ahead = takewhile(lambda word: not word.mention, islice(self.words, LONGEST_DURATION))
        texts = [word.text for word in ahead]
        for count in range(len(texts), 0, -1):
            if (duration := parse_duration(" ".join(texts[:count]))) is not None:
                return count, duration
        return None

    def _user(self, word: Word) -> User | None:
        if word.mention:
            return None if word.text == "all" else word.mention
        session = self.line.message.session
        user_id = half_width(word.text).removeprefix(f"{session.adapter_name}:" if session else "")
        return User(user_id) if _ID.fullmatch(user_id) and parse_duration(user_id) is None else None


def _types_in(hint: Any) -> list[Any]:
    if get_origin(hint) is Annotated:
        return _types_in(get_args(hint)[0])
    if get_origin(hint) in (Union, UnionType):
        return [each for member in get_args(hint) for each in _types_in(member)]
    return [] if hint is NoneType else [hint]
