"""What becomes of each part of an AstrBot data folder."""

from __future__ import annotations

from functools import partial

from core.formats.astrbot.importer.chats import plan_chats, plan_personas
from core.formats.astrbot.importer.folder import DataFolder
from core.formats.astrbot.importer.history import plan_history
from core.formats.astrbot.importer.platforms import plan_platforms
from core.formats.astrbot.importer.plugins import find_plugins, plan_plugins, plan_rules
from core.formats.astrbot.importer.providers import plan_providers
from core.formats.json_files import read_object
from core.formats.migration.base import SKILLS_LEFT_OUT, Migration
from core.formats.migration.tables import table, texts

ALL_TURNS = 50
"""For AstrBot's "no limit". Roost has none such, and sends fewer where they do not fit."""

FEATURES = {
    ("platform_settings", "unique_session"): "a history for each member of a group: a group has one",
    ("platform_settings", "reply_prefix"): "the prefix of replies",
    ("platform_settings", "friend_message_needs_wake_prefix"): "that private chats need the wake prefix",
    ("provider_settings", "wake_prefix"): "the model's own wake prefix",
    ("provider_settings", "web_search"): "web search: see the web plugin",
    ("subagent_orchestrator", "main_enable"): "the subagents",
    ("content_safety", "internal_keywords", "extra_keywords"): "the blocked words: see the moderation plugin",
    ("content_safety", "baidu_aip", "enable"): "Baidu's content review",
    ("provider_ltm_settings", "active_reply", "enable"): "unasked replies in groups: see the joining plugin",
    ("t2i",): "sending long answers as pictures",
}
"""Settings without a counterpart, which are reported when they are on."""
FOLDERS = {
    "knowledge_base": "the knowledge bases: give their documents to the knowledge plugin",
    "skills": SKILLS_LEFT_OUT,
}


def plan(source: DataFolder, migration: Migration) -> None:
    """Raises RoostError if a database cannot be read: chats and commands would lose their rules."""
    source.read_databases()
    models, platforms = plan_providers(source, migration), plan_platforms(source, migration)
    plugins = find_plugins(source)
    parts = {
        "MCP servers": partial(_plan_mcp, source),
        "settings": partial(_plan_settings, source),
        "personas": partial(plan_personas, source, platforms),
        "plugins": partial(plan_plugins, source, plugins),
        "the rules on commands": partial(plan_rules, source, plugins),
        "the chats' settings": partial(plan_chats, source, platforms, models, plugins),
        "history": partial(plan_history, source, platforms),
        "the rest": partial(_list_the_rest, source),
    }
    for label, part in parts.items():
        with migration.part(label):
            part(migration)
    _keep_present_settings(migration)
    migration.notes.append("Stop AstrBot before you start Roost, since both use the same accounts and ports.")


def _plan_mcp(source: DataFolder, migration: Migration) -> None:
    for name, saved in table(read_object(source.path / "mcp_server.json"), "mcpServers").items():
        entry = table(next(iter(table(saved, "mcpServers").values()), saved))
        migration.add_mcp_server(name, entry, enabled=bool(table(saved).get("active", True)))


def _plan_settings(source: DataFolder, migration: Migration) -> None:
    config, settings = source.config, table(source.config, "provider_settings")
    prefixes, turns = texts(config.get("wake_prefix")), settings.get("max_context_length")
    signs = [each for each in prefixes if not any(map(str.isalnum, each))]
    prefix = "/" if "/" in prefixes else next(iter(signs or prefixes), None)
    migration.set_checked("bot", "timezone", config.get("timezone") or None)
    migration.set_checked("chat", "command_prefix", prefix)
    migration.set_checked("chat", "wake_words", [each for each in prefixes if each not in signs] or None)
    migration.set_checked("chat", "history_turns", ALL_TURNS if turns in (-1, "-1") else turns)
    migration.set_checked("chat", "max_steps", settings.get("max_agent_step"))
    migration.set_checked("limits", "tool_timeout", settings.get("tool_call_timeout"))
    migration.left_out += [f"the wake prefix {each}: commands have one" for each in signs if each != prefix]
    if table(config, "platform_settings", "segmented_reply").get("enable"):
        migration.set_plugin("writing", split=True)
    if settings.get("enable") is False:
        migration.set_enabled("default-chat", False)


def _list_the_rest(source: DataFolder, migration: Migration) -> None:
    left_out = migration.left_out
    left_out += [what for (*path, key), what in FEATURES.items() if table(source.config, *path).get(key)]
    for name, what in FOLDERS.items():
        left_out += [what] if any(each.is_dir() for each in (source.path / name).glob("*")) else []
    if (runner := table(source.config, "provider_settings").get("agent_runner_type")) not in (None, "local"):
        left_out.append(f"the agent runner {runner}: the default model answers")
    for path in sorted((source.path / "config").glob("abconf_*.json")):
        left_out.append(
            f"the profile {path.name}, but for the admins and whitelist of a platform that is wholly routed"
            ' to it: put its settings under [chats."ID"]'
        )
    left_out += [f"the scheduled job {row.get('name')}" for row in source.rows["cron_jobs"]]
    left_out.append("the dashboard's login and statistics: Roost's dashboard has its own")


def _keep_present_settings(migration: Migration) -> None:
    """The owner may have changed one since an earlier import. The demo model was nobody's choice."""
    for path, value in list(migration.changes.items()):
        present = table(migration.present, *path[:-1]).get(path[-1])
        is_demo = path == ("models", "default") and str(present).startswith("local:")
        if present not in (None, []) and path != ("bot", "admins") and not is_demo:
            del migration.changes[path]
            if present != value:
                migration.left_out.append(f"{'.'.join(path)} = {value!r}: this home has its own")
