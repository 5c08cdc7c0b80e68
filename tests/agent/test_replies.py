import pytest

from core.llm import LLMResponse

TAGS = """
from core.chat import Text
from core.plugin import BasePlugin, register

class Tags(BasePlugin):
    @register.tag("upper", "shouts its text")
    async def upper(self, value, end=""):
        return [Text(value.upper() + end)] if value != "boom" else 1 / 0

    @register.tag("aside", "goes to the admin", parent=None)
    async def aside(self, value, **attrs):
        await self.ctx.send("test:dm:alice", f"({value})")
"""


async def messages_for(bot, reply):
    bot.model.will(reply)
    await bot.private().say("hi")
    return [sent.text for sent in await bot.private().replies()]


@pytest.mark.parametrize(
    ("reply", "messages"),
    [
        ("a < b && c &amp; <text>d</text>", ["a < b && c &amp; <text>d</text>"]),
        ("Write `<msg>` or\n```\n<msg>x</msg>\n```", ["Write `<msg>` or\n```\n<msg>x</msg>\n```"]),
        ("<msg><text>one</text></msg>\n<msg>\n <text> two </text>\n</msg>", ["one", "two"]),
        ("before <msg>loose <text>in</text></msg> after", ["before", "loose in", "after"]),
        ("<msg><text>R&D &lt;3 ?a=1&copy=2, 1 < 2</text></msg>", ["R&D <3 ?a=1&copy=2, 1 < 2"]),
        ("<msg><text>open</msg><msg><text>never closed", ["open", "never closed"]),
        ("<msg><text>a</text><msg><text>b</text></msg>", ["a", "b"]),
        ("<msg><text>List<int> is <b>bold</b></text></msg>", ["List<int> is <b>bold</b>"]),
        ("<msg><text><![CDATA[x &lt; y]]></text></msg>", ["x &lt; y"]),
        ("```xml\n<msg><text>fenced</text></msg>\n```", ["fenced"]),
        ('<msg message_id="4"><reply>1</reply><at>42</at><text>hi</text></msg>', ["[Reply ID: 1][At 42]hi"]),
        ("<msg><text>hi <at>42</at> there</text></msg>", ["hi [At 42] there"]),
        ("<msg><text>one</text><text>two</text></msg>", ["onetwo"]),
        ("<msg><at>all</at></msg>", ["@all"]),
        ("<msg><file>config.toml</file></msg>", ["config.toml"]),
        ("<msg><file>data/media/../../config.toml</file></msg>", ["data/media/../../config.toml"]),
        ("half \ud83d pair", ["half \ufffd pair"]),
        ("Wrap it in a <msg> tag.", ["Wrap it in a <msg> tag."]),
        ('<msg>Use <img src="a.png"> or <img src="b"/></msg>', ['Use <img src="a.png"> or <img src="b"/>']),
        ("\n  /\\\n /  \\\n", ["  /\\\n /  \\"]),
        (" two\nlines", ["two\nlines"]),
        ("<msg/>", []),
    ],
)
async def test_a_reply_becomes_these_messages(bot, reply, messages):
    assert await messages_for(bot, reply) == messages
    assert await bot.private().ask("and on") == "re: and on"


async def test_tags_are_explained_only_when_there_is_a_reason(bot):
    await bot.private().ask("hi")
    assert "<msg>" not in bot.model.last.text
    await bot.configure('[chats."test:dm:bob"]\ntags = true')
    await bot.private("bob").ask("hi")
    assert "<at>" in bot.model.last.system
    await bot.install("tags", TAGS)
    await bot.private().ask("hi")
    assert "<upper>: shouts its text" in bot.model.last.system


async def test_plugins_tags_run_in_their_place(bot):
    await bot.install("tags", TAGS)
    reply = (
        "<msg><upper end='!' odd=1>a</upper></msg><aside>psst</aside> so <upper>b</upper> <upper>boom</upper>"
    )
    assert await messages_for(bot, reply) == ["A!", "(psst)", "so B boom"]


@pytest.mark.parametrize(("finish", "count"), [("length", 1), ("stop", 0)])
async def test_an_empty_answer_is_neither_sent_nor_remembered(bot, finish, count):
    messages = await messages_for(bot, LLMResponse(" ", "only thoughts", finish_reason=finish))
    assert messages == ["My language model stopped before it gave an answer; please try again."] * count
    await bot.private().ask("again")
    assert [message["role"] for message in bot.model.last.messages] == ["system", "user", "user"]


async def test_no_piece_of_a_tag_is_streamed(bot):
    await messages_for(bot, "ok <msg><text>hi</text></msg>")
    assert {activity.text for _, activity in bot.platform.activities if activity.kind == "text"} == {"ok "}


async def test_a_reply_of_too_many_tags_is_cut_and_the_log_says_so(bot):
    bot.model.will("<msg>first</msg>" + "<msg/>" * 6000 + "<msg>last</msg>")
    assert await bot.private().ask("go") == "first"
    assert "the rest is left out" in bot.log


async def test_a_reply_is_cut_at_the_limit_and_says_so(bot):
    await bot.configure("[limits]\nreply_messages = 5")
    bot.model.will("<msg>ha</msg>" * 1200)
    *sent, notice = (await bot.private().ask("go")).split("\n")
    assert (sent, "5 messages at most" in notice) == (["ha"] * 5, True)


async def test_a_cut_off_answer_is_marked(bot):
    bot.model.will(LLMResponse("Take 2", finish_reason="length"))
    assert (
        await bot.private().ask("the dose?")
        == "Take 2\n(My language model stopped before the end of this answer.)"
    )
