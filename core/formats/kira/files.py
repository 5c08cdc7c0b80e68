"""The files in which KiraAI keeps plugins' settings. Roost reads them, and never writes them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from core.base.errors import RoostError
from core.base.files import read_text

SETTINGS_FOLDER = "data/config/plugins"
SWITCHES_FILE = "data/config/plugins.json"


def read_object(path: Path) -> dict[str, Any]:
    """Empty when there is no such file. Raises RoostError."""
    try:
        value = json.loads(read_text(path).strip() or "{}") if path.is_file() else {}
    except json.JSONDecodeError as error:
        raise RoostError(f"{path}, line {error.lineno}: invalid JSON: {error.msg}. Mend that line.") from None
    except OSError as error:
        raise RoostError(f"{path} cannot be read: {error.strerror}.") from None
    if not isinstance(value, dict):
        raise RoostError(f"{path}: expected a JSON object, in braces.")
    return value


def saved_settings(home: Path, plugin_id: str) -> dict[str, Any]:
    path = home / SETTINGS_FOLDER / f"{plugin_id}.json"
    return read_object(path) if path.parent == home / SETTINGS_FOLDER else {}


def switched_off(home: Path) -> set[str]:
    """The ids of the plugins that are off unless config.toml says otherwise. Raises RoostError."""
    return {plugin_id for plugin_id, is_on in read_object(home / SWITCHES_FILE).items() if is_on is False}
