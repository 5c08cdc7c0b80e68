"""`sp`: values that all plugins share. They are in a file, because some of the calls do not await."""

from __future__ import annotations

import json
from functools import partialmethod
from types import SimpleNamespace
from typing import Any

from core.base.files import write_atomically
from core.formats.astrbot.files import home
from core.formats.astrbot.lacking import View
from core.formats.astrbot.settings import PREFERENCES_FILE
from core.formats.json_files import read_object

__all__ = ["SharedPreferences", "sp"]

NONE = "unknown"
"""What AstrBot calls a scope or an id that is left out."""


class SharedPreferences(View):
    known_as = "sp"

    def get(self, key: str, default: Any = None, scope: str | None = None, scope_id: str | None = "") -> Any:
        value = _read().get(scope or NONE, {}).get(scope_id or NONE, {}).get(key)
        return default if value is None else value

    def put(self, key: str, value: Any, scope: str | None = None, scope_id: str | None = None) -> None:
        values = _read()
        inner = values.setdefault(scope or NONE, {}).setdefault(scope_id or NONE, {})
        inner[key] = value
        if value is None:
            del inner[key]
        write_atomically(home() / PREFERENCES_FILE, json.dumps(values, ensure_ascii=False).encode())

    def remove(self, key: str, scope: str | None = None, scope_id: str | None = None) -> None:
        self.put(key, None, scope, scope_id)

    def range_get(self, scope: str, scope_id: str | None = None, key: str | None = None) -> list[Any]:
        return [
            SimpleNamespace(scope=scope, scope_id=owner, key=name, value={"val": value})
            for owner, values in _read().get(scope, {}).items()
            for name, value in values.items()
            if scope_id in (None, owner) and key in (None, name)
        ]

    def clear(self, scope: str | None = None, scope_id: str | None = None) -> None:
        for each in self.range_get(scope or NONE, scope_id or NONE):
            self.remove(each.key, scope, scope_id)

    async def get_async(self, scope: str, scope_id: str, key: str, default: Any = None) -> Any:
        return self.get(key, default, scope, scope_id)

    async def put_async(self, scope: str, scope_id: str, key: str, value: Any) -> None:
        self.put(key, value, scope, scope_id)

    async def remove_async(self, scope: str, scope_id: str, key: str) -> None:
        self.remove(key, scope, scope_id)

    async def range_get_async(self, scope: str, scope_id: str | None = None, key: str | None = None) -> Any:
        return self.range_get(scope, scope_id, key)

    async def clear_async(self, scope: str, scope_id: str) -> None:
        self.clear(scope, scope_id)

    async def session_get(self, umo: str | None, key: str | None = None, default: Any = None) -> Any:
        return self.get(key, default, "umo", umo) if umo and key else self.range_get("umo", umo, key)

    async def session_put(self, umo: str, key: str, value: Any) -> None:
        self.put(key, value, "umo", umo)

    async def session_remove(self, umo: str, key: str) -> None:
        self.remove(key, "umo", umo)

    async def global_get(self, key: str | None, default: Any = None) -> Any:
        return self.get(key, default, "global", "global") if key else self.range_get("global", "global")

    global_put = partialmethod(put_async, "global", "global")
    global_remove = partialmethod(remove_async, "global", "global")


def _read() -> dict[str, dict[str, dict[str, Any]]]:
    """By scope, by the id within it, and by key."""
    return read_object(home() / PREFERENCES_FILE)


sp = SharedPreferences()
