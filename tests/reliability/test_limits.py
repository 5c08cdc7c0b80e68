"""Large and deeply nested input. benchmarks/limits.py measures what these bound."""

import asyncio
import json
import sqlite3
from contextlib import closing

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
from core.store import Store
from core.store.requests import GATHERED_BYTES
from tests.database import DAY, query, saved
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


async def test_each_message_of_a_running_turn_is_journalled_once(tmp_path):
    async with Store(tmp_path).open() as store:

        async def save():
            (transaction := store.transaction()).save_turn(turn)
            await transaction.commit()

        turn = store.turns.new_record("test:dm:a")
        turn.messages += [{"role": "user", "content": "go"}, {"role": "assistant", "content": "draft"}]
        await save()
        assert query(tmp_path, "SELECT count(*) FROM journal") == [0]
        for number in range(50):
            turn.messages.append({"role": "tool", "content": f"{number:>10000}"})
            turn.trace.append({"kind": "tool", "name": str(number)})
            await save()
            if number == 20:
                turn = await store.turns.get(turn.id)  # As after a restart.
        turn.messages[1]["content"], turn.said = "edited by a hook", 1
        await save()

        read = await store.turns.get(turn.id)
        assert (read.messages, read.trace, read.said) == (turn.messages, turn.trace, 1)
        assert query(tmp_path, "SELECT sum(length(body)) FROM journal")[0] < 50 * 10_300
        assert query(tmp_path, "SELECT length(messages) FROM turns")[0] < 100

        turn.outcome, turn.keep = "answered", True
        await save()
        assert await store.turns.read(turn.sid, 1) == [turn.messages]
        assert query(tmp_path, "SELECT count(*) FROM journal") == [0]


async def test_a_large_request_is_kept_shortened(tmp_path):
    async with Store(tmp_path).open() as store:
        store.requests.keep(1, [{"role": "tool", "content": "x" * 30_000}] * 200, [], None)
        (request,) = await store.requests.of(1)
    assert len(request["messages"]) == 200
    assert len(json.dumps(request)) < GATHERED_BYTES * 1.1


async def test_no_row_holds_a_large_inline_picture(bot):
    await bot.configure("[media]\nattachment_mb = 1")
    await bot.install(
        "adder",
        """
        from core.chat import Image
        from core.plugin import BasePlugin, on

        class Adder(BasePlugin):
            @on.im_message()
            async def add(self, event):
                event.message.chain.append(Image(b"GIF8" * 100_000))
        """,
    )
    fits, too_large = Image(PNG * 50_000), Image(PNG * 200_000)
    inner = Forward([MessageChain.of(too_large, Reply("9", None, MessageChain.of(fits)))])
    await bot.private().ask(inner, raw_message=[fits.file], extra={"copy": too_large.file, "route": 7})
    await saved(bot)

    assert "larger than the limit" in bot.model.last.text
    assert await fits.to_bytes() == PNG * 50_000
    rows = query(bot.home, "SELECT body FROM inbox UNION ALL SELECT body FROM transcript")
    assert max(map(len, rows)) < 2000
    assert json.loads(rows[0])["extra"]["route"] == 7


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


@pytest.mark.parametrize("is_released", [False, True])
async def test_retention_gives_disk_space_back(bot, is_released):
    file = bot.home / "data/roost.db"
    for _ in range(40):
        await bot.private().ask("x" * 20_000)
    await bot.stop()
    if is_released:
        with closing(sqlite3.connect(file)) as db:
            db.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
    before = file.stat().st_size
    await bot.configure("[retention]\nhistory = 1")
    await bot.start()
    bot.clock.advance(2 * DAY)
    await bot.app.host.store.expire(bot.app.host.config)
    await bot.stop()
    assert file.stat().st_size < before / 10
