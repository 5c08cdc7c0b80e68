"""Personas, and what single chats had chosen."""

from __future__ import annotations

from itertools import cycle

from core.formats.astrbot.importer.folder import DataFolder
from core.formats.astrbot.importer.history import current_conversations
from core.formats.astrbot.importer.platforms import Platforms
from core.formats.astrbot.importer.plugins import Plugin
from core.formats.migration.base import Migration
from core.formats.migration.tables import table, texts

NO_PERSONA = "[%None]"


def plan_personas(source: DataFolder, platforms: Platforms, migration: Migration) -> None:
    names = {NO_PERSONA: ""}
    for persona in source.personas():
        name, parts = str(persona.get("name") or "astrbot"), [str(persona.get("prompt") or "").strip()]
        for key in ("begin_dialogs", "mood_imitation_dialogs"):
            lines = [f"{who}: {text}" for who, text in zip(cycle(("User", "You")), texts(persona.get(key)))]
            parts += ["\n".join(["An example of how you talk:", *lines])] if lines else []
        names[name] = migration.add_persona(name, "\n\n".join(parts), fallback="astrbot")
        if persona.get("tools") is not None:
            migration.left_out.append(f"the choice of tools of the persona {name}: set deny for its chats")
    default = names.get(str(table(source.config, "provider_settings").get("default_personality")), "")
    if default:
        migration.set_plugin("personas", default=default)
    chosen = {origin: each.persona for origin, each in current_conversations(source).items()}
    for origin, preferences in source.preferences["umo"].items():
        chosen[origin] = table(preferences, "session_service_config").get("persona_id") or chosen.get(origin)
    for origin, choice in chosen.items():
        if (chat := platforms.chat(origin)) and (own := names.get(str(choice), default)) != default:
            migration.changes["chats", chat.sid, "plugins", "personas", "default"] = own


def plan_chats(
    source: DataFolder,
    platforms: Platforms,
    models: dict[str, str],
    plugins: list[Plugin],
    migration: Migration,
) -> None:
    for origin, preferences in source.preferences["umo"].items():
        if (chat := platforms.chat(origin)) is None:
            continue
        if model := models.get(str(preferences.get("provider_perf_chat_completion"))):
            migration.changes["chats", chat.sid, "model"] = model
        off = texts(table(preferences, "session_plugin_config", origin).get("disabled_plugins"))
        if rules := [f"plugin:{plugin.folder.name}" for plugin in plugins if plugin.name in off]:
            # A chat's own list replaces that of [chat].
            common = texts(table(migration.present, "chat").get("deny"))
            common = common or migration.changes.get(("chat", "deny"), [])
            migration.changes["chats", chat.sid, "deny"] = [*common, *rules]
        services = table(preferences, "session_service_config")
        if services.get("session_enabled") is False and not chat.thread:
            if adapter := migration.changes.get(("adapters", chat.adapter_name)):
                adapter.setdefault("deny", []).append(chat.session_id)
        elif False in (services.get("llm_enabled"), services.get("session_enabled")):
            migration.left_out.append(f"that the model is off in {chat.sid}: it answers there now")
