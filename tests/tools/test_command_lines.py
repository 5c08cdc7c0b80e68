"""Commands as people type them, for a plugin in the host's process and for one in a worker."""

import pytest

from core.chat import At, Reply

PLUGIN = r'''
import re
from datetime import timedelta
from typing import Literal
from core.chat import ActionError, Image, User
from core.llm import ProviderAPIError
from core.plugin import BasePlugin, RoostError, on, register

class SoldOut(RoostError): ...

class Club(BasePlugin):
    @register.command
    async def quieten(self, event, user: str, minutes: int = 10):
        return f"{user}|{minutes}"

    @register.command
    async def say(self, event, how: Literal["loud", "soft"], text: str):
        return f"{how}|{text}"

    @register.command
    async def hush(self, event, who: User, time: timedelta = timedelta(minutes=1)):
        return f"{who.user_id}|{who.nickname}|{time.total_seconds():g}"

    @register.command
    async def warn(self, event, who: User | None = None, time: timedelta | None = None, why: str = ""):
        return f"{who and who.user_id}|{time}|{why}"

    @register.command
    async def team(self, event, *members: User):
        return "+".join(member.user_id for member in members)

    @register.command(name="rss add", aliases=["follow"])
    async def add(self, event, url: str):
        """Follow a feed."""
        return f"added {url}"

    @register.command(name="rss list")
    async def feeds(self, event):
        return "none"

    @register.command(name="rss purge", admin=True)
    async def purge(self, event):
        return "purged"

    @register.command
    async def fail(self, event, kind: str):
        if kind == "media":
            (path := self.ctx.folder / "gone.png").touch()
            image = Image(path)
            path.unlink()
            await image.to_bytes()
        if kind == "download":
            await self.ctx.download("nonsense", max_bytes=10)
        raise {"own": SoldOut, "action": ActionError, "provider": ProviderAPIError}[kind]("No.")

    @on.match(re.compile(r"(?P<name>[a-z]+)\+\+", re.I), cooldown=60)
    async def vote(self, event, match):
        return f"{match['name']} +1"

    @on.match("^me too", cooldown=timedelta(minutes=1), per="user")
    async def too(self, event, match):
        event.discard()
        return 2

    @on.match("^tea")
    async def tea(self, event, match):
        event.stop()
        raise RoostError("No tea.")
'''
BOB, BOT = At("42", "Bob"), At("bot")
QUOTE = Reply("7", sender_id="42", sender_name="Bob")
HELP = "/rss add, /follow <url> - Follow a feed.\n/rss list"

LINES = [
    (["／quieten　ada　５"], "ada|5"),
    (["、ＱＵＩＥＴＥＮ “ada l” 5"], "ada l|5"),
    (["/quieten 「ada l」 5"], "ada l|5"),
    (["/say Ｌoud 你好，１２３　“好”！"], "loud|你好，１２３　“好”！"),
    (["/say soft 「好」"], "soft|「好」"),
    (["/quieten ", BOB, " 5"], "42|5"),
    (["/quieten", BOB, "5"], "42|5"),
    (["/quieten ", BOT, " 5"], "bot|5"),
    (["/say loud hi ", BOB, "! ", BOT], "loud|hi @42!"),
    (["/rss list ", BOB], 'I did not expect "@42".\nUsage: /rss list'),
    (["/rss list ", BOT], "none"),
    ([BOT, " ", At("other"), " /rss list"], "none"),
    ([At("other"), " /rss list"], ""),
    ([QUOTE, At("other"), " /rss list"], ""),
    ([QUOTE, BOB, " ", At("other"), " /rss list"], ""),
    ([QUOTE, BOB, " /rss list"], "none"),
    ([QUOTE, BOB, " /id"], ""),
    ([QUOTE, "/reset"], ""),
    ([QUOTE, "/model default"], ""),
    ([QUOTE, BOB, " ", BOT, " /reset"], "Only an admin may use /reset."),
    ([QUOTE, BOB, " /block"], "Only an admin may use /block."),
    (["／rss list。"], "none"),
    (["/rss？"], HELP),
    (["/hush ", BOB, " 1h30m"], "42|Bob|5400"),
    (["/hush ４２ １０分钟"], "42|None|600"),
    (["/hush test:42 1 hour 30 min"], "42|None|5400"),
    (["/hush @bob:example.org 一个半小时"], "@bob:example.org|None|5400"),
    (["/hush 42 二十五秒"], "42|None|25"),
    (["/hush 42 01:30"], "42|None|5400"),
    (["/hush 42 PT2M"], "42|None|120"),
    (["/hush ", BOT], "bot|None|60"),
    ([QUOTE, "/hush"], "42|Bob|60"),
    ([QUOTE, BOB, " /hush 半小时"], "42|Bob|1800"),
    ([Reply("7"), BOB, " /hush 2d"], "42|Bob|172800"),
    ([QUOTE, "/hush 43 5s"], "43|None|5"),
    ([QUOTE, "/hush ", At("43")], "43|None|60"),
    (["/warn"], "None|None|"),
    (["/warn 1h too loud"], "None|1:00:00|too loud"),
    (["/warn ", BOB, " too loud"], "42|None|too loud"),
    ([QUOTE, "/warn too loud"], "42|None|too loud"),
    (["/team ", BOB, At("43"), " 44"], "42+43+44"),
    (["/RSS  Add x"], "added x"),
    (["/follow x"], "added x"),
    (["/rss"], HELP),
    (["/help ／rss"], HELP),
    (["/rss ad x"], f"There is no command /rss ad.\n{HELP}"),
    (["/rss purge"], "Only an admin may use /rss purge."),
    (["/fail own"], "No."),
    (["/fail action"], "No."),
    (["/fail media"], "gone.png cannot be read: No such file or directory"),
    (["/fail provider"], "/fail failed; the bot's log says why."),
    (["well done, Ada++"], "Ada +1"),
    (["tea?"], "No tea."),
]
REFUSED = [
    (["/hush 10m"], "who is missing"),
    (["/hush @bob"], "mention a user"),
    (["/hush ", At("all")], "mention a user"),
    (["/hush 5 ", BOB], 'I did not expect "@42"'),
    (["/memory clear all"], "/memory forget NUMBER"),
    (["/reminders delete 1"], "/reminders cancel"),
    (["/hush 42 10"], "such as 10m"),
    (["/hush 42 -1d"], "such as 10m"),
    (["/hush 42 1h for spam"], 'I did not expect "for"'),
    ([QUOTE, "/hush 10"], "such as 10m"),
    ([QUOTE, "/warn 10 spam"], "such as 10m"),
    ([QUOTE, "/hush 10mm"], "such as 10m"),
    (["/warn ", BOB, " 10mm spam"], "such as 10m"),
    ([Reply("7", sender_id="bot"), "/hush"], "who is missing"),
]


async def heard(chat, *parts, **fields):
    await chat.say(*parts, **fields)
    return "\n".join(sent.text for sent in await chat.replies())


@pytest.fixture
async def club(bot):
    await bot.install("club", PLUGIN)
    return bot.group()


@pytest.mark.parametrize("isolation", ["none", pytest.param("process", marks=pytest.mark.slow)])
async def test_each_line_gets_its_answer(bot, isolation):
    manifest = '{"isolation": "process"}' if isolation == "process" else "{}"
    assert not (await bot.install("club", {"main.py": PLUGIN, "manifest.json": manifest})).error
    for parts, answer in LINES:
        assert await heard(bot.group(), *parts) == answer, parts
    for parts, problem in REFUSED:
        assert problem in await heard(bot.group(), *parts), parts


async def test_a_failed_download_is_explained(club):
    assert await club.ask("/fail download") == "Only http:// and https:// addresses can be fetched."


async def test_a_rule_for_a_group_covers_its_subcommands_unless_one_is_named(bot, club):
    await bot.configure('[roles.everyone]\ndeny = "command:rss"')
    for typed in ("/rss", "/rss list", "/follow x"):
        assert "Only an admin" in await club.ask(typed)
    await bot.configure('[roles.everyone]\nallow = "command:rss list"')
    assert await club.ask("/rss list") == "none"
    assert await club.ask("/rss") == "/rss list"


async def test_a_menu_has_one_entry_for_a_group(bot, club):
    menu = {each.name: each.help for each in bot.app.host.platforms.running["test"].commands()}
    assert menu["rss"] == "add | list"
    assert not any(" " in name for name in menu)


async def test_block_refuses_what_it_would_have_to_drop(club):
    assert await club.ask("/block ", BOB, " 1h spam", user="admin") == (
        'I did not expect "spam".\nUsage: /block [user] [duration]'
    )
    assert await club.ask("/block", user="admin") == "Nobody is blocked."


async def test_a_sleeping_bot_hears_a_wide_wake(club):
    await club.ask("/sleep", user="admin")
    assert await club.ask("／wake", user="admin") == "I am awake."


async def test_a_match_leaves_the_model_to_answer_unless_it_says_otherwise(bot, club):
    assert await bot.private().ask("ada++") == "ada +1\nre: ada++"
    assert await bot.private().ask("me too") == "2"


async def test_a_cooldown_is_for_one_chat_or_user_and_ignores_the_time_being_set_back(bot, club):
    assert await heard(club, "ada++") == "ada +1"
    assert await heard(club, "ada++", user="bob") == ""
    assert await heard(bot.group("other"), "ada++") == "ada +1"
    assert [await heard(club, "me too", user=user) for user in ("ada", "bob", "ada")] == ["2", "2", ""]
    bot.clock.set(bot.clock.now() - 3600)
    bot.clock.advance(61)
    assert await heard(club, "ada++") == "ada +1"


async def test_the_oldest_cooldown_makes_room(bot, club, monkeypatch):
    monkeypatch.setattr("core.loader.matching.MAX_COOLDOWNS", 2)
    assert [await heard(bot.group(name), "a++") for name in "abcca"] == ["a +1"] * 3 + ["", "a +1"]


@pytest.mark.parametrize(("call", "answer"), [("discard(force=True)", "ada +1"), ("stop()", "")])
async def test_a_match_runs_after_a_discard_but_not_after_a_stop(bot, club, call, answer):
    first = f"""
        from core.plugin import BasePlugin, on

        class First(BasePlugin):
            @on.im_message(priority=90)
            async def first(self, event):
                event.{call}
    """
    await bot.install("first", first)
    assert await club.ask("ada++") == answer


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("tea(self, event, match)", "tea(self, event)", "(self, event, match)"),
        ('@on.match("^tea")', "@on.match", "takes a pattern"),
        ('"^tea"', '"(tea"', "unterminated subpattern"),
    ],
)
async def test_a_match_that_cannot_work_is_refused_at_load(bot, old, new, problem):
    assert problem in (await bot.install("club", PLUGIN.replace(old, new))).error
