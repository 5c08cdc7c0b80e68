"""How a plugin's requirements were last resolved, so that the result can be reused while it still fits."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from pydantic import BaseModel, TypeAdapter, ValidationError

from core.base.files import write_atomically
from core.base.text import digest
from core.formats.contract import BuildRequest
from core.workers.environments import ENVIRONMENTS_FOLDER


class Outcome(BaseModel):
    environment: str | None = None
    """The folder in data/envs with the packages that the bot's process lacked."""
    unmet: list[str] = []
    """The requirements that stayed unmet."""
    clashing: list[str] = []
    """The versions that it would have needed, if that kept it out of the process."""


_BY_LINE = TypeAdapter(dict[str, Outcome])


def last_outcome(request: BuildRequest, lines: list[str]) -> Outcome | None:
    """By line, because one drops out when the process comes to have its package."""
    first, *others = map(_read(request).get, lines)
    return first if all(each == first for each in others) else None


def note_outcome(request: BuildRequest, lines: list[str], outcome: Outcome) -> None:
    write_atomically(_file(request), _BY_LINE.dump_json(_read(request) | dict.fromkeys(lines, outcome)))


def unmet(lines: list[str], folders: Iterable[Path] = ()) -> list[str]:
    """Of these requirements and of all that they require, if these folders were added to the process."""
    found: dict[str, Distribution] = {}
    for each in distributions(path=[*sys.path, *map(str, folders)]):
        if "Name" in each.metadata:
            found.setdefault(canonicalize_name(each.name), each)
    waiting, seen, failed = [(each, "") for each in parsed(lines)], set(), []
    for wanted, extra in waiting:
        if str(wanted) in seen or (wanted.marker and not wanted.marker.evaluate({"extra": extra})):
            continue
        seen.add(str(wanted))
        there = found.get(canonicalize_name(wanted.name))
        if there and wanted.specifier.contains(there.version, prereleases=True):
            waiting += [(each, e) for each in parsed(there.requires or ()) for e in ("", *wanted.extras)]
        else:
            failed.append(str(wanted))
    return failed


def parsed(lines: Iterable[str]) -> Iterator[Requirement]:
    for line in lines:
        try:
            yield Requirement(line)
        except InvalidRequirement:
            continue  # An option or a path, which uv understands.


def _read(request: BuildRequest) -> dict[str, Outcome]:
    try:
        return _BY_LINE.validate_json(_file(request).read_bytes())
    except (FileNotFoundError, ValidationError):
        return {}


def _file(request: BuildRequest) -> Path:
    identity = repr((sys.base_prefix, sys.version, str(request.folder)))
    return request.home / ENVIRONMENTS_FOLDER / "installed" / f"{digest(identity)}.json"
