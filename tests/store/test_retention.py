import base64
import os
import time

import pytest

from core.chat import Image
from tests.chatting import texts
from tests.database import DAY, query, saved
from tests.files import PNG

pytestmark = pytest.mark.both_databases


async def after(bot, days):
    await saved(bot)
    bot.clock.advance(days * DAY)
    await bot.app.host.store.expire(bot.app.host.config)


async def test_by_default_traces_expire_and_the_history_stays(bot):
    await bot.private("bob").ask("forgotten")
    await bot.private("bob").ask("/reset")
    await bot.private().ask("old")
    await after(bot, 10)
    await bot.private().ask("recent")
    await after(bot, 5)

    browser = bot.app.host.store.browser
    turns = [(turn.messages[0]["content"].split()[-1], bool(turn.trace)) for turn in await browser.turns()]
    assert turns == [("recent", True), ("old", False)]
    assert [each.message.chain.render() for each in await browser.messages()] == ["recent"]


async def test_expired_history_is_gone_from_the_store_and_from_the_models_view(bot):
    await bot.configure("[retention]\nhistory = 2\ntraces = 0")
    await bot.private().ask("my old secret")
    await bot.private("bob").ask("was set aside")
    await saved(bot)
    query(bot.home, "UPDATE inbox SET state = 'set_aside' WHERE sid = 'test:dm:bob'")
    query(bot.home, "UPDATE turns SET outcome = NULL WHERE sid = 'test:dm:bob'")
    await after(bot, 3)

    assert query(bot.home, "SELECT id FROM turns UNION SELECT id FROM inbox") == []
    await bot.private().ask("hello")
    assert "my old secret" not in bot.model.last.text


async def test_an_answer_for_an_adapter_that_is_gone_expires(bot):
    bot.platform.set_online(False)
    await bot.private().ask("hello")
    await bot.configure("[adapters.test]\nenabled = false")
    await bot.restart()
    await after(bot, 6)
    assert query(bot.home, "SELECT count(*) FROM outbox") == [1]
    await after(bot, 2)
    assert query(bot.home, "SELECT count(*) FROM outbox") == [0]
    assert "given up" in bot.log


async def test_an_answer_that_has_waited_too_long_for_its_platform_is_given_up(bot):
    await bot.configure(f"[retention]\noutbox = {0.05 / DAY}")
    bot.platform.set_online(False)
    await bot.private().ask("stale")
    await bot.until(lambda: "not delivered" in bot.log)
    await bot.configure("[retention]\noutbox = 7")
    bot.platform.set_online(True)
    await bot.private().ask("fresh")
    assert texts(bot, bot.private()) == ["re: fresh"]


async def test_old_media_expires(bot):
    await bot.private().ask(Image(PNG + b"old"))
    (old,) = (folder := bot.home / "data/media").iterdir()
    os.utime(old, (time.time() - 31 * DAY,) * 2)
    await bot.private().ask(Image(PNG + b"new"))
    await after(bot, 0)
    assert [path.read_bytes() for path in folder.iterdir()] == [PNG + b"new"]
    assert await bot.private().ask("hi") == "re: hi"


async def test_a_hundred_pictures_are_kept_by_reference_within_a_bound_and_not_sent_again(bot):
    await bot.configure('[media]\nfolder_mb = 2\n[log]\nlevel = "debug"')
    for number in range(100):
        picture = base64.b64encode(PNG + bytes([number]) * 100_000).decode()
        await bot.private().ask("look", Image(f"base64://{picture}"), raw_message={"file": picture})
    await bot.private().ask("hi")
    await saved(bot)

    assert 0 < sum(path.stat().st_size for path in (bot.home / "data/media").iterdir()) <= 2 * 2**20
    assert (
        max(query(bot.home, "SELECT length(messages) FROM turns UNION SELECT length(body) FROM inbox")) < 2000
    )
    assert len(bot.log) < 100_000
    assert sum(len(message.get("images", ())) for message in bot.model.last.messages) == 1
