"""Importing a plugin's code as the host read it, so that a restart never meets a half-made edit."""

from __future__ import annotations

import sys
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from types import CodeType, ModuleType
from typing import Any


class Sources(MetaPathFinder):
    def __init__(self, files: dict[str, bytes]) -> None:
        self.files = files
        """By absolute path."""
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin in self.files:
            spec.loader = _Loader(name, spec.origin, self.files[spec.origin])
        return spec

    def load(self, name: str, path: str) -> ModuleType:
        """Run one file as a module of this name."""
        loader = _Loader(name, path, self.files[path])
        spec = spec_from_file_location(name, path, loader=loader)
        assert spec is not None
        module = sys.modules[name] = module_from_spec(spec)
        loader.exec_module(module)
        return module


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, code: bytes) -> None:
        super().__init__(name, path)
        self._code = code

    def get_data(self, path: str) -> bytes:
        return self._code if path == self.path else super().get_data(path)

    def get_code(self, name: str | None) -> CodeType:
        return compile(self._code, self.path, "exec", dont_inherit=True)
