"""What a message to WhatsApp holds."""

from adapters.whatsapp.api import Api
from core.adapter import Json, Piece, Style, TextFormat, between, prefixed, read_upload, utf16_units
from core.adapter.styles import without_fences
from core.chat import File, Media, MessageChain, Session

BUTTONS, BUTTON_LABEL = 3, 20
ROWS, ROW_TITLE, ROW_DESCRIPTION = 10, 24, 72
TEXT_WITH_BUTTONS = 1024
MAX_FILE_BYTES = 100 * 10**6
SHOWN = {
    "image": (("image/jpeg", "image/png"), 5 * 10**6),
    "video": (("video/mp4", "video/3gpp"), 16 * 10**6),
    "audio": (("audio/aac", "audio/amr", "audio/mpeg", "audio/mp4", "audio/ogg"), 16 * 10**6),
}
"""The formats and the size of each kind. Anything else goes as a document."""

TEXT_FORMAT = TextFormat(
    Style(
        {
            "bold": between("*"),
            "italic": between("_"),
            "strike": between("~"),
            "code": between("`"),
            "block": lambda code, _: f"```{without_fences(code)}```",
            "quote": prefixed("> "),
        }
    ),
    limit=4096,
    buttons=True,
)


def split(chain: MessageChain) -> list[MessageChain]:
    """Buttons that a text has no room for follow it, in messages of their own."""
    parts = []
    for part in TEXT_FORMAT.split(chain):
        parts.append(part)
        if isinstance(piece := part[-1], Piece) and (buttons := list(piece.buttons.items())):
            kept = ROWS if utf16_units(piece.markup) <= TEXT_WITH_BUTTONS else 0
            piece.buttons = dict(buttons[:kept])
            for start in range(kept, len(buttons), ROWS):
                parts.append(MessageChain([Piece("…", "…", [], dict(buttons[start : start + ROWS]))]))
    return parts


def address(session: Session) -> Json:
    is_hidden = not (session.is_group or session.session_id.isdecimal())
    return {
        "messaging_product": "whatsapp",
        "recipient_type": "group" if session.is_group else "individual",
        "recipient" if is_hidden else "to": session.session_id,
    }


def text_body(piece: Piece, session: Session) -> Json:
    labels = {value: label.strip() or "…" for value, label in piece.buttons.items()}
    if session.is_group or not labels:  # A group has no buttons. A question's choices can be typed.
        listed = "".join(f"\n• {label[:ROW_DESCRIPTION]}" for label in labels.values())
        return {"type": "text", "text": {"body": piece.markup + listed}}
    is_short = all(utf16_units(label) <= BUTTON_LABEL for label in labels.values())
    if is_short and len(set(labels.values())) == len(labels) <= BUTTONS:
        buttons = [
            {"type": "reply", "reply": {"id": value, "title": label}} for value, label in labels.items()
        ]
        choices: Json = {"type": "button", "action": {"buttons": buttons}}
    else:
        rows = [_row(value, label) for value, label in labels.items()]
        choices = {"type": "list", "action": {"button": "☰", "sections": [{"rows": rows}]}}
    return {"type": "interactive", "interactive": choices | {"body": {"text": piece.markup}}}


def _row(value: str, label: str) -> Json:
    if len(label) <= ROW_TITLE:
        return {"id": value, "title": label}
    return {"id": value, "title": f"{label[: ROW_TITLE - 1]}…", "description": label[:ROW_DESCRIPTION]}


async def media_body(api: Api, phone_path: str, media: Media) -> Json:
    """Uploads it."""
    file = await read_upload(media, max_bytes=MAX_FILE_BYTES)
    fits = (kind for kind, (mimes, size) in SHOWN.items() if file.mime in mimes and len(file.data) <= size)
    kind = "document" if isinstance(media, File) else next(fits, "document")
    if file.mime.startswith("text/") or file.mime == "application/json":  # It knows only one kind of text.
        file = file._replace(mime="text/plain")
    form = {"messaging_product": "whatsapp", "type": file.mime}
    uploaded = await api.call("POST", f"{phone_path}/media", form={**form, "file": file})
    return {
        "type": kind,
        kind: {"id": uploaded["id"], **({"filename": file.name} if kind == "document" else {})},
    }
