"""Whether a plugin's requirements can join the host's own process, and adding them when they can.

What is importable already, be it the host's or another plugin's, is never replaced.
"""

from __future__ import annotations

import asyncio
import importlib
import re
import site
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from core.base.owner import current_host
from core.formats.contract import BuildRequest
from core.formats.installed import Outcome, last_outcome, note_outcome, parsed, unmet
from core.workers import Environment, ensure_environment
from core.workers.environments import ENVIRONMENTS_FOLDER, existing_environment
from core.workers.resolving import resolve

INSTALL_WAIT = 2.0
"""Seconds for which a plugin waits behind another's install before the bot starts without it."""


async def add_to_host(request: BuildRequest, requirements: list[str], *, anyway: bool = False) -> str | None:
    """Make the requirements importable here, or else say what they clash with. Raises InstallError.

    With `anyway`, a clash is still returned, but all that is missing is added beside what is there.
    """
    present = await asyncio.to_thread(_present)
    clash = _clash(parsed(requirements), present)
    requirements = [line for line in requirements if not _is_there(line, present)]
    if (clash and not anyway) or not requirements:
        return clash
    lock = current_host.get().view(_one_at_a_time)
    with request.progress_after(INSTALL_WAIT, "waiting for another install"):
        await lock.acquire()
    try:
        return await _install(request, requirements, anyway) or clash
    finally:
        lock.release()


def _one_at_a_time(_host: object) -> asyncio.Lock:
    """Each install must fit what the others have added to the process."""
    return asyncio.Lock()


async def _install(request: BuildRequest, requirements: list[str], anyway: bool) -> str | None:
    home, folder = request.home, request.folder
    present = await asyncio.to_thread(_present)  # Another plugin may have installed since.
    if last := await asyncio.to_thread(last_outcome, request, requirements):
        if last.clashing and not anyway and (clash := _clash(parsed(last.clashing), present)):
            return clash
        if not last.clashing and await asyncio.to_thread(_reuse, home, requirements, last):
            return _clash(parsed(last.unmet), present)
    # Resolve them alone first, because that result does not depend on what else is installed.
    pins = await resolve(home, requirements, request.progress, folder=folder)
    assert pins is not None
    if clash := _clash(parsed(pins), present):
        held = [f"{name}=={version}" for name, version in sorted(present.items())]
        if (
            fitting := await resolve(home, requirements, request.progress, folder=folder, held=held)
        ) is not None:
            pins, clash = fitting, None
        elif anyway:
            pins = [pin for pin in pins if not _is_there(pin, present)]
        else:
            await asyncio.to_thread(note_outcome, request, requirements, Outcome(clashing=pins))
            return clash
    known, outcome = {f"{name}=={version}" for name, version in present.items()}, Outcome()
    if missing := [pin for pin in pins if pin not in known]:
        options = ["--no-deps"]
        environment = await ensure_environment(
            home, missing, request.progress, folder=folder, options=options
        )
        await asyncio.to_thread(_add, environment)
        outcome.environment = environment.folder.name
    outcome.unmet = await asyncio.to_thread(unmet, requirements)
    await asyncio.to_thread(note_outcome, request, requirements, outcome)
    return clash


def _reuse(home: Path, requirements: list[str], last: Outcome) -> bool:
    """Add what was installed the last time, if it serves as well as it did then."""
    if not last.environment:
        return {*unmet(requirements)} <= {*last.unmet}
    environment = existing_environment(home / ENVIRONMENTS_FOLDER / last.environment)
    if not environment or not {*unmet(requirements, [environment.packages])} <= {*last.unmet}:
        return False
    _add(environment)
    return True


def _add(environment: Environment) -> None:
    site.addsitedir(str(environment.packages))
    importlib.invalidate_caches()


def _present() -> dict[str, str]:
    """The version that an import would get, of each package."""
    found: dict[str, str] = {}
    for each in distributions():
        metadata = each.metadata
        if "Name" in metadata and re.match(r"\d", metadata["Version"] or ""):
            found.setdefault(canonicalize_name(metadata["Name"]), metadata["Version"])
    return found


def _is_there(line: str, present: dict[str, str]) -> bool:
    return any(_name(each) in present and not (each.extras or each.url) for each in parsed([line]))


def _clash(requirements: Iterable[Requirement], present: dict[str, str]) -> str | None:
    for each in requirements:
        version = present.get(_name(each))
        applies = each.marker is None or each.marker.evaluate()
        if version and applies and not each.specifier.contains(version, prereleases=True):
            return f"it needs {each}, and the bot's process has {version}"
    return None


def _name(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)
