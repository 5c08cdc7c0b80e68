"""Run the real bot under load through kills, reloads and model outages, and count what went wrong.

    python benchmarks/soak.py [--kills 100] [--seed 1] [--outage 60]

This process plays a OneBot platform and an OpenAI-compatible model, on loopback. The platform delivers
nothing twice, so whatever is answered after a kill came out of the bot's own store.
"""

from __future__ import annotations

import argparse
import asyncio
import itertools
import json
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from random import Random

from aiohttp import web

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.harness import Harness
from core.base.fastjson import Json
from core.store import LARGEST_ID, Store

MARK = re.compile(r"#(\d+)#")
FAULTS = (
    "lost",
    "answered_by_two_turns",
    "out_of_order",
    "finished_tools_run_again",
    "not_through_one_version",
    "exits_unasked",
)

PLUGIN = '''
import uuid
from core.plugin import BasePlugin, on, register

def note(file, text):
    with open(file, "a") as ledger:
        ledger.write(text + "\\n")

class Soak(BasePlugin):
    @on.im_message()
    async def seen(self, event):
        note("seen.txt", event.text)

    @register.tool
    async def pay(self, event, marks: str) -> str:
        """Pay, and give a receipt."""
        note("paid.txt", marks)
        return uuid.uuid4().hex

    @on.llm_response()
    async def stamp(self, event, response):
        if response.text_response:
            response.text_response += " [vVERSION]"
'''


class World(Harness):
    """Each message bears a mark, such as #7#, and the model's answer repeats it."""

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.said = 0
        self.sent: list[tuple[int, str]] = []
        """The user and the text of each message from the bot."""
        self.asked: list[int] = []
        self.receipts: dict[str, set[str]] = defaultdict(set)
        self.model_is_away = False
        self.think: Callable[[str], Awaitable[object]] = lambda question: asyncio.sleep(0)

    def config(self) -> Json:
        config = super().config() | {"bot": {"admins": ["qq:1"]}, "web": {"enabled": False}}
        config["providers"]["main"]["stream"] = False
        return config

    def set_up(self) -> None:
        super().set_up()
        (self.home / "data" / "plugins" / "soak").mkdir(parents=True)
        self.edit(PLUGIN.replace("VERSION", "0"))

    def edit(self, code: str) -> None:
        (self.home / "data" / "plugins" / "soak" / "main.py").write_text(code)

    async def say(self, user: int, text: str = "", account: str = "qq") -> int:
        """Returns the message's mark. Raises ConnectionError."""
        if account not in self.sockets:
            raise ConnectionError("the bot is not connected")
        self.said = mark = self.said + 1
        await self.post(user, f"{text} #{mark}#".strip(), mark, account)
        return mark

    def receive(self, user: int, text: str) -> None:
        self.sent.append((user, text))

    async def answer(self, messages: list[Json]) -> Json:
        """A question that says "pay" gets a tool call first."""
        if self.model_is_away:
            raise web.HTTPServiceUnavailable
        question = next(str(each["content"]) for each in reversed(messages) if each["role"] == "user")
        marks = " ".join(f"#{mark}#" for mark in marks_in(question))
        message: Json = {"content": f"re: {marks}"}
        if messages[-1]["role"] == "tool":
            self.receipts[marks].add(messages[-1]["content"])
        elif "pay" in question:
            function = {"name": "pay", "arguments": json.dumps({"marks": marks})}
            calls = [{"id": f"call_{len(self.asked)}", "type": "function", "function": function}]
            message = {"content": None, "tool_calls": calls}
        self.asked += marks_in(question)
        await self.think(question)
        return message

    def answered(self, last: int = 0) -> list[int]:
        return marks_in(" ".join(text for _, text in self.sent[-last:]))

    def ledger(self, name: str) -> list[int]:
        """The marks in a file that the plugin writes."""
        return marks_in(self.texts_of(name))

    def texts_of(self, name: str) -> str:
        return path.read_text(errors="replace") if (path := self.home / name).exists() else ""

    async def accepted(self, store: Store) -> set[int]:
        """The marks of the messages that are in the inbox, or that the plugin was shown."""
        rows = await store.browser.messages(limit=LARGEST_ID)
        return {int(row.message.message_id) for row in rows} | set(self.ledger("seen.txt"))


def marks_in(text: str) -> list[int]:
    return [int(mark) for mark in MARK.findall(text)]


async def until(holds: Callable[[], object], seconds: float = 60) -> None:
    async with asyncio.timeout(seconds):
        while not holds():  # noqa: ASYNC110 - what it waits for is in another process
            await asyncio.sleep(0.01)


async def soak(world: World, kills: int, chats: int, rate: float, seed: int, outage: float = 0) -> Json:
    random, counts = Random(seed), Counter[str]()
    delays = Random(seed + 1)
    world.think = lambda question: asyncio.sleep(delays.uniform(0, 0.05))
    traffic = asyncio.create_task(talk(world, Random(seed + 2), chats, rate))
    outages = asyncio.create_task(_cut_off_the_model(world, outage, counts))
    for life in range(1, kills + 1):
        await world.start()
        if random.random() < 0.1:  # Some kills land in the start-up or in the recovery.
            await asyncio.sleep(random.uniform(0, 1))
        else:
            await until(lambda: world.sockets)
            for edit in range(random.randint(1, 3)):
                is_broken = random.random() < 0.15
                counts["broken_edits"] += is_broken
                world.edit("def broken(:" if is_broken else PLUGIN.replace("VERSION", f"{life}.{edit}"))
                await asyncio.sleep(random.uniform(0, 1))
        counts["exits_unasked"] += world.process.returncode is not None
        await world.kill()
        world.edit(PLUGIN.replace("VERSION", str(life)))  # A new process has no last good version.
    traffic.cancel()
    outages.cancel()
    world.model_is_away = False
    await world.start()
    await until(lambda: world.sockets)
    async with Store(world.home).open(guest=True) as store:
        accepted = await world.accepted(store)
        aside = {}
        with suppress(TimeoutError):
            async with asyncio.timeout(60):
                while True:
                    aside = {int(row.message.message_id): row.id for row in await store.browser.set_aside()}
                    if accepted <= {*aside, *world.answered()}:
                        break
                    await asyncio.sleep(0.01)
        for entry_id in aside.values():
            await store.inbox.ask_retry(entry_id)
    with suppress(TimeoutError):
        await until(lambda: accepted <= set(world.answered()))
    return {"seed": seed, "kills": kills, **counts, **tally(world, accepted, set(aside))}


async def talk(world: World, random: Random, chats: int, rate: float) -> None:
    while True:
        await asyncio.sleep(random.expovariate(rate))
        with suppress(ConnectionError):
            await world.say(100 + random.randrange(chats), "pay" if random.random() < 0.3 else "hello")


async def _cut_off_the_model(world: World, seconds: float, counts: Counter[str]) -> None:
    """It is there for this long, then away for as long, and so on."""
    while seconds:
        await asyncio.sleep(seconds)
        world.model_is_away = not world.model_is_away
        counts["model_outages"] += world.model_is_away


def tally(world: World, accepted: set[int], set_aside: set[int]) -> Json:
    answers = [(user, text) for user, text in world.sent if MARK.search(text)]
    answered, paid = world.answered(), world.ledger("paid.txt")
    by_chat: dict[int, dict[int, None]] = defaultdict(dict)
    for user, text in answers:
        by_chat[user] |= dict.fromkeys(mark for mark in marks_in(text) if mark not in set_aside)
    return {
        "reloads": world.texts_of("log.txt").count("plugin reloaded"),
        "sent": world.said,
        "accepted": len(accepted),
        "lost": len(accepted - set(answered)),
        "set_aside_and_retried": len(set_aside),
        "answers": len(set(answers)),
        "answers_sent_again": len(answers) - len(set(answers)),
        "answered_by_two_turns": len(marks_in(" ".join(text for _, text in set(answers))))
        - len(set(answered)),
        "out_of_order": sum(a > b for marks in by_chat.values() for a, b in itertools.pairwise(marks)),
        "tool_calls": len(set(paid)),  # Counted by message, where one call serves a whole batch.
        "unfinished_tools_run_again": len(paid) - len(set(paid)),
        "finished_tools_run_again": sum(len(receipts) - 1 for receipts in world.receipts.values()),
        "not_through_one_version": sum(text.count("[v") != 1 for _, text in answers),
    }


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=100, help="most follow some edits of a plugin")
    parser.add_argument("--chats", type=int, default=20)
    parser.add_argument("--rate", type=float, default=100, help="messages a second")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--outage", type=float, default=60, help="seconds for which the model is away each time"
    )
    parser.add_argument("--home", type=Path, help="a new folder, in which the bot's files and log stay")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        async with World(options.home or Path(scratch)).serving() as world:
            result = await soak(
                world, options.kills, options.chats, options.rate, options.seed, options.outage
            )
    print(json.dumps(result, indent=2))
    return any(result[name] for name in FAULTS)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
