"""Processes that a test starts, or that the bot has started."""

import asyncio
import sys
from dataclasses import dataclass

import psutil

from tests.files import ROOT


@dataclass
class Ran:
    status: int
    out: str
    err: str


async def run_roost(home, *arguments, cwd=None, input=""):
    """Run a command of Roost's, which must not end in a traceback."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    words = map(str, [ROOT / "main.py", "--home", home, *arguments])
    process = await asyncio.create_subprocess_exec(sys.executable, *words, cwd=cwd, **pipes)
    out, err = (data.decode() for data in await process.communicate(input.encode()))
    assert "Traceback" not in err, err
    return Ran(process.returncode, out, err)


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
