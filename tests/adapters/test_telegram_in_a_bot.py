"""A group that becomes a supergroup keeps all that it had."""

import pytest
import tomlkit

from core.config import editing
from core.testing import call
from tests.adapters.fakes.telegram import BASIC, GROUP, FakeTelegram
from tests.chatting import hold_model

OLD, NEW = "tg:gm:-55", f"tg:gm:{GROUP['id']}"


@pytest.fixture
async def tg(stack, request, bot):
    fake = FakeTelegram()
    await fake.start(stack, request)
    tables = {
        "adapters": {"tg": {**fake.settings, "allow": ["-55"], "send_rate_limit": 0, "stream": False}},
        "chats": {OLD: {"history_turns": 7}},
        "roles": {"staff": {"users": ["tg:1"], "chats": [OLD]}},
    }
    await bot.configure(tomlkit.dumps(tables))
    return fake


def upgrade(tg):
    tg.push(tg.message(None, GROUP, migrate_from_chat_id=BASIC["id"]))
    tg.push(tg.message(None, BASIC, migrate_to_chat_id=GROUP["id"]))


async def ask(tg, bot, text, chat, **fields):
    tg.push(tg.message(f"@roost_bot {text}", chat, **fields))
    await tg.hear(text)
    await bot.settle()


@pytest.mark.both_databases
async def test_settings_history_and_waiting_talk_follow(tg, bot):
    await ask(tg, bot, "owls hunt at night", BASIC, message_id=1)
    tg.push(tg.message("lunch is at noon", BASIC, message_id=2))
    upgrade(tg)
    await ask(tg, bot, "what was said", GROUP, message_id=1)  # The supergroup counts from 1 again.
    assert "owls hunt at night" in bot.model.last.text
    assert "lunch is at noon" in bot.model.last.text
    await bot.restart()
    await ask(tg, bot, "and after a restart", GROUP, message_id=2)
    config = bot.app.host.config
    assert (list(config.chats), config.for_chat(NEW).history_turns) == ([NEW], 7)
    assert config.roles["staff"].chats == [NEW]
    assert "owls hunt at night" in bot.model.last.text


async def test_reminders_and_facts_follow(tg, bot):
    bot.model.will(
        call("remind", text="feed the owl", minutes=60), call("remember", fact="Alice keeps owls"), "noted"
    )
    tg.push(tg.message("@roost_bot keep this", BASIC))
    await tg.hear("noted")
    upgrade(tg)
    for command, kept in (("/reminders", "feed the owl"), ("/memory", "Alice keeps owls")):
        tg.push(tg.message(command, GROUP))
        await tg.hear(kept)


async def test_a_turn_that_was_running_is_answered_and_remembered(tg, bot):
    may_answer = hold_model(bot, "a late answer")
    tg.push(tg.message("@roost_bot slow question", BASIC))
    await bot.until(lambda: bot.model.requests)
    upgrade(tg)
    await bot.until(lambda: NEW in bot.app.host.config.chats)
    may_answer.set()
    await tg.hear("a late answer")
    await bot.settle()
    await ask(tg, bot, "afterwards", GROUP)
    assert "a late answer" in bot.model.last.text


async def test_with_a_read_only_configuration_it_is_heard_and_the_admins_are_told(tg, bot, monkeypatch):
    def refuse(*args):
        raise PermissionError("read-only")

    await ask(tg, bot, "before", BASIC)
    monkeypatch.setattr(editing, "write_atomically", refuse)
    upgrade(tg)
    await ask(tg, bot, "afterwards", GROUP)
    assert NEW in (await bot.private("admin").next()).text


async def test_the_chosen_persona_and_the_moderation_rules_follow(tg, bot):
    await bot.configure('[bot]\nadmins = ["tg:42"]')
    (bot.home / "data/personas").mkdir(exist_ok=True)
    (bot.home / "data/personas/pirate.md").write_text("You are a pirate.")
    for number, command in enumerate(["/persona pirate", "/block 777"], 1):
        tg.push(tg.message(command, BASIC))
        await tg.until(lambda number=number: len(tg.sent) == number)
    tg.sent.clear()
    upgrade(tg)
    tg.push(tg.message("/block", GROUP))
    await tg.hear("777")
    await ask(tg, bot, "who are you", GROUP)
    assert "You are a pirate." in bot.model.last.text


async def test_the_welcome_text_and_the_daily_digest_follow(tg, bot):
    await bot.configure('[bot]\nadmins = ["tg:42"]')
    for command, answer in {"/welcome set Ahoy": "Ahoy", "/digest at 9": "09:00"}.items():
        tg.push(tg.message(command, BASIC))
        await tg.hear(answer)
    tg.sent.clear()
    upgrade(tg)
    tg.push(tg.message("/welcome show", GROUP))
    await tg.hear("Ahoy")
    assert [timer.sid for timer in bot.plugin("digest").ctx.schedule.timers()] == [NEW]
