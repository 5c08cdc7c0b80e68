"""Large and deeply nested input. benchmarks/limits.py measures what these bound."""

import asyncio
import json

import pytest

from adapters.onebot.segments import read_chain
from core.adapter.splitting import TextFormat
from core.adapter.styles import PLAIN
from core.agent.markup import pieces
from core.base import fastjson
from core.base.secrets import MASK
from core.chat import At, File, Forward, Image, Json, MessageChain, Reply, Text
from core.chat.codec import encode_chain
from core.chat.elements import Buttons
from core.chat.nesting import MAX_DEPTH, TOO_DEEP
from core.provider.thinking import split_thinking
from tests.database import query
from tests.files import PNG

SECRET = "sk-a-long-secret"


def nested(depth):
    chain = MessageChain.of("core")
    for level in range(depth):
        chain = MessageChain.of(Forward([chain]) if level % 2 else Reply("1", None, chain))
    return chain


@pytest.mark.parametrize(
    "markdown",
    [
        f"|a|b|\n|-|-|\n|{'x' * 2000}|y|\n" + "|1|2|\n" * 300,
        f"|{'|'.join(['x' * 50] * 20)}|\n|{'-|' * 20}\n" + "|1|\n" * 500,
        "123456789. " * 8 + "a\n" + "b\n" * 1500,
    ],
    ids=["a wide cell", "short rows", "deep indents"],
)
def test_layout_does_not_multiply_a_text(markdown):
    parts = TextFormat(PLAIN, 2000).split(MessageChain.of(markdown))
    text = "".join(part.plain_text for part in parts)
    assert len(parts) <= 6
    assert text.count("x") == markdown.count("x")


@pytest.mark.parametrize("unit", ["<msg/><br>", "<text>a", "<![CDATA["])
def test_a_megabyte_of_unclosed_tags_is_read_whole(unit):
    """A search from each tag would take many minutes."""
    count = 2**20 // len(unit)
    text = "".join(piece.value for piece in pieces("<msg>" + unit * count, ["text"]))
    assert text == unit.removeprefix("<msg/>").removeprefix("<text>") * count


def test_a_megabyte_of_unclosed_thoughts_is_text():
    assert split_thinking(text := "a <think>" * 100_000) == (text, "")


def test_onebot_gives_an_inline_picture_as_content():
    (image,) = read_chain({"type": "image", "data": {"file": "base64://R0lGOA=="}}, "qq")
    assert (image.origin, asyncio.run(image.to_bytes())) == (None, b"GIF8")


@pytest.mark.parametrize("depth", [MAX_DEPTH, 200, 5000])
@pytest.mark.both_databases
async def test_a_deeply_nested_message_is_answered_and_says_what_is_missing(bot, depth):
    value = []
    for _ in range(depth):
        value = [value]
    await bot.private().ask("look", nested(depth), Json(value), raw_message=value, extra={"value": value})
    assert "look" in bot.model.last.question
    assert ("core" in bot.model.last.question) == (TOO_DEEP not in bot.model.last.question) == (depth < 200)
    assert (await bot.private().ask("/forget me")).startswith("I have erased")


@pytest.mark.parametrize("depth", [200, 5000])
def test_a_deeply_nested_onebot_frame_is_read(depth):
    opening = '[{"type":"text","data":{"text":"[\\""}},{"type":"forward","data":{"content":[{"message":'
    frame = f'{{"message":{opening * depth}[]{"}]}}]" * depth},"message_id":7}}'
    event = fastjson.loads(frame)
    assert event["message_id"] == 7
    assert TOO_DEEP in read_chain(event["message"], "qq").render()


async def test_secrets_are_masked_in_all_that_is_nested(bot):
    bot.app.host.secrets.add(SECRET)
    inner = MessageChain.of(
        At("7", SECRET),
        Reply("1", SECRET, MessageChain.of(Text(SECRET[:5]), Text(SECRET[5:])), "7", SECRET),
        File(b"content", f"{SECRET}.txt"),
        Image(PNG, caption=SECRET),
        Json({SECRET: [{"title": SECRET}]}),
        Buttons([SECRET]),
    )
    chain = MessageChain.of(Forward([inner, nested(200)]))
    bot.platform.set_online(False)
    assert (await bot.app.host.chats.send(bot.private().session, chain)).queued

    stored = "".join(query(bot.home, "SELECT body FROM outbox"))
    assert MASK in stored
    assert SECRET[5:] not in stored
    assert json.dumps(encode_chain(inner)).count(SECRET) == 9, "the sender's own chain is left alone"
