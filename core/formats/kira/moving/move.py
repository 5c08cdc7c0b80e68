"""One import. `plan` only reads; `copy_files` and `fill_store` add to the home, and replace nothing in it."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from core.base.errors import RoostError
from core.base.fastjson import Json
from core.base.files import write_atomically
from core.chat import Session
from core.config import Config, validate
from core.formats.kira.config import ROLES
from core.formats.kira.moving.folder import DataFolder, table
from core.formats.kira.moving.tables import OWN_APIS, adapter_table, literal, mcp_table, provider_table
from core.formats.kira.personas import PERSONAS_FOLDER, file_stem
from core.formats.kira.plugins import RENAMED
from core.formats.kira.sessions import as_stored
from core.store import Store

Key = tuple[str, ...]

COPIED = ("plugin_data", "sticker", "files")
NOT_COPIED = {
    "skills": "skills: copy each folder into data/plugins to use it",
    "webui.json": "the WebUI's address and token: the dashboard has its own",
}
BUILT_INS = {
    "file": "the built-in file and exec tools",
    "search": "the built-in Tavily search: see the web plugin",
}


class Move:
    def __init__(self, source: DataFolder, home: Path, present: Json) -> None:
        """`present` is what the home's config.toml holds."""
        self.changes: dict[Key, Any] = {}
        self.carried: list[str] = []
        self.left_out: list[str] = []
        self._source, self._home, self._present = source, home, present
        self._system = source.system
        self._copies: dict[Path, Path] = {}
        """The file or folder in the source, by where it goes."""
        self._texts: dict[Path, str] = {}
        self._history: dict[str, list[list[Json]]] = {}
        self._stickers: list[Json] = []

    def plan(self) -> None:
        """A part that cannot be read is left out, and the rest goes on."""
        for part in (
            self._plan_models,
            self._plan_adapters,
            self._plan_mcp,
            self._plan_style,
            self._plan_personas,
            self._plan_core_memory,
            self._plan_plugins,
            self._plan_stickers,
            self._plan_history,
        ):
            try:
                part()
            except (RoostError, OSError, ValueError, TypeError) as error:
                self.left_out.append(f"{part.__name__.removeprefix('_plan_').replace('_', ' ')}: {error}")
        self.left_out += [why for name, why in NOT_COPIED.items() if (self._source.path / name).exists()]

    def copy_files(self) -> None:
        for target, original in self._copies.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            if original.is_dir():
                shutil.copytree(
                    original,
                    target,
                    ignore=shutil.ignore_patterns("__pycache__"),
                    copy_function=_copy_if_new,
                    ignore_dangling_symlinks=True,
                    dirs_exist_ok=True,
                )
            else:
                _copy_if_new(original, target)
        for target, text in self._texts.items():
            write_atomically(target, f"{text}\n".encode())

    async def fill_store(self, store: Store) -> None:
        count = 0
        for sid, turns in self._history.items():
            if await store.turns.read(sid, 1):
                self.left_out.append(f"the history of {sid}: it has one here already")
            else:
                await store.turns.replace(sid, turns)
                count += 1
        self.carried += [f"the history of {count} chat{'s' * (count > 1)}"] if count else []
        values = store.values_of("default-sticker")
        if self._stickers and await values.items():
            self.left_out.append("the stickers' ids and descriptions: this home has its own")
        elif self._stickers:
            for sticker in self._stickers:
                await values.set(sticker["id"], sticker)
            await values.set("last_id", max(int(each["id"]) for each in self._stickers))

    def _add_table(self, group: str, name: str, label: str, make: Callable[[Json], Json], entry: Any) -> bool:
        try:
            if name in table(self._present, group) or (group, name) in self.changes:
                raise ValueError(f"[{group}.{name}] exists already")
            self.changes[group, name] = literal(make(table(entry)))
        except (RoostError, ValueError) as error:
            self.left_out.append(f"{label}: {error}")
            return False
        self.carried.append(f"{label}, as [{group}.{name}]")
        return True

    def _plan_models(self) -> None:
        """Providers keep their ids, by which plugins' settings name models."""
        providers = table(self._system, "providers")
        for name, entry in providers.items():
            label = f"the provider {table(entry).get('name') or name}"
            self._add_table("providers", name, label, provider_table, entry)
        for key, ref in table(self._system, "models").items():
            name, role = str(ref).partition(":")[0], ROLES.get(key)
            kind = table(providers, name).get("format", "")
            is_there = ("providers", name) in self.changes or name in table(self._present, "providers")
            if role and is_there and role not in OWN_APIS.get(kind, ()):
                self.changes["models", role] = ref
            elif ref:
                self.left_out.append(f"{key}, {ref}: Roost cannot call that model for this")
        if ("models", "video") in self.changes:
            self.changes["plugins", "video", "enabled"] = True

    def _plan_adapters(self) -> None:
        """They keep their names, with which chats' ids begin."""
        for key, entry in table(self._system, "adapters").items():
            name = str(table(entry).get("name") or key)
            self._add_table("adapters", name, f"the adapter {name}", adapter_table, entry)

    def _plan_mcp(self) -> None:
        config = self._source.read("config/mcp.json")
        for key, entry in table(config, "mcpServers").items():
            name = str(table(entry).get("name") or key)
            label = f"the MCP server {name}"
            is_added = self._add_table("mcp", name, label, mcp_table, entry)
            if is_added and table(config, "_scope").get(key):
                self.changes["mcp", name]["enabled"] = False
                self.left_out.append(f"the chats that {label} is kept to: it is off until you set its rules")

    def _plan_style(self) -> None:
        bot, agent = table(self._system, "bot_config", "bot"), table(self._system, "bot_config", "agent")
        locale, chat = table(self._system, "locale"), self._source.read("config/plugins/default-chat.json")
        language = str(locale.get("lang") or "")[:2]
        joins = chat.get("receive_unmentioned") and chat.get("group_proactive_chat")
        settings: dict[Key, Any] = {
            ("bot", "language"): language if language in ("en", "zh") else None,
            ("bot", "timezone"): locale.get("TZ") or None,
            ("chat", "tags"): True,
            ("chat", "debounce"): bot.get("max_message_interval"),
            ("chat", "history_turns"): bot.get("max_memory_length"),
            ("chat", "max_steps"): agent.get("max_tool_loop"),
            ("chat", "wake_words"): chat.get("waking_words") or None,
            ("chat", "context_messages"): chat.get("max_unmentioned_messages", 5)
            if chat.get("receive_unmentioned")
            else 0,
            ("limits", "tool_timeout"): agent.get("tool_call_timeout"),
        }
        for (section, key), value in settings.items():
            try:
                if value is not None:
                    checked = validate(Config, {section: {key: value}})
                    self.changes[section, key] = literal(getattr(getattr(checked, section), key))
            except RoostError as error:
                self.left_out.append(f"a setting: {error}")
        self._set("writing", split=True, max_pause=float(bot.get("max_message_delay", 5)))
        if joins:
            self._set("joining", chance=float(chat.get("group_proactive_chat_probability", 0.1)))
        self.changes["plugins", "sessions", "enabled"] = True
        self.carried.append("the reply style: <msg> tags, pauses, wake words and the length of the history")
        if chat.get("group_chat_prompt"):
            self.left_out.append('group_chat_prompt: set prompt under [chats."ADAPTER:gm:ID"]')
        if picture := str(table(self._system, "bot_config", "selfie").get("path") or "").replace("\\", "/"):
            self._plan_selfie(self._source.path / picture.removeprefix("data/"))

    def _plan_selfie(self, picture: Path) -> None:
        if not picture.is_file():
            self.left_out.append(f"the selfie's picture: there is no {picture}")
            return
        self._copies[self._home / "data/files" / picture.name] = picture
        self._set("selfie", picture=f"data/files/{picture.name}")
        self.changes["plugins", "selfie", "enabled"] = True

    def _plan_personas(self) -> None:
        for persona in self._source.personas():
            name = "-".join(file_stem(persona.get("name") or persona["id"]).split())
            path = self._home / PERSONAS_FOLDER / f"{'kiraai' if name == 'default' else name}.md"
            path = path.with_stem(f"{path.stem}-{file_stem(persona['id'])}") if path in self._texts else path
            if path.exists():
                self.left_out.append(f"the persona {name}: {PERSONAS_FOLDER}/{path.name} exists already")
                continue
            self._texts[path] = persona["content"]
            self.carried.append(f"the persona {name}, as {PERSONAS_FOLDER}/{path.name}")
            if persona.get("is_active"):
                self._set("personas", default=path.stem)

    def _plan_core_memory(self) -> None:
        """KiraAI shows it in every chat, whereas each of Roost's own memories stays in one."""
        memory, prompt = self._source.text("memory/core.txt"), table(self._present, "chat").get("prompt", "")
        if (memory := literal(memory)) and memory not in prompt:
            self.changes["chat", "prompt"] = f"{prompt}\nYou remember:\n{memory}".strip()
            self.carried.append("the core memory, as prompt under [chat]")

    def _plan_plugins(self) -> None:
        data, folders = self._home / "data", self._source.plugin_folders()
        for plugin_id, folder in folders.items():
            if (target := data / "plugins" / folder.name).exists():
                self.left_out.append(f"the plugin {plugin_id}: data/plugins/{folder.name} exists already")
            else:
                self._copies[target] = folder
                self.carried.append(f"the plugin {plugin_id}")
        for saved in (self._source.path / "config/plugins").glob("*.json"):
            if saved.stem in folders:
                self._copies[data / "config/plugins" / saved.name] = saved
            elif saved.stem in BUILT_INS:
                self.left_out.append(BUILT_INS[saved.stem])
        self._copies |= {
            data / name: self._source.path / name for name in COPIED if (self._source.path / name).is_dir()
        }
        for plugin_id, is_on in self._source.read("config/plugins.json").items():
            ours = RENAMED.get(plugin_id, plugin_id)
            if is_on is False and (
                ours in folders or ours in ("default-chat", "default-sticker", *RENAMED.values())
            ):
                self.changes["plugins", ours, "enabled"] = False

    def _plan_stickers(self) -> None:
        rows = [
            row
            for row in self._source.stickers()
            if (self._source.path / "sticker" / str(row.get("path"))).is_file()
        ]
        last = max((int(row["id"]) for row in rows if str(row["id"]).isdecimal()), default=0)
        for row in rows:
            content = (self._source.path / "sticker" / row["path"]).read_bytes()
            self._stickers.append(
                {
                    "id": str(row["id"] if str(row["id"]).isdecimal() else (last := last + 1)),
                    "file": row["path"],
                    "md5": hashlib.md5(content, usedforsecurity=False).hexdigest(),
                    "description": row.get("desc") or "",
                    "extra": table(row, "extra"),
                }
            )
        self._set("default-sticker", send=True)
        self.carried += [f"{len(rows)} sticker{'s' * (len(rows) > 1)}"] if rows else []

    def _plan_history(self) -> None:
        for sid, chat in self._source.read("memory/chat_memory.json").items():
            try:
                turns = chat if isinstance(chat, list) else table(chat).get("memory") or []
                if turns := [as_stored(map(_as_text, turn)) for turn in turns if turn]:
                    self._history[Session.parse(sid).sid] = turns
            except (ValueError, TypeError):
                self.left_out.append(f"the history of {sid}: it is not a chat's list of turns")

    def _set(self, plugin_id: str, **settings: object) -> None:
        self.changes |= {("plugins", plugin_id, "settings", key): value for key, value in settings.items()}


def _as_text(message: Json) -> Json:
    """Pictures in a history are references to KiraAI's own files."""
    if isinstance(parts := table(message).get("content"), list):
        return message | {"content": "\n".join(table(part).get("text", "[Image]") for part in parts)}
    return message


def _copy_if_new(original: str | Path, target: str | Path) -> None:
    if not Path(target).exists():
        shutil.copy2(original, target)
