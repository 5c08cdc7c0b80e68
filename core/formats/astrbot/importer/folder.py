"""An AstrBot data folder, of version 3 or 4. Nothing here writes to it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from core.base.fastjson import Json
from core.formats.json_files import read_object
from core.formats.migration.base import find_data_folder
from core.formats.migration.copying import read_database
from core.formats.migration.tables import table, tables

CONFIG = "cmd_config.json"
TABLES = ("conversations", "personas", "preferences", "cron_jobs", "command_configs")
OLD_CHAT_PREFERENCES = {
    "session_conversation": "sel_conv_id",
    "session_service_config": "session_service_config",
    "session_provider_perf": "provider_perf",
}
"""Version 3 keeps each of these as one table of all chats."""


@dataclass
class Conversation:
    id: str
    origin: str
    """The chat, as "PLATFORM:TYPE:ID"."""
    content: Any
    """A JSON list of messages, still as text."""
    persona: str | None
    updated: float


@dataclass
class DataFolder:
    path: Path
    config: Json

    @classmethod
    def find(cls, path: Path) -> DataFolder:
        folder = find_data_folder(path, CONFIG, "AstrBot")
        return cls(folder, read_object(folder / CONFIG))

    def read_databases(self) -> None:
        """Raises RoostError, which no later use of their content does."""
        _ = self.preferences, self.conversations

    @cached_property
    def rows(self) -> dict[str, list[Json]]:
        return read_database(self.path / "data_v4.db", TABLES)

    @cached_property
    def preferences(self) -> dict[str, dict[str, Json]]:
        """By scope, by the id of the chat or plugin, and by key."""
        found: dict[str, dict[str, Json]] = {"global": {"global": {}}, "umo": {}, "plugin": {}}
        if self._is_old:
            found["global"]["global"] = old = read_object(self.path / "shared_preferences.json")
            for name, key in OLD_CHAT_PREFERENCES.items():
                for origin, value in table(old.pop(name, None)).items():
                    own = found["umo"].setdefault(origin, {})
                    if key == "provider_perf":
                        own |= {f"{key}_{kind}": each for kind, each in table(value).items()}
                    else:
                        own[key] = value
        for row in self.rows["preferences"]:
            scope = found.setdefault(row["scope"], {}).setdefault(row["scope_id"], {})
            scope[row["key"]] = table(_decoded(row["value"])).get("val")
        return found

    @property
    def global_preferences(self) -> Json:
        return self.preferences["global"]["global"]

    @cached_property
    def conversations(self) -> list[Conversation]:
        """The oldest first."""
        rows = self.rows["conversations"]
        if self._is_old:
            old = read_database(self.path / "data_v3.db", ["webchat_conversation"])["webchat_conversation"]
            rows = [row | {"conversation_id": row["cid"], "content": row["history"]} for row in old] + rows
        found = [
            Conversation(
                row["conversation_id"],
                str(row["user_id"]),
                row["content"],
                row.get("persona_id"),
                _seconds(row.get("updated_at")),
            )
            for row in rows
        ]
        return sorted(found, key=lambda each: each.updated)

    def personas(self) -> list[Json]:
        """As version 3 lists them in its configuration."""
        return [
            {
                "name": row["persona_id"],
                "prompt": row["system_prompt"],
                "begin_dialogs": _decoded(row.get("begin_dialogs")),
                "tools": _decoded(row.get("tools")),
            }
            for row in self.rows["personas"]
        ] or (tables(self.config.get("persona")) if self._is_old else [])

    @cached_property
    def _is_old(self) -> bool:
        """Version 4 leaves the old files in place after it has taken over their content."""
        return not self.rows["conversations"] and not any(
            row["key"] == "migration_done_v4" for row in self.rows["preferences"]
        )


def _decoded(text: Any) -> Any:
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        return None


def _seconds(time: Any) -> float:
    """Version 3 has seconds, and version 4 a time in UTC."""
    try:
        return datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp()
    except (TypeError, ValueError):
        return time if isinstance(time, int | float) else datetime.now(UTC).timestamp()
