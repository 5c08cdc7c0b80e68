"""What a method that is marked with `@register.page` returns, and its place in a menu."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike, fspath
from typing import Literal


@dataclass
class PageMenu:
    label: str | dict[str, str]
    """One text, or one for each language."""
    icon: str | None = None
    order: int = 100


@dataclass
class PluginPage:
    kind: Literal["folder", "html", "url"]
    value: str

    @classmethod
    def from_folder(cls, path: str | PathLike[str]) -> PluginPage:
        """A folder inside the plugin's own, with an index.html."""
        return cls("folder", fspath(path))

    @classmethod
    def from_html(cls, html: str) -> PluginPage:
        return cls("html", html)

    @classmethod
    def from_url(cls, url: str) -> PluginPage:
        return cls("url", url)
