"""Imports a plugin's files, and runs what they registered."""

from __future__ import annotations

import logging
import re
import site
import sys
import traceback
from importlib import import_module, invalidate_caches, metadata
from pathlib import Path
from types import ModuleType
from typing import Any

from ....workers.child.host import Host, Refusal
from .environments import Environment, actions_of, describe
from .factories import ToolFactory
from .functions import functions
from .modules import PACKAGE, Modules


class Program:
    def __init__(self, host: Host, folder: str, files: list[str], configs: dict[str, Any]) -> None:
        self._host = host
        self._chats: dict[str, dict[str, Environment]] = {}
        logging.basicConfig(format="%(message)s")
        logging.getLogger("aworld").setLevel(logging.INFO)
        ToolFactory.configs = {Path(folder, name): config for name, config in configs.items()}
        self._import(Path(folder), files)
        self._actions = {
            f"{tool}__{name}": (tool, name, action)
            for tool in ToolFactory
            for name, action in actions_of(tool).items()
        }
        self._tools = {name: describe(tool, action) for name, (tool, _, action) in self._actions.items()}
        self._tools.update({name: function.describe() for name, function in functions.items()})
        if not self._tools:
            raise Refusal(
                f"{folder} registers no AWorld tool that has an action. Mark a function with @be_tool,"
                " or give @ToolFactory.register a supported_action."
            )

    def describe(self) -> dict[str, Any]:
        return {"tools": self._tools, "functions": list(functions)}

    def call(
        self, tool: str, chat: str, arguments: dict[str, Any], settings: dict[str, Any], resets: int
    ) -> dict[str, Any]:
        if tool in functions:
            return functions[tool].call(arguments)
        owner, name, action = self._actions[tool]
        return self._environment(owner, chat, settings, resets).run(name, action, arguments)

    def _environment(self, tool: str, chat: str, settings: dict[str, Any], resets: int) -> Environment:
        own = self._chats.setdefault(chat, {})
        if tool in own and (own[tool].is_spent or own[tool].made_for != (settings, resets)):
            try:
                own.pop(tool).close()
            except Exception:
                traceback.print_exc()
        if tool not in own:
            own[tool] = Environment(tool, chat, settings, resets)
        return own[tool]

    def _import(self, folder: Path, files: list[str]) -> None:
        installing = {
            "import_package": self._import_package,
            "import_packages": lambda packages: {name: self._import_package(name) for name in packages},
            "is_package_installed": _is_installed,
        }
        sources = self._host.sources
        Modules(folder, sources.files, installing)
        if str(folder / "__init__.py") in sources.files:
            sources.load(PACKAGE, str(folder / "__init__.py"))
        else:
            sys.modules[PACKAGE] = ModuleType(PACKAGE)
            sys.modules[PACKAGE].__path__ = [str(folder)]
        for file in files:
            import_module(re.sub(r"(/__init__)?\.py$", "", f"{PACKAGE}/{file}").replace("/", "."))

    def _import_package(
        self, package_name: str, alias: str = "", install_name: str = "", version: str = "", **options: Any
    ) -> ModuleType:
        """As in AWorld, what is missing gets installed."""
        try:
            return import_module(package_name)
        except ModuleNotFoundError:
            package = (install_name or package_name.partition(".")[0]) + (version and f"=={version}")
            site.addsitedir(self._host.ask("install", package=package).result())
            invalidate_caches()
        return import_module(package_name)


def _is_installed(package_name: str, version: str = "") -> bool:
    try:
        return version in ("", metadata.version(package_name))
    except metadata.PackageNotFoundError:
        return False
