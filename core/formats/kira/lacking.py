"""The error that a plugin gets when it asks for a part of KiraAI that Roost does not have."""

from core.formats.compat.views import HostView, NotProvidedError, not_provided

DOCS = "docs/kiraai.md#what-roost-lacks"


def lacking(what: str) -> NotProvidedError:
    return NotProvidedError(not_provided(what, DOCS))


class View(HostView):
    _docs = DOCS
