"""What a plugin can import: AWorld's modules, and its own files under each name that they had in AWorld."""

from __future__ import annotations

import logging
import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, Iterable

from . import factories, functions, models, tools

PACKAGE = "aworld_plugin"
EXAMPLES = ("examples", "examples.tools", "examples.common", "examples.common.tools")
"""Where AWorld keeps its own tools, now and formerly."""


class _Logger(logging.LoggerAdapter):  # type: ignore[type-arg]
    """AWorld's is loguru's, which has more levels and takes any keyword."""

    success = logging.LoggerAdapter.info
    trace = logging.LoggerAdapter.debug

    def bind(self, **options: Any) -> _Logger:
        return self

    opt = bind

    def process(self, msg: Any, kwargs: Any) -> Any:
        return msg, {"exc_info": kwargs.get("exc_info")}


def _from(module: ModuleType, names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names.split()}


def _stand_ins(installing: dict[str, Any]) -> dict[str, dict[str, Any]]:
    config = _from(models, "ConfigDict ToolConfig")
    return {
        "aworld.config": config,
        "aworld.config.conf": config,
        "aworld.core.common": _from(
            models, "ActionModel ActionResult Config Observation ParamInfo ToolActionInfo"
        ),
        "aworld.core.event.base": _from(models, "Message"),
        "aworld.core.tool.action": {**_from(tools, "ExecutableAction"), **_from(models, "ToolAction")},
        "aworld.core.tool.action_factory": _from(factories, "ActionFactory"),
        "aworld.core.tool.base": {
            **_from(tools, "AgentInput AsyncBaseTool AsyncTool BaseTool Tool ToolInput"),
            **_from(tools, "ToolActionExecutor action_executor"),
            **_from(factories, "ActionFactory ToolFactory"),
        },
        "aworld.core.tool.func_to_tool": _from(functions, "be_tool function_to_tool"),
        "aworld.logs.util": {"logger": _Logger(logging.getLogger("aworld"), {})},
        "aworld.tools.async_template_tool": {"TemplateTool": tools.AsyncTemplateTool},
        "aworld.tools.template_tool": _from(tools, "TemplateTool"),
        "aworld.tools.utils": _from(models, "build_observation"),
        "aworld.utils": installing,
        "aworld.utils.common": {"scan_packages": lambda *args, **kwargs: None},
        "aworld.utils.import_package": installing,
        "examples.common.tools.tool_action": _from(models, "GymAction"),
        "examples.tools.tool_action": _from(models, "GymAction"),
    }


class Modules(MetaPathFinder, Loader):
    """Each of the plugin's files is run once, as part of `PACKAGE`, whatever it is imported as."""

    def __init__(self, folder: Path, files: Iterable[str], installing: dict[str, Any]) -> None:
        self._folder = folder
        paths = [Path(file).relative_to(folder).with_suffix("").parts for file in files]
        self._own = {parts[:end] for parts in paths for end in range(1, len(parts) + 1)}
        self._stand_ins = _stand_ins(installing)
        sys.meta_path.insert(0, self)
        for name in self._stand_ins:
            if name.startswith("aworld."):
                import_module(name)
        vars(sys.modules["aworld.utils"]).update(installing)  # The function hides the module of its name.

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        first = name.partition(".")[0]
        is_aworlds = first in ("aworld", "examples")
        own = self._own_module(name)
        if is_aworlds or (own and first not in sys.builtin_module_names and not PathFinder.find_spec(first)):
            return ModuleSpec(name, self, loader_state=own, is_package=True)
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if module.__spec__ and module.__spec__.loader_state:
            sys.modules[name] = import_module(module.__spec__.loader_state)
            return

        def look_up(attribute: str) -> Any:
            full = f"{name}.{attribute}"
            if attribute.startswith("__"):
                raise AttributeError(attribute)
            return import_module(full) if full in self._stand_ins or self._own_module(full) else _absent(full)

        vars(module).update(self._stand_ins.get(name, {}), __getattr__=look_up)

    def _own_module(self, name: str) -> str | None:
        parts = tuple(name.split("."))
        if name in EXAMPLES or parts[0] in ("aworld", PACKAGE):
            return None
        folder = self._folder.name
        if parts[0] != "examples":
            paths = [parts, parts[1:]] if parts[0] == folder else [parts]
        elif folder in parts:
            paths = [parts[parts.index(folder) + 1 :]]
        else:
            paths = [parts[start:] for start in range(len(parts))]
        return next((".".join((PACKAGE, *path)) for path in paths if not path or path in self._own), None)


class _Absent(type):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise _not_provided(f"{cls.__name__}.{name}")


def _absent(name: str) -> Any:
    """Tools' files import agents and runners for a demo. They can be named and made, but not used."""

    def refuse(*args: Any, **kwargs: Any) -> Any:
        raise _not_provided(name)

    if not name.rpartition(".")[2][0].isupper():
        return refuse
    return _Absent(name, (), {"__init__": lambda *args, **kwargs: None, "__getattr__": refuse})


def _not_provided(name: str) -> Exception:
    advice = ". Copy its file into the plugin's folder" if name.startswith("examples.") else ""
    return AttributeError(f"{name} is not among the parts of AWorld that Roost provides{advice}")
