"""A message as a command: whom it is addressed to, its name and its words."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from core.base.text import half_width
from core.chat import At, Message, Reply, Text, User

_NAME = re.compile(r"\s*(\S+)")
_WORD = re.compile(r'(?:"([^"]*)"|[“”＂]([^“”＂]*)[“”＂]|「([^「」]*)」|‘([^‘’]*)’)(?!\S)|(\S+)')
_ENDINGS = ".!?\u200b"
"""What a phone or dictation may put at the end of a message."""


@dataclass
class Word:
    text: str
    """Without its quotes. For a mention, the user's id."""
    typed: str
    start: int
    mention: User | None = None


@dataclass(eq=False, repr=False)
class CommandLine:
    name: str
    """A command's, such as "rss add", or a group's, such as "rss"."""
    message: Message
    text: str
    """The whole message, with each mention as "@ID"."""
    start: int
    """Where the arguments start in `text`."""
    mentions: dict[int, At] = field(default_factory=dict)
    """By their place in `text`."""

    def words(self) -> list[Word]:
        """A mention is a word of its own, with or without spaces round it."""
        words: list[Word] = []
        position = self.start
        for start, at in self.mentions.items():
            words += self._typed_words(position, start)
            words.append(Word(at.pid, f"@{at.pid}", start, User(at.pid, at.nickname)))
            position = start + len(at.pid) + 1
        return [*words, *self._typed_words(position, len(self.text))]

    @property
    def quoted(self) -> User | None:
        """Who wrote the message that this one replies to. A reply to the bot only addresses it."""
        user = _quoted_sender(self.message)
        return None if user and user.user_id == self.message.self_id else user

    @property
    def answers_another(self) -> bool:
        """Whether it replies to someone else in a group, and does not mention the bot."""
        mentioned = {each.pid for each in self.message.chain if isinstance(each, At)}
        return bool(self.message.group and self.quoted) and self.message.self_id not in mentioned

    def _typed_words(self, start: int, end: int) -> Iterator[Word]:
        for found in _WORD.finditer(self.text, start, end):
            yield Word(found[found.lastindex or 0], found[0], found.start())


def find_command(message: Message, prefix: str, names: Container[str]) -> CommandLine | None:
    """The longest of `names` that the message starts with. `names` holds the groups of subcommands too."""
    head = message.chain.plain_text.lstrip()[: len(prefix)]
    if message.is_notice or _as_keys(head) != _as_keys(prefix) or _is_for_another(message):
        return None
    text, mentions = _flatten(message)
    name, position, end = "", len(prefix), next(iter(mentions), len(text))
    if text[position : position + 1].isspace():
        return None
    while word := _NAME.match(text, position, end):
        longer = command_name(f"{name} {word[1]}")
        if longer not in names and word.end() == len(text):
            longer = longer.rstrip(_ENDINGS)
        if longer not in names:
            break
        name, position = longer, word.end()
    return CommandLine(name, message, text, position, mentions) if name else None


def command_name(typed: str) -> str:
    return " ".join(half_width(typed).lower().split())


def _as_keys(prefix: str) -> str:
    """On a Chinese keyboard the slash key gives "／" or "、"."""
    return half_width(prefix).replace("、", "/")


def _addressees(message: Message) -> list[At]:
    """The mentions before the first word."""
    leading = takewhile(lambda each: not (isinstance(each, Text) and each.repr.strip()), message.chain)
    return [each for each in leading if isinstance(each, At)]


def _quoted_sender(message: Message) -> User | None:
    reply = next((each for each in message.chain if isinstance(each, Reply)), None)
    if reply and reply.sender_id:
        return User(reply.sender_id, reply.sender_name)
    # QQ starts a reply with a mention of the quoted sender, which is there even if the quotation is lost.
    return next((User(at.pid, at.nickname) for at in _addressees(message)), None) if reply else None


def _is_for_another(message: Message) -> bool:
    addressees, quoted = {at.pid for at in _addressees(message)}, _quoted_sender(message)
    return message.self_id not in addressees and bool(addressees - {"all", quoted and quoted.user_id})


def _flatten(message: Message) -> tuple[str, dict[int, At]]:
    parts, length, mentions = [], 0, {}
    for element in message.chain:
        if isinstance(element, Text):
            parts.append(element.repr if length else element.repr.lstrip())
        elif isinstance(element, At) and length:
            mentions[length] = element
            parts.append(f"@{element.pid}")
        else:
            continue
        length += len(parts[-1])
    return "".join(parts).rstrip(), mentions
