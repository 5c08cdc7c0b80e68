"""Cutting a message into parts that each fit one call to a platform, measured after escaping."""

from __future__ import annotations

import asyncio
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import TypeVar

from core.adapter.markdown import Mark, Span, as_typed, parse, unfold_links
from core.adapter.styles import PLAIN, Style
from core.base.text import fix_surrogates
from core.chat import At, BaseMessageElement, Buttons, Forward, Media, MessageChain, Notice, Poke, Reply, Text
from core.chat.elements import Piece, Verbatim

Rendered = TypeVar("Rendered")

_LONG = 1000
"""Characters. Dense Markdown of this length takes some tens of milliseconds to render."""
_BREAKS = [re.compile(pattern) for pattern in (r"\n\n", r"\n", r"[.!?] |[。！？]", r"[ \t，、；]")]
"""Where to cut, best first."""
_JOINER = "\u200d"
_MODIFIER = re.compile("[\u200d\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")
_FLAG_LETTERS = re.compile("[\U0001f1e6-\U0001f1ff]*")


def utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def utf8_bytes(text: str) -> int:
    return len(text.encode())


class UnsplitError(TypeError):
    """A message is not one of the parts that `TextFormat.split` makes."""


@dataclass(frozen=True)
class TextFormat:
    """What one message of a platform can hold."""

    style: Style
    limit: int
    measure: Callable[[str], int] = utf16_units
    single_line: bool = False
    buttons: bool = False
    """Whether a chain's `Buttons` go into its last piece's `buttons`. If not, their labels are text."""
    quotes: bool = True
    """False where the bot cannot quote a message. A chain's `Reply` is then left out."""

    def split(self, chain: MessageChain) -> list[MessageChain]:
        """Parts of one `Piece` or one file each, for `unpack`. The first keeps the chain's `Reply`."""
        contents: list[BaseMessageElement] = []
        keys = [element for element in chain if isinstance(element, Buttons)] if self.buttons else []
        written = (element for element in _flatten(chain) if element not in keys)
        for is_media, run in groupby(written, key=lambda element: isinstance(element, Media)):
            elements = list(run)
            contents += elements if is_media else self._cut(_spans(elements))
        for index, buttons in enumerate(keys):
            last = contents[-1] if contents and not index else None
            if not isinstance(last, Piece):  # Buttons need a text to hang from.
                contents.append(last := self._piece([Span("…")]))
            last.buttons = buttons.labels
        parts = [MessageChain([content]) for content in contents]
        if parts and self.quotes:
            parts[0][:0] = [element for element in chain if isinstance(element, Reply)][:1]
        return parts

    def pieces(self, markdown: str) -> Iterator[Piece]:
        return self._cut(_spans([Text(markdown)]))

    def _cut(self, spans: list[Span]) -> Iterator[Piece]:
        source = _Source(unfold_links(spans, self.limit // 4 if "link" in self.style.wraps else 0))
        stretches = re.finditer(r"[^\n]+" if self.single_line else r"(?s).+", source.text)
        for start, stop in (stretch.span() for stretch in stretches):
            while start < stop:
                end = self._end_of_piece(source, start, stop)
                if source.text[start:end].strip():
                    yield self._piece(source.slice(start, end))
                start = end

    def _piece(self, spans: list[Span]) -> Piece:
        mentions = [mark.value for span in spans for mark in span.marks if mark.kind == "mention"]
        plain = PLAIN.render(unfold_links(spans))
        return Piece(plain, self.style.render(spans), list(dict.fromkeys(mentions)))

    def _end_of_piece(self, source: _Source, start: int, stop: int) -> int:
        def overflows(end: int, begin: int = start) -> bool:
            return (
                end - begin > self.limit
                or self.measure(self.style.render(source.slice(begin, end))) > self.limit
            )

        if not overflows(stop):
            return stop
        ends = range(start + 1, min(stop, start + self.limit) + 1)
        end = start + max(1, bisect_left(ends, True, key=overflows))
        # A mention or a code block that would fit a message of its own goes there whole.
        span, first, last = source.span_at(end)
        whole = span.marks and span.marks[-1].kind in ("block", "code", "mention", "link")
        if whole and start < first < end and not overflows(last, first):
            return first
        return _best_break(source.text, start, end)


async def without_blocking(text: str, render: Callable[[], Rendered]) -> Rendered:
    """A long text is rendered in a thread, so that other chats go on meanwhile."""
    return await asyncio.to_thread(render) if len(text) > _LONG else render()


async def split_with(split: Callable[[MessageChain], Rendered], chain: MessageChain) -> Rendered:
    return await asyncio.to_thread(split, chain) if len(chain.render()) > _LONG else split(chain)


def cut_as_written(text: str, limit: int) -> Iterator[str]:
    """Parts of at most `limit` characters that add up to the very text, for a platform without formatting."""
    start = 0
    while len(text) - start > limit:
        end = _best_break(text, start, start + limit)
        yield text[start:end]
        start = end
    yield text[start:]


def unpack(part: MessageChain) -> tuple[str | None, Piece | Media]:
    """The id of the message that a part of `TextFormat.split` replies to, and its content."""
    match part.message_list:
        case [Piece() | Media() as content]:
            return None, content
        case [Reply() as reply, Piece() | Media() as content]:
            return reply.message_id, content
    raise UnsplitError


class _Source:
    """Spans that can be sliced by positions in their text."""

    def __init__(self, spans: list[Span]) -> None:
        self._spans = [span for span in spans if span.text]
        self._starts = [0, *accumulate(len(span.text) for span in self._spans)]
        self.text = "".join(span.text for span in self._spans)

    def span_at(self, position: int) -> tuple[Span, int, int]:
        index = min(bisect_right(self._starts, position), len(self._spans)) - 1
        return self._spans[index], self._starts[index], self._starts[index + 1]

    def slice(self, start: int, end: int) -> list[Span]:
        """Without the line breaks at either edge."""
        text = self.text[start:end]
        start, end = end - len(text.lstrip("\n")), start + len(text.rstrip("\n"))
        if start >= end:
            return []
        indexes = range(bisect_right(self._starts, start) - 1, bisect_left(self._starts, end))
        return [
            Span(self.text[max(start, self._starts[i]) : min(end, self._starts[i + 1])], self._spans[i].marks)
            for i in indexes
        ]


def _best_break(text: str, start: int, end: int) -> int:
    for pattern in _BREAKS:
        if found := [match.end() for match in pattern.finditer(text, (start + end) // 2, end)]:
            return found[-1]
    return next((cut for cut in range(end, start, -1) if _is_between_characters(text, start, cut)), end)


def _is_between_characters(text: str, start: int, cut: int) -> bool:
    """False inside what a reader sees as one character: an accented letter, a flag, a joined emoji."""
    following = text[cut : cut + 1] or " "
    if text[cut - 1] == _JOINER or _MODIFIER.match(following) or unicodedata.category(following)[0] == "M":
        return False
    letters = _FLAG_LETTERS.fullmatch(following) and _FLAG_LETTERS.match(text[start:cut][::-1])
    return not letters or letters.end() % 2 == 0


def _flatten(chain: MessageChain) -> Iterator[BaseMessageElement]:
    for element in chain:
        if isinstance(element, Forward) and element.chains:
            for forwarded in element.chains:
                yield Text("\n")
                yield from _flatten(forwarded)
        elif not isinstance(element, Reply | Poke):
            yield element


def _spans(elements: Iterable[BaseMessageElement]) -> list[Span]:
    spans: list[Span] = []
    for is_text, run in groupby(elements, key=lambda element: isinstance(element, Text | Notice)):
        if is_text:
            texts = list(run)
            read = as_typed if any(isinstance(text, Verbatim) for text in texts) else parse
            spans += read(fix_surrogates("".join(text.repr for text in texts)))
        else:
            spans += map(_span, run)
    return spans


def _span(element: BaseMessageElement) -> Span:
    if not isinstance(element, At):
        return Span(fix_surrogates(element.repr))
    # A model can ask for an `At`, so the one that means everybody is only ever shown.
    marks = () if element.pid == "all" else (Mark("mention", element.pid),)
    return Span(fix_surrogates(f"@{element.nickname or element.pid}"), marks)
