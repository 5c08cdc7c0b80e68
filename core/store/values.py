"""Each plugin's own keys and values."""

import asyncio
import json
from collections.abc import Callable, MutableMapping
from copy import deepcopy
from itertools import chain
from typing import Any

from core.base.awaiting import awaited
from core.base.fastjson import loads
from core.base.text import fix_surrogates
from core.store.database import Database, Statement

_SET = """INSERT INTO plugin_values VALUES (?, ?, ?)
          ON CONFLICT (plugin_id, key) DO UPDATE SET value = excluded.value"""
_INSERT = "INSERT INTO plugin_values VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING"
_SWAP = "UPDATE plugin_values SET value = ?3 WHERE plugin_id = ?1 AND key = ?2 AND value = ?4"
_ONE = "FROM plugin_values WHERE plugin_id = ? AND key = ?"
_STARTING_WITH = """FROM plugin_values WHERE plugin_id = ?1 AND key >= ?2 AND key < ?2 || '\U0010ffff'
                    ORDER BY key"""


Locks = MutableMapping[tuple[str, str], asyncio.Lock]


class PluginValues:
    def __init__(self, database: Database, plugin_id: str, locks: Locks) -> None:
        self._database = database
        self._locks = locks
        self._plugin_id = plugin_id

    async def get(self, key: str, default: Any = None) -> Any:
        rows = await self._database.rows(f"SELECT value {_ONE}", *self._row(key))
        return loads(rows[0][0]) if rows else default

    async def set(self, key: str, value: Any) -> None:
        await self._database.change(set_statement(self._plugin_id, key, value))

    async def update(self, key: str, function: Callable[[Any], Any], default: Any = None) -> Any:
        """It is written only if nobody has changed it meanwhile. The lock just saves retries."""
        row = self._row(key)
        async with self._locks.setdefault(row, asyncio.Lock()):
            while True:
                found = await self._database.rows(f"SELECT value {_ONE}", *row)
                value = await awaited(function(loads(found[0][0]) if found else deepcopy(default)))
                if await self._change_one(
                    _SWAP if found else _INSERT, (*row, json.dumps(value), *chain(*found))
                ):
                    return value

    async def delete(self, key: str) -> None:
        await self._database.change(delete_statement(self._plugin_id, key))

    async def keys(self, prefix: str = "") -> list[str]:
        return [
            key for (key,) in await self._database.rows(f"SELECT key {_STARTING_WITH}", *self._row(prefix))
        ]

    async def items(self, prefix: str = "") -> dict[str, Any]:
        rows = await self._database.rows(f"SELECT key, value {_STARTING_WITH}", *self._row(prefix))
        return {key: loads(value) for key, value in rows}

    async def _change_one(self, sql: str, parameters: tuple[str, ...]) -> bool:
        return await self._database.write(lambda db: bool(db.execute(sql, parameters).rowcount))

    def _row(self, key: str) -> tuple[str, str]:
        return self._plugin_id, fix_surrogates(str(key))


def set_statement(plugin_id: str, key: str, value: object) -> Statement:
    # The strict encoder: a value that would come back as something else is the plugin's bug.
    return _SET, [(plugin_id, fix_surrogates(str(key)), json.dumps(value))]


def add_statement(plugin_id: str, key: str, value: object) -> Statement:
    return "INSERT INTO plugin_values VALUES (?, ?, ?)", set_statement(plugin_id, key, value)[1]


def delete_statement(plugin_id: str, key: str) -> Statement:
    return f"DELETE {_ONE}", [(plugin_id, fix_surrogates(str(key)))]
