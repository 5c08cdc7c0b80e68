"""Splitting a response body into JSON values, whether it is an event stream or one document."""

from typing import Any

from core.base import fastjson

DONE = object()
"""Stands for the `[DONE]` that ends an OpenAI stream."""


class Events:
    """Goes by the bytes: servers mislabel streams, and answer a request for one with plain JSON."""

    def __init__(self) -> None:
        self.streamed = False
        self._unread = b""
        self._data = b""
        self._is_error = False

    def feed(self, chunk: bytes, *, is_last: bool) -> list[Any]:
        """The values that this chunk completes. Raises ValueError."""
        self._unread += chunk
        if not self.streamed:
            self._unread = self._unread.removeprefix(b"\xef\xbb\xbf").lstrip()
            self.streamed = self._unread.startswith((b"data:", b":", b"event:", b"id:", b"retry:"))
        if self.streamed:
            *lines, self._unread = (self._unread + b"\n" if is_last else self._unread).split(b"\n")
            return self._values(lines)
        if not (is_last and self._unread):
            return []
        try:
            document = fastjson.loads(self._unread)
        except ValueError:
            raise ValueError(f"it is not JSON: {self._unread.decode(errors='replace')}") from None
        return document if isinstance(document, list) else [document]

    def _values(self, lines: list[bytes]) -> list[Any]:
        values = []
        for line in lines:
            if not line or line.isspace():
                if self._data:
                    raise ValueError("an event is not JSON")
            elif line.startswith((b"data:", b"{")):  # An error in mid-stream may come as a bare object.
                data, self._data = self._data + line.removeprefix(b"data:").strip(), b""
                if data == b"[DONE]":
                    values.append(DONE)
                elif self._is_error:
                    values.append({"error": _error_in(data)})
                elif data.startswith(b"{"):
                    try:
                        # An emoji may be split between two events. Its halves are joined in the answer.
                        values.append(fastjson.loads(data, keep_halves=True))
                    except ValueError:
                        self._data = data  # The event may go on in the next line.
            elif line.startswith(b"event:"):
                self._is_error = line.removeprefix(b"event:").strip() == b"error"
        return values


def _error_in(data: bytes) -> Any:
    """Only its name may tell an event named `error` from a part of the answer."""
    try:
        body = fastjson.loads(data)
        return body.get("error") or body or "the stream broke off"
    except (ValueError, AttributeError):
        return data.decode(errors="replace") or "the stream broke off"
