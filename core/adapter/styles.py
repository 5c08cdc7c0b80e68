"""How a platform writes formatted text."""

import html
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from core.adapter.markdown import Kind, Span

Wrap = Callable[[str, str], str]
"""Takes text that is already rendered, and the mark's value (an address, a language, a user's id)."""


@dataclass(frozen=True)
class Style:
    """A mark that `wraps` lacks leaves its text bare; without "link", the address follows the label."""

    wraps: Mapping[Kind, Wrap] = field(default_factory=dict)
    escape: Callable[[str], str] = str
    escape_block: Callable[[str], str] | None = None
    """For the text of a code block, where that differs."""

    def render(self, spans: Sequence[Span], depth: int = 0) -> str:
        rendered = []
        for marks, group in groupby(spans, key=lambda span: span.marks[depth : depth + 1]):
            if marks:
                inner = self.render(list(group), depth + 1)
                wrap = self.wraps.get(marks[0].kind)
                rendered.append(wrap(inner, marks[0].value) if wrap else inner)
            else:
                bare = list(group)
                in_block = depth and bare[0].marks[-1].kind == "block"
                escape = (in_block and self.escape_block) or self.escape
                rendered.append(escape("".join(span.text for span in bare)))
        return "".join(rendered)


def between(delimiter: str) -> Wrap:
    """Markdown-like delimiters, which hold only within a line and where they touch the text."""

    def wrap_line(line: str) -> str:
        text = line.strip()
        return line.replace(text, f"{delimiter}{text}{delimiter}", 1) if text else line

    return lambda text, _: "\n".join(map(wrap_line, text.split("\n")))


def tag(name: str) -> Wrap:
    return lambda text, _: f"<{name}>{text}</{name}>"


def prefixed(prefix: str) -> Wrap:
    return lambda text, _: "\n".join(prefix + line for line in text.split("\n"))


def backticks(code: str, _: str = "") -> str:
    return f"`` {code} ``" if "`" in code else f"`{code}`"


def without_fences(code: str) -> str:
    """Chats have no longer fence than three backticks, so zero-width spaces break up any in the code."""
    return re.sub("`{3,}", lambda found: "\u200b".join(found[0]), code)


def escape_html(text: str) -> str:
    return html.escape(text, quote=False)


def _html_block(code: str, language: str) -> str:
    attribute = f' class="language-{language}"' if language else ""
    return f"<pre><code{attribute}>{code}</code></pre>"


def _escape_tags(text: str) -> str:
    """Only what could start a tag, a picture or an entity, so that ordinary text is sent as it is."""
    return re.sub(r"<(?=[A-Za-z/@!]|\Z)|(?<=!)\[|&(?=#?\w+;)", lambda found: f"&#{ord(found[0])};", text)


def _defuse_mentions(code: str) -> str:
    """Code shows an entity as it is, so a zero-width space does the job."""
    return re.sub(r"(?i)<(?=at\b|@)", "<\u200b", code)


def _markdown_code(escaped: str, _: str) -> str:
    return backticks(_defuse_mentions(re.sub(r"&#(38|60|91);", lambda found: chr(int(found[1])), escaped)))


PLAIN = Style({"quote": prefixed("> ")})

HTML = Style(
    {
        "bold": tag("b"),
        "italic": tag("i"),
        "strike": tag("s"),
        "code": tag("code"),
        "block": _html_block,
        "quote": tag("blockquote"),
        "link": lambda text, address: f'<a href="{html.escape(address)}">{text}</a>',
    },
    escape=lambda text: escape_html(text).replace("\n", "<br>"),
    escape_block=escape_html,
)

MARKDOWN_WRAPS: Mapping[Kind, Wrap] = {
    "bold": between("**"),
    "italic": between("*"),
    "strike": between("~~"),
    "code": backticks,
    "block": lambda code, language: f"```{language}\n{without_fences(code)}\n```",
    "quote": prefixed("> "),
    "link": lambda label, address: f"[{label}]({address})",
}

MARKDOWN = Style(
    {
        **MARKDOWN_WRAPS,
        "code": _markdown_code,
        "link": lambda label, address: f"[{label}]({address.replace('<', '%3C')})",
        "escaped": lambda text, _: re.sub(r"[*_`~\\|\[\]<>]|(?<!&)#", r"\\\g<0>", text),
    },
    escape=_escape_tags,
    escape_block=_defuse_mentions,
)
"""For a platform whose Markdown takes tags. None gets through from a text."""
