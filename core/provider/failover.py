"""Trying a list of models until one answers."""

from collections.abc import Awaitable, Callable, Sequence
from heapq import heappop, heappush
from typing import TypeVar

from core.base.backoff import backoff
from core.base.clock import Clock
from core.base.logs import log
from core.llm import LLMModelClient, ProviderAPIError
from core.llm.client import FailureKind, MonthlyBudgetError
from core.provider.failures import SilenceError, TokenQuotaError
from core.provider.model import Model

T = TypeVar("T")
Member = TypeVar("Member", bound=Model | LLMModelClient)
"""A client that a plugin wrote does its own retrying, and gets one attempt."""

FIRST_PAUSE = 1.0
LONGEST_PAUSE = 30.0
LONGEST_WAIT = 90.0
"""The most that one call spends between its attempts. A longer Retry-After is not waited for."""
MAX_SILENCES = 2
PRECEDENCE: tuple[FailureKind, ...] = ("too_long", "unavailable", "refused", "key", "budget", "setup")
"""Which kind stands for several failures. Those that another attempt may get past come first."""


async def fail_over(members: Sequence[Member], attempt: Callable[[Member], Awaitable[T]], clock: Clock) -> T:
    """Try each in order, those in a cooldown last. Then retry those whose fault may pass."""
    if len(members) > 1:
        now = clock.monotonic()
        members = sorted(members, key=lambda m: isinstance(m, Model) and m.cooldown_until > now)
    errors: dict[int, ProviderAPIError] = {}
    due = [(0.0, index, 0) for index in range(len(members))]  # When to try which, after how many retries.
    waited, silences = 0.0, 0
    while due:
        moment, index, retries = heappop(due)
        member = members[index]
        if moment:
            pause = max(0, moment - clock.monotonic())
            if waited + pause > LONGEST_WAIT or silences >= MAX_SILENCES:
                break
            waited += pause
            await clock.sleep(pause)
        try:
            return await attempt(member)
        except ProviderAPIError as error:
            if error.kind == "too_long" and not isinstance(error, TokenQuotaError):
                raise
            errors[index] = error
            silences += isinstance(error, SilenceError)
            if error.kind == "unavailable" and retries < _retries_of(member):
                heappush(due, (clock.monotonic() + _pause(retries, error), index, retries + 1))
            if due:
                log.warning("A model call failed", error=str(error))
    raise _summary(list(errors.values()))


def _retries_of(member: Model | LLMModelClient) -> int:
    return member.provider.settings.retries if isinstance(member, Model) and member.provider else 0


def _pause(retries: int, error: ProviderAPIError) -> float:
    pause = backoff(retries, FIRST_PAUSE, LONGEST_PAUSE, jitter=0.5)
    return max(pause, (error.retry_after or 0) + pause / 4)


def _summary(errors: list[ProviderAPIError]) -> ProviderAPIError:
    if len(errors) == 1 or all(isinstance(error, MonthlyBudgetError) for error in errors):
        return errors[0]
    kind = min((error.kind for error in errors), key=PRECEDENCE.index)
    return ProviderAPIError("\n".join(map(str, errors)), kind)
