"""IRC's lines, names and formatting codes."""

import re
from dataclasses import dataclass

from core.adapter import Style, TextFormat, between, prefixed, utf8_bytes

_LINE = re.compile(r"(?:@(\S*) +)?(?::(\S+) +)?(\w+)(.*?)(?: :(.*))?", re.S)
_FORMATTING = re.compile(
    r"\x03(?:\d\d?(?:,\d\d?)?)?|\x04(?:[\da-fA-F]{6}(?:,[\da-fA-F]{6})?)?|[\0-\x08\x0b-\x1f]"
)
_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f]")
_RFC1459_LOWER = str.maketrans("[]\\", "{}|")

TEXT_BYTES = 512 - len(f":{'n' * 32}!{'u' * 12}@{'h' * 64} PRIVMSG {'#' * 64} :\r\n")
"""What is left of a line when the server has put the longest likely prefix before it."""

TEXT_FORMAT = TextFormat(
    Style(
        {
            "bold": between("\x02"),
            "italic": between("\x1d"),
            "strike": between("\x1e"),
            "code": between("`"),
            "quote": prefixed("> "),
            "mention": lambda text, _: text.lstrip("@~"),
        },
        escape=lambda text: _CONTROLS.sub("", text),  # \x01 would make a CTCP command of the line.
    ),
    TEXT_BYTES,
    utf8_bytes,
    single_line=True,
)


@dataclass
class Line:
    tags: dict[str, str]
    nick: str
    command: str
    params: list[str]

    @property
    def text(self) -> str:
        return self.params[-1] if self.params else ""


def parse(raw: bytes) -> Line | None:
    try:
        decoded = raw.decode()
    except UnicodeDecodeError:
        decoded = raw.decode("latin-1")  # IRC has no encoding of its own, and old clients send this one.
    if not (found := _LINE.fullmatch(decoded.rstrip("\r\n"))):
        return None
    tags, source, command, middle, trailing = found.groups()
    params = [param for param in middle.split(" ") if param]
    return Line(
        dict(tag.partition("=")[::2] for tag in tags.split(";")) if tags else {},
        re.split("[!@]", source or "")[0],
        command.upper(),
        params if trailing is None else [*params, trailing],
    )


def encode(command: str, *params: str) -> bytes:
    """Raises ValueError for a parameter that would be read as several, or as another command."""
    *middle, last = params
    if any(not re.fullmatch(r"[^\s:\0][^\s\0]*", param) for param in middle) or re.search(r"[\r\n\0]", last):
        raise ValueError(f"{command} cannot take a line break, or a name with a space in it")
    if command == "PRIVMSG" or " " in last or last[:1] in ("", ":"):
        last = f":{last}"
    return f"{' '.join([command, *middle, last])}\r\n".encode()


def fold(name: str) -> str:
    """A nick or a channel in the form in which the server compares them."""
    return name.lower().translate(_RFC1459_LOWER)


def without_formatting(text: str) -> str:
    return _FORMATTING.sub("", text)
