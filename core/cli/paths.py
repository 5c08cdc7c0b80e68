"""Paths on the command line. They start where the command was typed, although it runs in the home."""

import os
from pathlib import Path

import click


def as_typed(path: str | Path) -> Path:
    started_in: Path = click.get_current_context().meta["started_in"]
    return started_in / os.path.expanduser(path)  # noqa: PTH111 - Path's own raises for a name such as "~draft".
