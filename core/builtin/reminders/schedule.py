"""A reminder, and its times. They are wall-clock times in its own zone, so daylight saving moves none."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo

from core.plugin import RoostError


@dataclass
class Reminder:
    number: int
    sid: str
    authors: dict[str, str | None]
    """Their nicknames, by "ADAPTER:ID". A prompt has exactly one."""
    text: str
    is_prompt: bool
    due: float
    cron: str
    timezone: str
    """Empty for the machine's own."""

    def when(self) -> str:
        moment = datetime.fromtimestamp(self.due).astimezone(zone_named(self.timezone))
        return f"{moment:%a %Y-%m-%d %H:%M %Z}"

    def __str__(self) -> str:
        return f"{self.number}. {self.when()}{f' ({self.cron})' if self.cron else ''}: {self.text[:100]}"


def zone_named(name: str) -> tzinfo | None:
    """None, the machine's own, for no name."""
    from zoneinfo import ZoneInfo

    if not name:
        return None
    for spelling in (name, name.title(), name.upper()):
        with suppress(LookupError, ValueError, OSError):
            return ZoneInfo(spelling)
    raise RoostError(f'"{name[:60]}" is not a time zone such as Europe/Oslo or Asia/Shanghai.')


def split_zone(when: str) -> tuple[str, str]:
    """The time, and the name of the zone that it ends with, if any."""
    found = re.search(r" ([a-z]{4,}/[a-z][\w/+-]*|UTC|GMT)(?: time)?$", when := when.strip(), re.I)
    return (when[: found.start()], str(zone_named(found[1]))) if found else (when, "")


def released_time(at: object, minutes: object, cron: object, now: datetime) -> float | str:
    """A moment or a cron line. No schema has checked these arguments."""
    from core.builtin.reminders.when import FORMS, read_when

    if sum(map(bool, (at, minutes, cron))) != 1:
        raise RoostError(f'give the time as "when". {FORMS}')
    if not minutes:
        return str(cron) if cron else read_when(str(at), now)
    try:
        return now.timestamp() + float(str(minutes)) * 60
    except ValueError:
        return read_when(str(minutes), now)
