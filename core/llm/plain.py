"""Conversations of nothing but text, which go from the store to a model without being decoded.

docs/performance.md says what that saves.
"""

from __future__ import annotations

from core.base.fastjson import EncodedArray, Json, array_items


def are_plain(messages: list[Json]) -> bool:
    """Whether each is some text from a speaker and no more, and so is valid wherever it stands."""
    for message in messages:
        text = message.get("content")
        if (
            len(message) != 2
            or message.get("role", "tool") == "tool"
            or not (type(text) is str and text.strip())
        ):
            return False
    return True


class PlainMessages(EncodedArray):
    """Whoever iterates over it gets dictionaries of their own."""

    __slots__ = ()

    def between(self, before: list[Json], after: list[Json]) -> PlainMessages | None:
        """With these messages around them, if they are plain too. `after` is not empty."""
        if not are_plain(before + after):
            return None
        parts = [*self.parts, array_items(after)]
        return PlainMessages([array_items(before), *parts] if before else parts)
