"""What the terminal and the pipes have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable

BAR_WIDTH = 24

_UNSAFE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # Colours and cursor movements.
    r"|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x9c\n]*(?:\x07|\x1b\\|\x9c)"  # Titles and links.
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """`text` without anything that a terminal would obey."""
    return _UNSAFE.sub("", text)


def progress_bar(label: str, percent: int) -> str:
    return f"{label} [{'#' * (percent * BAR_WIDTH // 100):.<{BAR_WIDTH}}] {percent}%"


class View(ABC):
    """Text that is given to a view is already `printable`."""

    @abstractmethod
    async def run(self, say: Callable[[str], None]) -> None:
        """Pass on each line of input. Return when the input has ended and all of it is answered."""

    @abstractmethod
    async def answer(self, text: str) -> None: ...

    @abstractmethod
    def note(self, text: str) -> None:
        """Show a line that is not part of the chat."""

    @abstractmethod
    def progress(self, label: str, percent: int) -> None:
        """Show how far a long job is. At 100 it is over."""

    def draft(self, text: str | None) -> None:
        """Show the answer that is being written, in place of the last draft. None shows nothing."""
