import asyncio
import stat

import pytest

from core.chat import AdapterInfo, Group, Message, MessageChain, MessageEvent, Session, User
from core.config import load_config
from core.runtime.claims import CODE_SECONDS, CODES_FILE, GUESS_WINDOW, GUESSES_PER_ADAPTER, Claims
from core.testing import ManualClock

CONFIG = """\
[bot]
admins = ["tg:1"] # the owner

[adapters]
qq = { type = "onebot" }
tg = { type = "telegram" }
off = { type = "irc", enabled = false }
console = { type = "console" }
"""
CLAIMED = "You are now an admin of this bot."


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def new_claims(tmp_path, clock):
    (tmp_path / "config.toml").write_text(CONFIG)
    return lambda: Claims(tmp_path, lambda: load_config(tmp_path), "console".__eq__, clock)


@pytest.fixture
def claims(new_claims):
    return new_claims()


def said(text, user="7", adapter="qq", group=None):
    session = Session(adapter, "gm" if group else "dm", group or user)
    message = Message("1", "bot", MessageChain.of(text), 0, User(user), session, group=group and Group(group))
    return MessageEvent([], 0, message, AdapterInfo(True, adapter, adapter, adapter))


async def test_the_code_makes_one_admin_and_works_in_another_process(new_claims, tmp_path):
    (code,) = new_claims().codes()
    assert code.adapter == "qq"
    assert stat.S_IMODE((tmp_path / CODES_FILE).stat().st_mode) == 0o600
    claims = new_claims()
    assert claims.codes() == [code]
    events = [said(f"/claim {code.code.lower()}", user) for user in ("${HOME}", "8")]
    assert await asyncio.gather(*map(claims.redeem, events)) == [CLAIMED, ""]
    assert load_config(tmp_path).admins == {"tg:1", "qq:${HOME}"}
    assert "# the owner" in (tmp_path / "config.toml").read_text()
    assert claims.codes() == []


@pytest.mark.parametrize(
    ("text", "where", "expected"),
    [
        ("/claim ABCDE-23456", {}, True),
        ("/claim@roost_bot abcde 2345", {}, True),
        ("/claim ABCDE-23456", {"adapter": "tg"}, True),
        ("/claim ABCDE-23456", {"group": "9"}, True),
        ("/claim reward", {"group": "9"}, False),
        ("/claim reward", {"adapter": "tg"}, False),
        ("/claim", {}, False),
        ("I claim nothing", {}, False),
    ],
)
def test_it_takes_whatever_may_hold_a_code_and_nothing_else(claims, text, where, expected):
    assert claims.is_claim(said(text, **where)) is expected


async def test_a_code_holds_on_its_own_platform_alone(claims, tmp_path):
    assert await claims.redeem(said(f"/claim {claims.codes()[0].code}", adapter="tg")) == ""
    assert load_config(tmp_path).admins == {"tg:1"}


@pytest.mark.parametrize(("wait", "group"), [(CODE_SECONDS, None), (0, "9")])
async def test_one_that_is_old_or_was_sent_to_a_group_gives_way_to_a_new_one(claims, clock, wait, group):
    (old,) = claims.codes()
    clock.advance(wait)
    assert "no longer valid" in await claims.redeem(said(f"/claim {old.code}", group=group))
    assert await claims.redeem(said(f"/claim {old.code}")) == ""
    assert await claims.redeem(said(f"/claim {claims.codes()[0].code}")) == CLAIMED


async def test_a_user_has_few_guesses_which_cost_others_little(claims):
    right = f"/claim {claims.codes()[0].code}"
    for _ in range(100):
        assert await claims.redeem(said("/claim 密码")) == ""
    assert await claims.redeem(said(right)) == ""
    assert await claims.redeem(said(right, user="8")) == CLAIMED


@pytest.mark.parametrize("renew", [False, True])
async def test_many_users_reach_the_overall_limit_which_time_or_a_new_code_lifts(claims, clock, renew):
    for number in range(GUESSES_PER_ADAPTER):
        await claims.redeem(said("/claim wrong", user=f"u{number}"))
    assert await claims.redeem(said(f"/claim {claims.codes()[0].code}")) == ""
    clock.advance(0 if renew else GUESS_WINDOW)
    assert await claims.redeem(said(f"/claim {claims.codes(renew=renew)[0].code}")) == CLAIMED


async def test_the_code_outlasts_a_claim_that_could_not_be_saved(tmp_path, clock):
    (file := tmp_path / "config.toml").write_text(CONFIG)
    config = load_config(tmp_path)
    claims = Claims(tmp_path, lambda: config, "console".__eq__, clock)
    event = said(f"/claim {claims.codes()[0].code}")
    file.write_text("[bot")
    assert "could not be saved" in await claims.redeem(event)
    file.write_text(CONFIG)
    assert await claims.redeem(event) == CLAIMED


async def test_a_stranger_claims_a_running_bot_and_the_code_is_kept_nowhere(bot):
    await bot.configure('[bot]\nadmins = []\n[adapters.test]\nallow = []\ndeny = ["eve"]')
    (code,) = bot.app.host.claims.codes()
    ada = bot.private("ada")
    assert await ada.ask("hi") == await ada.ask("/id") == await ada.ask("/claim WRONG") == ""
    assert await bot.private("eve").ask(f"/claim {code.code}") == ""
    assert await ada.ask(f"/claim {code.code}") == CLAIMED
    assert await ada.ask(f"/claim {code.code}") == await bot.private("bob").ask(f"/claim {code.code}") == ""
    assert await ada.ask("hello") == "re: hello"
    assert load_config(bot.home).admins == {"test:ada"}
    await bot.stop()
    stored = b"".join(file.read_bytes() for file in bot.home.rglob("*") if file.is_file())
    assert code.code.encode() not in stored + bot.model.last.text.encode() + bot.log.encode()
