"""Loads one plugin, and keeps an instance of it for each chat."""

from __future__ import annotations

import inspect
import io
import os
import re
import sys
import time
from contextlib import redirect_stdout
from copy import deepcopy
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from ....workers.child.host import Host, Refusal
from ....workers.child.values import is_frame, simplify, to_frame, to_text
from ....workers.child.wire import map_tables
from . import context, plugin, utils

LONGEST_OUTPUT = 1500
ARTIFACT_SECONDS = 24 * 3600
"""The chat has its copy at once, but a later call may be given the path."""
GIVEN = {"name", "ctx", "config"}
"""An instance with only these attributes has no state that a restart would lose."""
TABLE_BELOW = "(the table below)"
DELIMITER = re.compile(r"\{\{DELIMITER_(START|END)_TEMPORAL}}")


class Program:
    def __init__(
        self, host: Host, name: str, path: str, parameters: list[str], tables: list[str], returns: list[str]
    ) -> None:
        self._name, self._parameters, self._tables, self._returns = name, parameters, tables, returns
        self._chats: dict[str, tuple[Any, context.PluginContext, object]] = {}
        _install_stand_ins()
        sys.path.append(str(Path(path).parent))  # Last: a plugin is often named after the library it uses.
        module = host.sources.load(f"taskweaver_plugin_{name}", path)
        own = [each for each in plugin.registered if each.__module__ == module.__name__] or plugin.registered
        if len(own) != 1:
            raise Refusal(
                f"{path} must mark one class or function with @register_plugin, and marks {len(own)}."
            )
        self._registered: Any = own[0]

    def call(
        self, chat: str, arguments: dict[str, Any], config: dict[str, Any], folder: str, resets: int
    ) -> dict[str, Any]:
        output = _Output()
        with redirect_stdout(output):
            instance, ctx = self._instance_for(chat, config, Path(folder), resets)
            args, kwargs = self._bind(
                instance, {name: self._value_of(name, value) for name, value in arguments.items()}
            )
            value = instance(*args, **kwargs)
        if ctx.artifacts:
            _remove_old_artifacts(ctx.folder)
        parts = [self._describe(value), *(f"Artifact {each['about']}" for each in ctx.artifacts)]
        if output.text.strip() and not isinstance(value, str):
            parts.append(f"It printed:\n{output.text.strip()}")
        text = DELIMITER.sub("", "\n\n".join(filter(None, parts)))
        return {
            "value": value,
            "no_value": value is None,
            "text": None if isinstance(value, str) and text == value else text,
            "files": ctx.artifacts,
            "keeps_state": inspect.isclass(self._registered) and set(vars(instance)) != GIVEN,
        }

    def tests(self) -> list[str]:
        return [name for name, _ in plugin.tests]

    def run_test(self, index: int, config: dict[str, Any]) -> None:
        with context.temp_context() as ctx:
            plugin.tests[index][1](self._create(ctx, config))

    def _instance_for(
        self, chat: str, config: dict[str, Any], folder: Path, resets: int
    ) -> tuple[Any, context.PluginContext]:
        folder.mkdir(parents=True, exist_ok=True)
        os.chdir(folder)
        if chat not in self._chats or self._chats[chat][2] != (config, resets):
            ctx = context.PluginContext(folder, chat)
            self._chats[chat] = (self._create(ctx, deepcopy(config)), ctx, (config, resets))
        instance, ctx, _ = self._chats[chat]
        ctx.begin_execution()
        return instance, ctx

    def _create(self, ctx: context.PluginContext, config: dict[str, Any]) -> Any:
        is_class = inspect.isclass(self._registered)
        return self._registered(self._name, ctx, config) if is_class else self._registered

    def _value_of(self, name: str, value: Any) -> Any:
        if name in self._tables and isinstance(value, list):
            return import_module("pandas").DataFrame(value)
        return map_tables(value, to_frame)

    def _bind(self, function: Any, arguments: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """By name. A parameter that the code calls something else is matched by its position."""
        own = list(inspect.signature(function).parameters.values())
        names = {each.name for each in own}
        args, kwargs = [], dict(arguments)
        for position, name in enumerate(self._parameters):
            if name not in arguments or not own:
                continue
            parameter = own[min(position, len(own) - 1)]
            takes_any_name = own[-1].kind == parameter.VAR_KEYWORD
            if parameter.kind == parameter.POSITIONAL_ONLY or (
                parameter.kind == parameter.VAR_POSITIONAL and not takes_any_name
            ):
                args.append(kwargs.pop(name))
            elif (
                name not in names
                and parameter.name not in self._parameters
                and parameter.kind == parameter.POSITIONAL_OR_KEYWORD
            ):
                kwargs[parameter.name] = kwargs.pop(name)
        return args, kwargs

    def _describe(self, value: Any) -> str:
        """The host adds the previews of tables."""
        if value is None:
            return "It returned nothing."
        if not isinstance(value, tuple) or len(value) != len(self._returns) or len(value) < 2:
            return _as_text(value)
        texts = zip(self._returns, map(_as_text, value))
        return "\n".join(name + (":\n" if "\n" in text else ": ") + text for name, text in texts)


class _Output(io.TextIOBase):
    """Passes prints on to the log, and keeps their start for the model."""

    text = ""
    encoding = "utf-8"

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr, name)

    def write(self, text: str) -> int:
        self.text += text[: LONGEST_OUTPUT - len(self.text)]
        return sys.stderr.write(text)


def _remove_old_artifacts(folder: Path) -> None:
    for artifact in folder.glob("obj_*"):
        if artifact.is_file() and time.time() - artifact.stat().st_ctime > ARTIFACT_SECONDS:
            artifact.unlink()


def _as_text(value: Any) -> str:
    return TABLE_BELOW if is_frame(value) else to_text(value, _simplify)


def _simplify(value: Any) -> Any:
    if is_frame(value):
        return TABLE_BELOW
    return list(value) if isinstance(value, set) else simplify(value)


def _install_stand_ins() -> None:
    root = sys.modules["taskweaver"] = ModuleType("taskweaver")
    vars(root).update(__path__=[], plugin=plugin)
    parts = {"base": plugin, "register": plugin, "context": context, "utils": utils}
    vars(plugin).update(parts, __path__=[])
    sys.modules["taskweaver.plugin"] = plugin
    sys.modules.update({f"taskweaver.plugin.{name}": module for name, module in parts.items()})
