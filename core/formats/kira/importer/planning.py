"""What becomes of each part of a KiraAI data folder."""

from __future__ import annotations

import hashlib
import time
from functools import partial
from pathlib import Path
from typing import Any

from core.base.fastjson import Json
from core.chat import Session
from core.config.references import escaped
from core.formats.kira.config import ROLES
from core.formats.kira.importer.folder import DataFolder
from core.formats.kira.importer.tables import OWN_APIS, adapter_table, provider_table
from core.formats.kira.plugins import RENAMED
from core.formats.migration.base import SKILLS_LEFT_OUT, Key, Migration
from core.formats.migration.tables import Unescaped, table, texts
from core.llm.message import as_stored
from core.store import PastTurn

COPIED = ("plugin_data", "sticker", "files")
NOT_COPIED = {
    "skills": SKILLS_LEFT_OUT,
    "webui.json": "the WebUI's address and token: the dashboard has its own",
}
BUILT_INS = {
    "file": "the built-in file and exec tools",
    "search": "the built-in Tavily search: see the web plugin",
}


def plan(source: DataFolder, migration: Migration) -> None:
    parts = {
        "models": _plan_models,
        "adapters": _plan_adapters,
        "MCP servers": _plan_mcp,
        "style": _plan_style,
        "personas": _plan_personas,
        "core memory": _plan_core_memory,
        "plugins": _plan_plugins,
        "stickers": _plan_stickers,
        "history": _plan_history,
    }
    for label, part in parts.items():
        with migration.part(label):
            part(source, migration)
    migration.left_out += [why for name, why in NOT_COPIED.items() if (source.path / name).exists()]
    migration.notes.append("KiraAI has no admins: add yourself to admins under [bot].")


def _plan_models(source: DataFolder, migration: Migration) -> None:
    """Providers keep their ids, by which plugins' settings name models."""
    providers = table(source.system, "providers")
    for name, entry in providers.items():
        label = f"the provider {table(entry).get('name') or name}"
        migration.add_table("providers", name, label, partial(provider_table, table(entry)))
    for key, ref in table(source.system, "models").items():
        name, role = str(ref).partition(":")[0], ROLES.get(key)
        kind = table(providers, name).get("format", "")
        is_there = ("providers", name) in migration.changes or name in table(migration.present, "providers")
        if role and is_there and role not in OWN_APIS.get(kind, ()):
            migration.changes["models", role] = ref
        elif ref:
            migration.left_out.append(f"{key}, {ref}: Roost cannot call that model for this")
    if ("models", "video") in migration.changes:
        migration.set_enabled("video", True)


def _plan_adapters(source: DataFolder, migration: Migration) -> None:
    """They keep their names, with which chats' ids begin."""
    for key, entry in table(source.system, "adapters").items():
        name = str(table(entry).get("name") or key)
        migration.add_table("adapters", name, f"the adapter {name}", partial(adapter_table, table(entry)))


def _plan_mcp(source: DataFolder, migration: Migration) -> None:
    config = source.read("config/mcp.json")
    for key in table(config, "mcpServers"):
        entry, is_limited = table(config, "mcpServers", key), table(config, "_scope").get(key)
        name, enabled = str(entry.get("name") or key), bool(entry.get("enabled") and not is_limited)
        is_added = migration.add_mcp_server(name, entry, enabled=enabled, timeout=entry.get("timeout"))
        if is_added and is_limited:
            migration.left_out.append(
                f"the chats that the MCP server {name} is kept to: it is off until you set its rules"
            )


def _plan_style(source: DataFolder, migration: Migration) -> None:
    bot, agent = table(source.system, "bot_config", "bot"), table(source.system, "bot_config", "agent")
    locale, chat = table(source.system, "locale"), source.read("config/plugins/default-chat.json")
    language = str(locale.get("lang") or "")[:2]
    joins = chat.get("receive_unmentioned") and chat.get("group_proactive_chat")
    context = chat.get("max_unmentioned_messages", 5) if chat.get("receive_unmentioned") else 0
    settings: dict[Key, Any] = {
        ("bot", "language"): language if language in ("en", "zh") else None,
        ("bot", "timezone"): locale.get("TZ") or None,
        ("chat", "tags"): True,
        ("chat", "debounce"): bot.get("max_message_interval"),
        ("chat", "history_turns"): bot.get("max_memory_length"),
        ("chat", "max_steps"): agent.get("max_tool_loop"),
        ("chat", "wake_words"): texts(chat.get("waking_words")) or None,
        ("chat", "context_messages"): context,
        ("limits", "tool_timeout"): agent.get("tool_call_timeout"),
    }
    for (section, key), value in settings.items():
        migration.set_checked(section, key, value)
    migration.set_plugin("writing", split=True, max_pause=float(bot.get("max_message_delay", 5)))
    if joins:
        migration.set_plugin("joining", chance=float(chat.get("group_proactive_chat_probability", 0.1)))
    migration.set_enabled("sessions", True)
    migration.carried.append("the reply style: <msg> tags, pauses, wake words and the length of the history")
    if chat.get("group_chat_prompt"):
        migration.left_out.append('group_chat_prompt: set prompt under [chats."ADAPTER:gm:ID"]')
    if picture := str(table(source.system, "bot_config", "selfie").get("path") or "").replace("\\", "/"):
        _plan_selfie(migration, source.path / picture.removeprefix("data/"))


def _plan_selfie(migration: Migration, picture: Path) -> None:
    if not picture.is_file():
        migration.left_out.append(f"the selfie's picture: there is no {picture}")
        return
    migration.copies[migration.home / "data/files" / picture.name] = picture
    migration.set_plugin("selfie", picture=f"data/files/{picture.name}")
    migration.set_enabled("selfie", True)


def _plan_personas(source: DataFolder, migration: Migration) -> None:
    for persona in source.personas():
        title = persona.get("name") or persona["id"]
        name = migration.add_persona(title, persona["content"], fallback="kiraai")
        if persona.get("is_active"):
            migration.set_plugin("personas", default=name)


def _plan_core_memory(source: DataFolder, migration: Migration) -> None:
    """KiraAI shows it in every chat, whereas each of Roost's own memories stays in one."""
    memory, prompt = source.text("memory/core.txt"), table(migration.present, "chat").get("prompt", "")
    if (memory := escaped(memory)) and memory not in prompt:
        migration.changes["chat", "prompt"] = Unescaped(f"{prompt}\nYou remember:\n{memory}".strip())
        migration.carried.append("the core memory, as prompt under [chat]")


def _plan_plugins(source: DataFolder, migration: Migration) -> None:
    data, folders = migration.home / "data", source.plugin_folders()
    for plugin_id, folder in folders.items():
        migration.add_plugin(plugin_id, folder)
    for saved in (source.path / "config/plugins").glob("*.json"):
        if saved.stem in folders:
            migration.copies[data / "config/plugins" / saved.name] = saved
        elif saved.stem in BUILT_INS:
            migration.left_out.append(BUILT_INS[saved.stem])
    migration.copies |= {data / name: source.path / name for name in COPIED if (source.path / name).is_dir()}
    for plugin_id, is_on in source.read("config/plugins.json").items():
        ours = RENAMED.get(plugin_id, plugin_id)
        if is_on is False and (
            ours in folders or ours in ("default-chat", "default-sticker", *RENAMED.values())
        ):
            migration.set_enabled(ours, False)


def _plan_stickers(source: DataFolder, migration: Migration) -> None:
    rows = [row for row in source.stickers() if (source.path / "sticker" / str(row.get("path"))).is_file()]
    last = max((int(row["id"]) for row in rows if str(row["id"]).isdecimal()), default=0)
    stickers: list[Json] = []
    for row in rows:
        content = (source.path / "sticker" / row["path"]).read_bytes()
        stickers.append(
            {
                "id": str(row["id"] if str(row["id"]).isdecimal() else (last := last + 1)),
                "file": row["path"],
                "md5": hashlib.md5(content, usedforsecurity=False).hexdigest(),
                "description": row.get("desc") or "",
                "extra": table(row, "extra"),
            }
        )
    if stickers:
        last_id = max(int(each["id"]) for each in stickers)
        migration.values["default-sticker"] = {each["id"]: each for each in stickers} | {"last_id": last_id}
    migration.set_plugin("default-sticker", send=True)
    migration.carried += [f"{len(rows)} sticker{'s' * (len(rows) > 1)}"] if rows else []


def _plan_history(source: DataFolder, migration: Migration) -> None:
    for sid, chat in source.read("memory/chat_memory.json").items():
        try:
            turns = chat if isinstance(chat, list) else table(chat).get("memory") or []
            if turns := [as_stored(map(_as_text, turn)) for turn in turns if turn]:
                migration.history[Session.parse(sid).sid] = [PastTurn(time.time(), turn) for turn in turns]
        except (ValueError, TypeError):
            migration.left_out.append(f"the history of {sid}: it is not a chat's list of turns")


def _as_text(message: Json) -> Json:
    """Pictures in a history are references to KiraAI's own files."""
    if isinstance(parts := table(message).get("content"), list):
        return message | {"content": "\n".join(table(part).get("text", "[Image]") for part in parts)}
    return message
