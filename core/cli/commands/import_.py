"""`roost import`."""

import asyncio
import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import click

from adapters.console.view import printable
from core.base.errors import RoostError
from core.base.secrets import Secrets, is_secret_name, is_secret_option
from core.base.text import fix_surrogates
from core.cli.paths import as_typed
from core.cli.setup.first_run import remember_answer
from core.cli.setup.home import Plan, present_tables, starter_folder, variable_for
from core.config import CONFIG_FILE, ENV_FILE, load_config
from core.config.reading import read_env_file, store_url
from core.config.references import escaped
from core.formats.astrbot import importer as astrbot_importer
from core.formats.kira import importer as kira_importer
from core.formats.migration.base import Migration
from core.formats.migration.tables import Unescaped
from core.store import Store

_KEY_IN_PATH = re.compile(r"://[^/]+/.*[0-9A-Za-z]{12}")
"""Hosted MCP servers often have their key as a part of the path."""


@click.group("import")
def command() -> None:
    """Carry another host's bot over to this home."""


@command.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.pass_obj
def astrbot(home: Path, folder: Path) -> None:
    """Import an AstrBot install or its data folder, which is left as it is."""
    source = astrbot_importer.DataFolder.find(as_typed(folder))
    _run(home, source.path, partial(astrbot_importer.plan, source))


@command.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.pass_obj
def kiraai(home: Path, folder: Path) -> None:
    """Import a KiraAI data folder, which is left as it is."""
    source = kira_importer.DataFolder.find(as_typed(folder))
    _run(home, source.path, partial(kira_importer.plan, source))


def _run(home: Path, source: Path, fill: Callable[[Migration], None]) -> None:
    if (data := (home / "data").resolve()).is_relative_to(source) or source.is_relative_to(data):
        raise RoostError(f"The home {home} and {source} overlap. Name another home with --home.")
    if present := present_tables(home):
        load_config(home)  # A fault in it is reported before anything is changed.
    elif not (home / CONFIG_FILE).exists():  # It will start with these, so their names are taken.
        present = {"providers": present_tables(starter_folder()).get("providers", {})}
    fill(migration := Migration(home, present))
    plan = _plan_for(migration)
    with Store(home).lock():
        plan.save(home)
        try:
            migration.copy_files()
        except OSError as error:
            raise RoostError(f"Not every file was copied: {error}. Fix that, and import again.") from None
        asyncio.run(_fill_store(migration))
    if ("models", "default") in plan.changes:
        remember_answer(home)
    lines = []
    for heading, items in (("Carried over:", migration.carried), ("Left out:", migration.left_out)):
        lines += [heading, *(f"  {item}" for item in dict.fromkeys(items or ["nothing"]))]
    lines += [*plan.notes, f"Keys and tokens are in {home / ENV_FILE}.", *dict.fromkeys(migration.notes)]
    click.echo(printable(fix_surrogates("\n".join([*lines, "Next, run `roost doctor`."]))))


def _plan_for(migration: Migration) -> Plan:
    """The changes as config.toml must hold them: without secrets, nulls or accidental `${REFERENCES}`."""
    plan, taken = Plan(), set(read_env_file(migration.home))

    def written(owner: str, key: str, value: Any, is_secret: bool = False) -> Any:
        if isinstance(value, dict):
            is_opaque = key in ("headers", "env")  # Their names are the owner's own, so any may be a secret.
            return {
                name: written(owner, name, item, is_opaque)
                for name, item in value.items()
                if item is not None
            }
        if isinstance(value, list):
            return [
                written(owner, key, item, is_secret_option(before))
                for before, item in pairwise(["", *value])
                if item is not None
            ]
        if not isinstance(value, str):
            return value
        if isinstance(value, Unescaped) or not value:
            return str(value)
        if not (is_secret or _holds_secret(key, value)):
            return escaped(fix_surrogates(value))
        variable, number = variable_for(owner, key), 1
        while variable in taken:
            variable = variable_for(owner, f"{key}_{(number := number + 1)}")
        taken.add(variable)
        plan.secrets[variable] = value
        return f"${{{variable}}}"

    for path, value in migration.changes.items():
        # The group leads, because a variable cannot start with a digit and a provider's id may.
        plan.changes[path] = written("_".join(path), "", value)
    return plan


def _holds_secret(key: str, value: str) -> bool:
    name, has_value, _ = value.partition("=")
    return (
        is_secret_name(key)
        or Secrets().mask(value) != value
        or (key == "args" and bool(has_value) and is_secret_name(name))
        or (key == "args" and "bearer " in value.lower())
        or (key in ("url", "args") and _KEY_IN_PATH.search(value) is not None)
    )


async def _fill_store(migration: Migration) -> None:
    async with Store(migration.home, url=store_url(migration.home)).open() as store:
        await migration.fill_store(store)
