import pytest

from core.chat import At, File, Forward, Image, MessageChain, Reply, User
from core.testing import call
from core.workers import WorkFolder
from tests.database import DAY, rows, saved
from tests.files import PNG

pytestmark = pytest.mark.both_databases

ALICE = User("alice", "Zelda")


async def everything(bot):
    await saved(bot)
    tables = ("inbox", "transcript", "turns", "journal", "outbox", "passages", "passage_words", "requests")
    return str([rows(bot.home, f"SELECT * FROM {table}") for table in tables])


@pytest.mark.parametrize("days", [0, 15])
async def test_their_words_and_name_go_from_others_messages_and_the_rest_stays(bot, days):
    club = bot.group()
    hers = await club.say("zebra secret", sender=ALICE)
    await club.ask("walrus one", user="bob")
    quoted = MessageChain.of("zebra secret", Image(PNG))
    await club.ask(Reply(hers, "zebra secret", quoted), "walrus two", user="bob", raw_message="zebra")
    await club.ask(Reply("old", "zebra [of] old", None, "alice", "Zelda"), "walrus three", user="bob")
    await club.ask(At("alice", "Zelda"), " walrus four", user="bob")
    forward = Forward([MessageChain.of("Zelda: ", "zebra elsewhere"), MessageChain.of("Carol: walrus five")])
    await bot.private("bob").ask(Forward([MessageChain.of(forward)]))
    index = bot.plugin("memory").ctx.index
    await index.put(club.sid, "1", ["She wrote: zebra secret"], users=["test:bob"])
    await index.put(club.sid, "2", ["walrus six"], users=["test:bob"])
    await saved(bot)
    bot.clock.advance(days * DAY)
    await bot.app.host.store.expire(bot.app.host.config)

    await bot.private().ask("/forget me")

    left = await everything(bot)
    assert "zebra" not in left
    assert "Zelda" not in left
    assert "walrus five" in left
    assert "walrus six" in left
    assert list((bot.home / "data/media").iterdir()) == []
    await club.ask("hello", user="bob")
    for number in ("one", "two", "three", "four"):
        assert bot.model.last.text.count(f"walrus {number}") == 2, "the question and its answer"


async def test_the_answer_to_their_question_goes_and_others_talk_in_that_turn_stays(bot):
    club = bot.group()
    await club.say("walrus aside", user="bob")
    bot.model.will("It has stripes.")
    await club.ask("what is a zebra?")
    await bot.private().ask("/forget me")
    left = await everything(bot)
    assert "zebra" not in left
    assert "stripes" not in left
    await club.ask("hello", user="bob")
    assert "walrus aside" in bot.model.last.text


async def test_a_file_that_was_fetched_for_their_turn_goes(bot):
    bot.platform.files["cv"] = b"her life"
    await bot.private().ask(File.on_platform("test", "cv", name="my cv.txt"))
    assert len(list((bot.home / "data/media").iterdir())) == 1
    await bot.private().ask("/forget me")
    assert list((bot.home / "data/media").iterdir()) == []


async def test_work_folders_go_although_no_plugin_that_uses_them_runs(bot):
    await bot.group().say(File(b"hers", "cv.txt"))
    await bot.group("other").say(File(b"his", "cv.txt"), user="bob")
    folders = [WorkFolder(bot.home, f"test:{chat}").path for chat in ("dm:alice", "gm:club", "gm:other")]
    for folder in folders:
        folder.mkdir(parents=True)
    await bot.private().ask("/forget me")
    assert [folder.exists() for folder in folders] == [False, False, True]


async def test_what_waits_in_memory_does_not_bring_them_back(bot):
    club = bot.group()
    await club.say(Reply("9", "zebra secret", None, "alice", "Zelda"), "walrus", user="bob")
    await club.replies()
    bot.platform.set_online(False)
    await bot.app.host.chats.send(club.session, MessageChain.of(At("alice", "Zelda"), " has won"))
    await bot.app.host.chats.erase("test:alice")
    bot.platform.set_online(True)
    assert (await club.next()).text == "[removed] has won"
    await club.ask("hello", user="bob")
    left = await everything(bot)
    assert ("walrus" in left, "zebra" in left, "Zelda" in left) == (True, False, False)


async def test_no_request_is_kept_of_a_turn_that_had_read_their_words_before(bot):
    club = bot.group()
    await club.ask("what is a zebra?")

    async def erase_meanwhile(request):
        await bot.private().ask("/forget me")
        return call("list_reminders")

    bot.model.will(erase_meanwhile, "Nothing.")
    assert await club.ask("what is due?", user="bob") == "Nothing."
    assert "zebra" not in await everything(bot)
