"""What code prints, from Python, a C library or a subprocess, within a size."""

from __future__ import annotations

import codecs
import io
import os
import sys
import threading
from queue import SimpleQueue


class Clipped:
    """The start and the end of a text of any length."""

    def __init__(self, limit: int, text: str = "") -> None:
        self._tail_size = limit // 4
        self._head_size = limit - self._tail_size
        self._head = self._tail = ""
        self._length = 0
        self.add(text)

    def add(self, text: str) -> None:
        room = self._head_size - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-self._tail_size :]
        self._length += len(text)

    def __str__(self) -> str:
        missing = self._length - len(self._head) - len(self._tail)
        gap = f"\n[... {missing} characters truncated ...]\n" if missing else ""
        return f"{self._head}{gap}{self._tail}"


class Output:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._texts: SimpleQueue[str] = SimpleQueue()
        self._mark = os.urandom(16).hex()
        source, self._sink = os.pipe()
        threading.Thread(target=self._read, args=(source,), daemon=True).start()

    def attach(self) -> None:
        """Before each piece of code, since the last may have closed or replaced the streams."""
        for number, name in ((1, "stdout"), (2, "stderr")):
            os.dup2(self._sink, number)
            raw = io.FileIO(number, "w", closefd=False)
            setattr(sys, name, io.TextIOWrapper(raw, "utf-8", "backslashreplace", write_through=True))

    def take(self) -> str:
        """All that was written since the last time."""
        os.write(self._sink, self._mark.encode())
        return self._texts.get()

    def _read(self, source: int) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        kept, pending = Clipped(self._limit), ""
        while True:
            pending += decoder.decode(os.read(source, 2**16))
            before, mark, after = pending.partition(self._mark)
            if mark:
                kept.add(before)
                self._texts.put(str(kept))
                kept, pending = Clipped(self._limit), after
            else:  # The end may be the start of a mark.
                kept.add(pending[: -len(self._mark)])
                pending = pending[-len(self._mark) :]
