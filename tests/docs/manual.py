import re
import textwrap
from importlib import import_module

import pytest

from core.config import Config
from core.formats.native.entry import plugin_class_in
from core.loader.discovery import Discovery
from tests.files import ROOT

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}
_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.S | re.M)


def blocks(language):
    """Each block of code as a test's parameters (page, code), named by its place."""
    return [
        pytest.param(page, textwrap.dedent(found[2]), id=f"{page}:{len(text[: found.end(1)].splitlines())}")
        for page, text in PAGES.items()
        for found in _FENCED.finditer(text)
        if found[1] == language
    ]


def section(page, heading):
    return PAGES[page].split(f"## {heading}\n")[1].split("\n## ")[0]


def words_in_code(text):
    code = [found[2] for found in _FENCED.finditer(text)] + re.findall(r"`([^`]+)`", _FENCED.sub("", text))
    return set(re.findall(r"\w+", " ".join(code)))


def bundled_settings():
    """The `Settings` model of each bundled plugin that has one, by its id."""
    classes = {
        plugin_id: plugin_class_in(import_module(f"core.builtin.{found.source.folder.name}.main"))
        for plugin_id, found in Discovery(ROOT / "docs").scan(Config()).items()
    }
    return {plugin_id: kind.Settings for plugin_id, kind in classes.items() if hasattr(kind, "Settings")}
