"""Large input does not make the database grow without bound."""

import json
import sqlite3
from contextlib import closing

import pytest

from core.chat import Forward, Image, MessageChain, Reply
from core.store import Store
from core.store.requests import GATHERED_BYTES
from tests.database import DAY, query, saved
from tests.files import PNG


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
