"""Where tools and actions register. They are process-wide, as in AWorld, and a process has one plugin."""

from __future__ import annotations

import inspect
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator

from pydantic import BaseModel

from .models import ConfigDict, ToolConfig

ASYNC_PREFIX = "async_"


@dataclass
class Registration:
    cls: Any
    desc: str
    prio: int
    supported_action: Any = None
    conf: Any = None


class _Factory:
    def __init__(self) -> None:
        self.registered: dict[Any, Registration] = {}

    def _add(self, key: Any, new: Registration) -> None:
        if key not in self.registered or new.prio > self.registered[key].prio:
            self.registered[key] = new


class _ToolFactory(_Factory):
    configs: dict[Path, dict[str, Any]] = {}
    """The plugin's YAML files."""

    def register(
        self,
        name: str,
        desc: str = "",
        supported_action: Any = None,
        conf_file_name: str | None = None,
        **options: Any,
    ) -> Callable[[Any], Any]:
        def decorate(cls: Any) -> Any:
            folder = Path(options.get("dir") or Path(inspect.getfile(cls)).parent)
            conf = self._config(folder / (conf_file_name or f"{name}_tool.yaml"))
            key = ASYNC_PREFIX + name if options.get("asyn") else name
            self._add(key, Registration(cls, desc, options.get("prio", 0), supported_action, conf))
            return cls

        return decorate

    def __call__(self, name: str, conf: Any = None, asyn: bool = False, **attributes: Any) -> Any:
        name = ASYNC_PREFIX + name if asyn else name
        if name not in self.registered:
            raise RuntimeError(f"no tool is registered as {name}")
        given = conf.model_dump(exclude_unset=True) if isinstance(conf, BaseModel) else conf or {}
        found = self.registered[name]
        return found.cls(conf=ConfigDict({**deepcopy(found.conf), **given, "name": name}), **attributes)

    def __contains__(self, name: str) -> bool:
        return name in self.registered

    def __iter__(self) -> Iterator[str]:
        return iter(self.registered)

    def _config(self, path: Path) -> dict[str, Any]:
        namesakes = (config for other, config in self.configs.items() if other.name == path.name)
        return {**ToolConfig().model_dump(), **(self.configs.get(path) or next(namesakes, {}))}


class _ActionFactory(_Factory):
    def register(
        self, name: str, desc: str = "", tool_name: str | None = None, **options: Any
    ) -> Callable[[Any], Any]:
        def decorate(cls: Any) -> Any:
            self._add((tool_name, name), Registration(cls, desc, options.get("prio", 0)))
            return cls

        return decorate

    def of(self, tool: str) -> dict[str, Registration]:
        """An async tool's actions are filed under its name without the prefix."""
        owners = (tool, tool[len(ASYNC_PREFIX) :] if tool.startswith(ASYNC_PREFIX) else tool)
        return {name: found for (owner, name), found in self.registered.items() if owner in owners}

    def __call__(self, name: str, tool_name: str = "") -> Any:
        anywhere = (found for (_, other), found in self.registered.items() if other == name)
        found = self.of(tool_name).get(name) or next(anywhere, None)
        if found is None:
            raise ValueError(f"no action is registered as {name}")
        return found.cls()

    def __contains__(self, name: str) -> bool:
        return any(other == name for _, other in self.registered)


ToolFactory = _ToolFactory()
ActionFactory = _ActionFactory()
