from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from core.builtin.reminders.when import read_when
from core.plugin import RoostError

OSLO = ZoneInfo("Europe/Oslo")
WEDNESDAY = datetime(2041, 3, 27, 13, 0, tzinfo=OSLO)
"""The clocks go forward on the Sunday."""


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("in 20 minutes", "03-27 13:20"),
        ("twenty-five minutes from now", "03-27 13:25"),
        ("in an hour and a half", "03-27 14:30"),
        ("half an hour", "03-27 13:30"),
        ("10分钟后", "03-27 13:10"),
        ("in 5 days", "04-01 13:00"),
        ("in 120 hours", "04-01 14:00"),
        ("at three", "03-27 15:00"),
        ("8:30", "03-27 20:30"),
        ("08:30", "03-28 08:30"),
        ("12 a.m.", "03-28 00:00"),
        ("tonight at 10", "03-27 22:00"),
        ("tonight at midnight", "03-28 00:00"),
        ("tonight at 1:30", "03-28 01:30"),
        ("Tomorrow at 7:15 PM", "03-28 19:15"),
        ("tomorrow", "03-28 09:00"),
        ("the day after tomorrow at noon", "03-29 12:00"),
        ("Friday evening", "03-29 19:00"),
        ("Wednesday 9am", "04-03 09:00"),
        ("next Wednesday 17:00", "04-03 17:00"),
        ("Friday next week", "04-05 09:00"),
        ("in 2 days at half past nine", "03-29 09:30"),
        ("May 3rd, 2pm", "05-03 14:00"),
        ("the 3rd of May", "05-03 09:00"),
        ("2041-05-03", "05-03 09:00"),
        ("2041-05-03 18:00", "05-03 18:00"),
        ("2041-05-03T18:00Z", "05-03 20:00"),
    ],
)
def test_a_time_that_comes_once(text, moment):
    assert f"{datetime.fromtimestamp(read_when(text, WEDNESDAY), OSLO):%Y-%m-%d %H:%M}" == f"2041-{moment}"


@pytest.mark.parametrize("year", [2041, 2043, 2044])
def test_the_29th_of_february_is_the_next_that_comes(year):
    due = read_when("29 February", datetime(year, 1, 10, tzinfo=OSLO))
    assert datetime.fromtimestamp(due, OSLO) == datetime(2044, 2, 29, 9, tzinfo=OSLO)


@pytest.mark.parametrize(
    ("text", "cron"),
    [
        ("every day at 8", "0 8 * * *"),
        ("every morning", "0 9 * * *"),
        ("daily 7:30pm", "30 19 * * *"),
        ("weekdays 8:30", "30 8 * * 1-5"),
        ("weekends at 10", "0 10 * * 6,0"),
        ("every week", "0 9 * * 3"),
        ("Mondays and Thursdays at 6pm", "0 18 * * 1,4"),
        ("every Friday to Sunday at noon", "0 12 * * 5,6,0"),
        ("every month on the 1st", "0 9 1 * *"),
        ("every 2 hours", "0 */2 * * *"),
        ("0 9 * * MON", "0 9 * * MON"),
    ],
)
def test_a_time_that_repeats(text, cron):
    assert read_when(text, WEDNESDAY) == cron


@pytest.mark.parametrize(
    "text",
    [
        "",
        "every other Monday",
        "every 3 days",
        "every 45 minutes",
        "at 8 and at 9",
        "30 February",
        "25:00",
        "tonightly",
        "9am in Tokyo",
        "in 999999 weeks",
        pytest.param("at " * 10_000, id="very long"),
    ],
)
def test_what_is_not_wholly_understood_is_refused(text):
    with pytest.raises(RoostError, match="is not a time that I can read"):
        read_when(text, WEDNESDAY)
