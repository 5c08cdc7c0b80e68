"""How a platform writes formatted text."""

import html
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


def escape_html(text: str) -> str:
    return html.escape(text, quote=False)


def _html_block(code: str, language: str) -> str:
    attribute = f' class="language-{language}"' if language else ""
    return f"<pre><code{attribute}>{code}</code></pre>"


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
