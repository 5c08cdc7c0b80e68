"""Discord reads Markdown itself, so text is not escaped; `allowed_mentions` is what keeps it from pinging."""

from core.adapter import Style, TextFormat
from core.adapter.styles import MARKDOWN_WRAPS

TEXT_FORMAT = TextFormat(
    Style(
        {
            **MARKDOWN_WRAPS,
            "mention": lambda name, user: f"<@{user}>" if user.isdecimal() else name,
            "escaped": lambda text, _: "".join(f"\\{character}" for character in text),
        }
    ),
    limit=2000,
    buttons=True,
)
