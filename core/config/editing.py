"""Changing config.toml and .env as a careful owner would: comments and `${REFERENCES}` stay."""

from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from core.base.files import read_text, write_atomically
from core.config.reading import CONFIG_FILE, ENV_FILE, parse_config
from core.config.root import Config
from core.config.validation import ConfigError

Changes = Mapping[tuple[str, ...], Any]
"""New values by their path of keys. None removes a key or a table."""


def edited(text: str, changes: Changes) -> str:
    try:
        document = tomlkit.parse(text)
    except TOMLKitError as error:
        raise ConfigError(f"{CONFIG_FILE} is not valid TOML: {error}. Mend that line.") from None
    for (key, *deeper), value in changes.items():
        table: Any = document
        while deeper and key in table:
            table, key = table[key], deeper.pop(0)
        if value is not None:
            # A new table goes in whole. Where its siblings are scattered, tomlkit would hand back a copy.
            table[key] = reduce(lambda inner, name: {name: inner}, reversed(deeper), value)
        elif not deeper:
            table.pop(key, None)
    return tomlkit.dumps(document)


def edit_config(home: Path, changes: Changes) -> Config:
    """Save the changes, unless they make the configuration invalid. A running bot applies them."""
    text = edited(read_text(home / CONFIG_FILE), changes)
    config = parse_config(text, home)
    write_atomically(home / CONFIG_FILE, text.encode())
    return config


def save_secret(home: Path, name: str, value: str) -> str:
    """Put a secret in .env, which only the owner can read, and return the reference for config.toml."""
    path = home / ENV_FILE
    lines = read_text(path).splitlines() if path.exists() else []
    kept = [line for line in lines if line.removeprefix("export ").partition("=")[0].strip() != name]
    quoted = value.strip().replace("\\", "\\\\").replace("'", "\\'")
    write_atomically(path, "\n".join([*kept, f"{name}='{quoted}'", ""]).encode())
    path.chmod(0o600)
    return f"${{{name}}}"
