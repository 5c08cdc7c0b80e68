"""Calling a `@register.job` method at its times."""

from __future__ import annotations

from datetime import datetime

from core.bus import Bus
from core.plugin.marks import JobMark
from core.plugin.services import Services
from core.runtime.guard import Guard, PluginError
from core.runtime.scope import Handler

LONGEST_SLEEP = 60
"""The clock is read again this often, in case it was set or the machine was suspended."""


async def run_job(handler: Handler, mark: JobMark, services: Services, guard: Guard, bus: Bus) -> None:
    """Runs never overlap, and times that pass during a run are skipped."""
    clock = services.clock
    due = clock.now()
    while True:
        if mark.every:
            due += mark.every * (max(0, clock.now() - due) // mark.every + 1)
        else:
            due = _next_by_cron(mark.cron or "", max(due, clock.now()), services)
        while (wait := due - clock.now()) > 0:
            await clock.sleep(min(wait, LONGEST_SLEEP))
        if handler.scope.is_open and not handler.paused:
            try:
                await guard.run(handler)
            except PluginError as failure:
                await bus.report(None, failure.as_event("job"))


def _next_by_cron(line: str, after: float, services: Services) -> float:
    from cronsim import CronSim

    moment = next(CronSim(line, datetime.fromtimestamp(after, services.config().timezone)), None)
    return moment.timestamp() if moment else float("inf")
