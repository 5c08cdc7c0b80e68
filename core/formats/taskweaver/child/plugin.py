"""Stands in for `taskweaver.plugin`. A worker holds one plugin, so what it registers is kept here."""

from __future__ import annotations

from typing import Any, Callable

from .context import LogErrorLevel, PluginContext

registered: list[Any] = []
tests: list[tuple[str, Callable[[Any], Any]]] = []


class Plugin:
    def __init__(self, name: str, ctx: PluginContext, config: dict[str, Any]) -> None:
        self.name = name
        self.ctx = ctx
        self.config = config

    def log(self, level: LogErrorLevel, message: str) -> None:
        self.ctx.log(level, f"Plugin-{self.name}", message)

    def get_env(self, variable_name: str) -> str:
        return self.ctx.get_env(self.name, variable_name)


def register_plugin(func: Any) -> Any:
    registered.append(func)
    return func


def test_plugin(name: str | None = None, description: str | None = None) -> Callable[[Any], Any]:  # noqa: PT028
    def mark(function: Any) -> Any:
        tests.append((name or function.__name__, function))
        return function

    return mark
