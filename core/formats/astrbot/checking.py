"""For `roost plugin check`: what a plugin's source uses of AstrBot that Roost lacks."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from core.formats.astrbot.api.context import Context
from core.formats.astrbot.api.conversations import ConversationManager
from core.formats.astrbot.api.personas import PersonaManager
from core.formats.astrbot.api.platforms import PlatformManager
from core.formats.astrbot.api.providers import ProviderManager
from core.formats.astrbot.lacking import DOCS
from core.formats.astrbot.modules import install_modules
from core.formats.compat.checking import missing_imports, missing_members, places_of
from core.formats.contract import Finding
from core.formats.source import Source

_MANAGERS = {
    "conversation_manager": ConversationManager,
    "persona_manager": PersonaManager,
    "platform_manager": PlatformManager,
    "provider_manager": ProviderManager,
}
_UNSUPPORTED = {
    r"register_platform_adapter": "adds a platform",
    r"register_provider|\.provider\.(register|sources)": "adds or changes a provider",
    r"star_manager|\.core_lifecycle": "works on AstrBot's own loader",
    r"\.core\.pipeline": "works on AstrBot's own pipeline",
    r"get_db$|\.core\.db\b": "works on AstrBot's own databases",
}


def findings_in(source: Source) -> list[Finding]:
    install_modules()
    # In other classes, `self.context` may be anything.
    stars = source.only(lambda name: re.search(rb"class \w+\([^)]*\bStar\b", source.files[name]))
    findings = []
    for what, place in (places_of(source, _lacking_in) | places_of(stars, _lacking_members)).items():
        reason = next((why for sign, why in _UNSUPPORTED.items() if re.search(sign, what)), None)
        verdict = f" That part of the plugin is out of reach: it {reason}." if reason else ""
        findings.append(Finding(f"Roost lacks {what} ({place}).{verdict} See {DOCS}.", ok=False))
    return findings


def _lacking_in(node: ast.AST) -> Iterator[str]:
    if not (isinstance(node, ast.ImportFrom) and node.module == "astrbot.api.web"):  # It needs Quart.
        yield from missing_imports(node, "astrbot")
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("register_platform_adapter"):
        yield "register_platform_adapter"


def _lacking_members(node: ast.AST) -> Iterator[str]:
    return missing_members(node, "context", [Context], _MANAGERS)
