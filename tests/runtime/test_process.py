"""What only the real process can show."""

import asyncio
import os
import signal
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

MAIN = Path(__file__).parents[2] / "main.py"

PLUGIN = """
import asyncio, sys, time
from core.plugin import BasePlugin, logger, on

class Faulty(BasePlugin):
    async def initialize(self):
        loop = asyncio.get_running_loop()
        {act}
"""

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM")]


def drop(home, name, act):
    (home / "data/plugins" / name).mkdir(parents=True)
    (home / "data/plugins" / name / "main.py").write_text(PLUGIN.format(act=act))


@asynccontextmanager
async def running(home):
    (home / "config.toml").write_text(
        "[web]\nenabled = false\ntoken = 'a-long-secret-token'\n[limits]\nstart_timeout = 1000"
    )
    process = await asyncio.create_subprocess_exec(
        sys.executable, MAIN, "--home", home, stderr=asyncio.subprocess.PIPE
    )
    try:
        yield process
        process.send_signal(signal.SIGTERM)
        assert await process.wait() == 0
    finally:
        if process.returncode is None:
            process.kill()


@pytest.mark.parametrize(
    "act",
    [
        "loop.stop()",
        "loop.call_soon(sys.exit, 3)",
        "[loop.run_in_executor(None, time.sleep, 1000) for _ in range(50)]",
    ],
)
async def test_the_bot_still_loads_plugins_and_stops_in_good_order(tmp_path, act):
    drop(tmp_path, "first", act)
    async with running(tmp_path) as process:
        await process.stderr.readuntil(b"Roost is running")
        drop(tmp_path, "second", "pass")
        await process.stderr.readuntil(b"plugin loaded plugin=second")


async def test_sigterm_does_not_wait_for_a_plugin_that_hangs_at_the_start(tmp_path):
    drop(tmp_path, "first", "logger.info('hanging'); await asyncio.Event().wait()")
    async with running(tmp_path) as process:
        await process.stderr.readuntil(b"hanging")


async def test_what_a_plugin_prints_holds_no_secret(tmp_path):
    drop(tmp_path, "first", "print('it is', 'a-long-secret-token', file=sys.stderr)")
    async with running(tmp_path) as process:
        assert b"it is ********\n" in await process.stderr.readuntil(b"Roost is running")
