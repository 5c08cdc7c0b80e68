"""How often one user gets a turn, and noticing two bots that answer each other."""

from __future__ import annotations

from dataclasses import dataclass

from core.base.clock import Clock

WINDOW = 60.0
EAGER = 10.0
"""A reply that comes within this many seconds of the bot's own counts in full towards an exchange's cap."""
SLOW_WEIGHT = 0.25
"""What a later one counts, up to `WINDOW`. It may be a bot with a slow model, but is more often a person."""
BOTS = "bots"
"""Stands for all senders that their platform marks as bots. Their replies always count in full."""


@dataclass(eq=False, repr=False, slots=True)
class _Exchange:
    user: str
    turns: float = 0
    answered: float = 0
    paused_until: float = 0


class Throttle:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._turns: dict[str, list[float]] = {}
        self._exchanges: dict[str, _Exchange] = {}

    def wait_of(self, user: str, limit: int) -> float:
        """Seconds until this user may have another turn."""
        times = self._turns.get(user, ())
        return min(WINDOW, times[-limit] + WINDOW - self._clock.monotonic()) if len(times) >= limit else 0

    def count_turn(self, user: str, limit: int) -> None:
        self._turns[user] = [*self._turns.get(user, ())[-limit:], self._clock.monotonic()]

    def is_loop(self, sid: str, user: str, waited: float, limit: int) -> bool:
        """Count a turn that one user asked for `waited` seconds ago. True when it must not be given."""
        now, exchange = self._clock.monotonic(), self._exchanges.get(sid)
        asked = now - waited
        if exchange and exchange.user == user and now < exchange.paused_until:
            return True
        if exchange is None or exchange.user != user or asked - exchange.answered > WINDOW:
            exchange = self._exchanges[sid] = _Exchange(user, answered=now)
        exchange.turns += 1 if user == BOTS or asked - exchange.answered <= EAGER else SLOW_WEIGHT
        if exchange.turns > limit:
            exchange.turns, exchange.paused_until = 0, now + WINDOW
        return now < exchange.paused_until

    def answered(self, sid: str) -> None:
        if exchange := self._exchanges.get(sid):
            exchange.answered = self._clock.monotonic()

    def forget_old(self) -> None:
        horizon = self._clock.monotonic() - WINDOW * 5
        self._turns = {user: times for user, times in self._turns.items() if times[-1] > horizon}
        self._exchanges = {sid: each for sid, each in self._exchanges.items() if each.answered > horizon}
