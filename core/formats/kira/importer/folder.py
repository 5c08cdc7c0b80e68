"""A KiraAI data folder. Nothing here writes to it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from core.base.errors import RoostError
from core.base.fastjson import Json
from core.base.files import read_text
from core.formats.json_files import legible_pairs, read_object
from core.formats.migration.base import find_data_folder
from core.formats.migration.copying import read_database
from core.formats.migration.tables import table

SYSTEM_CONFIG = "config/system_config.json"


@dataclass
class DataFolder:
    path: Path

    @classmethod
    def find(cls, path: Path) -> DataFolder:
        return cls(find_data_folder(path, SYSTEM_CONFIG, "KiraAI"))

    @cached_property
    def system(self) -> Json:
        return self.read(SYSTEM_CONFIG)

    def read(self, name: str) -> Json:
        return read_object(self.path / name)

    def text(self, name: str) -> str:
        return read_text(path).strip() if (path := self.path / name).is_file() else ""

    def plugin_folders(self) -> dict[str, Path]:
        """By plugin id."""
        found = {}
        for folder in sorted((self.path / "plugins").glob("[!_.]*/")):
            try:
                plugin_id = read_object(folder / "manifest.json").get("plugin_id")
            except RoostError:
                manifest = folder / "manifest.json"
                plugin_id = legible_pairs(manifest.read_bytes()).get("plugin_id")
            if folder.is_dir():
                found[str(plugin_id or folder.name)] = folder
        return found

    def personas(self) -> list[Json]:
        """Older releases kept theirs in a file, as they did the stickers."""
        old = self.text("persona.txt")
        return self._rows["personas"] or (
            [{"id": "default", "content": old, "is_active": True}] if old else []
        )

    def stickers(self) -> list[Json]:
        rows = [row | {"extra": json.loads(row.get("extra") or "{}")} for row in self._rows["stickers"]]
        return rows or [{"id": key, **table(row)} for key, row in self.read("config/sticker.json").items()]

    @cached_property
    def _rows(self) -> dict[str, list[Json]]:
        return read_database(self.path / "data.db", ("personas", "stickers"))
