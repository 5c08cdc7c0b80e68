"""When a batch gets its turn, and whether."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from core.base.clock import Clock
from core.base.logs import log
from core.chat import Message, Session
from core.config import Config
from core.pipeline.outage import Outage, RetryLimits
from core.pipeline.throttle import BOTS, Throttle
from core.platforms import Platforms
from core.runtime.access import Access
from core.runtime.alerts import Cooldown
from core.store import CloseReason, InboxEntry
from core.store.records import LAST_ATTEMPT


class TurnPolicy:
    def __init__(
        self, config: Callable[[], Config], clock: Clock, access: Access, platforms: Platforms
    ) -> None:
        self._config = config
        self._clock = clock
        self._access = access
        self._platforms = platforms
        self._cooldown = Cooldown(clock)
        self._retry_limits = RetryLimits(config)
        self.throttle = Throttle(clock)

    def is_too_old(self, entry: InboxEntry) -> bool:
        if entry.is_retry or not (max_age := self._config().for_chat(entry.sid).max_age):
            return False
        oldest = self._clock.now() - max_age
        return entry.received < oldest or 0 < (entry.message.timestamp or 0) < oldest

    def warn_too_old(self) -> None:
        if self._cooldown.allows("too old"):
            log.warning(
                "messages older than max_age under [chat] are not answered. If they are new, check the"
                " clocks of this machine and the platform's."
            )

    def new_outage(self, sid: str) -> Outage:
        return Outage(self._retry_limits.of(sid))

    def never_waits(self, session: Session, batch: list[InboxEntry]) -> bool:
        """A message on its last attempt does not, because other chats are waiting for it."""
        is_trusted = session.adapter_name in self._access.trusted_adapters
        return is_trusted or bool(batch[0].turn_id) or batch[-1].attempts >= LAST_ATTEMPT

    def rate_limit_wait(self, session: Session, batch: list[InboxEntry]) -> float:
        """Anyone who has a turn left carries the whole batch, so that one user cannot stall a group."""
        if not (limit := self._config().for_chat(batch[0].sid).user_rate_limit):
            return 0
        return min([self.throttle.wait_of(user, limit) for user in _askers(session, batch)], default=0)

    def admit(self, session: Session, batch: list[InboxEntry]) -> CloseReason | None:
        """Count the turn against its askers, or say why there is none."""
        platform, settings = self._platforms.get(session.adapter_name), self._config().for_chat(batch[0].sid)
        if platform and not platform.adapter.can_speak(session):
            return CloseReason.MUTED
        if not settings.user_rate_limit:
            return None
        users = _askers(session, batch)
        bot = self._possible_bot(batch, users)
        waited = max(0, self._clock.now() - batch[0].received)
        if bot and self.throttle.is_loop(session.sid, bot, waited, settings.max_exchanges):
            return CloseReason.BOT_LOOP
        for user in users:
            self.throttle.count_turn(user, settings.user_rate_limit)
        return None

    def _possible_bot(self, batch: list[InboxEntry], users: list[str]) -> str | None:
        """Who may be a bot that answers ours: a lone asker who is no admin, or askers marked as bots."""
        if users and all(entry.message.sender.is_bot for entry in batch if entry.state != "buffer"):
            return BOTS
        is_lone = len(users) == 1 and not self._access.is_admin_user(*users[0].split(":", 1))
        return users[0] if is_lone else None


def awaits_answer(session: Session, messages: Iterable[Message]) -> bool:
    """A group in which nobody has called the bot is not told why it says nothing."""
    return not session.is_group or any(message.is_mentioned for message in messages)


def _askers(session: Session, batch: list[InboxEntry]) -> list[str]:
    asking = (entry.message for entry in batch if entry.state != "buffer")
    users = (message.sender.user_id for message in asking if message.message_id != "system_message")
    return [f"{session.adapter_name}:{user_id}" for user_id in dict.fromkeys(users)]
