"""Formats, damage, a full disk and other writers."""

import asyncio
import errno
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from core.base.errors import RoostError
from core.base.files import write_atomically
from core.chat import MessageChain
from core.store import Store
from core.store.sqlite import database, schema
from core.testing import TestBot
from tests.chatting import texts
from tests.database import query
from tests.processes import run_roost

NEWEST = len(list(schema.MIGRATIONS.glob("*.sql")))


@pytest.fixture
def old_home(tmp_path):
    """Format 1: a finished turn, a turn cut off after its tool call, an unsent answer, a plugin's value."""
    (tmp_path / "home/data").mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("format-1.db"), tmp_path / "home/data/roost.db")
    return tmp_path / "home"


async def refusal(home):
    """What opening the store says. It must leave the file as it is."""
    before = (home / "data/roost.db").read_bytes()
    with pytest.raises(RoostError) as caught:
        async with Store(home).open():
            pass
    assert (home / "data/roost.db").read_bytes() == before
    return str(caught.value)


async def test_format_1_is_backed_up_and_upgraded_and_its_work_is_finished(old_home, tmp_path):
    bot = TestBot(old_home)
    await bot.configure("[chat]\nmax_age = 0\n[retention]\noutbox = 0")
    await bot.start()
    try:
        await bot.settle()
        assert texts(bot, bot.private("bob")) == ["re: receipt 7"]
        assert texts(bot, bot.private("cy")) == ["re: still there?"]
        await bot.private().ask("my name?", message_id="new")
        assert "我叫 Alice" in bot.model.last.text
        assert await bot.app.host.store.values_of("shop").get("paid") == 1
        await bot.restart()
    finally:
        await bot.stop()
    assert query(old_home, "PRAGMA user_version") == [NEWEST]
    (backup,) = (old_home / "data/backups").iterdir()
    Store(tmp_path / "rolled back").restore(backup)
    assert query(tmp_path / "rolled back", "PRAGMA user_version") == [1]
    assert query(tmp_path / "rolled back", "SELECT count(*) FROM outbox") == [1]


async def test_nothing_is_migrated_without_a_backup(old_home):
    (old_home / "data/backups").write_text("a file is in the way")
    assert "no backup could be made" in await refusal(old_home)


async def test_a_migration_that_fails_leaves_the_old_format(old_home, tmp_path, monkeypatch):
    scripts = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    (scripts / "9999_faulty.sql").write_text("DROP TABLE turns; DROP TABLE no_such;")
    monkeypatch.setattr(schema, "MIGRATIONS", scripts)
    assert "no_such" in await refusal(old_home)


@pytest.mark.slow
async def test_nothing_migrates_under_a_running_bot(old_home):
    with Store(old_home).lock():
        for command in (["trace"], ["backup"], ["export"], ["inbox", "list"]):
            assert (await run_roost(old_home, *command)).status == 0
        with pytest.raises(RoostError, match="already running"):
            await Store(old_home).open(guest=True).__aenter__()
    assert query(old_home, "PRAGMA user_version") == [1]


async def test_a_newer_format_is_refused_untouched(old_home):
    query(old_home, f"PRAGMA user_version = {NEWEST + 1}")
    assert "newer Roost" in await refusal(old_home)
    with pytest.raises(RoostError, match="newer Roost"):
        await Store(old_home).open(read_only=True).__aenter__()


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: b"junk" * 999, lambda data: data[:9000]],
    ids=["empty", "junk", "cut"],
)
async def test_a_damaged_file_is_named_and_left_alone(old_home, damage):
    (path := old_home / "data/roost.db").write_bytes(damage(path.read_bytes()))
    said = await refusal(old_home)
    assert str(path) in said
    assert "roost restore" in said


async def test_damage_that_shows_later_stops_the_bot_with_a_word_to_the_admin(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "RETRY_PAUSE", 0.01)
    bot = TestBot(tmp_path)
    await bot.configure("[limits]\nshutdown_timeout = 0")
    await bot.start()
    await bot.stop()
    (page,) = query(tmp_path, "SELECT rootpage FROM sqlite_master WHERE name = 'turns_by_chat'")
    with (tmp_path / "data/roost.db").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    await bot.start()
    await bot.private().say("hello")

    assert "damaged" in (await bot.private("admin").next()).text
    await bot.app.wait()
    with pytest.raises(RoostError, match=r"roost\.db.*roost restore"):
        await bot.stop()


async def test_on_a_full_disk_a_message_is_not_acknowledged_until_it_is_saved(bot):
    store = bot.app.host.store._database
    await store.write(lambda db: db.execute("PRAGMA max_page_count = 1").fetchall())
    saying = asyncio.create_task(bot.private().say("long " * 9000))

    assert "disk is full" in (await bot.private("admin").next()).text
    assert not saying.done()
    await store._writer.run(lambda db: db.execute("PRAGMA max_page_count = 99999").fetchall())
    await saying
    assert len(await bot.private().replies()) == 1
    assert store.problem is None


async def test_fifty_chats_finish_while_another_program_holds_the_write_lock(bot, monkeypatch):
    monkeypatch.setattr(database, "LOCKED_ATTEMPTS", 10**6)
    release, chats = asyncio.Event(), [bot.private(f"user{n}") for n in range(50)]

    async def held(_):
        await release.wait()
        return "done"

    bot.model.default = held
    await asyncio.gather(*(chat.say("hello") for chat in chats))
    await bot.until(lambda: len(bot.model.requests) == 50)
    writer, begun = bot.app.host.store._database._writer, []
    await writer.execute("PRAGMA busy_timeout = 1")
    await writer.set_trace_callback(begun.append)
    with closing(sqlite3.connect(bot.home / "data/roost.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        begun.clear()
        release.set()
        await bot.until(lambda: begun.count("BEGIN IMMEDIATE") >= 2)
        assert len(await bot.app.host.store.browser.messages(limit=99)) == 50
        assert bot.platform.sent == []
    await bot.settle()

    assert [sent.text for sent in bot.platform.sent] == ["done"] * 50
    assert len(await bot.app.host.store.browser.turns(limit=99)) == 50


async def test_a_faulty_write_fails_alone(tmp_path):
    async with Store(tmp_path).open() as store:
        faulty = store._database.write(lambda db: db.execute("DELETE FROM no_such"))
        store._database.write(lambda db: None, then=lambda _: 1 / 0)
        await store.values_of("p").set("key", "value")
        assert isinstance(faulty.exception(), sqlite3.OperationalError)
        assert await store.values_of("p").get("key") == "value"


@pytest.mark.parametrize(
    ("owner", "step", "code", "left"),
    [(os, "fsync", errno.ENOSPC, "old"), (Path, "replace", errno.EBUSY, "new")],
)
def test_a_saved_file_is_the_old_or_the_new_on_a_full_disk_or_its_own_mount(
    tmp_path, monkeypatch, owner, step, code, left
):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    (path := tmp_path / "config.toml").write_text("old")
    monkeypatch.setattr(owner, step, fail)
    if left == "old":
        with pytest.raises(OSError, match="No space"):
            write_atomically(path, b"new")
    else:
        write_atomically(path, b"new")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("config.toml", left)]


async def test_a_transaction_is_all_or_nothing_and_is_finished_for_a_caller_that_has_gone(tmp_path):
    async with Store(tmp_path).open() as store:
        entry = store.outbox.new_entry("test:dm:a", MessageChain.of("hi"))
        commits = []
        for name, entries in (("first", [entry]), ("faulty", [entry]), ("last", [])):
            transaction = store.transaction()
            transaction.set_value("p", name, 1)
            transaction.send(entries)
            commits.append(transaction.commit())
        commits[0].cancel()
        await commits[2]
        assert commits[1].exception()
        assert await store.values_of("p").keys() == ["first", "last"]
        assert [(each.id, each.created) for each in await store.outbox.pending()] == [
            (entry.id, entry.created)
        ]
