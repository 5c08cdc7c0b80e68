"""`roost store copy`, and backups of a bot on PostgreSQL."""

import random
import subprocess
import sys

import pytest

from core.chat import Image
from core.store import StoreError
from core.store.postgres.copying import copy_store
from core.testing import TestBot
from tests.database import query, rows, saved
from tests.files import PNG, ROOT
from tests.processes import run_roost

pytestmark = pytest.mark.slow

ODD = "nul\0 one\1\2 back\\u0000 'quote' ? :name %s 词"
TABLES = [
    "inbox",
    "turns",
    "transcript",
    "outbox",
    "plugin_values",
    "passages",
    "passage_words",
    "usage",
    "requests",
]


def contents(path):
    return {table: sorted(rows(path, f"SELECT * FROM {table}"), key=repr) for table in TABLES}


async def fill(bot):
    await bot.private().ask(f"my heron is Quokka {ODD}", Image(PNG), message_id=ODD)
    await bot.app.host.store.values_of("p").set(ODD, [ODD, 0.1 + 0.2])
    await bot.app.host.store.index_of("p", lambda: None).put("c", "1", [f"白鹭在湖边 {ODD}", "hens"] * 300)
    await saved(bot)


async def assert_remembers(bot):
    await bot.start()
    try:
        store = bot.app.host.store
        assert await bot.private().ask("again", message_id=ODD) == "", "a duplicate"
        await bot.private().ask("who?", message_id=str(random.random()))
        assert f"Quokka {ODD}" in bot.model.last.text
        assert await store.values_of("p").items() == {ODD: [ODD, 0.1 + 0.2]}
        await (index := store.index_of("p", lambda: None)).put("c", "2", ["a fox"])
        assert [(await index.search("c", word))[0].text[:4] for word in ("白鹭", "fox")] == [
            "白鹭在湖",
            "a fo",
        ]
        assert [path.read_bytes() for path in store.media.folder.iterdir()] == [PNG]
    finally:
        await bot.stop()


async def test_a_home_goes_there_and_back_whole(bot, postgres_server, tmp_path):
    url = postgres_server.new_database("template0")
    await fill(bot)
    assert "already running" in (await run_roost(bot.home, "store", "copy", url)).err
    await bot.stop()
    before = contents(bot.home / "data/roost.db")
    assert "verified" in (await run_roost(bot.home, "store", "copy", url)).out

    other = TestBot(tmp_path / "other")
    await other.configure(f'[store]\nurl = "{url}"')
    assert "verified" in (await run_roost(other.home, "store", "copy", "sqlite")).out
    assert contents(other.home / "data/roost.db") == before
    await assert_remembers(other)
    assert "data/roost.db is not in use" in other.log
    await other.configure('[store]\nurl = ""')
    await assert_remembers(other)


async def test_nothing_is_overwritten_unasked_or_under_a_running_bot(bot, postgres_url, tmp_path):
    await bot.private().ask("on SQLite")
    await bot.stop()
    other = TestBot(tmp_path / "other")
    await other.configure(f'[store]\nurl = "{postgres_url}"')
    await other.start()
    await other.private().ask("on PostgreSQL")
    for ends in ((postgres_url, ""), ("", postgres_url)):
        with pytest.raises(StoreError, match="Stop every process"):
            copy_store(bot.home, *ends, replace=True)
    await other.stop()
    for ends in ((postgres_url, ""), ("", postgres_url)):
        with pytest.raises(StoreError, match="Add --replace"):
            copy_store(bot.home, *ends, replace=False)

    kept = copy_store(bot.home, "", postgres_url, replace=True).replaced
    assert "on PostgreSQL" in str(query(kept, "SELECT messages FROM turns"))
    assert query(other.home, "SELECT messages FROM turns") == query(bot.home, "SELECT messages FROM turns")
    kept = copy_store(bot.home, postgres_url, "", replace=True).replaced
    assert "on SQLite" in str(query(kept, "SELECT messages FROM turns"))


async def test_a_copy_that_differs_is_undone(bot, postgres_server, postgres_url):
    await bot.private().ask("hello")
    await bot.stop()
    query(bot.home, "UPDATE turns SET input_tokens = 1.5")  # PostgreSQL rounds it.
    with pytest.raises(StoreError, match='"turns" differs'):
        copy_store(bot.home, "", postgres_url, replace=False)
    assert postgres_server.run("SELECT count(*) FROM turns", postgres_url.rpartition("/")[2]) == [(0,)]


@pytest.mark.parametrize("store_url", ["postgres"], indirect=True)
async def test_a_backup_of_a_running_bot_fills_a_new_database(bot, postgres_server, tmp_path):
    await fill(bot)
    next((bot.home / "data/media").iterdir()).unlink()  # As on a machine that has not fetched it.
    assert (await run_roost(bot.home, "backup", tmp_path / "all.zip")).status == 0

    other = TestBot(tmp_path / "other")
    assert "roost store copy postgresql" in (await run_roost(other.home, "restore", tmp_path / "all.zip")).out
    await other.configure(f'[store]\nurl = "{postgres_server.new_database("template0")}"')
    assert "verified" in (await run_roost(other.home, "store", "copy", "postgresql")).out
    await assert_remembers(other)


async def test_errors_name_the_next_step_and_never_the_password(postgres_server, tmp_path):
    url = f"postgresql://ann:s3cret@127.0.0.1:{postgres_server.port}/ready"
    await (bot := TestBot(tmp_path)).start()
    await bot.stop()
    assert "Set url under [store]" in (await run_roost(tmp_path, "store", "copy", "sqlite")).err
    (tmp_path / "config.toml").write_text(f'[store]\nurl = "{url}"')
    for command, cause in [
        (["store", "copy", url.replace("postgresql", "mysql")], "URL is either"),
        (["store", "copy", url], "password authentication failed"),
        (["backup"], "password authentication failed"),
        (["doctor"], "password authentication failed"),
        ([], "password authentication failed"),
    ]:
        ran = await run_roost(tmp_path, *command)
        assert (ran.status, cause in ran.out + ran.err, "s3cret" in ran.out + ran.err) == (1, True, False), (
            ran
        )


def test_without_the_extra_the_error_says_how_to_install_it(tmp_path):
    (tmp_path / "config.toml").write_text('[store]\nurl = "postgresql://roost@127.0.0.1/roost"')
    program = "import sys; sys.modules['psycopg'] = None; from core.cli import main; main()"
    command = [sys.executable, "-c", program, "--home", tmp_path, "trace"]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stderr
    assert said.startswith('Error: PostgreSQL needs the "postgres" extra. Install it with')
