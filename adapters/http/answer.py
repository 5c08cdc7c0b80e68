"""All that the bot says to one request, as a text that only ever grows."""

import asyncio

SEPARATOR = "\n\n"


class Answer:
    def __init__(self, *, streams: bool) -> None:
        self.streams = streams
        self.text = ""
        self.input_tokens = self.output_tokens = 0
        self.grown = asyncio.Event()
        self._streamed: list[str] = []
        """What has been streamed of each step whose finished message has not come yet."""
        self._is_open = False
        """Whether `text` ends with the last of those."""

    def start_step(self) -> None:
        self._is_open = False

    def stream(self, so_far: str) -> None:
        so_far = so_far.strip()
        if self._is_open and so_far.startswith(self._streamed[-1]):
            self._grow(so_far.removeprefix(self._streamed.pop()))
        elif so_far:
            self._add_paragraph(so_far)
        else:
            return
        self._streamed.append(so_far)
        self._is_open = True

    def add(self, message: str, *, was_streamed: bool) -> None:
        """Add what is new in a finished message."""
        message = message.strip()
        for index, streamed in enumerate(self._streamed if was_streamed else ()):
            if message.startswith(streamed):
                del self._streamed[: index + 1]
                message = message.removeprefix(streamed)
                if self._is_open and not self._streamed:
                    self._is_open = False
                    return self._grow(message)
                break
        return self._add_paragraph(message.strip())

    def _add_paragraph(self, text: str) -> None:
        if text:
            self._is_open = False
            self._grow(SEPARATOR + text if self.text else text)

    def _grow(self, text: str) -> None:
        self.text += text
        self.grown.set()
