"""Editing, deleting and reacting to messages, and moderating members. `core.plugin.api` describes each."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from core.adapter import Adapter
from core.base.errors import RoostError, describe
from core.base.secrets import Secrets
from core.chat import Action, ActionError, Capability, Member, MessageChain, Session, UnsupportedError, User
from core.chat.chain import Content
from core.host.plugins import Plugins
from core.pipeline.chats import ActiveChats
from core.pipeline.delivery import Delivery
from core.platforms import Platforms
from core.runtime.access import Access
from core.runtime.guard import current_handler
from core.store import Store

Result = TypeVar("Result")

LOOK_UP_SECONDS = 20
END_MUTE = "timed_mutes.end_after"
"""The service that ends a mute on a platform where it has no duration of its own."""


@dataclass(eq=False, repr=False)
class Actions:
    _secrets: Secrets
    _access: Access
    _store: Store
    _platforms: Platforms
    _delivery: Delivery
    _active: ActiveChats
    _plugins: Plugins

    async def edit(self, session: str | Session, message_id: str, *content: Content) -> None:
        self._adapter(session := Session.parse(session), "edit")
        if (known := await self._store.transcript.find(session.sid, message_id)) and not known.is_own:
            raise ActionError("Only a message that the bot has sent can be edited.")
        parts = await self._delivery.parts_of(session, MessageChain.of(*content))
        if len(parts) != 1:
            raise ActionError("An edit must fit in one message, and cannot be empty.")
        await self._act(session, Action("edit", str(message_id), chain=parts[0]))

    async def delete(self, session: str | Session, message_id: str) -> None:
        await self._act_on_message(Session.parse(session), Action("delete", str(message_id)))

    async def react(self, session: str | Session, message_id: str, emoji: str) -> None:
        await self._act_on_message(Session.parse(session), Action("react", str(message_id), emoji=emoji))

    async def mute(self, session: str | Session, user: str | User, duration: timedelta | float) -> None:
        seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
        if not seconds > 0:
            raise ActionError("A mute needs a duration above zero. To end one, use unmute.")
        adapter = self._adapter(group := _group(session), "mute")
        if not (adapter.timed_mute or self._plugins.offers(END_MUTE)):
            raise UnsupportedError(f"A mute on {adapter.platform} needs the plugin timed_mutes. Enable it.")
        action = Action("mute", user_id=_id_of(user, group), seconds=seconds)
        if adapter.timed_mute:
            return await self._act(group, action)
        # The end is saved first, so that neither a crash nor /stop can leave a mute without one.
        earlier = await self._plugins.call(END_MUTE, group.sid, action.user_id, seconds)
        try:
            return await self._act(group, action)
        except ActionError:
            await self._plugins.call(END_MUTE, group.sid, action.user_id, earlier)
            raise

    async def unmute(self, session: str | Session, user: str | User) -> None:
        await self._act(group := _group(session), Action("unmute", user_id=_id_of(user, group)))

    async def kick(self, session: str | Session, user: str | User, reason: str = "") -> None:
        await self._act(group := _group(session), Action("kick", user_id=_id_of(user, group), reason=reason))

    async def ban(self, session: str | Session, user: str | User, reason: str = "") -> None:
        await self._act(group := _group(session), Action("ban", user_id=_id_of(user, group), reason=reason))

    async def unban(self, session: str | Session, user: str | User) -> None:
        await self._act(group := _group(session), Action("unban", user_id=_id_of(user, group)))

    async def get(self, session: str | Session, user: str | User) -> Member | None:
        group = _group(session)
        return await self._look_up(group, lambda adapter: adapter.get_member(group, _id_of(user, group)))

    async def list(self, session: str | Session) -> list[Member]:
        group = _group(session)
        return await self._look_up(group, lambda adapter: adapter.list_members(group))

    async def _act_on_message(self, session: Session, action: Action) -> None:
        self._adapter(session, action.kind)
        if not action.message_id:
            raise ActionError(f"There is no message to {action.kind}.")
        if known := await self._store.transcript.find(session.sid, action.message_id):
            action.user_id = known.sender.user_id
        await self._act(session, action)

    async def _act(self, session: Session, action: Action) -> None:
        """While the platform is away, this returns once the action is safe in the outbox."""
        self._adapter(session, action.kind)
        # A mute must end even if its chat has denied the plugin since.
        if action.kind != "unmute" and (denial := self._access.denial(session.sid, current_handler())):
            raise ActionError(denial)
        action.reason = self._secrets.redact(action.reason)
        entry = self._store.outbox.new_entry(session.sid, action.chain or MessageChain())
        entry.action = action
        sender = self._active.open(session).sender
        if not (result := await sender.result(await sender.commit([entry], self._store.transaction()))).ok:
            raise ActionError(f'The platform refused "{action.kind}". {result.err}')

    async def _look_up(self, group: Session, call: Callable[[Adapter], Awaitable[Result]]) -> Result:
        adapter = self._adapter(group, "members")
        if not self._platforms.peers.holds(adapter.name):
            raise ActionError(f'Only the process that serves "{adapter.name}" can look up its members.')
        try:
            async with asyncio.timeout(LOOK_UP_SECONDS):
                return await call(adapter)
        except (RoostError, OSError) as error:
            raise ActionError(
                f"Members could not be looked up. {self._secrets.redact(describe(error))}"
            ) from None

    def _adapter(self, session: Session, capability: Capability) -> Adapter:
        if (platform := self._platforms.get(session.adapter_name)) is None:
            raise ActionError(f'There is no adapter "{session.adapter_name}".')
        if not platform.info.can(capability):
            raise UnsupportedError(f'{platform.info.platform} does not support "{capability}".')
        return platform.adapter


def _group(session: str | Session) -> Session:
    if not (chat := Session.parse(session)).is_group:
        raise ActionError("That works only in a group.")
    return chat.parent


def _id_of(user: str | User, group: Session) -> str:
    """`event.user_ids` gives ids with their adapter's name."""
    return user.user_id if isinstance(user, User) else str(user).removeprefix(f"{group.adapter_name}:")
