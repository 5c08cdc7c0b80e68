"""What decides whether a handler gets a message."""

from __future__ import annotations

import inspect
import re
import types
import typing
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Flag
from typing import Any

from core.formats.astrbot.api.events import AstrMessageEvent
from core.tools import UsageError

__all__ = [
    *("CommandFilter", "CommandGroupFilter", "CustomFilter", "EventMessageType", "EventMessageTypeFilter"),
    *("GreedyStr", "HandlerFilter", "PermissionType", "PermissionTypeFilter", "PlatformAdapterType"),
    *("PlatformAdapterTypeFilter", "RegexFilter"),
]

_PLATFORMS = """AIOCQHTTP QQOFFICIAL QQOFFICIAL_WEBHOOK TELEGRAM WECOM WECOM_AI_BOT LARK DINGTALK DISCORD
    SLACK KOOK VOCECHAT WEIXIN_OFFICIAL_ACCOUNT SATORI MISSKEY LINE MATRIX WEIXIN_OC MATTERMOST WEBCHAT
    ALL"""
PlatformAdapterType: Any = Flag("PlatformAdapterType", _PLATFORMS.split())  # type: ignore[misc]
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class EventMessageType(Flag):
    GROUP_MESSAGE = 1
    PRIVATE_MESSAGE = 2
    OTHER_MESSAGE = 4
    ALL = 7


class PermissionType(Flag):
    ADMIN = 1
    MEMBER = 2


class GreedyStr(str):
    """As a command's last parameter, it takes all the remaining words."""


class HandlerFilter:
    def filter(self, event: AstrMessageEvent, cfg: Any) -> bool:
        raise NotImplementedError


class EventMessageTypeFilter(HandlerFilter):
    def __init__(self, event_message_type: EventMessageType) -> None:
        self.event_message_type = event_message_type

    def filter(self, event: AstrMessageEvent, cfg: Any) -> bool:
        name = event.get_message_type().name.replace("FRIEND", "PRIVATE")
        return EventMessageType[name] in self.event_message_type


class PlatformAdapterTypeFilter(HandlerFilter):
    def __init__(self, platform_adapter_type_or_str: Any) -> None:
        self.platform_type = platform_adapter_type_or_str

    def filter(self, event: AstrMessageEvent, cfg: Any) -> bool:
        return self.takes(event.get_platform_name())

    def takes(self, platform: str) -> bool:
        wanted = self.platform_type
        names = {wanted.upper()} if isinstance(wanted, str) else {each.name for each in wanted}
        return bool(names & {"ALL", platform.upper(), platform.upper().replace("QQ_", "QQ")})


class RegexFilter(HandlerFilter):
    def __init__(self, regex: str | re.Pattern[str]) -> None:
        self.regex = re.compile(regex)
        self.regex_str = self.regex.pattern

    def filter(self, event: AstrMessageEvent, cfg: Any) -> bool:
        return self.regex.search(event.message_str.strip()) is not None


class PermissionTypeFilter(HandlerFilter):
    def __init__(self, permission_type: PermissionType, raise_error: bool = True) -> None:
        self.permission_type, self.raise_error = permission_type, raise_error

    def filter(self, event: AstrMessageEvent, cfg: Any) -> bool:
        return self.permission_type is not PermissionType.ADMIN or event.is_admin()


class _Combinable(type):
    """`&` and `|` work on the classes as well as on their instances."""

    def __and__(cls, other: Any) -> Any:
        return cls() & other

    def __or__(cls, other: Any) -> Any:
        return cls() | other if isinstance(other, _Combinable | CustomFilter) else super().__or__(other)


class CustomFilter(HandlerFilter, metaclass=_Combinable):
    def __init__(self, raise_error: bool = True, **_: Any) -> None:
        self.raise_error = raise_error

    def __and__(self, other: Any) -> CustomFilter:
        return _Combined(all, self, other)

    def __or__(self, other: Any) -> CustomFilter:
        return _Combined(any, self, other)


class _Combined(CustomFilter):
    def __init__(self, join: Callable[[Iterable[bool]], bool], *filters: Any) -> None:
        super().__init__()
        self._join = join
        self._filters = [each() if isinstance(each, type) else each for each in filters]

    def filter(self, event: AstrMessageEvent, cfg: Any) -> bool:
        return self._join(each.filter(event, cfg) for each in self._filters)


class NamedFilter(HandlerFilter):
    """What a command and a group share."""

    def __init__(
        self, name: str, alias: Iterable[str] | None, parent_group: CommandGroupFilter | None
    ) -> None:
        self.alias = {alias} if isinstance(alias, str) else set(alias or ())
        self.parent_group = parent_group
        self.custom_filter_list: list[HandlerFilter] = []
        self.parent_command_names = parents = (
            parent_group.get_complete_command_names() if parent_group else [""]
        )
        self._names = [f"{parent} {own}".strip() for own in (name, *sorted(self.alias)) for parent in parents]
        if parent_group:
            parent_group.sub_command_filters.append(self)

    def get_complete_command_names(self) -> list[str]:
        return self._names

    def words_after(self, event: AstrMessageEvent, cfg: Any) -> list[str] | None:
        """None unless the event calls it."""
        if not event.is_at_or_wake_command:
            return None
        text = " ".join(event.message_str.split())
        name = max((name for name in self._names if f"{text} ".startswith(f"{name} ")), key=len, default=None)
        return None if name is None or not self._admits(event, cfg) else text[len(name) :].split()

    def _admits(self, event: AstrMessageEvent, cfg: Any) -> bool:
        parent = self.parent_group
        own = all(each.filter(event, cfg) for each in self.custom_filter_list)
        return own and (parent is None or parent._admits(event, cfg))

    def filter(self, event: AstrMessageEvent, cfg: Any) -> bool:
        return self.words_after(event, cfg) is not None


class CommandGroupFilter(NamedFilter):
    def __init__(
        self,
        group_name: str,
        alias: Iterable[str] | None = None,
        parent_group: CommandGroupFilter | None = None,
    ) -> None:
        super().__init__(group_name, alias, parent_group)
        self.group_name = group_name
        self.sub_command_filters: list[NamedFilter] = []


class CommandFilter(NamedFilter):
    def __init__(
        self,
        command_name: str,
        alias: Iterable[str] | None = None,
        handler_md: Any = None,
        parent_group: CommandGroupFilter | None = None,
    ) -> None:
        super().__init__(command_name, alias, parent_group)
        self.command_name, self.handler_md = command_name, handler_md
        self.handler_params: dict[str, Any] = _parameters(handler_md.handler) if handler_md else {}
        """Each one's default, or else its annotation."""

    def usage(self) -> str:
        return " ".join(f"<{k}>" if _is_needed(v) else f"[{k}]" for k, v in self.handler_params.items())

    def arguments(self, words: list[str]) -> dict[str, Any]:
        """Raises UsageError."""
        found: dict[str, Any] = {}
        for index, (name, kind) in enumerate(self.handler_params.items()):
            if kind is GreedyStr:
                found[name] = " ".join(words[index:])
            elif index < len(words):
                try:
                    found[name] = _converted(words[index], kind)
                except (ValueError, TypeError, KeyError):
                    expected = getattr(kind, "__name__", type(kind).__name__)
                    raise UsageError(
                        "argument_invalid", value=words[index][:40], name=name, reason=expected
                    ) from None
            elif _is_needed(kind):
                raise UsageError("argument_missing", name=name)
            else:
                found[name] = kind
        return found


def _parameters(function: Callable[..., Any]) -> dict[str, Any]:
    found = {}
    parameters = list(inspect.signature(function).parameters.values())
    for each in parameters[1 if inspect.ismethod(function) else 2 :]:
        kind = each.annotation if each.default is each.empty else each.default
        if each.default is each.empty and isinstance(kind, str):
            written, kind = kind, str
            with suppress(Exception):
                kind = eval(written, inspect.unwrap(function).__globals__)
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            found[each.name] = kind
    return found


def _is_union(kind: Any) -> bool:
    return typing.get_origin(kind) in (typing.Union, types.UnionType)


def _is_needed(kind: Any) -> bool:
    return kind is not GreedyStr and (isinstance(kind, type) or _is_union(kind))


def _converted(word: str, kind: Any) -> Any:
    if kind is None:
        return int(word) if word.isdecimal() else word
    if _is_union(kind):
        kinds = [each for each in typing.get_args(kind) if each is not type(None)]
        kind = kinds[0] if len(kinds) == 1 else str
    kind = kind if isinstance(kind, type) else type(kind)
    if kind is bool:
        return _BOOLEANS[word.lower()]
    return word if kind in (inspect.Parameter.empty, Any) else kind(word)
