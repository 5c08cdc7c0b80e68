import pytest

from core.testing import call


async def search(bot, chat, query):
    bot.model.will(call("search_chat", query=query), "ok")
    await chat.ask(f"find {query}")
    return [line.split(" ", 2)[2] for line in bot.model.last.results[-1].splitlines() if line[0].isdigit()]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("when is the MEETING", "ann: The meeting is on Friday."),
        ("meet", "ann: The meeting is on Friday."),
        ("聚餐地点", "bob: 周五聚餐的地点在老王饭店"),
        ("猫", "ann: 我的猫叫咪咪"),
        ("wifi密码", "bob: ＷｉＦｉ密码是 4711"),
        ('bob "4711" OR %_* (', "bob: ＷｉＦｉ密码是 4711"),
    ],
)
async def test_the_best_match_comes_first(bot, query, best):
    chat = bot.group()
    for text in ("The meeting is on Friday.", "我的猫叫咪咪", "The point is moot.", "地上有点水"):
        await chat.say(text, user="ann")
    for text in ("周五聚餐的地点在老王饭店", "ＷｉＦｉ密码是 4711", "hello"):
        await chat.say(text, user="bob")
    assert (await search(bot, chat, query))[0] == best


@pytest.mark.parametrize(("said", "query"), [("İstanbul", "istanbul"), ("DİYARBAKIR", "Diyarbakır")])
async def test_the_turkish_letters_i_are_one(bot, said, query):
    await (chat := bot.group()).say(said, user="ann")
    assert await search(bot, chat, query) == [f"ann: {said}"]


async def test_it_finds_nothing_of_other_chats_or_that_was_deleted_or_reset(bot):
    chat = bot.group()
    for other in (bot.group("club2"), bot.group("club/thread")):
        await other.say("apple")
    await chat.delete(await chat.say("apple pie"))
    await chat.replies()
    assert await search(bot, chat, "apple") == []
    await chat.say("a pear")
    await chat.ask("/reset", user="admin")
    await bot.restart()
    await chat.say("two pears")
    assert await search(bot, chat, "pear") == ["alice: two pears"]
    assert await search(bot, chat, "") == []
