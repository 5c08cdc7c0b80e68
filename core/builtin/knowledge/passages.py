"""Cutting a document into passages that make sense alone."""

import re
from collections.abc import Iterator

PASSAGE_CHARS = 900
HEADING = r"(#{1,6}) +(\S.{0,200})"
"""A longer line is taken as text, since a heading is repeated in each of its passages."""


def split(text: str) -> list[str]:
    """Whole paragraphs where they fit, each passage under the headings that it belongs to."""
    from core.builtin.pieces import pieces

    return [
        f"{title}\n{piece}".strip()
        for title, body in _sections(text)
        for piece in pieces(body, PASSAGE_CHARS)
    ]


def _sections(text: str) -> Iterator[tuple[str, str]]:
    headings: dict[int, str] = {}
    lines: list[str] = []
    in_code = False
    for line in [*text.split("\n"), None]:
        heading = None if line is None or in_code else re.fullmatch(HEADING, line)
        if line is not None and not heading:
            in_code ^= line.startswith("```")
            lines.append(line)
            continue
        level = len(heading[1]) if heading else 0
        title, body = " > ".join(headings.values()), "\n".join(lines).strip()
        if body:
            yield title, body
        elif level <= max(headings, default=-1):  # A heading with nothing under it is text too.
            yield "", title
        headings, lines = {above: name for above, name in headings.items() if above < level}, []
        if heading:
            headings[level] = heading[2].strip()
