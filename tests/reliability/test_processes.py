"""The real process: killed, stopped, started twice, and brought down by a message."""

import asyncio
import os

import pytest

from benchmarks.soak import FAULTS, World, soak, until
from tests.database import query
from tests.processes import run_roost

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="signals")]

DEADLY = """
    import asyncio, os, pathlib, signal
    from core.plugin import BasePlugin, on, register

    async def die():
        while not pathlib.Path("armed").exists():
            await asyncio.sleep(0.01)
        if not pathlib.Path("fixed").exists():
            os.kill(os.getpid(), signal.SIGKILL)

    class Deadly(BasePlugin):
        @on.im_message()
        async def look(self, event):
            if event.text.startswith("hook"):
                await die()

        @register.tool
        async def pay(self, event, marks: str) -> str:
            "Pay."
            await die()
            return "paid"

        @register.command
        async def boom(self, event, mark: str):
            await die()
            return mark
""".replace("\n    ", "\n")


@pytest.fixture
async def world(tmp_path):
    async with World(tmp_path / "home").serving() as world:
        yield world
        print((world.home / "log.txt").read_text())


async def up(world):
    await world.start()
    await until(lambda: world.sockets)


def accepted(world):
    return query(world.home, "SELECT count(*) FROM inbox")[0]


async def test_a_short_soak_loses_nothing(world):
    result = await soak(world, kills=2, chats=10, rate=100, seed=1)
    assert result["accepted"]
    assert {name: result[name] for name in FAULTS} == dict.fromkeys(FAULTS, 0)


@pytest.mark.parametrize("poison", ["hook", "pay", "/boom"])
async def test_only_the_message_that_keeps_killing_the_bot_is_set_aside(world, poison):
    def has_died():
        return world.process.returncode is not None

    async def think(question):
        """Bystanders are still with the model at the first two crashes. After those, they take a moment."""
        if "pay" not in question:
            await (asyncio.Event().wait() if deaths < 2 else asyncio.sleep(0.1))

    deaths, world.think = 0, think
    world.edit(DEADLY)
    await up(world)
    bystanders = [await world.say(2), await world.say(4)]
    deadly = await world.say(3, poison)
    await until(lambda: poison != "pay" or deadly in world.asked)
    behind = [] if poison == "/boom" else [await world.say(3)]
    await until(lambda: accepted(world) == 3 + len(behind))
    (world.home / "armed").touch()
    while deaths < 3:
        await until(has_died)
        deaths += 1
        await world.start()

    await until(lambda: {*bystanders, *behind} <= set(world.answered()))
    await until(lambda: any(user == 1 and "set aside" in text for user, text in world.sent))
    (number,) = query(world.home, "SELECT id FROM inbox WHERE state = 'set_aside'")
    listed = (await run_roost(world.home, "inbox", "list")).out
    assert listed.startswith(str(number))
    assert f"> {poison} #{deadly}#" in listed
    assert deadly not in world.answered()

    (world.home / "fixed").touch()
    assert (await run_roost(world.home, "inbox", "retry", number)).status == 0
    await until(lambda: deadly in world.answered())
    assert not has_died()


async def test_sigterm_finishes_what_it_can_and_leaves_the_rest_for_the_next_start(world):
    release = asyncio.Event()
    world.think = lambda question: (asyncio.Event() if "stuck" in question else release).wait()
    with (world.home / "config.toml").open("a") as config:
        config.write("[limits]\nshutdown_timeout = 2\n")
    await up(world)
    quick, stuck = await world.say(2), await world.say(3, "stuck")
    await until(lambda: len(world.asked) == 2)

    world.process.terminate()
    await until(lambda: "stopping" in (world.home / "log.txt").read_text())
    release.set()
    late = await world.say(2)

    assert await world.process.wait() == 0
    assert quick in world.answered()
    assert stuck not in world.answered()
    world.think = lambda question: release.wait()
    await world.start()
    await until(lambda: len(world.answered()) == 3)
    assert sorted(world.answered()) == [quick, stuck, late]


async def test_a_second_bot_on_the_same_home_is_refused_and_the_first_goes_on(world):
    await up(world)
    second = await run_roost(world.home)
    assert (second.status, "already running" in second.err) == (1, True)
    mark = await world.say(2)
    await until(lambda: world.answered() == [mark])


@pytest.mark.skipif(not hasattr(pytest.importorskip("resource"), "prlimit"), reason="needs prlimit")
async def test_while_no_file_can_grow_messages_wait_and_the_admin_is_told(world):
    import resource

    await up(world)
    usual = resource.prlimit(world.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(world.process.pid, resource.RLIMIT_FSIZE, (1, usual[1]))
    waiting = [await world.say(2) for _ in range(3)]
    await until(lambda: world.sent)
    assert world.sent[0][0] == 1
    assert "roost.db" in world.sent[0][1]
    assert "disk is not full" in world.sent[0][1]
    assert not world.asked

    resource.prlimit(world.process.pid, resource.RLIMIT_FSIZE, usual)
    await until(lambda: world.answered() == waiting)
