import re
from datetime import time

from pydantic import BaseModel, Field, field_validator

_CLOCK = r"([01]?\d|2[0-3]):([0-5]\d)"
_HOURS = rf"{_CLOCK}\s*-\s*{_CLOCK}"


class JoiningSettings(BaseModel):
    follow_up: float = Field(0, ge=0)
    max_follow_ups: int = Field(3, ge=1)
    chance: float = Field(0, ge=0, le=1)
    judge: bool = False
    cooldown: float = Field(300, ge=0)
    quiet_hours: str = ""

    @field_validator("quiet_hours")
    @classmethod
    def _check_hours(cls, hours: str) -> str:
        if hours and not re.fullmatch(_HOURS, hours):
            raise ValueError('expected two times of day, such as "23:00-08:00"')
        return hours

    @property
    def is_on(self) -> bool:
        return bool(self.follow_up or self.chance or self.judge)

    def is_quiet_at(self, now: time) -> bool:
        if not (hours := re.fullmatch(_HOURS, self.quiet_hours)):
            return False
        start, end = time(int(hours[1]), int(hours[2])), time(int(hours[3]), int(hours[4]))
        return start <= now < end if start <= end else not end <= now < start
