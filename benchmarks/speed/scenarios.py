"""Each scenario gives figures by host, then by name."""

from __future__ import annotations

import asyncio
import statistics
import sys
import tempfile
from collections import defaultdict
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks.speed import on_astrbot
from benchmarks.speed.hosts import ANSWER, QUESTION, Host, Script, hosting
from core.chat import Message, MessageChain
from core.store import Store

Figures = dict[str, dict[str, float]]

ROUNDS = 5
CHATS = range(1000, 1050)
NONEBOT = ["nonebot2[aiohttp]==2.5.0", "nonebot-adapter-onebot==2.4.6"]
ASTRBOT = [f"astrbot=={on_astrbot.VERSION}"]

PLUGIN = """
from core.plugin import BasePlugin, on

class Idle(BasePlugin):
    @on.im_message()
    async def message(self, event): ...
    @on.im_batch_message()
    async def batch(self, event): ...
    @on.llm_request()
    async def request(self, event, request, tags): ...
    @on.llm_response()
    async def response(self, event, response): ...
"""


async def compare() -> Figures:
    """The hosts take turns, round after round, so that a slow minute hits them all. Medians."""
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        astrbot = await _install(folder / "AstrBot", ">=3.12", ASTRBOT)
        nonebot = await _install(folder / "NoneBot2", sys.executable, NONEBOT)
        homes = {
            "relay": hosting(Script, "relay.py"),
            "relay, with libraries": hosting(Script, "relay_with_libraries.py"),
            "Roost": hosting(),
            "NoneBot2": hosting(Script, "on_nonebot.py", nonebot),
            "AstrBot": hosting(on_astrbot.AstrBot, astrbot),
            "Roost, 50 plugins": hosting(),
            "Roost, 1M messages": hosting(),
        }
        hosts = {name: await stack.enter_async_context(each) for name, each in homes.items()}
        for number in range(50):
            (plugin := hosts["Roost, 50 plugins"].home / f"data/plugins/p{number}").mkdir(parents=True)
            (plugin / "main.py").write_text(PLUGIN)
        await _store_messages(hosts["Roost, 1M messages"].home, 1_000_000)
        readings: dict[str, list[dict[str, float]]] = defaultdict(list)
        for host in hosts.values():
            await _warm_up(host)
        for _ in range(ROUNDS):
            for name, host in hosts.items():
                readings[name].append(await _one_round(host))
    return {
        name: {key: statistics.median(each[key] for each in rounds) for key in rounds[0]}
        for name, rounds in readings.items()
    }


async def crowd() -> Figures:
    """5,000 chats ask at once, and the model takes two seconds. A lost message is an error."""
    figures = {}
    for name, home in (("relay", hosting(Script, "relay.py")), ("Roost", hosting())):
        async with home as host:
            await host.boot()
            host.model_delay = 2
            waits = await asyncio.gather(*map(host.ask, range(100, 5100)))
            figures[name] = {"p99 s": statistics.quantiles(waits, n=100)[98], "MB": host.megabytes()}
    return figures


async def endure() -> Figures:
    """A minute of idling, then 200,000 turns across 20,000 chats."""
    async with hosting() as host:
        await host.boot()
        await asyncio.sleep(5)
        before = host.cpu_seconds()
        await asyncio.sleep(60)
        figures = {"idle % of a core": (host.cpu_seconds() - before) / 60 * 100}
        for lap in range(1, 11):
            for first in range(100, 20_100, 100):
                await host.converse(range(first, first + 100))
            if lap in (1, 2, 5, 10):
                figures[f"MB at {lap * 20_000} turns"] = host.megabytes()
    return {"Roost": figures}


async def _warm_up(host: Host) -> None:
    """Let it write its byte code and its database, and fill the chats' histories."""
    await host.boot()
    await host.converse(CHATS, turns=on_astrbot.HISTORY_TURNS)
    await host.kill()


async def _one_round(host: Host) -> dict[str, float]:
    figures = {"start s": await host.boot()}
    await asyncio.sleep(1.5)
    figures["idle MB"] = host.megabytes()
    figures["alone ms"] = statistics.median([await host.ask(CHATS[0]) for _ in range(100)]) * 1000
    figures["CPU ms a turn"] = await host.converse(CHATS, turns=3, seconds=2)
    await host.kill()
    return figures


async def _install(folder: Path, base: str, packages: list[str]) -> Path:
    """Make an environment from the Python that `base` names, and return the environment's own Python."""
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    create = ["venv", "--no-python-downloads", "--no-project", "-p", base, folder]
    for arguments in (create, ["pip", "install", "-p", python, *packages]):
        uv = await asyncio.create_subprocess_exec(sys.executable, "-m", "uv", "-q", *arguments)
        if await uv.wait():
            raise SystemExit(f"{folder.name} could not be installed. It needs PyPI and Python {base}.")
    return python


async def _store_messages(home: Path, count: int) -> None:
    """Questions and their answers, across 10,000 chats that include those which the benchmark uses."""
    exchange = [{"role": "user", "content": QUESTION}, {"role": "assistant", "content": ANSWER}]
    message = Message("", "1", MessageChain.of(QUESTION), 0)
    async with Store(home).open() as store:
        for _ in range(count // 2 // 10_000):
            commits = []
            for user in range(10_000):
                entry = store.inbox.new_entry(f"qq:dm:{user}", message)
                turn = store.turns.new_record(entry.sid, [entry.id])
                turn.messages, turn.outcome = exchange, "answered"
                transaction = store.transaction()
                transaction.save_turn(turn)
                commits += [store.inbox.accept(entry), transaction.commit()]
            await asyncio.gather(*commits)
