"""What is particular to OneBot, through a whole bot."""

import pytest

from core.chat import File
from tests.adapters.connecting import connect
from tests.adapters.fakes.onebot import BOT, GROUP, USER, FakeOneBot, RefusalError, segment


@pytest.fixture
async def join(stack, request, bot):
    async def join(name, **settings):
        fake = FakeOneBot()
        await fake.start(stack, request)
        await connect(bot, fake, name, **settings)
        return fake

    return join


@pytest.fixture
async def qq(join):
    return await join("qq")


async def settle(qq, bot):
    """Let the bot deal with all that was said so far, without a turn."""
    count = len(qq.sent)
    await qq.say("/help")
    await qq.until(lambda: len(qq.sent) > count)
    await bot.settle()


async def test_two_accounts_run_at_once(qq, join):
    other = await join("other")
    await qq.say("to the first")
    await other.say("to the second")
    await qq.hear("to the first")
    await other.hear("to the second")
    assert len(qq.sent) == len(other.sent) == 1


async def test_the_bots_own_message_and_plain_notices_start_no_turn(qq, bot):
    await qq.post("an echo", user=BOT)
    await qq.push({"post_type": "notice", "notice_type": "friend_recall", "user_id": USER, "message_id": 1})
    await qq.push({"post_type": "notice", "notice_type": "group_increase", "user_id": 5, "group_id": GROUP})
    await settle(qq, bot)
    assert bot.model.requests == []


async def test_a_poke_is_answered(qq):
    poke = {"post_type": "notice", "notice_type": "notify", "sub_type": "poke", "target_id": BOT}
    await qq.push({**poke, "user_id": USER, "group_id": GROUP})
    assert (await qq.hear("poked you")).chat == "group"


async def test_a_group_that_has_muted_the_bot_starts_no_turn(qq, bot):
    ban = {"post_type": "notice", "notice_type": "group_ban", "group_id": GROUP, "user_id": BOT}
    await qq.push({**ban, "sub_type": "ban", "duration": 600})
    await qq.say("are you there", chat="group", mention=True)
    await settle(qq, bot)
    assert bot.model.requests == []
    await qq.push({**ban, "sub_type": "lift_ban", "duration": 0})
    await qq.say("and now", chat="group", mention=True)
    await qq.hear("and now")


async def test_the_admins_hear_of_a_logout_on_another_adapter(qq, bot):
    await qq.push({"post_type": "meta_event", "meta_event_type": "heartbeat", "status": {"online": False}})
    assert "QQ is logged out" in (await bot.private("admin").next()).text


async def test_text_beside_an_expired_picture_is_answered(qq, bot):
    await qq.post([segment("image", file="a.png", url=qq.link("gone")), segment("text", text="what is it")])
    await qq.hear("what is it")
    assert "[Image" in bot.model.last.text
    assert "expired" not in bot.model.last.text


async def test_a_refused_answer_does_not_block_its_chat(qq):
    async def refuse_once(params):
        qq.actions.clear()
        raise RefusalError("forbidden words")

    qq.actions["send_private_msg"] = refuse_once
    await qq.say("first")
    await qq.until(lambda: qq.calls)
    await qq.say("second")
    await qq.hear("second")
    assert len(qq.sent) == 1


async def test_a_file_that_is_too_large_is_told_of_and_jams_nothing(join, bot, tmp_path):
    qq = await join("qq", frame_mb=2)
    (path := tmp_path / "big.zip").write_bytes(bytes(2 * 2**20))
    await bot.plugin("commands").ctx.send(f"qq:dm:{USER}", File(path))
    await qq.hear("big.zip")
    assert "big.zip" in (await bot.private("admin").next()).text
    await qq.say("next")
    await qq.hear("re: next")
    assert qq.connections == 1
