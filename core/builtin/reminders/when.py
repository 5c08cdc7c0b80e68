"""A time as people say it: "in 20 minutes", "Friday at nine", "every weekday 8:30". Also ISO 8601 and cron.

Small models copy such words well, and calculate dates badly. Every word must be understood: date libraries
skip those that they do not know, and so read "every Monday" as one Monday.
"""

import re
from calendar import isleap
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from core.plugin import RoostError, parse_duration

FORMS = (
    'Write it as "in 20 minutes", "Friday 9:00", "every day 9:00 Europe/Oslo", 2030-01-31T09:00 or a cron'
    " line. If the user gave no time, ask for one, or use remember if it is a fact to keep."
)
LONGEST = 200
WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
HOURS = {"morning": 9, "noon": 12, "midday": 12, "afternoon": 15, "evening": 19, "night": 21, "midnight": 0}
_ONES = "one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = {word: number for number, word in enumerate(f"{_ONES} {_TEENS}".split(), 1)}
TENS = {word: 10 * number for number, word in enumerate(_TENS.split(), 2)}

_CRON = r"[\d*][\d*/,-]* [\d*][\d*/,-]* [\d*l][\d*/,lw-]* \S+ \S+"
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)(?:(?:s|nes|rs?|ur)?(?:day(s)?)?)"
_MONTH = rf"(?P<month>{'|'.join(MONTHS)})(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?: (?P<year>\d{4}))?"
_FILLER = r"at|on|in|the|of|this|next|coming|and|from|now|later|after|about|around|by|o'?clock|sharp"


def read_when(text: str, now: datetime) -> float | str:
    """Seconds since the epoch, or a cron line for a time that repeats. Raises RoostError."""
    text = " ".join(text.split())
    with suppress(ValueError, OverflowError, OSError):
        if len(text) <= LONGEST:
            found = text if re.fullmatch(_CRON, text, re.I) else _iso(text, now) or _Phrase(text, now).read()
            return found if isinstance(found, str) else found.timestamp()
    raise RoostError(f'"{text[:LONGEST]}" is not a time that I can read. {FORMS}')


def _iso(text: str, now: datetime) -> datetime | None:
    """A date alone is left to be read as words, which gives it a morning and not midnight."""
    with suppress(ValueError):
        if len(text) > len("2030-01-31"):
            moment = datetime.fromisoformat(text)
            return moment if moment.tzinfo else moment.replace(tzinfo=now.tzinfo)
    return None


class _Phrase:
    """Each part is cut from the text as it is read. Raises ValueError."""

    def __init__(self, text: str, now: datetime) -> None:
        text = text.lower().replace(",", " ")
        self._text = _in_digits(text.replace("tonight", "today" if "midnight" in text else "today night"))
        self._is_tonight = "tonight" in text
        self._now = now

    def read(self) -> datetime | str:
        if delay := parse_duration(_without_filler(self._text).removesuffix("后")):
            if delay.seconds or "hour" in self._text:  # Only days go by the wall clock.
                return datetime.fromtimestamp(self._now.timestamp() + delay.total_seconds(), self._now.tzinfo)
            return self._now + delay
        result = self._repeat() if self._take("every|each") or self._repeats() else self._once()
        if _without_filler(self._text):
            raise ValueError
        return result

    def _repeats(self) -> bool:
        return bool(re.search(r"\b(hourly|daily|weekly|monthly|everyday|weekends|\w+days)\b", self._text))

    def _repeat(self) -> str:
        if found := self._take(r"(?:(\d+) )?(minute|hour)(?:s|ly)?"):
            step, is_minutes = int(found[1] or 1), found[2] == "minute"
            if not step or (60 if is_minutes else 24) % step:
                raise ValueError  # A cron step starts again each hour or day, so the gaps would be uneven.
            return f"*/{step} * * * *" if is_minutes else f"{self._now.minute} */{step} * * *"
        day, weekdays = "*", []
        if self._take("month(?:ly)?"):
            found = self._take(r"(\d\d?)(?:st|nd|rd|th)")
            day = found[1] if found else str(self._now.day)
        if self._take("(?:week|work|working )days?"):
            weekdays.append("1-5")
        if self._take("weekends?"):
            weekdays.append("6,0")
        while found := self._take(rf"{_WEEKDAY}(?:(?: to | through |-){_WEEKDAY})?"):
            first, last = (WEEKDAYS.index(name) for name in (found[1], found[3] or found[1]))
            weekdays += [str((first + n + 1) % 7) for n in range((last - first) % 7 + 1)]
        if self._take("week(?:ly)?") and not weekdays:
            weekdays.append(str(self._now.isoweekday() % 7))
        self._take("day|daily|everyday")
        clock = (self._clocks() or [time(HOURS["morning"])])[0]
        return f"{clock.minute} {clock.hour} {day} * {','.join(weekdays) or '*'}"

    def _once(self) -> datetime:
        days, today = self._days(), self._now.date()
        clocks = self._clocks()
        if not (days or clocks):
            raise ValueError
        if days == [today] and (clocks == [time(0)] or (self._is_tonight and clocks and clocks[0].hour < 5)):
            days = []  # The night ends tomorrow.
        if days and days != [today]:
            clocks = clocks[:1]
        moments = [
            datetime.combine(day, clock, self._now.tzinfo)
            for day in days or (today, today + timedelta(1))
            for clock in clocks or [time(HOURS["morning"])]
        ]
        return next((moment for moment in moments if moment > self._now), moments[0])

    def _days(self) -> list[date]:
        """Those that may be meant, the likeliest first."""
        today, is_next = self._now.date(), "next" in self._text.split()
        weekday = self._take(_WEEKDAY)
        if found := self._take(r"\d{4}-\d\d-\d\d"):
            return [date.fromisoformat(found[0])]
        if found := self._take(rf"{_DAY} (?:of )?{_MONTH}{_YEAR}") or self._take(rf"{_MONTH} {_DAY}{_YEAR}"):
            month, day = MONTHS.index(found["month"]) + 1, int(found["day"])
            years = [int(found["year"])] if found["year"] else [today.year, today.year + 1]
            if (month, day) == (2, 29) and not found["year"]:
                years = list(filter(isleap, range(today.year, today.year + 9)))
            return [date(year, month, day) for year in years]
        if found := self._take(r"today|(day after )?(tomorrow)"):
            return [today + timedelta(bool(found[1]) + bool(found[2]))]
        if weekday:
            ahead = WEEKDAYS.index(weekday[1]) - today.weekday()
            if self._take("next week"):
                return [today + timedelta(ahead + 7)]
            ahead = ahead % 7 or 7 * is_next
            return [today + timedelta(ahead), today + timedelta(ahead + 7)]
        if found := self._take(r"(\d+|next) (day|week)s?"):
            count = 1 if found[1] == "next" else int(found[1])
            return [today + timedelta(count * (7 if found[2] == "week" else 1))]
        return []

    def _clocks(self) -> list[time]:
        """The times of day that may be meant, the likeliest first."""
        part = self._take(f"({'|'.join(HOURS)})s?")
        found = self._take(r"(\d\d?)(?:[:.](\d\d)(?::00)?)? ?(?:([ap])\.?m)?")
        if not found:
            return [time(HOURS[part[1]])] if part else []
        hour, minute = int(found[1]), int(found[2] or 0)
        if not 0 < hour <= 12:
            return [time(hour, minute)]
        if found[3]:
            return [time(hour % 12 + 12 * (found[3] == "p"), minute)]
        if part:
            is_am = part[1] in ("morning", "midnight") or (part[1] == "night" and hour % 12 < 5)
            return [time(hour % 12 + 12 * (not is_am), minute)]
        if hour == 12 or found[1].startswith("0"):
            return [time(hour, minute)]
        if hour < 7 and not found[2]:  # Nobody means the small hours by "at three".
            return [time(hour + 12)]
        return [time(hour, minute), time(hour + 12, minute)]

    def _take(self, pattern: str) -> re.Match[str] | None:
        if found := re.search(rf"\b(?:{pattern})\b", self._text):
            self._text = f"{self._text[: found.start()]} {self._text[found.end() :]}"
        return found


def _in_digits(text: str) -> str:
    ones = "|".join(NUMBERS)
    text = re.sub(
        rf"\b({'|'.join(TENS)})(?:[ -]({ones}))?\b", lambda m: str(TENS[m[1]] + NUMBERS.get(m[2], 0)), text
    )
    text = re.sub(rf"\b({ones})\b", lambda m: str(NUMBERS[m[1]]), " ".join(text.split()))
    text = re.sub(r"\b(?:a )?half (?:an )?hour", "30 minutes", text)
    text = re.sub(r"\b(?:a )?quarter (?:of an )?hour", "15 minutes", text)
    text = re.sub(r"\bhalf past (\d\d?)\b", r"\1:30", text)
    text = re.sub(r"\ban? (?=minute|hour|day|week)", "1 ", text)
    return re.sub(r"(\d+)( hours?)? and a half(?: hours?|(?(2)|(?!)))", r"\1.5 hours", text)


def _without_filler(text: str) -> str:
    return re.sub(rf"\b(?:{_FILLER})\b", " ", text).strip(" .")
