"""The error that a plugin gets when it asks for a part of its own host that Roost does not have."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from core.base.errors import RoostError
from core.base.logs import log


class NotProvidedError(RoostError, AttributeError):
    """An AttributeError too, because plugins tell their host's versions apart with `hasattr`."""


def not_provided(what: str, docs: str) -> str:
    return f"Roost does not provide {what}. See {docs}."


class HostView:
    """One of another host's objects, over Roost's own parts."""

    known_as: ClassVar[str]
    _docs: ClassVar[str]

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise NotProvidedError(not_provided(f"{self.known_as}.{name}", self._docs))

    def __setattr__(self, name: str, value: Any) -> None:
        if callable(getattr(type(self), name, None)) and name not in vars(self):
            what = f"{self.known_as}.{name}"
            log.warning(f"{what} has been replaced, but only plugins call it, not Roost. See {self._docs}.")
        super().__setattr__(name, value)
