"""Lengths of time as people type them: "10m", "1h 30m", "10分钟", "半小时"."""

import re
from datetime import timedelta

from core.base.text import half_width

_UNITS = {
    unit: seconds
    for seconds, units in {
        1: "s sec secs second seconds 秒 秒钟",
        60: "m min mins minute minutes 分 分钟",
        3600: "h hr hrs hour hours 时 小时 钟头",
        86400: "d day days 天 日",
        604800: "w week weeks 周 星期",
    }.items()
    for unit in units.split()
}
_DIGITS = {"": 0, "两": 2} | {digit: value for value, digit in enumerate("一二三四五六七八九", 1)}
_DIGIT = f"[{''.join(_DIGITS)}]"
_PART = (
    rf"(?P<count>[0-9]{{1,6}}(?:\.[0-9]{{1,6}})?|{_DIGIT}?十{_DIGIT}?|{_DIGIT}|(?=半))"
    rf"\s*个?(?P<half>半?)个?(?P<unit>{'|'.join(sorted(_UNITS, key=len, reverse=True))})\s*"
)


def parse_duration(text: str) -> timedelta | None:
    """None for anything else. From word to word units get smaller, so "1h 2 days" is not one duration."""
    text, position, seconds, last_unit = half_width(text).lower(), 0, 0.0, float("inf")
    while part := re.compile(_PART).match(text, position):
        if (unit := _UNITS[part["unit"]]) >= last_unit and text[position - 1].isspace():
            break
        seconds += (_number(part["count"]) + (0.5 if part["half"] else 0)) * unit
        position, last_unit = part.end(), unit
    return timedelta(seconds=seconds) if 0 < position == len(text) else None


def _number(count: str) -> float:
    tens, ten, ones = count.partition("十")
    if ten:
        return (_DIGITS[tens] or 1) * 10 + _DIGITS[ones]
    return _DIGITS[count] if count in _DIGITS else float(count)
