"""What a platform says of a group's members, for the roles and the private chats that follow it."""

from __future__ import annotations

import asyncio
from collections import OrderedDict, defaultdict, deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from core.base.clock import Clock
from core.base.errors import describe
from core.base.logs import log
from core.chat import Message, MessageEvent, Session
from core.config import Config
from core.platforms import Platform, Platforms
from core.runtime.tasks import Tasks

CACHE_SECONDS = 60
FAILURE_CACHE_SECONDS = 10
CACHE_SIZE = 10_000
LOOK_UP_SECONDS = 5
STRANGERS_A_MINUTE = 30
"""Look-ups on one adapter for private messages from people who were not members when last looked up."""
MAX_HELD = 200
"""Messages of one user that wait for a look-up."""

Receive = Callable[[bool], Awaitable[None]]
"""Takes in a message, given whether its sender is a member."""


@dataclass(eq=False, repr=False)
class _Entry:
    role: asyncio.Task[str | None]
    """Empty for no member, and None if the look-up failed."""
    began: float

    @property
    def is_member(self) -> bool:
        return self.role.done() and not self.role.cancelled() and bool(self.role.result())

    def is_fresh(self, now: float) -> bool:
        has_failed = self.role.done() and (self.role.cancelled() or self.role.result() is None)
        return now - self.began < (FAILURE_CACHE_SECONDS if has_failed else CACHE_SECONDS)


class Membership:
    def __init__(
        self, config: Callable[[], Config], clock: Clock, tasks: Tasks, platforms: Platforms
    ) -> None:
        self._config = config
        self._clock = clock
        self._tasks = tasks
        self._platforms = platforms
        self._cache: OrderedDict[tuple[str, str], _Entry] = OrderedDict()
        self._strangers: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=STRANGERS_A_MINUTE))
        self._held: dict[tuple[str, str], tuple[asyncio.Task[bool], list[Receive]]] = {}

    def forget(self, platform: Platform, message: Message) -> None:
        """What is known of its sender, who has joined or left."""
        self._cache.pop((message.session_on(platform.name).parent.sid, message.sender.user_id), None)

    @property
    def has_roles(self) -> bool:
        return bool(self._config().roles) and any(role.group_roles for role in self._config().roles.values())

    async def add_role(self, event: MessageEvent) -> None:
        """Put the sender's role in the group into `sender.extra`, unless the adapter has done so."""
        sender, platform = event.message.sender, self._platforms.get(event.session.adapter_name)
        # A notice may be a prompt that was stored long ago, with the role of that time.
        if event.session.is_group and (event.is_notice or "role" not in sender.extra) and platform:
            role = await asyncio.shield(self._entry(platform, event.session.parent, sender.user_id).role)
            sender.extra = {**sender.extra, "role": role or "member"}

    def needs_check(self, platform: Platform, user_id: str) -> bool:
        """Whether only membership of a group could let this user write in private."""
        return (
            bool(self._config().permissions.allow_members_of and self._groups(platform))
            and not platform.allows(user_id)
            and user_id not in platform.settings.deny
        )

    def hold(self, platform: Platform, user_id: str, receive: Receive) -> asyncio.Task[bool]:
        """Call `receive` after the look-up, in the order of arrival. The task ends after the commit."""
        key = (platform.name, user_id)
        if key not in self._held:
            self._held[key] = (self._tasks.spawn(self._release(platform, user_id)), [])
        task, waiting = self._held[key]
        if len(waiting) < MAX_HELD:
            waiting.append(receive)
        else:
            receive(False)
        return task

    async def may_write(self, platform: Platform, user_id: str) -> bool:
        for group in self._groups(platform) if self.needs_check(platform, user_id) else ():
            known = self._cache.get((group.sid, user_id))
            is_free = known and (known.is_member or known.is_fresh(self._clock.monotonic()))
            if is_free or self._count_stranger(platform.name):
                role = await asyncio.shield(self._entry(platform, group, user_id).role)
                if role:
                    return True
        return False

    async def _release(self, platform: Platform, user_id: str) -> bool:
        try:
            is_member = await self.may_write(platform, user_id)
        finally:
            _, waiting = self._held.pop((platform.name, user_id))
        for committed in [receive(is_member) for receive in waiting]:
            await committed
        return is_member

    def _groups(self, platform: Platform) -> list[Session]:
        listed = self._config().permissions.allow_members_of
        return [Session.parse(sid).parent for sid in listed if sid.startswith(f"{platform.name}:")]

    def _count_stranger(self, adapter: str) -> bool:
        times, now = self._strangers[adapter], self._clock.monotonic()
        if has_room := len(times) < STRANGERS_A_MINUTE or now - times[0] >= 60:
            times.append(now)
        return has_room

    def _entry(self, platform: Platform, group: Session, user_id: str) -> _Entry:
        key, now = (group.sid, user_id), self._clock.monotonic()
        if not ((entry := self._cache.pop(key, None)) and entry.is_fresh(now)):
            entry = _Entry(self._tasks.spawn(_look_up(platform, group, user_id)), now)
        self._cache[key] = entry
        if len(self._cache) > CACHE_SIZE:
            self._cache.popitem(last=False)
        return entry


async def _look_up(platform: Platform, group: Session, user_id: str) -> str | None:
    if not platform.info.can("members"):
        return ""
    try:
        async with asyncio.timeout(LOOK_UP_SECONDS):
            member = await platform.adapter.get_member(group, user_id)
    except Exception as error:
        log.warning("a member could not be looked up", chat=group.sid, user=user_id, error=describe(error))
        return None
    return member.role if member else ""
