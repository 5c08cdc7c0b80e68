"""Messages, edits, outages and crashes in any order: every accepted message is answered, in order.

A crash is placed just before or just after one of the store's commits. At that instant the database and
the outside world are noted; the bot is then stopped, and both are wound back to what was noted.
"""

import asyncio
import itertools
import os
import re
import sqlite3
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from core.llm import ProviderAPIError
from core.store import Store
from core.store.postgres.address import Address
from core.store.postgres.copying import snapshot
from core.store.postgres.transfer import connected, from_file
from core.testing import TestBot, call

EXAMPLES = int(os.environ.get("ROOST_EXAMPLES", "15"))
USERS = ["ann", "bob", "cy"]

CONFIG = """
    [models]
    default = ["scripted:flaky", "scripted:model"]
    [limits]
    shutdown_timeout = 0
"""

PLUGIN = """
import uuid
from core.plugin import BasePlugin, on, register

class Shop(BasePlugin):
    @register.tool
    async def pay(self, event) -> str:
        "Pay, and give a receipt."
        return uuid.uuid4().hex

    @register.command
    async def echo(self, event, mark: str):
        return f"echo {mark}"

    @on.llm_response()
    async def stamp(self, event, response):
        if response.text_response:
            response.text_response += " [vVERSION]"
"""
# With such a handler a turn sends its messages one by one, which is another path through the outbox.
WATCHING = """
    @on.message_sent()
    async def watch(self, event, *_): ...
"""

STEPS = st.one_of(
    st.tuples(st.just("say"), st.sampled_from(USERS), st.sampled_from(["hello", "pay", "/echo"])),
    st.tuples(st.just("say"), st.sampled_from(USERS), st.just("pay")),
    st.tuples(st.just("edit"), st.sampled_from(["plain", "watching", "broken"])),
    st.tuples(st.just("platform"), st.booleans()),
    st.tuples(st.just("model"), st.sampled_from(["up", "failing", "hanging"])),
    st.tuples(st.just("crash_after"), st.integers(0, 15)),
    st.tuples(st.just("run"), st.integers(1, 5)),
    st.tuples(st.just("restart")),
)


def marks(text):
    return [int(mark) for mark in re.findall(r"#(\d+)", text)]


class OnSqlite:
    url = ""

    def writer(self, store):
        return store._database._writer

    def note(self, home):
        with closing(sqlite3.connect(home / "data/roost.db")) as database:
            database.backup(copy := sqlite3.connect(":memory:"))
        return copy

    def wind_back(self, home, copy):
        with closing(copy), closing(sqlite3.connect(home / "data/roost.db")) as database:
            copy.backup(database)


class OnPostgres:
    def __init__(self, url):
        self.url = url

    def writer(self, store):
        return store._database.session

    def note(self, home):
        snapshot(self.url, home, copy := home / f"{uuid4()}.db")
        return copy

    def wind_back(self, home, copy):
        with connected(Address(self.url)) as database:
            from_file(database, copy, home / "data/media")


class Scenario:
    def __init__(self, home, database):
        self.bot = TestBot(home)
        self._database = database
        self.bot.model.default = self._answer
        self.messages = []
        self.acknowledged = []
        self.receipts = []
        self.crashes = 0
        self._versions = itertools.count()
        self._good_code = ""
        self._is_failing = False
        self._model_is_up = asyncio.Event()
        self._model_is_up.set()
        self._edges_left = None
        self._noted = None

    async def play(self, steps):
        await self.bot.configure(f'{CONFIG}\n[store]\nurl = "{self._database.url}"')
        await self.edit("plain")
        await self._start()
        try:
            for name, *arguments in steps:
                await getattr(self, name)(*arguments)
                await self._recover()
            await self.model("up")
            await self.platform(True)
            await self.bot.settle()
            while await self._recover():
                await self.bot.settle()
        finally:
            await self.bot.stop()
        await self._check()

    async def say(self, user, text):
        self.messages.append((user, text))
        await self._deliver(len(self.messages) - 1)

    async def edit(self, kind):
        code = PLUGIN.replace("VERSION", str(next(self._versions))) + WATCHING * (kind == "watching")
        self._good_code = self._good_code if kind == "broken" else code
        await self.bot.install("shop", "def broken(:" if kind == "broken" else code)

    async def platform(self, is_up):
        self.bot.platform.set_online(is_up)

    async def model(self, state):
        self._is_failing = state == "failing"
        (self._model_is_up.clear if state == "hanging" else self._model_is_up.set)()

    async def crash_after(self, edges):
        """Crash at this many edges of commits from now. Each commit has two."""
        self._edges_left = edges

    async def run(self, commits):
        for _ in range(commits):
            await self.bot.app.host.store.flush()

    async def restart(self):
        await self.bot.stop()
        if not await self._recover():
            await self._start()

    async def _start(self):
        await self.bot.install("shop", self._good_code)
        await self.bot.start()
        writer = self._database.writer(self.bot.app.host.store)
        commit = writer.run

        async def watched(operation):
            self._pass_edge()
            result = await commit(operation)
            self._pass_edge()
            return result

        writer.run = watched

    def _pass_edge(self):
        if self._edges_left == 0 and not self._noted:
            self._noted = (
                self._database.note(self.bot.home),
                [(log, len(log)) for log in (self.bot.platform.sent, self.acknowledged, self.receipts)],
            )
        self._edges_left = self._edges_left - 1 if self._edges_left else None

    async def _recover(self):
        if not self._noted:
            return False
        await self.bot.stop()
        (copy, logs), self._noted = self._noted, None
        self._database.wind_back(self.bot.home, copy)
        for log, length in logs:
            del log[length:]
        self.crashes += 1
        await self._start()
        for mark in sorted(set(range(len(self.messages))) - set(self.acknowledged)):
            await self._deliver(mark)  # As a platform does with what was never acknowledged.
        return True

    async def _deliver(self, mark):
        user, text = self.messages[mark]
        await self.bot.private(user).say(f"{text} #{mark}", message_id=f"m{mark}")
        self.acknowledged.append(mark)

    async def _answer(self, request):
        if self._is_failing and request.model == "flaky":
            raise ProviderAPIError("it is down", "unavailable")
        question = [message["content"] for message in request.messages if message["role"] == "user"][-1]
        question = re.sub(r"\[You sent this.*", "", question)  # It is shown what /echo has said.
        self.receipts += [(marks(question)[0], step, receipt) for step, receipt in enumerate(request.results)]
        await self._model_is_up.wait()
        if "pay" in question and len(request.results) < 2:
            return call("pay")
        return "re: " + " ".join(f"#{mark}" for mark in marks(question))

    async def _check(self):
        sent = [each for each in self.bot.platform.sent if each.sid != "test:dm:admin"]
        async with Store(self.bot.home, url=self._database.url).open(read_only=True) as store:
            aside = [int(each.message.message_id[1:]) for each in await store.browser.set_aside()]
        assert not aside or self.crashes >= 3
        # A repeat has the same key, so a platform that honours keys shows each answer once.
        shown = {each.key: each for each in sent}.values()
        answered = [mark for each in shown for mark in marks(each.text)]
        assert sorted(answered + aside) == list(range(len(self.messages)))
        for user in USERS:
            own = [each.text for each in shown if each.sid == f"test:dm:{user}"]
            assert sum(each.sid == f"test:dm:{user}" for each in sent) - len(own) <= self.crashes
            answers = [text for text in own if not text.startswith("echo")]
            order = marks(" ".join(answers))
            assert order == sorted(order)
            assert all(self.messages[mark][0] == user for mark in order)
            assert all(text.count("[v") == 1 for text in answers)
        runs = Counter((mark, step) for mark, step, _ in set(self.receipts))
        assert set(runs.values()) <= {1}, "a finished tool call ran again"
        assert not self.bot.model.objections


@pytest.fixture(params=["sqlite", "postgres"])
def play(request, tmp_path):
    database = OnSqlite()
    if request.param == "postgres":
        database = OnPostgres(request.getfixturevalue("postgres_url"))
        empty = database.note(tmp_path)

    def played(steps):
        with tempfile.TemporaryDirectory() as home:
            if database.url:
                database.wind_back(Path(home), empty)
            scenario = Scenario(Path(home), database)
            asyncio.run(scenario.play(steps))
        return scenario

    return played


@pytest.mark.slow
@pytest.mark.timeout(max(120, 8 * EXAMPLES))
@seed(20261225)
@settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
@given(steps=st.lists(STEPS, min_size=8, max_size=30))
def test_any_interleaving_keeps_the_promises(play, steps):
    play(steps)


@pytest.mark.slow
def test_a_crash_at_each_commit_of_a_conversation_keeps_the_promises(play):
    conversation = [("say", "ann", "pay"), ("say", "bob", "/echo"), ("say", "ann", "hello")]
    edges = next(
        edges for edges in itertools.count() if not play([("crash_after", edges), *conversation]).crashes
    )
    assert edges >= 16
