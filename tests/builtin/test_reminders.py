import asyncio
from datetime import UTC, datetime

import pytest

from core.testing import call

ADMIN_TOOL = """
from core.plugin import BasePlugin, register

class Vault(BasePlugin):
    @register.tool(admin=True)
    async def vault(self) -> str:
        return "opened"
"""


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


@pytest.fixture(autouse=True)
async def a_wednesday_in_oslo(bot):
    await bot.configure('[bot]\ntimezone = "Europe/Oslo"')
    bot.clock.set(utc("2041-03-27T12:00"))


async def remind(bot, chat, user=None, **arguments):
    bot.model.will(call("remind", **{"text": "water the hens", **arguments}))
    return await chat.ask("remind me", user=user)


async def test_a_reminder_outlasts_a_restart_and_fires_once(bot):
    chat = bot.private()
    assert "Fri 2041-03-29 09:00 CET" in await remind(bot, chat, at="2041-03-29T09:00")
    await bot.restart()
    bot.clock.set(utc("2041-03-29T07:50"))
    assert (await chat.ask("/reminders")).startswith("1. Fri")
    bot.clock.set(utc("2041-03-29T08:00"))
    assert (await chat.next()).text == "Reminder: water the hens"
    await bot.restart()
    assert await chat.ask("/reminders") == "You have no reminders here."


async def test_the_time_is_said_back_whatever_the_model_says(bot):
    chat = bot.private()
    for arguments, said in [
        ({"when": "Friday at nine"}, "1 is set for Fri 2041-03-29 09:00 CET."),
        ({"when": "tomorrow 9am asia/tokyo"}, "2 is set for Thu 2041-03-28 09:00 JST."),
        ({"minutes": "90", "run": "false"}, "3 is set for Wed 2041-03-27 14:30 CET."),
        (
            {"when": "every Saturday at 8"},
            "4 is set for Sat 2041-03-30 08:00 CET, then Sat 2041-04-06 08:00 CEST, and so on.",
        ),
    ]:
        bot.model.will(call("remind", text="water the hens", **arguments), "Done.")
        assert await chat.ask("remind me") == f"Reminder {said}\nDone."
    assert list(bot.model.last.tools["remind"]["parameters"]["properties"]) == ["text", "when", "kind"]


async def test_saying_it_back_does_not_wait_for_a_platform_that_is_down(bot):
    bot.model.will(
        lambda request: bot.platform.set_online(False) or call("remind", text="tea", when="in an hour")
    )
    await bot.private().say("remind me")
    await bot.until(lambda: len(bot.model.requests) == 2)
    bot.platform.set_online(True)
    assert (await bot.private().next()).text == "Reminder 1 is set for Wed 2041-03-27 14:00 CET."


async def test_what_was_missed_fires_once_and_says_that_it_is_late(bot):
    chat = bot.private()
    await remind(bot, chat, cron="0 9 * * *")
    await bot.stop()
    bot.clock.set(utc("2041-04-02T12:00"))
    await bot.start()
    assert "This is late: it was due Thu 2041-03-28 09:00 CET" in (await chat.next()).text
    assert (await chat.ask("/reminders")).startswith("1. Wed 2041-04-03 09:00 CEST")


async def test_one_that_was_missed_by_seconds_says_so_too(bot):
    await remind(bot, chat := bot.private(), minutes=5)
    await bot.stop()
    bot.clock.advance(305)
    await bot.start()
    assert "This is late" in (await chat.next()).text


@pytest.mark.parametrize(
    ("cron", "start", "times"),
    [
        ("0 9 * * *", "2041-03-30T00:00", ["2041-03-30T08:00", "2041-03-31T07:00"]),
        ("30 2 * * *", "2041-03-30T12:00", ["2041-03-31T01:30", "2041-04-01T00:30"]),
        ("30 2 * * *", "2041-10-26T12:00", ["2041-10-27T00:30", "2041-10-28T01:30"]),
    ],
    ids=["nine stays nine", "a skipped time", "a repeated time"],
)
async def test_daylight_saving_neither_moves_drops_nor_repeats_one(bot, cron, start, times):
    chat = bot.private()
    bot.clock.set(utc(start))
    await remind(bot, chat, cron=cron)
    for moment in times:
        bot.clock.set(utc(moment) - 120)
        assert (await chat.ask("/reminders")).startswith("1. ")
        bot.clock.set(utc(moment))
        assert (await chat.next()).text == "Reminder: water the hens"


async def test_a_user_has_their_own_time_zone(bot):
    chat = bot.private()
    assert "is not a time zone" in await chat.ask("/timezone ../Mars")
    assert "Wednesday 2041-03-27 20:00" in await chat.ask("/timezone asia/shanghai")
    await remind(bot, chat, at="2041-03-28T09:00")
    assert "in Asia/Shanghai, it is Wednesday 2041-03-27 20:00" in bot.model.last.text
    bot.clock.set(utc("2041-03-28T01:00"))
    assert (await chat.next()).text == "Reminder: water the hens"


@pytest.mark.parametrize(("author", "result"), [("admin", "re: opened"), ("alice", "may not use it")])
async def test_a_scheduled_prompt_runs_with_its_authors_permissions(bot, author, result):
    await bot.install("vault", ADMIN_TOOL)
    await remind(bot, bot.group(), user=author, text="/reset the vault", when="5 minutes", kind="task")
    await bot.restart()
    bot.model.will(call("vault"))
    bot.clock.advance(300)
    assert result in (await bot.group().next()).text
    assert bot.model.last.question.endswith("/reset the vault")


async def test_a_prompt_of_someone_who_is_no_longer_allowed_does_not_run(bot):
    await remind(bot, bot.private(), minutes=5, run=True)
    await bot.configure('[adapters.test]\nallow = ["bob"]')
    asked = len(bot.model.requests)
    bot.clock.advance(300)
    await bot.until(lambda: "did not reach" in bot.log)
    assert len(bot.model.requests) == asked


async def test_in_a_group_it_names_its_author_who_alone_sees_and_cancels_it(bot):
    group = bot.group()
    await remind(bot, bot.private(), text="see the doctor", minutes=90)
    for minutes in (5, 10):
        await remind(bot, group, text=f"in {minutes}", minutes=minutes)
    assert "doctor" not in await group.ask("/reminders")
    assert "no such reminder" in await group.ask("/reminders cancel 2", user="bob")
    bot.model.will(call("cancel_reminder", number=2))
    assert await group.ask("never mind the first") == "re: Cancelled."
    bot.clock.advance(600)
    sent = await group.next()
    assert (sent.chain[0].pid, sent.chain.plain_text.strip()) == ("alice", "Reminder: in 10")


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({}, 'give the time as "when". Write it as "in 20 minutes"'),
        ({"at": "2070-01-01T09:00", "minutes": 5}, 'give the time as "when"'),
        ({"when": "soon"}, "ask for one"),
        ({"at": "teatime"}, "is not a time"),
        ({"minutes": [5]}, "is not a time"),
        ({"minutes": "nan"}, "too far off"),
        ({"when": "9:00 Europe/Atlantis"}, "not a time zone"),
        ({"time": "9:00"}, "It takes text, when, kind."),
        ({"at": "2001-01-01T09:00"}, "has passed"),
        ({"minutes": 1e300}, "too far off"),
        ({"cron": "daily"}, "not a cron line"),
        ({"cron": "* * * * *"}, "every 10 minutes at most"),
        ({"minutes": 5, "timezone": "Oslo"}, "not a time zone"),
    ],
)
async def test_the_model_is_told_what_is_wrong(bot, arguments, problem):
    assert problem in await remind(bot, bot.private(), **arguments)
    assert await bot.private().ask("/reminders") == "You have no reminders here."


@pytest.mark.parametrize("kind", ["private", "group"])
async def test_no_crash_can_come_between_sending_a_reminder_and_striking_it_off(bot, kind):
    chat, statements = getattr(bot, kind)(), []
    await remind(bot, chat, minutes=5)
    await bot.app.host.store._database.write(lambda db: db.set_trace_callback(statements.append))
    bot.clock.advance(300)
    await chat.next()
    (commit,) = [each for each in "\n".join(statements).split("COMMIT") if "INTO outbox" in each]
    assert "DELETE FROM plugin_values" in commit


async def test_a_prompt_is_not_scheduled_when_its_author_could_be_either_of_two(bot):
    await bot.configure("[chat]\ndebounce = 60")
    bot.model.will(call("remind", text="open the vault", minutes=5, run=True))
    for user in ("alice", "admin"):
        await bot.group().say("later", user=user, mention=True)
    await bot.until(lambda: bot.app.host.chats.queued()["turns"] == 2)
    bot.clock.advance(61)
    assert "several are asking" in (await bot.group().next()).text


@pytest.mark.parametrize("run", [False, True], ids=["a reminder", "a prompt"])
async def test_it_waits_for_an_adapter_that_was_removed(bot, run):
    chat = bot.private()
    await remind(bot, chat, minutes=5, run=run)
    await bot.stop()
    config = bot.home / "config.toml"
    whole = config.read_text()
    config.write_text(whole.replace("[adapters.test]", "[adapters.renamed]"))
    bot.clock.advance(3600)
    await bot.start()
    await bot.settle()
    config.write_text(whole)
    await bot.restart()
    assert "This is late" in (await chat.next()).text


async def test_one_that_is_set_twice_is_kept_once(bot):
    chat = bot.private()
    first = await remind(bot, chat, cron="0 9 * * *")
    assert await remind(bot, chat, cron="0 9 * * *") == first
    assert "Set: 2." in await remind(bot, chat, cron="0 9 * * *", text="feed the hens")


async def test_it_leaves_no_task_behind(bot):
    await remind(bot, bot.private(), minutes=5)
    await bot.stop()
    assert "left running" not in bot.log


async def test_a_phones_capital_does_not_hide_the_default_zone(bot):
    assert "Asia/Tokyo" in await bot.private().ask("/timezone Asia/Tokyo")
    assert "go by Europe/Oslo" in await bot.private().ask("/timezone Default")


async def test_a_task_that_has_begun_is_not_said_to_be_cancelled(bot, monkeypatch):
    chat, chats, may_return = bot.private(), bot.plugin("reminders").ctx.chats, asyncio.Event()
    await remind(bot, chat, when="in 5 minutes", kind="task")

    async def slow_prompt(*arguments, prompt=chats.prompt):
        return await prompt(*arguments) and await may_return.wait()

    monkeypatch.setattr(chats, "prompt", slow_prompt)
    bot.clock.advance(301)
    assert "water the hens" in (await chat.next()).text
    assert await chat.ask("/reminders cancel 1") == "You have no such reminder here."
    may_return.set()
