"""Taking one user out of what others and the bot have said, and leaving the rest."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from core.base.fastjson import Json, as_text, loads
from core.chat import At, Forward, Media, Message, MessageChain, Reply, Text
from core.chat.chain import chains_in
from core.chat.elements import Piece
from core.chat.nesting import map_strings, map_text
from core.llm.message import Messages

REMOVED = "[removed]"
SHORTEST_PHRASE = 3
"""Bytes. Anything shorter is in everybody's text."""

# How a prompt writes a group message's sender, a quotation and a mention.
_LABEL = re.compile(r"^(.{0,120}?) ?\(id (\S+), message .*?\): ", re.M)
_QUOTATION = re.compile(r"\[Reply ID: ([^\s\]]+)(?: from: (.{0,64}?) \(id ([^\s)]+)\))?(?: content: )?")
_MENTION = r"\[At {}(?:\(nickname: (.{{0,200}}?)\))?\]"
_BRACKET = re.compile(r"[\[\]]")
_FORWARDED = re.compile(r"\[Forwarded from (.{1,200}?)\] ")


@dataclass
class Redactor:
    """Its methods change what they are given, and return the phrases that they took out."""

    user_id: str
    names: set[str] = field(default_factory=set)
    _texts: set[str] = field(default_factory=set)
    _message_ids: set[tuple[str, str]] = field(default_factory=set)

    def learn(self, sid: str, message: Message) -> None:
        """From one of their messages, since most platforms name no id in a quotation or a forward."""
        self.names.update(filter(None, [message.sender.nickname]))
        self._texts.update(filter(None, [message.chain.plain_text.strip()]))
        if not message.occurrence:  # A reaction has the id of the message that it is to.
            self._message_ids.add((sid, str(message.message_id)))

    def message(self, sid: str, message: Message) -> set[str]:
        if removed := self.chain(sid, message.chain):
            message.raw_message = message.extra = None
            message.message_str = message.message_str and message.chain.render()
        return removed

    def chain(self, sid: str, chain: MessageChain) -> set[str]:
        removed: set[str] = set()
        if (forwarded := _FORWARDED.match(chain.plain_text)) and forwarded[1] in self.names:
            return _empty(chain)
        for index, element in enumerate(chain):
            if isinstance(element, At) and element.pid == self.user_id:
                removed |= {element.repr, element.nickname or ""}
                chain[index] = Text(REMOVED)
            elif isinstance(element, Piece) and self.user_id in element.mentions:
                removed |= (names := {*self.names, f"@{self.user_id}"})
                remove = remover(names)
                others = [each for each in element.mentions if each != self.user_id]
                chain[index] = Piece(remove(element.text), remove(element.markup), others)
            elif isinstance(element, Reply) and self._is_their_quotation(sid, element):
                removed |= {REMOVED, element.message_content or "", element.sender_name or ""}
                removed |= phrases_in(element.chain or MessageChain())
                chain[index] = Reply(element.message_id)
            else:
                for inner in chains_in(element):
                    is_theirs = isinstance(element, Forward) and self._is_their_forward(inner)
                    found = _empty(inner) if is_theirs else self.chain(sid, inner)
                    if found and isinstance(element, Reply):
                        element.message_content = inner.plain_text
                    removed |= found
        return removed

    def turn(self, sid: str, messages: Messages, known: Collection[str] = ()) -> set[str]:
        """`known` is what was taken out of the messages that the turn read."""
        removed = set(known)
        for message in messages:
            if message["role"] == "user" and isinstance(text := message.get("content"), str):
                message["content"] = self._input(sid, text, known, removed)
                if "images" in message and message["content"] != text:
                    gone = {
                        path for path in message["images"] if path in text and path not in message["content"]
                    }
                    message["images"] = [path for path in message["images"] if path not in gone]
                    removed |= gone
        if removed:
            remove = remover(removed | self.names)
            for message in messages:
                if message["role"] != "user":
                    _rewrite_answer(message, remove)
        return removed

    def _input(self, sid: str, text: str, known: Collection[str], removed: set[str]) -> str:
        labels, remove = list(_LABEL.finditer(text)), remover(known)
        ends = [*(label.start() for label in labels), len(text)]
        kept = [remove(self._without_references(sid, text[: ends[0]], removed))]
        for label, end in zip(labels, ends[1:], strict=True):
            said = text[label.end() : end]
            if label[2] == self.user_id:
                removed |= {label[0], label[1], said, *said.splitlines()}
            else:
                kept += [label[0], remove(self._without_references(sid, said, removed))]
        return "".join(kept).strip() or REMOVED if removed else text

    def _without_references(self, sid: str, text: str, removed: set[str]) -> str:
        kept, position = [], 0
        for found in _QUOTATION.finditer(text):
            is_theirs = found[3] == self.user_id or (sid, found[1]) in self._message_ids
            if is_theirs and found.start() >= position:
                kept.append(f"{text[position : found.start()]}[Reply ID: {found[1]}]")
                position = _closing_bracket(text, found.end()) + 1
                removed |= {found[0], found[2] or "", text[found.end() : position - 1]}
        text = "".join(kept) + text[position:]
        mention = re.compile(_MENTION.format(re.escape(self.user_id)))
        removed.update(part or "" for found in mention.finditer(text) for part in found.group(0, 1))
        return mention.sub(REMOVED, text)

    def _is_their_quotation(self, sid: str, reply: Reply) -> bool:
        if reply.sender_id:
            return str(reply.sender_id) == self.user_id
        return (sid, reply.message_id) in self._message_ids

    def _is_their_forward(self, chain: MessageChain) -> bool:
        text = chain.plain_text.strip()
        name, _, rest = text.partition(":")
        return text in self._texts or (name in self.names and rest[:1] in ("", " "))


def authors_in(messages: Messages) -> list[str]:
    """Of a group's turn, in the order in which they spoke."""
    inputs = (each.get("content") for each in messages if each["role"] == "user")
    return [label[2] for text in inputs if isinstance(text, str) for label in _LABEL.finditer(text)]


def unquote(messages: Messages, message_id: str) -> bool:
    """Empty each quotation of one message in a turn. Returns whether there was any."""
    changed = False
    for message in messages:
        if message["role"] == "user" and isinstance(text := message.get("content"), str):
            for found in reversed(list(_QUOTATION.finditer(text))):
                if found[1] == message_id:
                    rest = text[_closing_bracket(text, found.end()) + 1 :]
                    text, changed = f"{text[: found.start()]}[Reply ID: {message_id}]{rest}", True
            message["content"] = text
    return changed


def phrases_in(chain: MessageChain) -> set[str]:
    """Its texts, and the paths of its attachments."""
    elements = list(chain.walk())
    paths = {each.path for each in elements if isinstance(each, Media) and each.path}
    return {chain.render(), *paths, *(each.repr for each in elements if isinstance(each, Text | Media))}


def remover(phrases: Iterable[str]) -> Callable[[str], str]:
    """What replaces these phrases in a text, but not where one is part of a longer word."""
    usable = {each for each in map(str.strip, phrases) if len(each.encode()) >= SHORTEST_PHRASE} - {REMOVED}
    longest_first = sorted(usable, key=len, reverse=True)

    def remove(text: str) -> str:
        for phrase in longest_first:
            if phrase in text:
                text = re.sub(f"(?<![A-Za-z0-9]){re.escape(phrase)}(?![A-Za-z0-9])", REMOVED, text)
        return text

    return remove


def remove_from(chain: MessageChain, phrases: Iterable[str]) -> None:
    """For a message of the bot's, which may already be in its platform's format."""
    remove = remover(phrases)
    for index, element in enumerate(chain):
        if isinstance(element, Piece):
            chain[index] = Piece(remove(element.text), remove(element.markup), element.mentions)
        elif isinstance(element, Text | Forward):
            chain[index] = map_text(MessageChain([element]), remove)[0]


def _empty(chain: MessageChain) -> set[str]:
    phrases = phrases_in(chain) | {_FORWARDED.sub("", chain.plain_text, 1)}
    chain[:] = [Text(REMOVED)]
    return phrases


def _rewrite_answer(message: Json, remove: Callable[[str], str]) -> None:
    for key in ("content", "reasoning_content"):
        if isinstance(message.get(key), str):
            message[key] = remove(message[key])
    if calls := message.get("tool_calls"):
        message["tool_calls"] = [_rewritten_call(call, remove) for call in calls]


def _rewritten_call(call: Json, remove: Callable[[str], str]) -> Json:
    arguments = call["function"]["arguments"]
    try:
        arguments = as_text(map_strings(loads(arguments), remove))
    except ValueError:
        arguments = remove(arguments)
    return call | {"function": call["function"] | {"arguments": arguments}}


def _closing_bracket(text: str, position: int) -> int:
    depth = 1
    for bracket in _BRACKET.finditer(text, position):
        if not (depth := depth + (1 if bracket[0] == "[" else -1)):
            return bracket.start()
    return len(text)
