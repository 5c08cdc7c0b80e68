from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeVar, overload

from core.chat.elements import At, BaseMessageElement, Emoji, Forward, Notice, Poke, Reply, Text
from core.chat.media import Image, Record, Source

Element = TypeVar("Element", bound=BaseMessageElement)


class MessageChain:
    """The elements of one message, in order. It behaves like a list."""

    pause: float = 0
    """Seconds to wait before this message is sent. Only its own chat waits."""

    def __init__(self, message_list: Iterable[BaseMessageElement] | None = None) -> None:
        self.message_list = message_list if isinstance(message_list, list) else list(message_list or ())

    @classmethod
    def of(cls, *parts: Content) -> MessageChain:
        """One chain from any mix of strings, elements and chains."""
        if len(parts) == 1 and isinstance(parts[0], MessageChain):
            return parts[0]
        chain = cls()
        for part in parts:
            if isinstance(part, str | int | float):
                chain.text(str(part))
            elif isinstance(part, BaseMessageElement):
                chain.append(part)
            else:
                chain.extend(cls.of(*part))
        return chain

    @property
    def plain_text(self) -> str:
        """What was typed, without mentions, quotations or attachments."""
        text = ""
        for element in self.message_list:
            if isinstance(element, Text):
                text += element.repr
        return text

    def render(self) -> str:
        """The whole message as text, the way that the model reads it."""
        text = ""
        for element in self.message_list:
            if not isinstance(element, Poke):
                text += element.repr
        return text

    def walk(self) -> Iterator[BaseMessageElement]:
        """Every element, with those inside quotations and forwards."""
        for element in self.message_list:
            yield element
            for chain in chains_in(element):
                yield from chain.walk()

    def find_all(self, kind: type[Element] | tuple[type[Element], ...]) -> list[Element]:
        """The elements of this class, or of these, with those inside quotations and forwards."""
        found = []
        for element in self.message_list:
            if isinstance(element, kind):
                found.append(element)
            if isinstance(element, (Reply, Forward)):
                for chain in chains_in(element):
                    found += chain.find_all(kind)
        return found

    def is_empty(self) -> bool:
        return not self.message_list

    def append(self, element: BaseMessageElement) -> Self:
        self.message_list.append(element)
        return self

    def extend(self, elements: Iterable[BaseMessageElement]) -> Self:
        self.message_list.extend(list(elements))
        return self

    def text(self, text: str) -> Self:
        return self.append(Text(text))

    def image(self, image: Source) -> Self:
        return self.append(Image(image))

    def at(self, pid: str | int, nickname: str | None = None) -> Self:
        return self.append(At(pid, nickname))

    def emoji(self, emoji_id: str | int) -> Self:
        return self.append(Emoji(emoji_id))

    def record(self, record: Source) -> Self:
        return self.append(Record(record))

    def notice(self, text: str) -> Self:
        return self.append(Notice(text))

    def poke(self, pid: str | int) -> Self:
        return self.append(Poke(pid))

    def reply(self, message_id: str | int) -> Self:
        if self.message_list:
            raise ValueError("reply() must come first in a chain")
        return self.append(Reply(message_id))

    def __iter__(self) -> Iterator[BaseMessageElement]:
        return iter(self.message_list)

    def __len__(self) -> int:
        return len(self.message_list)

    @overload
    def __getitem__(self, index: int) -> BaseMessageElement: ...
    @overload
    def __getitem__(self, index: slice) -> list[BaseMessageElement]: ...
    def __getitem__(self, index: int | slice) -> BaseMessageElement | list[BaseMessageElement]:
        return self.message_list[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        self.message_list[index] = value

    def __delitem__(self, index: int | slice) -> None:
        del self.message_list[index]

    def __add__(self, other: Iterable[BaseMessageElement]) -> MessageChain:
        return MessageChain([*self, *other])

    def __iadd__(self, other: Iterable[BaseMessageElement]) -> Self:
        return self.extend(other)

    def __repr__(self) -> str:
        return f"MessageChain({self.message_list!r})"


def chains_in(element: BaseMessageElement) -> list[MessageChain]:
    """What a quotation or a forward holds."""
    if isinstance(element, Reply):
        return [element.chain] if element.chain else []
    return element.chains if isinstance(element, Forward) else []


Content = str | float | BaseMessageElement | Iterable[str | float | BaseMessageElement]
"""What can be sent: text, a number, an element, or several of them."""
