"""Finding, installing, updating and removing plugins. Only files change, which a running bot notices.

A plugin is fetched and examined in a hidden folder, and then renamed into place, so it is there whole or
not at all. An install runs none of its code. An update is first loaded in a process of its own.
"""

from __future__ import annotations

import asyncio
import os
import re
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from core.base.errors import RoostError
from core.base.text import suggestion
from core.config import load_config
from core.config.editing import edit_config
from core.formats import Candidate
from core.formats.git import checkout_of, run_git
from core.formats.source import YAML_SUFFIXES
from core.host.installing import Found, Removal
from core.loader import indexes
from core.loader.discovery import DRAFT_PREFIX, PLUGINS_FOLDER, REPLACED, Discovery
from core.loader.fetching import fetch, is_address
from core.loader.previous import forget_previous, keep_previous, previous_of
from core.loader.staging import arrange, copy_own_files, fault_in_code, is_folder_name, origin_of, swap
from core.loader.trial import require_loading
from core.workers.drafts import draft_in


class Installer:
    """Every method raises RoostError. A `name` is a plugin's id, or that of a folder in data/plugins."""

    def __init__(self, home: Path) -> None:
        self._home = home.resolve()
        self._folder = self._home / PLUGINS_FOLDER

    async def plugins(self) -> dict[str, Candidate]:
        return await asyncio.to_thread(lambda: Discovery(self._home).scan(load_config(self._home)))

    async def search(self, query: str, *, refresh: bool = False) -> Found:
        return await indexes.search(self._home, query, refresh=refresh)

    async def look_up(self, name: str) -> Found:
        return await indexes.look_up(self._home, name)

    async def install(self, source: str | bytes, name: str | None = None, *, file: str = "") -> list[str]:
        """From a git URL or URL@REF, a zip's URL, path or bytes, or a folder. Returns the ids of its plugins.

        `file` is what the bytes were called, for a plugin that gives no name of its own.
        """
        plugins = await self.plugins()
        async with self._draft() as draft:
            new = await self._fetch(source, draft, name, file)
            target = self._folder / new.name
            if await asyncio.to_thread(os.path.lexists, target):
                raise RoostError(
                    f"{target.name} is installed already. Update it on its page in the dashboard, or with"
                    f" `roost plugin update {target.name} SOURCE`."
                )
            ids = await asyncio.to_thread(self._validate, new, target, plugins)
            await asyncio.to_thread(forget_previous, self._home, target)
            await asyncio.to_thread(new.rename, target)
        return ids

    async def update(self, name: str, source: str | bytes | None = None) -> list[str]:
        """From where it came, unless a source is given. What the plugin wrote into its folder stays."""
        plugins = await self.plugins()
        found, is_named = self._find(name, plugins), source is not None
        if (url := _git_source(found)) and source is None:
            target, source = checkout_of(self._home, url), url
        elif (folder := self._folder_of(name, found)) is None:
            raise RoostError(f"{name} is not a folder in {PLUGINS_FOLDER}, so it is not updated from here.")
        else:
            target = folder
        if target.parent == self._folder and _is_owners_own(target):
            if source or not (target / ".git").exists():
                raise RoostError(f"{target} is a link or a git checkout of your own. Change it by hand.")
            await self._pull(target, plugins)
            return _ids(found)
        if not (source := source or origin_of(target).source):
            raise RoostError(
                f"It is not known where {name} came from. Give a zip or a URL in the dashboard,"
                f" or run `roost plugin update {name} SOURCE`."
            )
        async with self._draft() as draft:
            new = await self._fetch(source, draft, target.name)
            ids = await asyncio.to_thread(self._validate, new, target, plugins)
            if is_named:
                await asyncio.to_thread(self._refuse_another, target, ids)
            copy = await asyncio.to_thread(shutil.copytree, new, draft / "trial" / new.name, symlinks=True)
            await self._load_on_trial(copy, target, ids, origin_of(target).files, plugins)
            await asyncio.to_thread(self._replace, target, new, draft)
        return ids if target.parent == self._folder else _ids(found)

    async def can_roll_back(self, name: str) -> bool:
        return await self._rollback_target(name, self._find(name, await self.plugins())) is not None

    async def rollback(self, name: str) -> list[str]:
        """Bring back what the last update or rollback replaced. Settings and data stay as they are now."""
        plugins = await self.plugins()
        found = self._find(name, plugins)
        if (target := await self._rollback_target(name, found)) is None:
            raise RoostError(
                f"No earlier version of {name} is kept. Name one with `roost plugin update {name} URL@REF`,"
                " or use git if its folder is a checkout of your own."
            )
        async with self._draft() as draft:
            new = draft / "new" / target.name
            await asyncio.to_thread(shutil.copytree, previous_of(self._home, target), new, symlinks=True)
            ids = await asyncio.to_thread(self._validate, new, target, plugins)
            await asyncio.to_thread(self._replace, target, new, draft)
        return ids if target.parent == self._folder else _ids(found)

    async def updatable(self) -> list[str]:
        """The names of all that `update` knows a source for."""
        plugins = await self.plugins()
        fetched = {
            each.entry.source: key for key, each in plugins.items() if is_address(each.entry.source or "")
        }
        folders = await asyncio.to_thread(lambda: sorted(self._folder.glob("[!.]*")))
        return [path.name for path in folders if origin_of(path).source] + list(fetched.values())

    async def removal(self, name: str) -> Removal:
        plugins = await self.plugins()
        found = self._find(name, plugins)
        if found and (table := await asyncio.to_thread(self._defining_table, found[0])):
            return Removal([name], ".".join(table))
        return Removal(list(_inside(folder, plugins)) if (folder := self._folder_of(name, found)) else [name])

    async def remove(self, name: str, *, together: bool = False) -> None:
        """Its settings and its data stay, unless a table in config.toml is all that it consists of.

        With `together`, the other plugins in its folder go too.
        """
        plugins = await self.plugins()
        found = self._find(name, plugins)
        if found and (table := await asyncio.to_thread(self._defining_table, found[0])):
            await asyncio.to_thread(edit_config, self._home, {table: None})
        elif folder := self._folder_of(name, found):
            if len(inside := _inside(folder, plugins)) > 1 and folder.name != name and not together:
                raise RoostError(
                    f"{folder} holds {', '.join(inside)}. Disable {name}, or remove them all with"
                    f" `roost plugin remove {folder.name}`."
                )
            async with self._draft() as draft:
                await asyncio.to_thread(folder.rename, draft / "old")
            await asyncio.to_thread(forget_previous, self._home, folder)
        elif files := _loose_files(found[0], plugins):
            async with self._draft() as draft:
                for file in files:
                    await asyncio.to_thread((self._folder / file).rename, draft / file)
        else:
            raise RoostError(f"{name} has no files of its own to remove. Run `roost plugin disable {name}`.")

    async def set_enabled(self, name: str, enabled: bool) -> list[str]:
        if not (found := self._find(name, await self.plugins())):
            raise RoostError(f"{name} is an adapter. Set enabled under [adapters.NAME] in config.toml.")
        keys = [_mcp_table(each) or ("plugins", each.manifest.plugin_id) for each in found]
        await asyncio.to_thread(edit_config, self._home, {(*key, "enabled"): enabled for key in keys})
        return _ids(found)

    async def _fetch(self, source: str | bytes, draft: Path, name: str | None, file: str = "") -> Path:
        """The folder in `draft` that then holds the plugin."""
        config = await asyncio.to_thread(load_config, self._home)
        await fetch(source, draft / "fetched", config.media.proxy)
        return await asyncio.to_thread(arrange, self._home, draft / "fetched", source, name, file)

    async def _rollback_target(self, name: str, found: list[Candidate]) -> Path | None:
        url = _git_source(found)
        target = checkout_of(self._home, url) if url else self._folder_of(name, found)
        if target is None or (not url and await asyncio.to_thread(_is_owners_own, target)):
            return None
        return target if await asyncio.to_thread(previous_of(self._home, target).is_dir) else None

    def _replace(self, target: Path, new: Path, draft: Path) -> None:
        keep_previous(self._home, target, new)
        # A checkout that a kill leaves missing is fetched again, so it needs no finishing.
        swap(target, new, draft / (REPLACED if target.parent == self._folder else "old"))

    async def _pull(self, target: Path, plugins: dict[str, Candidate]) -> None:
        await run_git("fetch", folder=target)
        commit = await run_git("rev-parse", "@{upstream}", folder=target)
        async with self._draft() as draft:
            copy = draft / "trial" / target.name
            await run_git("clone", "--shared", "--", str(target), str(copy))
            await run_git("merge", "--ff-only", commit, folder=copy)
            gone = await run_git(
                "diff", "--name-only", "--no-renames", "--diff-filter=D", "HEAD", commit, folder=target
            )
            ids = await asyncio.to_thread(self._validate, copy, target, plugins)
            await self._load_on_trial(copy, target, ids, {*gone.splitlines(), ".git"}, plugins)
        await run_git("merge", "--ff-only", commit, folder=target)

    async def _load_on_trial(
        self,
        copy: Path,
        target: Path,
        ids: list[str],
        shipped: set[str] | None,
        plugins: dict[str, Candidate],
    ) -> None:
        """Load a copy of the new version, under each id that the installed one serves."""
        serving = _inside(target, plugins)
        tables = (await asyncio.to_thread(load_config, self._home)).plugins
        named = [
            name
            for key, each in serving.items()
            for name in (key, *each.aliases)
            if name in tables and tables[name].source
        ]
        if target.parent != self._folder:
            ids = named or list(serving)
        if ids := list(dict.fromkeys([*ids, *named])):
            await asyncio.to_thread(copy_own_files, target, copy, shipped)
            await require_loading(self._home, ids, copy, target)

    def _find(self, name: str, plugins: dict[str, Candidate]) -> list[Candidate]:
        """Empty for a folder that holds only an adapter."""
        if name in plugins:
            return [plugins[name]]
        if folder := self._folder_of(name, []):
            return list(_inside(folder, plugins).values())
        if found := [each for each in plugins.values() if name in each.aliases]:
            return found
        hint = suggestion(name, plugins) or " `roost plugin list` shows those that there are."
        raise RoostError(f'There is no plugin "{name}".{hint}')

    def _folder_of(self, name: str, found: list[Candidate]) -> Path | None:
        if found:
            path = found[0].source.folder
            name = path.relative_to(self._folder).parts[0] if self._folder in path.parents else ""
        return self._folder / name if is_folder_name(name) and (self._folder / name).is_dir() else None

    def _defining_table(self, candidate: Candidate) -> tuple[str, str] | None:
        plugin_id = candidate.manifest.plugin_id
        entry = load_config(self._home).plugins.get(plugin_id)
        return ("plugins", plugin_id) if entry and (entry.source or entry.url) else _mcp_table(candidate)

    @asynccontextmanager
    async def _draft(self) -> AsyncIterator[Path]:
        """Inside data/plugins, which may be a mount of its own: a rename does not cross those."""
        try:
            async with draft_in(self._folder, DRAFT_PREFIX) as draft:
                yield draft
        except OSError as error:
            raise RoostError(f"The plugin's files cannot be read or written: {error}") from None

    def _validate(self, new: Path, target: Path, plugins: dict[str, Candidate]) -> list[str]:
        """The ids of the plugins in `new`. Raises RoostError for a broken one, or an id that is taken."""
        found = Discovery(self._home).read(new)
        for each in found:
            plugin_id = each.manifest.plugin_id
            other = plugins.get(plugin_id)
            if fault := each.error or fault_in_code(each):
                raise RoostError(f"{fault.replace(f'{new.parent}{os.sep}', '')} Nothing was changed.")
            if re.search(r"[/\\]|^\.", plugin_id):
                raise RoostError(f'"{plugin_id}" cannot be a plugin\'s id. Nothing was changed.')
            is_elsewhere = other and not (other.source.bundled or other.source.folder.is_relative_to(target))
            if is_elsewhere and target.parent == self._folder:
                raise RoostError(f'There is a plugin "{plugin_id}" already. Update or remove that one.')
        return _ids(found)

    def _refuse_another(self, target: Path, new_ids: list[str]) -> None:
        old_ids = {each.manifest.plugin_id for each in Discovery(self._home).read(target) if not each.error}
        if old_ids and old_ids.isdisjoint(new_ids):
            raise RoostError(
                f"That is {', '.join(new_ids) or 'an adapter'}, and no version of {target.name}. Nothing was"
                " changed. Install it as a plugin of its own."
            )


def _ids(found: list[Candidate]) -> list[str]:
    return [each.manifest.plugin_id for each in found]


def _is_owners_own(folder: Path) -> bool:
    return folder.is_symlink() or (folder / ".git").exists()


def _git_source(found: list[Candidate]) -> str | None:
    return url if found and (url := found[0].entry.source) and is_address(url) else None


def _inside(folder: Path, plugins: dict[str, Candidate]) -> dict[str, Candidate]:
    return {key: each for key, each in plugins.items() if each.source.folder.is_relative_to(folder)}


def _mcp_table(candidate: Candidate) -> tuple[str, str] | None:
    is_server = candidate.format and candidate.format.name == "mcp"
    return ("mcp", candidate.manifest.display_name) if is_server else None


def _loose_files(candidate: Candidate, plugins: dict[str, Candidate]) -> list[str]:
    """Of the files that lie directly in data/plugins, those that bear this plugin's name."""
    if not candidate.source.loose:
        return []
    files = candidate.source.files
    stems = {candidate.manifest.plugin_id, *(Path(f).stem for f in files if f.endswith(YAML_SUFFIXES))}
    if any(each is not candidate and each.source == candidate.source for each in plugins.values()):
        return []  # One file defines several.
    return [file for file in files if Path(file).stem in stems]
