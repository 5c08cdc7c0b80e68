"""Importing a plugin from its sources as they were read, under a package name of its own.

The old and the new version then live side by side, no stale `.pyc` can run, and a late import in the
old version never meets a newer file.
"""

from __future__ import annotations

import ast
import asyncio
import builtins
import importlib
import itertools
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from core.base.errors import RoostError
from core.formats.kira.needs import imported_modules
from core.formats.source import Source

PREFIX = "roost_plugin_"
ENVIRONMENTS = "/data/envs/"

_numbers = itertools.count(1)


class Package(Loader):
    def __init__(self, source: Source) -> None:
        self.name = f"{PREFIX}{next(_numbers)}"
        self._source = source
        self._builtins = {**vars(builtins), "__import__": self._import}
        if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
            sys.meta_path.insert(0, _Finder())
        spec = ModuleSpec(self.name, self, is_package=True)
        spec.submodule_search_locations = [str(source.folder)]
        sys.modules[self.name] = self._root = module_from_spec(spec)

    async def load(self, file: str) -> ModuleType:
        """Run one of the folder's files, with what it imports."""
        await self._import_libraries(file)
        if file == "__init__.py":
            self._run(file, self._root)
            return self._root
        return importlib.import_module(f"{self.name}.{file.removesuffix('.py')}")

    def close(self) -> None:
        for name in [name for name in list(sys.modules) if name.partition(".")[0] == self.name]:
            del sys.modules[name]

    def find(self, name: str) -> ModuleSpec | None:
        stem = name.partition(".")[2].replace(".", "/")
        file = next(
            (file for file in (f"{stem}/__init__.py", f"{stem}.py") if file in self._source.files), None
        )
        is_package = file != f"{stem}.py"
        if file is None and not any(other.startswith(f"{stem}/") for other in self._source.files):
            return None
        spec = ModuleSpec(name, self, loader_state=file, is_package=is_package)
        if file:
            spec.origin, spec.has_location = str(self._source.folder / file), True
        if is_package:
            spec.submodule_search_locations = [str(self._source.folder / stem)]
        return spec

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__ and module.__spec__.loader_state:
            self._run(module.__spec__.loader_state, module)

    def _run(self, file: str, module: ModuleType) -> None:
        module.__file__ = str(self._source.folder / file)
        vars(module)["__builtins__"] = self._builtins
        if b"\0" in self._source.files[file]:  # As in UTF-16. Python's own error names no file.
            raise RoostError(f"{module.__file__} is not UTF-8 text. Save the file as UTF-8.")
        exec(compile(self._source.files[file], module.__file__, "exec", dont_inherit=True), vars(module))

    def _import(
        self,
        name: str,
        globals_: Any = None,
        locals_: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        """`import utils` finds the plugin's own utils.py, when nothing installed has that name."""
        try:
            return builtins.__import__(name, globals_, locals_, fromlist, level)
        except ModuleNotFoundError as error:
            first, own = name.partition(".")[0], f"plugins.{self._source.folder.name}"
            if fromlist and f"{name}.".startswith(f"{own}."):  # KiraAI's name for its package.
                return builtins.__import__(name.replace(own, self.name, 1), None, None, fromlist)
            if level or error.name != first or not self.find(f"{self.name}.{first}"):
                raise
        return builtins.__import__(name, {"__package__": self.name}, None, fromlist, 1)

    async def _import_libraries(self, file: str) -> None:
        """A large library takes seconds to import, so a thread does it before the plugin asks.

        The plugin's own code runs on the loop's thread, to which SQLite connections and the like are tied.
        """
        names: list[str] = []
        with suppress(SyntaxError, ValueError, SystemError):  # The import itself reports a fault.
            for node in ast.parse(self._source.files[file]).body:
                if isinstance(node, ast.Import):
                    names += [alias.name for alias in node.names]
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    names.append(node.module)
        names += await asyncio.to_thread(self._installed_for_it)
        for name in names:
            if name not in sys.modules:
                with suppress(Exception):
                    await asyncio.to_thread(importlib.import_module, name)

    def _installed_for_it(self) -> list[str]:
        """What any of its files imports, however late, of the packages that were installed for plugins."""
        names = [name for name in imported_modules(self._source) if name not in sys.modules]
        origins = {name: spec.origin for name in names if (spec := find_spec(name)) and spec.origin}
        return sorted(name for name, origin in origins.items() if ENVIRONMENTS in Path(origin).as_posix())


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        root = sys.modules.get(name.partition(".")[0]) if name.startswith(PREFIX) else None
        if not (root and isinstance(package := root.__loader__, Package)):
            return None
        if spec := package.find(name):
            return spec
        raise ModuleNotFoundError(
            f"No module named {name.partition('.')[2]!r} in the plugin's folder", name=name
        )
