"""Slack's own markup, in both directions."""

import re
from collections.abc import Iterator

from core.adapter import (
    Json,
    Piece,
    Style,
    TextFormat,
    between,
    cut_as_written,
    escape_html,
    prefixed,
    utf8_bytes,
)
from core.adapter.styles import without_fences
from core.chat import At, BaseMessageElement, Text

_CONTROL = re.compile(r"<([^<>]+)>")


def _mention(name: str, user: str) -> str:
    return f"<@{user}>" if re.fullmatch(r"[UW][A-Z0-9]+", user) else name


TEXT_FORMAT = TextFormat(
    Style(
        {
            "bold": between("*"),
            "italic": between("_"),
            "strike": between("~"),
            "code": between("`"),
            "block": lambda code, _: f"```\n{without_fences(code)}\n```",
            "quote": prefixed("> "),
            "link": lambda label, address: f"<{escape_html(address)}|{' '.join(label.split())}>",
            "mention": _mention,
        },
        escape_html,
    ),
    # Slack's documentation says 4,000 characters; its users report that chat.update counts bytes.
    limit=4000,
    measure=utf8_bytes,
    buttons=True,
    quotes=False,
)
SECTION_LIMIT, LABEL_LIMIT = 3000, 75


def content(piece: Piece) -> Json:
    """Where a message has blocks, its `text` shows only in notifications."""
    if not piece.buttons:
        return {"text": piece.markup}
    # Without `verbatim`, Slack would make a ping of "@here".
    sections = [
        {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}
        for text in cut_as_written(piece.markup, SECTION_LIMIT)
    ]
    buttons = [
        {
            "type": "button",
            "action_id": f"roost-{index}",
            "text": {"type": "plain_text", "text": label[:LABEL_LIMIT].strip() or "…"},
            "value": value,
        }
        for index, (value, label) in enumerate(piece.buttons.items())
    ]
    return {"text": piece.markup, "blocks": [*sections, {"type": "actions", "elements": buttons}]}


def read(text: str) -> Iterator[BaseMessageElement]:
    plain = ""
    for index, part in enumerate(_CONTROL.split(text)):
        target, _, label = part.partition("|")
        if index % 2 == 0:
            plain += part
        elif target.startswith("@"):
            yield from [Text(_unescape(plain))] if plain else []
            yield At(target[1:], label or None)
            plain = ""
        elif target.startswith("#"):
            plain += f"#{label or target[1:]}"
        elif target.startswith("!"):
            plain += label or f"@{target[1:]}"
        elif label and not target.endswith(label):
            plain += f"[{label}]({target})"
        else:
            plain += label or target
    yield from [Text(_unescape(plain))] if plain else []


def _unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
