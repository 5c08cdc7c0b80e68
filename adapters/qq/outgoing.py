"""What a message to QQ holds."""

import re
from collections.abc import Sequence

from core.adapter import PLAIN, Json, Piece, Style, TextFormat
from core.adapter.styles import MARKDOWN_WRAPS
from core.chat import Session

TEXT, MARKDOWN = 0, 2
LIMIT = 4000
ROWS = 5
_TAG_START = re.compile(r"<(?=qqbot-|@|#|emoji:|faceType)|@(?=everyone)", re.I)


def without_tags(text: str, mentions: Sequence[str] = ()) -> str:
    """QQ has no escapes, so a zero-width space keeps a text from becoming a mention or a command."""
    meant = tuple(_mention("<>", user) for user in mentions)
    return _TAG_START.sub(
        lambda tag: tag[0] if text.startswith(meant, tag.start()) else f"{tag[0]}\u200b", text
    )


def _mention(name: str, user: str) -> str:
    return f'<qqbot-at-user id="{user}" />' if re.fullmatch(r"[0-9A-F]{32}", user) else name


_MARKDOWN = Style(
    {
        **MARKDOWN_WRAPS,
        "mention": _mention,
        "escaped": lambda text, _: text if text in "<>@" else f"\\{text}",
    },
    without_tags,
)


def text_format(markdown: bool, buttons: bool) -> TextFormat:
    return TextFormat(_MARKDOWN if markdown else Style(PLAIN.wraps, without_tags), LIMIT, buttons=buttons)


def text_body(piece: Piece, session: Session, markdown: bool, key: str) -> Json:
    """A press does not say which message it is on, so each button's id starts with the message's `key`."""
    if piece.mentions and not session.is_group:  # QQ refuses a mention there.
        text = without_tags(piece.repr)
    else:  # The style has seen each run of text alone, and a tag may span several.
        text = without_tags(piece.markup, piece.mentions)
    if not markdown:
        return {"msg_type": TEXT, "content": text}
    body: Json = {"msg_type": MARKDOWN, "markdown": {"content": text}}
    if buttons := [_button(f"{key}-{index}", *each) for index, each in enumerate(piece.buttons.items())]:
        width = -(-len(buttons) // ROWS)
        rows = [{"buttons": buttons[start : start + width]} for start in range(0, len(buttons), width)]
        body["keyboard"] = {"content": {"rows": rows}}
    return body


def _button(button_id: str, value: str, label: str) -> Json:
    return {
        "id": button_id,
        "render_data": {"label": label, "visited_label": label, "style": 1},
        # It calls the bot back, and anyone may press it.
        "action": {"type": 1, "permission": {"type": 2}, "data": value, "unsupport_tips": label},
    }
