"""From config.toml, .env and the environment to a `Config`."""

import io
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from core.base.files import read_text
from core.config.root import Config
from core.config.validation import ConfigError, config_error, validate

CONFIG_FILE = "config.toml"
ENV_FILE = ".env"

_REFERENCE = re.compile(r"(\$?)\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")


def load_config(home: Path) -> Config:
    path = home / CONFIG_FILE
    try:
        text = read_text(path)
    except FileNotFoundError:
        raise ConfigError(
            f"There is no {CONFIG_FILE} in {home}. Write one with `roost init`, or name a home with --home."
        ) from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
    return parse_config(text, home)


def parse_config(text: str, home: Path) -> Config:
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{CONFIG_FILE} is not valid TOML: {error}. Mend that line.") from None
    return validate(Config, _expand(tables, {**read_env_file(home), **os.environ}, []))


def read_env_file(home: Path) -> dict[str, str]:
    """The variables in .env. They stay out of `os.environ`, so that no child process inherits them."""
    path = home / ENV_FILE
    if not path.is_file():
        return {}
    from dotenv import dotenv_values

    values = dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False)
    return {name: value or "" for name, value in values.items()}


def _expand(value: Any, variables: Mapping[str, str], path: list[str | int]) -> Any:
    """Replace `${NAME}` and `${NAME:-default}`. `$${NAME}` is the text itself."""

    def replace(found: re.Match[str]) -> str:
        escaped, name, default = found.groups()
        if escaped:
            return found[0][1:]
        if name not in variables and default is None:
            raise config_error(path, f"the variable {name} is not set. Add {name}=... to {ENV_FILE}.")
        return variables.get(name, "").strip("\r\n") or default or ""

    if isinstance(value, dict):
        return {key: _expand(item, variables, [*path, key]) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand(item, variables, [*path, index]) for index, item in enumerate(value)]
    return _REFERENCE.sub(replace, value) if isinstance(value, str) else value


def config_files(home: Path) -> tuple[bytes, bytes]:
    """What config.toml and .env hold now, for noticing a change. One that cannot be read is empty."""

    def content(name: str) -> bytes:
        try:
            return (home / name).read_bytes()
        except OSError:
            return b""

    return content(CONFIG_FILE), content(ENV_FILE)
