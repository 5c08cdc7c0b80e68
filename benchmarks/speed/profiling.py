"""Where the CPU of a turn goes, by the package of the innermost Python function."""

from __future__ import annotations

import asyncio
import re
import sys
from collections import Counter

from benchmarks.speed.hosts import hosting

SECONDS = 40

_FILE = re.compile(r"\(([^()]*):\d+\) (\d+)$")


async def profile() -> dict[str, dict[str, float]]:
    async with hosting() as host:
        await host.boot()
        samples = host.home / "samples.txt"
        options = ["--pid", host.process.pid, "-d", SECONDS, "-r", 500, "-f", "raw", "-o", samples]
        spy = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "uv", "tool", "run", "py-spy", "record", "--gil", "--nonblocking"),
            *map(str, options),
            stdout=asyncio.subprocess.DEVNULL,
        )
        while spy.returncode is None:
            await host.converse(range(1000, 1050), turns=20)
        if spy.returncode:
            raise SystemExit("py-spy could not attach. Run this as root, or allow ptrace.")
        counts = Counter[str]()
        for line in samples.read_text().splitlines():
            if found := _FILE.search(line):
                counts[_package_of(found[1])] += int(found[2])
    shares = {package: 100 * count / counts.total() for package, count in counts.most_common()}
    return {package: {"%": share} for package, share in shares.items() if share >= 1}


def _package_of(file: str) -> str:
    if file == "core/cli/run.py":
        return "the event loop"  # uvloop has no Python frames of its own.
    return "/".join(file.split("/")[: 2 if file.startswith(("core/", "adapters/")) else 1])
