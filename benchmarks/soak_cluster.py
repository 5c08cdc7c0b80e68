"""The soak of soak.py for several processes: kill, freeze and stop them, and restart their database.

    python benchmarks/soak_cluster.py [--faults 100] [--seed 1] [--timeout 10]

It starts a PostgreSQL of its own, as the tests do. The platform delivers each message once, on an account's
newest connection. Webhooks go to any process, and are sent again until one accepts them.
"""

from __future__ import annotations

import argparse
import asyncio
import itertools
import json
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from random import Random

import aiohttp
import tomlkit
from aiohttp.test_utils import unused_port

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.harness import ROOST, kill, launch
from benchmarks.soak import FAULTS, World, talk, tally, until
from core.base.fastjson import Json
from core.store import Store, StoreError
from tests.postgres import Postgres, postgres

PROCESSES, ACCOUNTS, CHATS = 3, 6, 30
KINDS = ("kill", "freeze", "stop", "database restart", "database crash")
WEIGHTS = (3, 2, 2, 1, 1)
HOOK_TOKEN = "the-soak's-own-webhook-token"
HOOKED_USER = 99


class ClusterWorld(World):
    """Each process has a home of its own, below `home`."""

    def __init__(self, home: Path, server: Postgres, timeout: float) -> None:
        super().__init__(home)
        self.server, self.url, self.timeout = server, server.new_database(), timeout
        self.ports = {f"p{number}": unused_port() for number in range(PROCESSES)}
        self.processes: dict[str, asyncio.subprocess.Process] = {}
        self.accounts: dict[int, str] = {}
        """By a message's mark."""
        self.hooks = 0

    def config(self) -> Json:
        """What all the processes share."""
        config = super().config()
        account = config["adapters"]["qq"]
        return config | {
            "bot": {"admins": ["qq0:1"]},
            "adapters": {f"qq{n}": account | {"url": f"{account['url']}{n}"} for n in range(ACCOUNTS)},
            "store": {"url": self.url},
            "webhooks": {"soak": {"token": HOOK_TOKEN, "chats": [f"qq0:dm:{HOOKED_USER}"], "rate_limit": 0}},
        }

    def set_up(self) -> None:
        super().set_up()
        for name, port in self.ports.items():
            (self.home / name / "data").mkdir(parents=True)
            (self.home / name / "data" / "plugins").symlink_to(self.home / "data" / "plugins")
            own = {
                "cluster": {"name": name, "timeout": self.timeout},
                "web": {"listen": f"127.0.0.1:{port}", "token": "the-soak's-own-web-token"},
            }
            (self.home / name / "config.toml").write_text(tomlkit.dumps(self.config() | own))

    def texts_of(self, name: str) -> str:
        return "".join(path.read_text(errors="replace") for path in self.home.glob(f"*/{name}"))

    async def say(self, user: int, text: str = "") -> int:
        self.accounts[self.said + 1] = account = f"qq{user % ACCOUNTS}"
        return await super().say(user, text, account)

    async def start_one(self, name: str) -> None:
        self.processes[name] = await launch(ROOST, self.home / name)

    async def kill(self) -> None:
        for process in self.processes.values():
            await kill(process)


async def soak(world: ClusterWorld, faults: int, rate: float, seed: int) -> Json:
    random, delays, counts = Random(seed), Random(seed + 1), Counter[str]()
    seconds: dict[str, list[float]] = defaultdict(list)
    rounds: list[tuple[str, int, int]] = []
    """Each fault, with how many messages had come in and gone out shortly before it."""
    world.think = lambda question: asyncio.sleep(delays.uniform(0, 0.3))
    await asyncio.gather(*map(world.start_one, world.ports))
    async with Store(world.home, url=world.url).open(read_only=True) as store:
        at_first = sorted(map(len, (await _all_is_up(world, store)).values()))
        traffic = [
            asyncio.create_task(talk(world, Random(seed + 2), CHATS, rate)),
            asyncio.create_task(_post_webhooks(world, Random(seed + 3))),
        ]
        for number in range(faults):
            holders = await _all_is_up(world, store)
            said, sent = world.said, len(world.sent)
            await asyncio.sleep(random.uniform(0.3, 1.5))
            kind = KINDS[number] if number < len(KINDS) else random.choices(KINDS, WEIGHTS)[0]
            victim = random.choice([name for name, accounts in holders.items() if accounts])
            counts["exits_unasked"] += sum(each.returncode is not None for each in world.processes.values())
            seconds[kind].append(await _strike(world, kind, victim, holders[victim], said, random))
            rounds.append((kind, said, sent))
        await _all_is_up(world, store)
        await asyncio.sleep(1)
        for task in traffic:
            task.cancel()
        await asyncio.sleep(1)
        accepted = await world.accepted(store)
        aside = {int(row.message.message_id) for row in await store.browser.set_aside()}
    with suppress(TimeoutError):
        await until(lambda: accepted <= set(world.answered()) and len(set(_hooks(world))) >= world.hooks)
    hooks = _hooks(world)
    return {
        "seed": seed,
        "accounts_of_each_at_first": at_first,
        "seconds_until_answered": {
            kind: {
                "count": len(each),
                "median": round(statistics.median(each), 2),
                "worst": round(max(each), 2),
            }
            for kind, each in seconds.items()
        },
        **_by_fault(world, rounds, accepted),
        **counts,
        **tally(world, accepted, aside),
        "webhooks": world.hooks,
        "webhooks_lost": len(set(range(world.hooks)) - set(hooks)),
        "webhooks_sent_again": len(hooks) - len(set(hooks)),
        "webhooks_out_of_order": sum(a > b for a, b in itertools.pairwise(dict.fromkeys(hooks))),
    }


async def _strike(
    world: ClusterWorld, kind: str, victim: str, accounts: list[str], said: int, random: Random
) -> float:
    """Returns the seconds until the accounts are served again, and what the model had in hand is answered.

    Messages up to the mark `said` belong to the fault before, and may never have been heard.
    """
    process, old = world.processes[victim], dict(world.sockets)
    pending = {mark for mark in world.asked[-200:] if world.accounts[mark] in accounts}
    if kind.startswith("database"):
        await asyncio.to_thread(world.server.stop, signal.SIGQUIT if "crash" in kind else signal.SIGINT)
        await asyncio.sleep(random.uniform(0, world.timeout / 4))
        pending = set(range(max(world.said - 10, said + 1), world.said + 1)) & world.accounts.keys()
        await asyncio.to_thread(world.server.start)
        accounts = []
    else:
        process.send_signal({"kill": signal.SIGKILL, "freeze": signal.SIGSTOP, "stop": signal.SIGTERM}[kind])
    began = time.monotonic()
    with suppress(TimeoutError):
        await until(lambda: all(world.sockets.get(name) not in (None, old.get(name)) for name in accounts))
        await until(lambda: pending <= set(world.answered(last=2000)), 30)
    took = time.monotonic() - began
    if kind == "freeze":
        process.send_signal(signal.SIGCONT)
    elif kind in ("kill", "stop"):
        await process.wait()
        await world.start_one(victim)
    return took


async def _all_is_up(world: ClusterWorld, store: Store) -> dict[str, list[str]]:
    """Returns each process's accounts."""
    assert store.cluster
    async with asyncio.timeout(120):
        while True:
            with suppress(StoreError):
                held = {
                    each.name: list(filter(None, each.leases)) for each in await store.cluster.processes()
                }
                if len(held) == PROCESSES and sum(map(len, held.values())) == len(world.sockets) == ACCOUNTS:
                    return held
            await asyncio.sleep(0.1)


async def _post_webhooks(world: ClusterWorld, random: Random) -> None:
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=2)) as http:
        while True:
            await asyncio.sleep(0.2)
            url = f"http://127.0.0.1:{random.choice(list(world.ports.values()))}/hooks/soak"
            headers = {"Authorization": f"Bearer {HOOK_TOKEN}", "Idempotency-Key": str(world.hooks)}
            with suppress(aiohttp.ClientError, TimeoutError):
                async with http.post(url, json={"text": f"hook {world.hooks}"}, headers=headers) as response:
                    world.hooks += response.ok


def _by_fault(world: World, rounds: list[tuple[str, int, int]], accepted: set[int]) -> Json:
    unheard, again = Counter[str](), Counter[str]()
    first = {message: index for index, message in reversed(list(enumerate(world.sent)))}
    for (kind, said, sent), (_, next_said, next_sent) in itertools.pairwise(
        [*rounds, ("", world.said, len(world.sent))]
    ):
        unheard[kind] += len(set(range(said + 1, next_said + 1)) - accepted)
        again[kind] += sum(first[world.sent[index]] != index for index in range(sent, next_sent))
    return {"never_accepted": unheard, "sent_again": again}


def _hooks(world: World) -> list[int]:
    return [int(text.split()[1]) for user, text in world.sent if user == HOOKED_USER]


def has_failed(result: Json) -> bool:
    return any(result[name] for name in (*FAULTS, "webhooks_lost", "webhooks_out_of_order"))


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--rate", type=float, default=20, help="messages a second")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=10, help="timeout under [cluster]")
    parser.add_argument("--home", type=Path, help="a new folder, in which the bots' files and logs stay")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, postgres() as server:
        async with ClusterWorld(options.home or Path(scratch), server, options.timeout).serving() as world:
            result = await soak(world, options.faults, options.rate, options.seed)
    print(json.dumps(result, indent=2))
    return has_failed(result)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
