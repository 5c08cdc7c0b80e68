"""Reading another host's JSON settings, and making tables of config.toml from them."""

from typing import Any

from core.base.fastjson import Json
from core.config import validate
from core.config.mcp import McpServer


class Unescaped(str):
    """Text that goes into config.toml as it is, so that `${NAME}` in it names a variable."""


def table(value: Any, *keys: str) -> Json:
    """The table at these keys; empty when there is none, or a null."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def tables(value: Any) -> list[Json]:
    """The tables in a list."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def texts(value: Any) -> list[str]:
    """A list that may have been saved as its one item, or with numbers and blanks in it."""
    items = value if isinstance(value, list) else [value]
    return [text for each in items if isinstance(each, str | int) and (text := str(each).strip())]


def given(**values: object) -> Json:
    """Those that are not empty."""
    return {key: value for key, value in values.items() if value not in (None, "", [], {})}


def as_strings(values: Json) -> dict[str, str]:
    """Headers and variables are often saved as numbers, or as null."""
    return {name: str(value) for name, value in values.items() if value is not None}


def mcp_table(entry: Json, *, enabled: bool, timeout: object) -> Json:
    """From an entry of `mcpServers`. Raises ConfigError."""
    keys = ("url", "headers") if entry.get("url") else ("command", "args", "env")
    settings = given(
        **{key: entry.get(key) for key in keys}, timeout=timeout, enabled=None if enabled else False
    )
    for key in settings.keys() & {"env", "headers"}:
        settings[key] = as_strings(table(settings, key))
    validate(McpServer, settings)
    return settings
