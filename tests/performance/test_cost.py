"""What a turn and a start cost, as far as that can be counted. Times are for benchmarks/."""

import asyncio
import gc

from benchmarks.speed.hosts import hosting
from core.loader.adapter_types import bundled_types

LISTER = """
import pathlib, sys
from core.plugin import BasePlugin, on

class Lister(BasePlugin):
    @on.llm_response()
    async def note(self, event, response):
        found = [name for name, module in list(sys.modules.items()) if getattr(module, "__file__", None)]
        pathlib.Path("modules.txt").write_text(" ".join(found))
"""

ONLY_WHEN_USED = (
    *("chardet", "html_to_markdown", "prometheus_client", "psycopg", "core.store.postgres", "core.cluster"),
    *("cronsim", "dotenv", "jinja2", "jsonschema", "markdown_it", "mcp", "packaging"),
    *("prompt_toolkit", "psutil", "pypdf", "rich", "tomlkit", "yaml", "numpy", "fastapi", "docstring_parser"),
    *("greenlet", "statistics"),
    *(f"core.adapter.{name}" for name in ("api", "live")),
    *(f"core.builtin.{name}" for name in ("pieces", "reminders.when")),
    *(f"core.store.{name}" for name in ("blocking", "browse", "erasure", "redaction")),
    *("core.host.installing", "core.loader.settings_schema"),
    *(f"adapters.{name}" for name in bundled_types() if name != "onebot"),
    *("vodozemac", "telegram", "discord", "slack_sdk"),
    *(f"core.formats.{name}" for name in ("aworld", "kira.host", "mcp", "skill", "taskweaver", "workbench")),
    *(f"core.provider.{name}" for name in ("anthropic", "coaching", "gemini", "local", "probe")),
    *(
        "core.builtin.interpreter",
        "core.builtin.planner",
        "core.cli.commands",
        "core.web.api",
        "core.workers",
    ),
)


async def test_a_start_and_a_first_turn_import_nothing_that_they_do_not_use():
    async with hosting() as host:
        (folder := host.home / "data/plugins/lister").mkdir(parents=True)
        (folder / "main.py").write_text(LISTER)
        await host.boot()
        modules = (host.home / "modules.txt").read_text().split()
    assert {"adapters.onebot", "core.provider.openai", "core.builtin.memory"} <= set(modules)
    assert [name for name in modules if f"{name}.".startswith(tuple(f"{n}." for n in ONLY_WHEN_USED))] == []


async def test_a_plain_turn_takes_three_commits_and_no_other_hop_to_a_thread(bot, monkeypatch):
    """One takes the message in, one holds the answer with the history, and one records the delivery."""
    loop, database, hops, costs = asyncio.get_running_loop(), bot.app.host.store._database, [], []
    come_back = loop.call_soon_threadsafe
    monkeypatch.setattr(loop, "call_soon_threadsafe", lambda *a, **k: (hops.append(a), come_back(*a, **k))[1])
    for _ in range(30):
        commits, hops[:] = database.commits, []
        await bot.private().ask("hello")
        costs.append((database.commits - commits, len(hops)))
    assert min(costs[-10:]) == (3, 3)  # The least: a chore of the bot's may fall into any one turn.


async def test_chats_that_talk_at_once_share_their_commits(bot):
    chats, database = [bot.private(f"user{number}") for number in range(200)], bot.app.host.store._database
    before = database.commits
    assert await asyncio.gather(*(chat.ask("hello") for chat in chats)) == ["re: hello"] * 200
    assert database.commits - before < 100


async def test_a_turn_leaves_no_cycles_for_the_garbage_collector(bot):
    """Collecting them took a twentieth of a turn's CPU, and a sixth more memory."""
    await bot.private().ask("hello")
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        for text in ("hello", "/id", "hello"):
            await bot.private().ask(text)
        await bot.settle()
        gc.collect()
        ours = {type(each).__name__ for each in gc.garbage if type(each).__module__.startswith("core.")}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert ours == set()


async def test_a_burst_of_messages_is_committed_in_portions(bot):
    """Else every turn of it would start in one step of the event loop."""
    store = bot.app.host.store
    before = store._database.commits
    await asyncio.gather(*(store.transaction().commit() for _ in range(1000)))
    assert store._database.commits - before >= 10
