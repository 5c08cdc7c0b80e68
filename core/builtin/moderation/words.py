"""Finding the filtered words, however they are dressed up."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import groupby

from core.chat import BaseMessageElement, Forward, MessageChain, Notice, Record, Text

MASK = "■■■"
_UNSEEN = r"[*_~`\u00ad\u200b-\u200f\u2060\ufeff]{0,8}"
"""What may stand between two letters and not show: Markdown's marks, and characters of no width."""
_FULL_WIDTH = 0xFEE0


class WordFilter:
    def __init__(self, words: Iterable[str]) -> None:
        longest_first = sorted(filter(None, map(normal, words)), key=len, reverse=True)
        self._pattern = re.compile("|".join(map(_pattern_of, longest_first)) or "(?!)", re.I)
        self.is_empty = not longest_first

    def finds(self, text: str) -> bool:
        return self._pattern.search(text) is not None

    def mask(self, text: str) -> str:
        return self._pattern.sub(MASK, text)

    def mask_chain(self, chain: MessageChain) -> list[BaseMessageElement]:
        elements: list[BaseMessageElement] = []
        for is_text, group in groupby(chain, key=lambda element: isinstance(element, Text | Notice)):
            run = MessageChain(group)
            if is_text and self.finds(text := run.render()):
                elements.append(Text(self.mask(text)))
            else:
                elements += map(self._mask_inside, run)
        return elements

    def _mask_inside(self, element: BaseMessageElement) -> BaseMessageElement:
        if isinstance(element, Record) and element.transcript and self.finds(element.transcript):
            return Text(self.mask(element.transcript))
        if isinstance(element, Forward):
            chains = [MessageChain(self.mask_chain(chain)) for chain in element.chains]
            return Forward(chains, element.message_id, element.merge, element.authors)
        return element


def normal(word: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", word).lower().split())


def _pattern_of(word: str) -> str:
    """Whole words only, in the Latin script: "ass" is not in "class"."""
    before = "(?<![a-z0-9])" if word[0].isascii() and word[0].isalnum() else ""
    after = "(?![a-z0-9])" if word[-1].isascii() and word[-1].isalnum() else ""
    return before + _UNSEEN.join(map(_either_width, word)) + after


def _either_width(letter: str) -> str:
    if letter == " ":
        return r"\s+"
    return f"[{re.escape(letter)}{chr(ord(letter) + _FULL_WIDTH)}]" if "!" <= letter <= "~" else letter
