"""What a native plugin in a worker may call in the host."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from core.base.awaiting import awaited
from core.base.errors import is_for_user
from core.base.logs import current_chat
from core.base.owner import current_host, current_owner
from core.chat import AdapterInfo, ChatEvent, MediaError, MessageChain, Session
from core.formats.native.child.calls import REMOTE_METHODS
from core.formats.native.child.mirror import Mirror, freeze_error
from core.plugin import PluginContext

Call = Callable[..., Any]


class _ChangedError(Exception):
    pass


class WorkerCalls:
    """A call runs in the context of the handler that makes it, for as long as that handler runs."""

    def __init__(self, ctx: PluginContext) -> None:
        self._ctx = ctx
        self._host = current_host.get()
        self._owner = current_owner.get()
        self._questions: dict[int, asyncio.Task[Any] | None] = {}

    def offers(self) -> dict[str, Call]:
        ctx = self._ctx
        calls: dict[str, Call] = {
            "get": self._get,
            "set": ctx.store.set,
            "swap": self._swap,
            "delete": ctx.store.delete,
            "keys": ctx.store.keys,
            "items": ctx.store.items,
            "send": ctx.send,
            "publish_notice": ctx.publish_notice,
            "emit_custom_event": ctx.emit_custom_event,
            "download": self._download,
            "ask": self._ask,
            "cancel_question": self._cancel_question,
            "fetch": self._host.media.fetch,
            "keep": self._host.media.keep,
        }
        for member, names in REMOTE_METHODS.items():
            calls |= {f"{member}.{name}": getattr(getattr(ctx, member), name) for name in names}
        return {name: partial(self._serve, function) for name, function in calls.items()}

    async def _serve(self, function: Call, arguments: Any, chat: str | None) -> dict[str, Any]:
        current_owner.set(self._owner)  # So that a chat's `deny` also binds a task that outlasts its handler.
        current_chat.set(chat)
        args, kwargs = Mirror(in_host=True).thaw(arguments)
        try:
            return {"result": Mirror(in_host=True).freeze(await awaited(function(*args, **kwargs)))}
        except Exception as error:
            if is_for_user(error) or isinstance(error, MediaError | ValueError | TypeError):
                return {"error": freeze_error(error)}
            raise

    async def _get(self, key: str) -> list[Any]:
        return _found(await self._ctx.store.get(key, ...))

    async def _swap(self, key: str, expected: list[Any], value: Any) -> bool:
        def replace(current: Any) -> Any:
            if json.dumps(_found(current)) != json.dumps(expected):
                raise _ChangedError
            return value

        try:
            await self._ctx.store.update(key, replace, ...)
        except _ChangedError:
            return False
        return True

    async def _download(self, url: str, **options: Any) -> dict[str, Any]:
        return dict(vars(await self._ctx.download(url, **options)))

    async def _ask(
        self,
        number: int,
        session: Session,
        adapter: AdapterInfo,
        question: MessageChain,
        choices: list[str],
        timeout: float,
        users: list[str],
    ) -> Any:
        event = ChatEvent()
        event.session, event.adapter = session, adapter
        self._questions[number] = asyncio.current_task()
        try:
            return await self._host.questions.ask(event, question, choices, timeout, set(users))
        except asyncio.CancelledError:
            return None  # The worker forgets a call only once it is answered.
        finally:
            self._questions.pop(number, None)

    async def _cancel_question(self, number: int) -> None:
        if task := self._questions.get(number):
            task.cancel()


def _found(value: Any) -> list[Any]:
    """None is a value too, so a missing one is an empty list."""
    return [] if value is ... else [value]
