"""What all parts of a message share."""

from __future__ import annotations

import builtins
import copy
from enum import StrEnum
from typing import Any, ClassVar, Self

KINDS = (
    *("Plain", "Image", "Record", "Video", "File", "Face", "At", "Node", "Nodes", "Poke", "Reply", "Forward"),
    *("RPS", "Dice", "Shake", "Share", "Contact", "Location", "Music", "Json", "Unknown"),
)
ComponentType: Any = StrEnum("ComponentType", {kind: kind for kind in KINDS})  # type: ignore[misc]


class BaseMessageComponent:
    """Its fields are the keys of `_defaults`. Other keywords are ignored."""

    type: Any
    _defaults: ClassVar[builtins.dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        if cls.__name__ in KINDS:
            cls.type = ComponentType(cls.__name__)

    def __init__(self, **fields: Any) -> None:
        for name, default in self._defaults.items():
            value = fields.get(name, default)
            vars(self)[name] = list(value) if isinstance(value, list) else value

    def toDict(self) -> builtins.dict[str, Any]:
        """As a segment of OneBot's."""
        data = {name.lstrip("_"): vars(self)[name] for name in self._defaults}
        return {"type": self.type.lower(), "data": {k: v for k, v in data.items() if v is not None}}

    async def to_dict(self) -> builtins.dict[str, Any]:
        return self.toDict()

    def dict(self, **_: Any) -> builtins.dict[str, Any]:
        return {"type": self.type, **{name: _plain(vars(self)[name]) for name in self._defaults}}

    def copy(self, *, update: builtins.dict[str, Any] | None = None, deep: bool = False) -> Self:
        made = copy.deepcopy(self) if deep else copy.copy(self)
        vars(made).update(update or {})
        return made

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BaseMessageComponent) and self.dict() == other.dict()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r:.200}' for k, v in self.dict().items())})"


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value.dict() if isinstance(value, BaseMessageComponent) else value
