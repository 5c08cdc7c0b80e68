"""Changing config.toml for a page that has seen it only with its secrets masked."""

from __future__ import annotations

import asyncio
import itertools
import os
import re
import tomllib
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

from aiohttp import web

from core.base.errors import RoostError
from core.base.fastjson import Json
from core.base.files import read_text, write_atomically
from core.base.secrets import Declared, is_secret_at, is_secret_option, replace_inner_secrets
from core.config import CONFIG_FILE, Config, parse_config
from core.config.editing import Changes, config_text, edit_config, edited, remove_secrets, save_secret
from core.config.reading import parse_tables, read_env_file
from core.config.references import as_typed, references_in, unescaped
from core.config.validation import config_error
from core.host import Host
from core.web.masking import declared_in, masked, unmasked
from core.web.outcomes import (
    changed_plugins,
    model_warnings,
    new_warnings,
    platform_warnings,
    plugin_warnings,
    provider_warnings,
)
from core.web.revisions import Keys, conflict, conflict_in, revisions
from core.web.server import WebServer

SETTLE_SECONDS = 3
"""How long an answer waits for plugins to start. One that installs packages goes on after it."""

T = TypeVar("T")


async def read_tables(host: Host) -> tuple[str, Json]:
    """config.toml as it is written, with its `${REFERENCES}`."""
    try:
        text = await asyncio.to_thread(config_text, host.home)
        return text, tomllib.loads(edited(text, {}))
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise RoostError(f"{CONFIG_FILE} cannot be read: {error}. Correct that file by hand.") from None


async def variables_of(host: Host) -> dict[str, str]:
    return {**await asyncio.to_thread(read_env_file, host.home), **os.environ}


async def save(
    host: Host,
    server: WebServer,
    wanted: Changes,
    *,
    base: Mapping[str, str] | None = None,
    literal: bool = False,
    strict: bool = False,
) -> list[str]:
    """Check, write and apply, and say what is not in effect. After an error, nothing has changed.

    `base` holds the revisions that the caller saw. With `literal`, a new `${` is text. With `strict`, a
    value that can match nothing is refused.
    """
    async with host.settings.writing:
        (text, real), variables = await read_tables(host), await variables_of(host)
        shown, changes = masked(host, real), dict[Keys, Any]()
        now = revisions(server.auth.token, real, variables)
        if base is not None and (unit := conflict_in(wanted, base, now)):
            raise conflict(".".join(unit), _at(shown, unit))
        for path, value in wanted.items():
            old = _at(real, path)
            new = as_typed(value, old, variables) if literal else value
            changes.update(_differences(path, old, unmasked(new, _at(shown, path), old, path)))
        before, config = host.config, await _checked(host, server, text, changes)
        warnings = new_warnings(host, config) + await model_warnings(host, config)
        if strict and warnings and any(value is not None for value in changes.values()):
            raise web.HTTPUnprocessableEntity(text="\n".join(["This would have no effect:", *warnings]))
        infos = changed_plugins(host, before, config)
        working = {info.plugin_id for info in infos if info.state == "running" and not info.error}
        written = await _on_disk(_write, host.home, text, changes, declared_in(host), variables)
    secret = references_in(real) - references_in(shown)
    if config.web != before.web:
        # The server restarts, which gives this request a moment to be answered, but not to wait.
        await _on_disk(_drop_unused, host.home, secret)
        host.tasks.spawn(host.settings.apply_files())
        return warnings
    await apply_files(host)
    infos = changed_plugins(host, before, config)
    refusal = next((info for info in infos if info.error and info.plugin_id in working), None)
    async with host.settings.writing:
        is_undone = refusal is not None and await _on_disk(_undo, host.home, written, text)
        added = references_in(parse_tables(written)) - set(variables)
        await _on_disk(_drop_unused, host.home, secret | added)
    if refusal and is_undone:
        await apply_files(host)
        raise RoostError(
            f"{refusal.plugin_id} refused these settings, so they were not kept: {refusal.error}"
        )
    warnings += plugin_warnings(host, infos) + await provider_warnings(host, before, config)
    return warnings + await platform_warnings(host, before, config)


@asynccontextmanager
async def dropping_secrets(host: Host) -> AsyncIterator[None]:
    """For a change of config.toml that is no `save`. Secrets that it leaves unused go from .env."""
    _, real = await read_tables(host)
    secret = references_in(real) - references_in(masked(host, real))
    yield
    async with host.settings.writing:
        await _on_disk(_drop_unused, host.home, secret)


async def apply_files(host: Host) -> None:
    """Bring the bot in line with its files now, rather than when the watcher next looks."""
    await host.settings.apply_files()
    await asyncio.wait([host.tasks.spawn(host.plugins.settled())], timeout=SETTLE_SECONDS)


async def _checked(host: Host, server: WebServer, text: str, changes: Changes) -> Config:
    """The configuration that the changes would give. Raises RoostError if it could not be applied."""
    try:
        draft = edited(text, changes)
    except (TypeError, ValueError):
        raise RoostError("TOML cannot hold that value. A list may have no null in it.") from None
    config = parse_config(draft, host.home)
    await host.settings.check(config)
    await server.check(config.web)
    return config


def _at(tables: Any, path: Keys) -> Any:
    for depth, key in enumerate(path):
        if not isinstance(tables, dict):
            raise config_error(path[:depth], "this is a value, so it holds no keys.")
        if (tables := tables.get(key)) is None:
            break
    return tables


def _differences(path: Keys, old: Any, new: Any) -> Iterator[tuple[Keys, Any]]:
    """Key by key, so that the comments among them stay."""
    if isinstance(new, dict) and (isinstance(old, dict) or (old is None and new)):
        for key in {**(old or {}), **new}:
            yield from _differences((*path, key), (old or {}).get(key), new.get(key))
    elif old != new or type(old) is not type(new):
        yield path, new


async def _on_disk(work: Callable[..., T], *arguments: Any) -> T:
    try:
        return await asyncio.to_thread(work, *arguments)
    except OSError as error:
        raise RoostError(f"{CONFIG_FILE} cannot be written: {error.strerror}. It is as it was.") from None


def _write(home: Path, text: str, changes: Changes, declared: Declared, variables: Collection[str]) -> str:
    """A secret that was typed goes to .env, and config.toml gets a reference to it. Returns the new file.

    Its variable is a new one, so that the old file never pairs the new secret with an old address.
    """
    taken = {*variables, *re.findall(r"\$\{(\w+)", text)}

    def to_env(path: Keys, secret: str) -> str:
        stem = re.sub(r"[^A-Z0-9]+", "_", "_".join(("roost", *path)).upper())
        names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        taken.add(name := next(name for name in names if name not in taken))
        return save_secret(home, name, unescaped(secret))

    def move_secrets(path: Keys, value: Any, before: Any = None) -> Any:
        if isinstance(value, dict):
            return {key: move_secrets((*path, key), item) for key, item in value.items()}
        if isinstance(value, list):
            return [move_secrets(path, item, before) for before, item in itertools.pairwise([None, *value])]
        if not (isinstance(value, str) and value.strip()) or references_in(value):
            return value
        if is_secret_at(declared, path) or is_secret_option(before):
            return to_env(path, value)
        return replace_inner_secrets(value, lambda secret: to_env(path, secret))

    edit_config(home, {path: move_secrets(path, value) for path, value in changes.items()})
    return read_text(home / CONFIG_FILE)


def _undo(home: Path, written: str, text: str) -> bool:
    """Not if somebody has edited the file since."""
    if is_untouched := read_text(home / CONFIG_FILE) == written:
        write_atomically(home / CONFIG_FILE, text.encode())
    return is_untouched


def _drop_unused(home: Path, names: set[str]) -> None:
    remove_secrets(home, names - references_in(parse_tables(read_text(home / CONFIG_FILE))))
