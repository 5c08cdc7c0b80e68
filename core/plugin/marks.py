"""Decorators only leave a mark on a function. The loader collects the marks from an instance."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from core.plugin.pages import PageMenu

Function = TypeVar("Function", bound=Callable[..., Any])
Admin = bool | Literal["in groups"]
"""Where a tool or command is for admins alone, until the owner names it in a role."""

_MARKS = "__roost_marks__"


@dataclass
class Mark:
    def __call__(self, function: Function) -> Function:
        # A new tuple: functools.wraps shares the old one with the function that was wrapped.
        setattr(function, _MARKS, (*marks_of(function), self))
        return function


def marks_of(function: object) -> tuple[Mark, ...]:
    marks = getattr(function, _MARKS, ())
    return marks if isinstance(marks, tuple) else ()


def marked_methods(instance: object) -> Iterator[tuple[str, Callable[..., Any], tuple[Mark, ...]]]:
    """In the order of their definition. An override keeps the marks of what it overrides."""
    marked: dict[str, tuple[Mark, ...]] = {}
    for kind in reversed(type(instance).__mro__[:-1]):
        for name, value in vars(kind).items():
            if marks := marks_of(value) or marks_of(getattr(value, "__func__", None)):
                marked[name] = marks
    for name, marks in marked.items():
        yield name, getattr(instance, name), marks


@dataclass
class HookMark(Mark):
    hook: str
    priority: int
    timeout: float | None = None
    streaming: bool = False
    event_name: str | None = None


@dataclass
class MatchMark(HookMark):
    pattern: str = ""
    flags: int = 0
    cooldown: float = 0
    per: Literal["chat", "user"] = "chat"


@dataclass
class ToolMark(Mark):
    name: str | None
    description: str | None
    params: dict[str, Any] | None
    admin: Admin = False
    timeout: float | None = None
    pinned: bool = False
    confirm: bool = False
    parallel: bool = False


@dataclass
class CommandMark(Mark):
    name: str | None
    aliases: tuple[str, ...]
    help: str | dict[str, str] | None
    admin: Admin = False
    timeout: float | None = None
    listed_only: bool = False
    """It is in /help and in the rules, but its plugin's format matches and runs it."""


@dataclass
class JobMark(Mark):
    every: float | None
    cron: str | None
    timeout: float | None = None
    everywhere: bool = False


@dataclass
class ServiceMark(Mark):
    name: str


@dataclass
class TagMark(Mark):
    name: str
    description: str
    parent: str | None


@dataclass
class RouteMark(Mark):
    kind: Literal["api", "ws", "page", "static", "plug"]
    path: str
    auth: bool = True
    options: dict[str, Any] = field(default_factory=dict)
    menu: PageMenu | None = None

    def address(self, plugin_id: str) -> str:
        if self.kind == "plug":  # AstrBot's plugins share one prefix.
            return f"/api/plug/{self.path.strip('/')}"
        return f"/{self.kind}/plugin/{plugin_id}/{self.path.strip('/')}".rstrip("/")


@dataclass
class WidgetMark(Mark):
    label: str | dict[str, str]
    order: int
