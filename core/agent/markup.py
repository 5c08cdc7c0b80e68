"""Finding the tags in a reply. Models do not write XML, only something like it, and no text may be lost."""

from __future__ import annotations

import html
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

_MARKUP = re.compile(
    r"(?P<code>```.*?```|`[^`\n]+`)"
    r"""|<(?P<close>/?)(?P<name>[^\W\d][\w.-]*)(?P<attrs>(?:\s+[\w.:-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>"']+?))*)\s*(?P<empty>/?)>""",
    re.S,
)
_ATTRIBUTE = re.compile(r"""([\w.:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""")
_ESCAPE = re.compile(r"<!\[CDATA\[(.*?)\]\]>|&(?:lt|gt|amp|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});", re.S)
_FENCED = re.compile(r"\s*```(?:xml)?\s*(<msg\b.*(?:</msg>|/>))\s*```\s*", re.S)


@dataclass
class Piece:
    """A tag with its value. Loose text has the name "", and each edge of a `<msg>` the name "msg"."""

    name: str
    value: str = ""
    attrs: dict[str, str] = field(default_factory=dict)


def uses_tags(reply: str, names: Collection[str]) -> bool:
    """Whether a `<msg>` or one of these tags opens in the reply, outside code.

    One tag alone in the middle of a sentence is being talked about, not used.
    """
    if "<" not in reply:
        return False
    reply = _unfenced(reply).lstrip()
    opened = [tag for tag in _tags(reply, {"msg", *names}, 0) if not tag["close"]]
    return any(
        tag["empty"] or not tag.start() or reply[tag.start() - 1] == "\n" or "<" in reply[tag.end() :]
        for tag in opened
    )


def pieces(reply: str, names: Collection[str]) -> Iterator[Piece]:
    """Anything that is not a `<msg>` or one of these tags is text, unless it is an aside."""
    position, known = 0, {"msg", *names}
    reply = _without_asides(_unfenced(reply), known)
    while tag := next(_tags(reply, known, position), None):
        yield Piece("", _unescaped(reply[position : tag.start()]))
        name, position = tag["name"], tag.end()
        if name == "msg":
            yield Piece("msg")
        elif not tag["close"]:
            end, after = (position, position) if tag["empty"] else _end_of(name, reply, position, known)
            attrs = {
                found[1]: _unescaped(found[found.lastindex or 0])
                for found in _ATTRIBUTE.finditer(tag["attrs"])
            }
            yield Piece(name, _unescaped(reply[position:end]), attrs)
            position = after
    yield Piece("", _unescaped(reply[position:]))


def _tags(reply: str, names: Collection[str], start: int) -> Iterator[re.Match[str]]:
    return (tag for tag in _MARKUP.finditer(reply, start) if tag["name"] in names and not _is_html(tag))


def _is_html(tag: re.Match[str]) -> bool:
    return tag["name"] in ("img", "video") and "src=" in tag["attrs"]


def _end_of(name: str, reply: str, start: int, known: Collection[str]) -> tuple[int, int]:
    """Where a tag's value ends, and where reading goes on. A tag left open ends at the next tag."""
    closing = reply.find(f"</{name}>", start)
    following = next(_tags(reply[:closing] if closing >= 0 else reply, known, start), None)
    if closing >= 0 and not following:
        return closing, closing + len(name) + 3
    end = following.start() if following else len(reply)
    return end, end


def _without_asides(reply: str, known: Collection[str]) -> str:
    """Prompts ask for a `<reasoning>` or the like beside the `<msg>` tags, and mean it for no reader."""
    names = "|".join(map(re.escape, known))
    aside = rf"\s*<(?!(?:{names})>)(\w+)>.*?</\2>"
    rest = re.sub(rf"(?s)(\A|</msg>|<msg/>)(?>{aside})+(?=\s*(?:<|\Z))", r"\1", reply)
    return rest if rest == reply or uses_tags(rest, ()) else reply


def _unfenced(reply: str) -> str:
    """A reply that is nothing but `<msg>` tags in a code block is meant as tags."""
    return found[1] if (found := _FENCED.fullmatch(reply)) else reply


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: html.unescape(found[0]) if found[1] is None else found[1], text)
