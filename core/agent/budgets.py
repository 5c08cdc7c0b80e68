"""Counting what model calls spend, whoever makes them, and refusing those past a cap."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date, datetime, time, timedelta

from core.base.clock import Clock
from core.base.owner import current_owner
from core.chat import parent_id
from core.config import Config, ModelSettings
from core.config.budgets import Caps
from core.llm import ProviderAPIError
from core.llm.client import CallRecord, MonthlyBudgetError
from core.plugin.records import Account, Period, Spending
from core.runtime.access import Access
from core.runtime.alerts import Alerts
from core.runtime.trace import current_trace
from core.store.ledger import Ledger

TOTAL = ("total", "")
CACHE_WRITE_FACTOR = 1.25
"""What Anthropic charges."""
PERIODS: tuple[Period, ...] = ("monthly", "daily")
"""The month comes first: when both are spent, waiting for midnight would not help."""

Shares = Sequence[tuple[Account, int]]
"""Each account that a call is charged to, and among how many it is divided."""

_charged_chat = ContextVar("charged_chat", default="")


class Budgets:
    def __init__(
        self,
        config: Callable[[], Config],
        clock: Clock,
        access: Access,
        ledger: Ledger,
        alerts: Alerts,
        tell_peers: Callable[[str, object], None],
    ) -> None:
        self._config = config
        self._clock = clock
        self._access = access
        self._ledger = ledger
        self._alerts = alerts
        self._tell_peers = tell_peers
        self._day, self._day_starts, self._day_ends = "", 0.0, 0.0
        self._spent: dict[Period, dict[Account, Spending]] = {each: defaultdict(Spending) for each in PERIODS}
        """Kept only while there are caps, since it grows with every chat and user."""
        self._has_caps = False
        self._alerted: set[tuple[Period, Account]] = set()
        self._models: tuple[Config | None, dict[str, ModelSettings]] = (None, {})

    async def follow(self, config: Config, *, afresh: bool = False) -> None:
        """Call it before `config` comes into force."""
        if afresh or config.has_caps != self._has_caps:
            self._follow_the_day()
            for period in PERIODS:
                days = date.fromisoformat(self._day).day if period == "monthly" else 1
                self._spent[period] = defaultdict(Spending, await self.read(days) if config.has_caps else {})
            self._has_caps = config.has_caps

    async def read(self, days: int = 1) -> dict[Account, Spending]:
        self._follow_the_day()
        return await self._ledger.spent_since(str(date.fromisoformat(self._day) - timedelta(days - 1)))

    def caps(self, account: Account, sid: str, period: Period = "daily") -> tuple[int, float]:
        config = self._config()
        ranks: Sequence[Sequence[Caps]] = []
        match account:
            case ("total", _):
                ranks = [[config.budget]]
            case ("model", ref):
                ranks = [[self._settings_of(ref)]]
            case ("chat", chat):
                ranks = [[config.for_chat(chat)]]
            case ("user", user):
                ranks = self._access.roles_of(user, sid)
        return int(_most_generous(ranks, f"{period}_tokens")), _most_generous(ranks, f"{period}_cost")

    @contextmanager
    def charge_to(self, sid: str) -> Iterator[None]:
        token = _charged_chat.set(str(sid))
        try:
            yield
        finally:
            _charged_chat.reset(token)

    def admit(self, model: str) -> None:
        """Raises ProviderAPIError when a call to this model, in the caller's context, is past a cap."""
        if not self._has_caps:
            return
        self._follow_the_day()
        sid, users = _caller()
        shared = [TOTAL, ("model", model), *([_chat_account(sid)] if sid else [])]
        spent = {account: period for account in shared if (period := self._spent_period(account, sid))}
        # One asker with budget left is enough for the batch, so that one user cannot silence a group.
        own = {
            ("user", user): period for user in users if (period := self._spent_period(("user", user), sid))
        }
        if users and len(own) == len(users):
            soonest = max(own, key=lambda account: PERIODS.index(own[account]))
            spent[soonest] = own[soonest]
        if spent:
            raise self._refuse(*min(spent.items(), key=lambda each: PERIODS.index(each[1])))

    def count(self, call: CallRecord) -> None:
        if call.error:
            return
        self._follow_the_day()
        read, written, prices = call.input_tokens or 0, call.output_tokens or 0, self._settings_of(call.model)
        cost = read * prices.input_price + written * prices.output_price
        cached = min(call.cached_tokens or 0, read)
        if prices.cached_price is not None:
            cost += cached * (prices.cached_price - prices.input_price)
        if call.cache_write_tokens:
            price = prices.cache_write_price
            price = prices.input_price * CACHE_WRITE_FACTOR if price is None else price
            cost += min(call.cache_write_tokens, read - cached) * (price - prices.input_price)
        sid, users = _caller()
        shares = [(TOTAL, 1), (("model", call.model), 1), *[(("user", user), len(users)) for user in users]]
        if sid:
            shares.append((_chat_account(sid), 1))
        if owner := current_owner.get():
            shares.append((("plugin", owner.plugin_id), 1))
        _add(self._ledger.unsaved(self._day), shares, read, written, cached, cost)
        if self._has_caps:  # A crash must not give anyone their budget back.
            self._ledger.flush()
            self.count_against_caps(shares, read, written, cached, cost)
            self._tell_peers("spent", [shares, read, written, cached, cost])

    def count_against_caps(self, shares: Shares, read: int, written: int, cached: int, cost: float) -> None:
        """A call of this process's, or of another's."""
        self._follow_the_day()
        for spendings in self._spent.values() if self._has_caps else ():
            _add(spendings, shares, read, written, cached, cost)

    def _spent_period(self, account: Account, sid: str) -> Period | None:
        for period in PERIODS:
            (tokens, cost), spent = self.caps(account, sid, period), self._spent[period][account]
            if 0 < tokens <= spent.tokens or 0 < cost <= spent.cost:
                return period
        return None

    def _refuse(self, account: Account, period: Period) -> ProviderAPIError:
        name, is_monthly = " ".join(account).strip(), period == "monthly"
        if (period, account) not in self._alerted and account[0] != "user":
            self._alerted.add((period, account))
            self._alerts.say("alert_monthly_budget" if is_monthly else "alert_budget", account=name)
        advice = f"or raise its {period}_tokens or {period}_cost in config.toml."
        if is_monthly:
            problem = f"This month's budget is spent ({name}). Wait until next month, {advice}"
            return MonthlyBudgetError(problem, "budget")
        return ProviderAPIError(f"Today's budget is spent ({name}). Wait until midnight, {advice}", "budget")

    def _follow_the_day(self) -> None:
        if not self._day_starts <= (now := self._clock.now()) < self._day_ends:
            zone = self._config().timezone
            today = datetime.fromtimestamp(now, zone).date()
            self._day_starts = datetime.combine(today, time(), zone).timestamp()
            self._day_ends = datetime.combine(today + timedelta(1), time(), zone).timestamp()
            if str(today) != self._day:
                ended = PERIODS if str(today)[:7] != self._day[:7] else PERIODS[1:]
                self._spent |= {period: defaultdict(Spending) for period in ended}
                self._alerted = {each for each in self._alerted if each[0] not in ended}
                self._day = str(today)

    def _settings_of(self, ref: str) -> ModelSettings:
        if self._models[0] is not (config := self._config()):
            self._models = (config, {})
        if ref not in (known := self._models[1]):
            provider, _, model = ref.partition(":")
            table = config.providers.get(provider)
            known[ref] = table.settings_of(model) if table else ModelSettings()
        return known[ref]


def _add(
    spendings: dict[Account, Spending], shares: Shares, read: int, written: int, cached: int, cost: float
) -> None:
    for (kind, name), among in shares:
        spending = spendings[kind, name]
        spending.calls += 1
        spending.input_tokens += read // among
        spending.output_tokens += written // among
        spending.cached_tokens += cached // among
        spending.cost += cost / 1e6 / among


def _caller() -> tuple[str, list[str]]:
    """The chat and the users that the running code works for. A plugin's notice is charged to no user."""
    if (trace := current_trace.get()) is None:
        return _charged_chat.get(), []
    event = trace.event
    people = {each.sender.user_id: None for each in event.askers if each.message_id != "system_message"}
    return event.session.sid, [f"{event.session.adapter_name}:{user_id}" for user_id in people]


def _chat_account(sid: str) -> Account:
    """Threads share their group's, or opening one would lift the cap."""
    return "chat", parent_id(sid)


def _most_generous(ranks: Sequence[Sequence[Caps]], key: str) -> float:
    for tables in ranks:
        if caps := [cap for table in tables if (cap := getattr(table, key)) is not None]:
            return 0 if 0 in caps else float(max(caps))
    return 0
