"""The entries of a sw-config.yaml, as references that the loader follows."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

from core.base.secrets import is_secret_name
from core.config import PluginEntry
from core.formats.contract import Candidate, Manifest
from core.formats.source import GIT_URL, Source
from core.formats.workbench.config import LIST_FILE, Kind, Listed, ListFile, Settings
from core.formats.yaml_files import read_model


def read_listing(source: Source) -> list[Candidate]:
    """Raises LoadError."""
    listing = read_model(source, LIST_FILE, ListFile, numbers=False)
    entries: list[tuple[Kind, Listed]] = [("metric", each) for each in listing.metrics]
    entries += [("summarizer", each) for each in listing.summarizers]
    taken: Counter[str] = Counter()
    references = []
    for kind, listed in entries:
        name = _id_of(kind, listed, entries, source.folder)
        taken[name] += 1
        manifest = Manifest(name if taken[name] == 1 else f"{name}-{taken[name]}")
        entry = _entry_of(kind, listed, listing, source.folder)
        references.append(Candidate(Source(source.folder, {}), manifest, entry=entry))
    return references


def _id_of(kind: Kind, listed: Listed, entries: list[tuple[Kind, Listed]], folder: Path) -> str:
    """The last part of its source, and what tells it from other entries with that part: rouge-1, rouge-l."""
    name = _last_part(listed, folder)
    namesakes = [(other_kind, other) for other_kind, other in entries if _last_part(other, folder) == name]
    suffixes = [
        value
        for key, value in listed.environment.items()
        if not is_secret_name(key)
        and re.fullmatch(r"[\w ./()-]{1,40}", value)
        and any(other.environment.get(key) != value for _, other in namesakes)
    ]
    if any(other_kind != kind for other_kind, _ in namesakes):
        suffixes.append(kind)
    return "-".join([name, *(re.sub(r"\W+", "-", each).strip("-").lower() for each in suffixes)])


def _last_part(listed: Listed, folder: Path) -> str:
    name = re.split(r"[/\\:]", listed.source.rstrip("/\\"))[-1].removesuffix(".git")
    return name if name.strip(".") else folder.name


def _entry_of(kind: Kind, listed: Listed, listing: ListFile, folder: Path) -> PluginEntry:
    where, extern = listed.source, listed.extern_environment | listing.extern_environment
    settings = Settings(
        kind=kind, image=listed.image_url, run_time_only=sorted(extern.keys() - listed.environment.keys())
    )
    return PluginEntry(
        source=where if GIT_URL.match(where) else str(folder / Path(where).expanduser()),
        enabled=not listed.disabled,
        environment=listed.environment | extern,
        settings=settings.model_dump(exclude_defaults=True),
    )
