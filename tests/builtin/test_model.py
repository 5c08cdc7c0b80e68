import pytest


@pytest.fixture(autouse=True)
async def second_model(bot):
    await bot.configure("[providers.scripted.models.large]")


async def model_of(bot, chat):
    assert await chat.ask("hi") == "re: hi"
    return bot.model.last.model


async def test_it_shows_the_model_and_the_choices(bot):
    lines = (await bot.private().ask("/model")).splitlines()
    assert lines[:3] == ["This chat uses scripted:model.", "1. scripted:model", "2. scripted:large"]


@pytest.mark.parametrize("name", ["2", "large", "scripted:large"])
async def test_a_choice_holds_for_one_chat_and_keeps_its_history(bot, name):
    chat = bot.private()
    await chat.ask("my hen is Greta")
    assert await chat.ask(f"/model {name}") == "This chat uses scripted:large."
    assert await model_of(bot, chat) == "large"
    assert "Greta" in bot.model.last.text
    assert await model_of(bot, bot.private("bob")) == "model"


async def test_a_choice_and_its_undoing_outlast_restarts(bot):
    chat = bot.private()
    for name, model in [("large", "large"), ("default", "model")]:
        await chat.ask(f"/model {name}")
        await bot.restart()
        assert await model_of(bot, chat) == model


async def test_in_a_group_only_an_admin_switches(bot):
    group = bot.group()
    assert "Only an admin" in await group.ask("/model 2")
    assert await group.ask("/model 2", user="admin") == "This chat uses scripted:large."
    assert "Only an admin" in await group.ask("/model default")
    await group.ask("hi")
    assert bot.model.last.model == "large"


async def test_only_an_admin_may_name_a_model_that_is_not_configured(bot):
    user, admin = bot.private(), bot.private("admin")
    assert (await user.ask("/model scripted:costly")).startswith('There is no model "scripted:costly"')
    assert (await admin.ask("/model nobody:costly")).startswith("There is no model")
    await admin.ask("/model scripted:costly")
    assert [await model_of(bot, user), await model_of(bot, admin)] == ["model", "costly"]


async def test_default_is_the_model_that_the_owner_gave_this_chat(bot):
    await bot.configure('[chats."test:dm:alice"]\nmodel = "scripted:own"')
    assert await bot.private().ask("/model Default") == "This chat uses scripted:own."
    assert "own" not in await bot.private("bob").ask("/model")
