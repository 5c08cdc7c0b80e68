"""What a plugin hears when it asks for a part of KiraAI that Roost does not have."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from core.base.errors import RoostError
from core.base.logs import log

DOCS = "docs/kiraai.md#what-roost-lacks"


class NotProvidedError(RoostError, AttributeError):
    """An AttributeError too, because plugins tell KiraAI's versions apart with `hasattr`."""


def explain(what: str) -> str:
    return f"Roost does not provide {what}. See {DOCS}."


class View:
    """One of KiraAI's objects, over Roost's own parts."""

    known_as: ClassVar[str]

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise NotProvidedError(explain(f"{self.known_as}.{name}"))

    def __setattr__(self, name: str, value: Any) -> None:
        if callable(getattr(type(self), name, None)) and name not in vars(self):
            log.warning(
                f"{self.known_as}.{name} has been replaced, but only plugins call it, not Roost. See {DOCS}."
            )
        super().__setattr__(name, value)
