"""From requirements to exact versions. Answers are kept, so that a restart needs no network."""

from __future__ import annotations

import asyncio
import json
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from core.base.files import write_atomically
from core.base.text import digest
from core.workers.environments import ENVIRONMENTS_FOLDER, install_error, names_in, run_uv


async def resolve(
    home: Path,
    requirements: Sequence[str],
    progress: Callable[[str], None],
    *,
    folder: Path,
    held: Sequence[str] = (),
) -> list[str] | None:
    """The lines that install exactly these requirements for the host's Python. Raises InstallError.

    `held` are versions that must stay as they are. None means that they leave no solution.
    """
    identity = repr((list(requirements), list(held), sys.version, str(folder)))
    kept = home / ENVIRONMENTS_FOLDER / "resolved" / f"{digest(identity)}.json"
    if not await asyncio.to_thread(kept.exists):
        progress(f"resolving {names_in(requirements)}")
        pins = await _compile(home, requirements, held, folder)
        await asyncio.to_thread(write_atomically, kept, json.dumps(pins).encode())
    answer: list[str] | None = json.loads(await asyncio.to_thread(kept.read_bytes))
    return answer


async def _compile(
    home: Path, requirements: Sequence[str], held: Sequence[str], folder: Path
) -> list[str] | None:
    with tempfile.TemporaryDirectory() as scratch:
        wanted, fixed, result = (Path(scratch, name) for name in ("wanted.txt", "held.txt", "result.txt"))
        await asyncio.to_thread(wanted.write_text, "\n".join(requirements), "utf-8")
        await asyncio.to_thread(fixed.write_text, "\n".join(held), "utf-8")
        options = ["--quiet", "--no-header", "--no-annotate", f"--python={sys.executable}"]
        options += [f"--constraint={fixed}", f"--output-file={result}"]
        code, output = await run_uv(home, "pip", "compile", wanted, *options, folder=folder)
        if code and held and "No solution found" in output:
            return None
        if code:
            raise install_error(output)
        pins = (await asyncio.to_thread(result.read_text, "utf-8")).splitlines()
    where_from = ("-i", "--index-url", "--extra-index-url", "-f", "--find-links", "--no-", "--only-", "--pre")
    return [*pins, *(line for line in requirements if line.startswith(where_from))]
