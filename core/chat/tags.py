"""Tags: what a model can write in a reply besides text."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from core.base.owner import Owner, current_owner


class BaseTag:
    name: str
    description: str = ""
    parent: str | None = "msg"
    """None makes it a top-level tag, which runs in its place among the sends."""

    def __init__(self, ctx: Any = None) -> None:
        self.ctx = ctx

    async def handle(self, value: str, **attrs: str) -> Any:
        """Return the element, or the list of elements, that the tag stands for."""
        raise NotImplementedError


@dataclass
class RootTagAction:
    tag: BaseTag
    value: str
    attrs: dict[str, str]


class TagSet:
    """The tags of one turn."""

    def __init__(self) -> None:
        self._tags: dict[str, BaseTag] = {}
        self.owners: dict[str, Owner | None] = {}
        """Which plugin added each tag."""

    def register(self, *tags: BaseTag | type[BaseTag]) -> None:
        for tag in tags:
            self._tags = self._tags | {tag.name: tag() if isinstance(tag, type) else tag}
            self.owners = self.owners | {tag.name: current_owner.get()}

    def copy(self) -> TagSet:
        """The two share their dictionaries, which are replaced and never changed."""
        tags = TagSet()
        tags._tags, tags.owners = self._tags, self.owners
        return tags

    def unregister(self, *names: str) -> None:
        self._tags = {name: tag for name, tag in self._tags.items() if name not in names}

    def get(self, name: str) -> BaseTag | None:
        return self._tags.get(name)

    def get_all(self) -> list[BaseTag]:
        """The tags that go inside a `<msg>`."""
        return [tag for tag in self._tags.values() if tag.parent is not None]

    def get_all_root(self) -> list[BaseTag]:
        return [tag for tag in self._tags.values() if tag.parent is None]

    def __contains__(self, name: object) -> bool:
        return name in self._tags

    def __len__(self) -> int:
        return len(self._tags)
