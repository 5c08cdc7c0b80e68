"""The error that a plugin gets when it asks for a part of AstrBot that Roost does not have."""

from core.formats.compat.views import HostView, NotProvidedError, not_provided

DOCS = "docs/astrbot.md#what-roost-lacks"


def explain(what: str) -> str:
    return not_provided(what, DOCS)


def lacking(what: str) -> NotProvidedError:
    return NotProvidedError(explain(what))


class View(HostView):
    _docs = DOCS
