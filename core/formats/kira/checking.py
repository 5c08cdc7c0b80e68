"""For `roost plugin check`: what a plugin's source uses of KiraAI that Roost lacks."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import get_type_hints

from core.formats.compat.checking import missing_imports, missing_members, places_of
from core.formats.contract import Finding
from core.formats.kira.aliases import install_aliases
from core.formats.kira.host import KiraHost
from core.formats.kira.lacking import DOCS
from core.formats.source import Source
from core.host.context import HostContext

_MANAGERS = get_type_hints(KiraHost)


def findings_in(source: Source) -> list[Finding]:
    """None is a failure, because the plugin may never come to that line, or may catch the error."""
    install_aliases()
    places = places_of(source, _lacking_in)
    return [Finding(f"Roost lacks {what} ({place}). See {DOCS}.") for what, place in places.items()]


def _lacking_in(node: ast.AST) -> Iterator[str]:
    yield from missing_imports(node, "core")
    yield from missing_members(node, "ctx", [HostContext, KiraHost], _MANAGERS)
