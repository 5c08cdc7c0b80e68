"""One import. Planning only reads; `copy_files` and `fill_store` add to the home, and replace nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from core.base.errors import RoostError
from core.base.fastjson import Json
from core.base.files import write_atomically
from core.config import Config, validate
from core.formats.migration.copying import copy_new
from core.formats.migration.tables import mcp_table, table
from core.host.personas import FOLDER as PERSONAS_FOLDER
from core.host.personas import file_stem
from core.store import PastTurn, Store

Key = tuple[str, ...]

SKILLS_LEFT_OUT = "skills: copy each folder into data/plugins to use it"


def find_data_folder(path: Path, config_file: str, host: str) -> Path:
    """`path` itself or the `data` in it, whichever has that host's configuration. Raises RoostError."""
    for folder in (path / "data", path):
        if (folder / config_file).is_file():
            return folder.resolve()
    raise RoostError(f"{path} has no {config_file}. Name {host}'s data folder, or the folder that holds it.")


class Migration:
    """What a host's importer has found, and where it goes."""

    def __init__(self, home: Path, present: Json) -> None:
        self.home = home
        self.present = present
        """What the home's config.toml holds."""
        self.changes: dict[Key, Any] = {}
        self.copies: dict[Path, Path] = {}
        """The file or folder in the source, by where it goes."""
        self.history: dict[str, list[PastTurn]] = {}
        self.values: dict[str, Json] = {}
        """What goes into each plugin's store, if that is empty."""
        self.carried: list[str] = []
        self.left_out: list[str] = []
        self.notes: list[str] = []
        """What the owner must still do or know."""
        self.texts: dict[Path, str] = {}
        """The files to write, unless they are there."""

    @contextmanager
    def part(self, label: str) -> Iterator[None]:
        """A part that cannot be read is left out, and the rest goes on."""
        try:
            yield
        except (RoostError, OSError, ValueError, TypeError, RecursionError) as error:
            self.left_out.append(f"{label}: {error}")

    def add_table(self, group: str, name: str, label: str, make: Callable[[], Json]) -> bool:
        """`make` raises ValueError or ConfigError for what cannot be carried over."""
        with self.part(label):
            if name in table(self.present, group) or (group, name) in self.changes:
                raise ValueError(f"[{group}.{name}] exists already")
            self.changes[group, name] = make()
            self.carried.append(f"{label}, as [{group}.{name}]")
            return True
        return False

    def add_mcp_server(self, name: str, entry: Json, *, enabled: bool, timeout: object = None) -> bool:
        make = partial(mcp_table, entry, enabled=enabled, timeout=timeout)
        return self.add_table("mcp", name, f"the MCP server {name}", make)

    def set_checked(self, section: str, key: str, value: object) -> None:
        """None sets nothing."""
        if value is not None:
            with self.part("a setting"):
                checked = validate(Config, {section: {key: value}})
                self.changes[section, key] = getattr(getattr(checked, section), key)

    def set_plugin(self, plugin_id: str, **settings: object) -> None:
        self.changes |= {("plugins", plugin_id, "settings", key): value for key, value in settings.items()}

    def set_enabled(self, plugin_id: str, enabled: bool) -> None:
        self.changes["plugins", plugin_id, "enabled"] = enabled

    def add_persona(self, name: object, text: str, *, fallback: str) -> str:
        """Returns its name here, which is numbered if another of this import has taken it.

        It is called `fallback` if it has no name, or has that of Roost's own persona.
        """
        stem = "-".join(file_stem(str(name or "")).split())[:60]
        stem = fallback if stem in ("", "default") else stem
        path, number = self.home / PERSONAS_FOLDER / f"{stem}.md", 1
        while path in self.texts:
            path = path.with_name(f"{stem}-{(number := number + 1)}.md")
        self.texts[path] = text
        if path.exists():
            self.left_out.append(f"the persona {stem}: {PERSONAS_FOLDER}/{path.name} exists already")
        else:
            self.carried.append(f"the persona {stem}, as {PERSONAS_FOLDER}/{path.name}")
        return path.stem

    def add_plugin(self, plugin_id: str, folder: Path) -> None:
        if (target := self.home / "data/plugins" / folder.name).exists():
            self.left_out.append(f"the plugin {plugin_id}: data/plugins/{folder.name} exists already")
        else:
            self.copies[target] = folder
            self.carried.append(f"the plugin {plugin_id}")

    def copy_files(self) -> None:
        for target, original in self.copies.items():
            self.left_out += copy_new(original, target)
        for target, text in self.texts.items():
            if not target.exists():
                write_atomically(target, f"{text}\n".encode(errors="replace"))

    async def fill_store(self, store: Store) -> None:
        count = 0
        for sid, turns in self.history.items():
            if await store.turns.read(sid, 1) or await store.transcript.messages(sid, limit=1):
                self.left_out.append(f"the history of {sid}: it has one here already")
            else:
                await store.add_past(sid, turns)
                count += 1
        self.carried += [f"the history of {count} chat{'s' * (count > 1)}"] if count else []
        for plugin_id, values in self.values.items():
            if await store.values_of(plugin_id).keys():
                self.left_out.append(f"the stored values of {plugin_id}: it has some here already")
                continue
            transaction = store.transaction()
            for key, value in values.items():
                transaction.set_value(plugin_id, key, value)
            await transaction.commit()
            self.carried.append(f"the stored values of {plugin_id}")
