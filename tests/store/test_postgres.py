"""What is particular to PostgreSQL: its format, its address, and processes that share it."""

import asyncio
import math
import os
import sqlite3
import threading
from contextlib import AsyncExitStack, closing
from functools import partial
from itertools import count

import pytest

from core.chat import MessageChain
from core.store import Store, StoreError
from core.store.postgres import database, schema
from core.testing.clock import ManualClock
from tests.processes import run_roost
from tests.store.test_index import Embedder

pytestmark = pytest.mark.slow

OWN_TABLES = {"roost_format", "processes", "media"}
TYPES = {"bigint": "INTEGER", "double precision": "REAL", "text": "TEXT", "bytea": "BLOB"}
PASSWORD = "s3cret-horse"


@pytest.fixture
async def open_store(tmp_path, postgres_url):
    async with AsyncExitStack() as stack:

        async def opened(url=postgres_url, **options):
            return await stack.enter_async_context(Store(tmp_path, url=url, **options).open())

        yield opened


def name_of(url):
    return url.rpartition("/")[2]


async def test_both_databases_have_the_same_format_columns_and_indexes(
    tmp_path, postgres_server, postgres_url
):
    """A change to one folder of migrations needs its twin in the other."""
    async with Store(tmp_path).open():
        pass
    with closing(sqlite3.connect(tmp_path / "data/roost.db")) as db:
        (number,) = db.execute("PRAGMA user_version").fetchone()
        columns = db.execute("""
            SELECT m.name, c.name, c.type, NOT (c."notnull" OR c.pk), c.dflt_value, c.pk > 0
            FROM sqlite_master m, pragma_table_info(m.name) c
            WHERE m.type = 'table' AND m.name NOT LIKE 'passage_words%' ORDER BY m.name, c.cid""").fetchall()
        indexes = db.execute("SELECT sql FROM sqlite_master WHERE type = 'index' AND sql NOT NULL").fetchall()
    theirs = postgres_server.run(
        """SELECT table_name, column_name, data_type, is_nullable = 'YES',
                  split_part(column_default, '::', 1),
                  EXISTS (SELECT FROM information_schema.key_column_usage k WHERE constraint_name LIKE '%pkey'
                          AND (k.table_name, k.column_name) = (c.table_name, c.column_name))
           FROM information_schema.columns c JOIN information_schema.tables USING (table_schema, table_name)
           WHERE table_schema = 'public' AND table_type = 'BASE TABLE' ORDER BY 1, ordinal_position""",
        name_of(postgres_url),
    )
    assert number == schema.newest_format()
    assert columns == [
        (table, column, TYPES[kind], *rest)
        for table, column, kind, *rest in theirs
        if table not in {*OWN_TABLES, "passage_words"}
    ]
    scripts = "".join(path.read_text() for path in schema.MIGRATIONS.iterdir())
    assert [sql for (sql,) in indexes if sql not in scripts] == []


async def test_processes_that_start_at_once_make_the_tables_once(postgres_server, open_store):
    url = postgres_server.new_database("template0")
    stores = await asyncio.gather(*(open_store(url) for _ in range(4)))
    await asyncio.gather(*(s.values_of("p").update("n", lambda n: n + 1, 0) for s in stores * 10))
    assert await stores[0].values_of("p").get("n") == 40


async def test_a_command_upgrades_nothing_under_a_running_bot(
    tmp_path, postgres_server, postgres_url, open_store
):
    running = await open_store()
    postgres_server.run("UPDATE roost_format SET number = number - 1", name_of(postgres_url))
    with pytest.raises(StoreError, match="Start this version's bot first"):
        async with Store(tmp_path, url=postgres_url).open(guest=True):
            pass
    assert await running.cluster.try_lease("qq")


async def test_a_newer_format_is_refused(postgres_server, postgres_url, open_store):
    postgres_server.run("UPDATE roost_format SET number = number + 1", name_of(postgres_url))
    with pytest.raises(StoreError, match="newer Roost"):
        await open_store()


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://ann:{password}@{place}/ready", "password authentication failed"),
        ("postgresql://ann@{place}/ready?password={password}", "password authentication failed"),
        ("postgresql://roost:{password}@{place}/no_such", "does not exist"),
        ("postgresql://roost:{password}%zz@{place}/ready", "cannot be read"),
        ("postgresql://roost:{password}@{place}/ready?sslmod=x", "cannot be read"),
        ("postgresql://roost:{password}@{place}", "cannot be read"),
    ],
)
async def test_a_wrong_url_is_explained_without_its_password(postgres_server, open_store, url, cause):
    with pytest.raises(StoreError, match=cause) as caught:
        await open_store(url.format(password=PASSWORD, place=f"127.0.0.1:{postgres_server.port}"))
    assert PASSWORD not in str(caught.value)


@pytest.mark.parametrize("password", ["a@{}", "{}/a", "a/{}", "a@{}/b"])
def test_a_password_that_was_not_escaped_is_not_taken_for_a_host(tmp_path, password):
    with pytest.raises(StoreError, match="write @ as %40") as caught:
        Store(tmp_path, url=f"postgresql://roost:{password.format(PASSWORD)}@127.0.0.1/roost")
    assert PASSWORD not in str(caught.value)


async def test_a_lease_has_one_holder_and_the_next_ones_ids_follow_although_its_clock_is_behind(open_store):
    (behind := ManualClock()).advance(-3600)
    first, second = await open_store(), await open_store(clock=behind)
    for name, store in (("first", first), ("second", second)):
        await store.cluster.join(name, "", "same")
    assert [await store.cluster.try_lease("qq") for store in (first, first, second)] == [True, True, False]
    assert [(each.name, each.leases) for each in await second.cluster.processes()] == [
        ("first", ["qq"]),
        ("second", []),
    ]
    await first.turns.append("qq:dm:1", [{"role": "user", "content": "earlier"}])
    await first.cluster.release("qq")
    assert await second.cluster.try_lease("qq")
    await second.turns.append("qq:dm:1", [{"role": "user", "content": "later"}])
    assert [turn[0]["content"] for turn in await second.turns.read("qq:dm:1", 9)] == ["earlier", "later"]
    ids = [store.outbox.new_entry("qq:dm:1", MessageChain()).id for store in (first, second) * 500]
    assert len(set(ids)) == len(ids)


async def test_a_notification_comes_with_its_transaction(open_store):
    first, second, heard = await open_store(), await open_store(), asyncio.Queue()
    second.cluster.listen("news", heard.put_nowait)
    entry = first.outbox.new_entry("qq:dm:1", MessageChain.of("hi"))
    for payload, entries in (("failed", [entry, entry]), ({"sid": "qq:dm:1"}, [entry])):
        transaction = first.transaction()
        transaction.notify("news", payload)
        transaction.send(entries)
        await asyncio.gather(transaction.commit(), return_exceptions=True)
    assert await heard.get() == {"sid": "qq:dm:1"}
    assert len(await second.outbox.pending()) == 1


async def test_a_lost_session_fails_its_writes_and_later_ones_wait_for_the_next(postgres_server, open_store):
    problems, lost = [], asyncio.Event()
    store = await open_store(on_problem=problems.append)
    cluster, values = store.cluster, store.values_of("p")
    cluster.on_lost.append(lost.set)
    await cluster.join("one", "", "")
    assert await cluster.try_lease("qq")
    assert await values.keys() == []
    assert cluster.is_sure

    postgres_server.stop()
    try:
        with pytest.raises(StoreError, match="may not have been saved"):
            await values.set("doubtful", 1)
        assert (lost.is_set(), cluster.is_sure, cluster.leases) == (True, False, set())
        waiting = asyncio.create_task(values.set("later", 1))
        assert store.problem in problems
    finally:
        postgres_server.start()
    await waiting
    assert await values.keys() == ["later"]
    assert (store.problem, cluster.is_sure) == (None, True)
    assert [(each.name, each.leases) for each in await cluster.processes()] == [("one", [])]


async def test_attachments_reach_every_process_and_leave_each_when_removed(tmp_path, postgres_url):
    async def names(store):
        await store.media.catch_up()
        return sorted(path.name[21:] for path in store.media.folder.glob("*"))

    first, second = (Store(tmp_path / name, url=postgres_url) for name in "ab")
    async with first.open():
        kept = [await first.media.keep(bytes([n]) * 1000, f"{n}.bin", None, 10**6) for n in range(4)]
        async with second.open():
            assert (second.media.folder / kept[3].name).read_bytes() == b"\3" * 1000
            await second.media.remove([f"data/media/{kept[3].name}"])
            assert await names(first) == ["0.bin", "1.bin", "2.bin"]
        await first.media.sweep(2000, 0)
        await first.media.keep(b"\3" * 1000, "3.bin", None, 10**6)
        async with second.open():
            assert await names(second) == ["1.bin", "2.bin", "3.bin"]
            await second.media.sweep(10**6, 1e-9)
        assert await names(first) == []


async def test_a_search_finds_the_vectors_that_another_process_has_added(open_store):
    first, second = [(await open_store()).index_of("p", Embedder) for _ in range(2)]
    for text, query in (("my hen", "chicken"), ("jam", "marmalade")):
        await first.put("c", text, [text])
        await first.embed()
        assert [each.text for each in await second.search("c", query)] == [text]


async def test_a_key_that_is_too_long_for_an_index_fails_alone(open_store):
    values = (await open_store()).values_of("p")
    long, short = await asyncio.gather(
        values.set(os.urandom(2000).hex(), 1), values.set("k", 1), return_exceptions=True
    )
    assert (type(long), "exceeds" in str(long), short) == (StoreError, True, None)


async def test_doctor_tries_the_database_and_writes_nothing_to_it(postgres_server, tmp_path):
    url = postgres_server.new_database("template0")
    (tmp_path / "config.toml").write_text(f'[store]\nurl = "{url}"')
    assert "has no tables yet" in (await run_roost(tmp_path, "doctor")).out
    assert postgres_server.run("SELECT 1 FROM pg_tables WHERE schemaname = 'public'", name_of(url)) == []


async def test_a_server_that_stops_answering_is_given_up(postgres_server, open_store, monkeypatch):
    sleepers = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    store = await open_store()
    values, session = store.values_of("p"), store._database.session
    stuck = [
        store._database.change(("SELECT pg_sleep(100)", [()])),
        asyncio.create_task(store._database.rows("SELECT pg_sleep(100)")),
    ]
    while len(await asyncio.to_thread(postgres_server.run, sleepers)) < 2:
        pass
    monkeypatch.setattr(database, "uptime", lambda: math.inf)
    assert [type(each) for each in await asyncio.gather(*stuck, return_exceptions=True)] == [StoreError] * 2
    monkeypatch.undo()
    await values.set("key", 1)
    assert (await values.get("key"), session.is_over) == (1, True)


async def test_two_processes_that_lock_rows_in_opposite_orders_both_commit(open_store):
    stores, both_hold_one = [await open_store(), await open_store()], threading.Barrier(2)
    for key in "ab":
        await stores[0].values_of("p").set(key, 0)

    def change(keys, attempts, db):
        for key in keys:
            db.execute("UPDATE plugin_values SET value = value::int + 1 WHERE key = ?", (key,)).fetchall()
            if not next(attempts):
                both_hold_one.wait()

    await asyncio.gather(
        *(
            store._database.write(partial(change, keys, count()))
            for store, keys in zip(stores, ("ab", "ba"), strict=True)
        )
    )
    assert await stores[0].values_of("p").items() == {"a": 2, "b": 2}
