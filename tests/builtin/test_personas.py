import pytest


@pytest.fixture(autouse=True)
def pirate(bot):
    (bot.home / "data/personas").mkdir()
    (path := bot.home / "data/personas/Pirate.md").write_text("You are a pirate.")
    return path


async def persona_in(bot, chat):
    await chat.ask("hi")
    return bot.model.last.system


async def test_a_choice_holds_for_one_chat_through_restarts_and_edits(bot, pirate):
    chat = bot.private()
    assert await chat.ask("/persona") == "This chat's persona is default.\nChoose from: default, pirate"
    assert await chat.ask("/persona PIRATE") == "This chat's persona is pirate."
    await bot.restart()
    assert await persona_in(bot, chat) == "You are a pirate."
    assert "Roost" in await persona_in(bot, bot.private("bob"))
    pirate.write_text("You are a retired pirate.")
    assert await persona_in(bot, chat) == "You are a retired pirate."
    await chat.ask("/persona default")
    assert "Roost" in await persona_in(bot, chat)


async def test_only_the_folders_files_can_be_chosen(bot):
    (bot.home / "data/notes.md").write_text("private")
    assert (await bot.private().ask("/persona ../notes")).startswith('There is no persona "../notes".')


async def test_the_owner_gives_a_chat_a_persona_and_hears_when_its_file_is_gone(bot, pirate):
    await bot.configure('[chats."test:gm:club".plugins.personas]\ndefault = "pirate"')
    assert await persona_in(bot, bot.group()) == "You are a pirate."
    pirate.unlink()
    assert "Roost" in await persona_in(bot, bot.group())
    assert "data/personas/pirate.md" in (await bot.private("admin").next()).text
