"""An answer that grows in a private chat. QQ lets text be added to it, but never changed."""

import re
import time
from os.path import commonprefix

from adapters.qq.api import Api, path_of
from adapters.qq.outgoing import without_tags
from core.adapter import TextFormat
from core.chat import Session

WRITING, DONE = 1, 10
_UNSETTLED = re.compile(r"^ *\|.*|^[^\w\n]*\Z", re.M | re.S)
"""A table, whose columns are aligned at its end, or a last line that may yet become a list or a heading."""


def settled_markup(text: str, text_format: TextFormat) -> str:
    """The start of an unfinished answer that will stay the same, whatever the model writes next."""
    text = _UNSETTLED.sub("", text[: text_format.limit // 2]).rstrip()
    pieces = (next(text_format.pieces(each), None) for each in (text, f"{text}a"))
    return commonprefix([piece.markup if piece else "" for piece in pieces]).rstrip()  # noqa: RUF071 - not paths


class Stream:
    def __init__(self, api: Api, session: Session, reply_to: str) -> None:
        self.id = self.shown = ""
        self._api = api
        self._path = path_of(session, "stream_messages")
        self._reply = {"msg_id": reply_to, "msg_seq": api.sequence_of(f"stream {time.time_ns()}", reply_to)}
        self._index = 0

    async def write(self, markup: str, *, is_last: bool = False) -> None:
        body = {
            **self._reply,
            **({"stream_msg_id": self.id} if self.id else {}),
            "index": self._index,
            "input_mode": "replace",
            "input_state": DONE if is_last else WRITING,
            "content_type": "markdown",
            "content_raw": without_tags(markup),
        }
        self._index, self.shown = self._index + 1, markup  # A call that fails may still have arrived.
        answer = await self._api.call("POST", self._path, body)
        self.id = self.id or answer["id"]
