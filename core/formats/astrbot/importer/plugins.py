"""AstrBot's plugins, with their settings, files, stored values and the rules on their commands."""

from __future__ import annotations

import ast
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from core.base.errors import RoostError
from core.base.files import read_text
from core.formats.astrbot.importer.folder import DataFolder
from core.formats.astrbot.settings import PREFERENCES_FILE
from core.formats.migration.base import Migration
from core.formats.migration.tables import table, texts
from core.formats.yaml_files import parse_yaml

ASTRBOTS_OWN = """cmd_config.json* data_v[34].db* mcp_server.json shared_preferences.json config plugins
    plugin_data plugins.json plugins_custom_* skills skills.json knowledge_base dist dashboard.zip temp logs
    site-packages t2i_templates __pycache__ .*""".split()  # noqa: SIM905
"""Entries of the data folder that the import reads elsewhere, or that Roost does not need."""
RESERVED = (
    "roost.*",
    "web-token",
    "claim_codes.json",
    "media",
    "personas",
    "backups",
    "rollback",
    "envs",
    "sources",
    "attachments",
    "webchat",
)
"""Entries that no plugin owns, although its code may have the word."""


@dataclass
class Plugin:
    folder: Path
    """Its name is the plugin's id in Roost."""

    @cached_property
    def name(self) -> str:
        return self._name_and_author[0]

    @property
    def store_id(self) -> str:
        return "/".join(part.lower().replace("/", "_") for part in reversed(self._name_and_author))

    def command_of(self, handler: str) -> str | None:
        """The command that a method handles, with the names of the groups that it is in."""
        methods = {
            node.name: node
            for node in self._nodes
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        }
        words: list[str] = []
        while method := methods.pop(handler, None):
            for call in method.decorator_list:
                parent, _, kind = ast.unparse(getattr(call, "func", call)).rpartition(".")
                if kind in ("command", "command_group", "group") and (names := _strings(call)):
                    words.insert(0, names[0])
                    handler = parent
        return " ".join(words) or None

    @cached_property
    def _name_and_author(self) -> tuple[str, str]:
        for path in sorted(self.folder.glob("metadata.y*ml")):
            with suppress(RoostError, OSError):
                metadata = table(parse_yaml(read_text(path), path, numbers=False))
                if metadata.get("name") and metadata.get("author"):
                    return str(metadata["name"]), str(metadata["author"])
        for node in self._nodes:
            for call in node.decorator_list if isinstance(node, ast.ClassDef) else ():
                if len(strings := _strings(call)) >= 2:
                    return strings[0], strings[1]
        return self.folder.name, "unknown"

    @cached_property
    def _nodes(self) -> list[ast.AST]:
        for name in ("main.py", f"{self.folder.name}.py"):
            with suppress(OSError, SyntaxError, ValueError):
                return list(ast.walk(ast.parse((self.folder / name).read_bytes())))
        return []


def _strings(call: ast.expr) -> list[str]:
    arguments = [*call.args, *(each.value for each in call.keywords)] if isinstance(call, ast.Call) else []
    return [
        each.value for each in arguments if isinstance(each, ast.Constant) and isinstance(each.value, str)
    ]


def find_plugins(source: DataFolder) -> list[Plugin]:
    folders = sorted((source.path / "plugins").glob("[!.]*"))
    return [Plugin(each) for each in folders if each.is_dir() and each.name != "__pycache__"]


def plan_plugins(source: DataFolder, plugins: list[Plugin], migration: Migration) -> None:
    data, off = migration.home / "data", texts(source.global_preferences.get("inactivated_plugins"))
    chosen = texts(source.config.get("plugin_set", "*"))
    stores = dict(source.preferences["plugin"])
    for plugin in plugins:
        plugin_id = plugin.folder.name
        migration.add_plugin(plugin_id, plugin.folder)
        is_off = any(each.startswith(f"data.plugins.{plugin_id}.") for each in off)
        if is_off or not {"*", plugin.name} & {*chosen}:
            migration.set_enabled(plugin_id, False)
        if values := source.preferences["plugin"].get(plugin.store_id):
            migration.values[plugin_id] = values
            stores.pop(plugin.store_id, None)
    migration.left_out += [f"the stored values of {each}: that plugin is not installed" for each in stores]
    for path in (*(source.path / "config").glob("*"), *(source.path / "plugin_data").glob("*")):
        if not path.match("config/abconf_*.json"):
            migration.copies[data / path.relative_to(source.path)] = path
    code = [path.read_bytes() for each in plugins for path in each.folder.rglob("*.py") if path.is_file()]
    _plan_loose_files(source, code, migration)
    _plan_shared_values(source, code, migration)


def _plan_shared_values(source: DataFolder, code: list[bytes], migration: Migration) -> None:
    """Those of `sp`. AstrBot keeps its own there too, and plugins read some of them."""
    if not any(re.search(rb"\bsp\.\w*(get|put)", each) for each in code):
        return
    if (path := migration.home / PREFERENCES_FILE).exists():
        migration.left_out.append(f"the values that plugins share: {PREFERENCES_FILE} exists already")
    else:
        values = {scope: each for scope, each in source.preferences.items() if scope != "plugin"}
        migration.texts[path] = json.dumps(values, ensure_ascii=False)
        migration.carried.append("the values that plugins share")


def _plan_loose_files(source: DataFolder, code: list[bytes], migration: Migration) -> None:
    """Some plugins write straight into the data folder. What their code names goes with them."""
    for path in sorted(source.path.iterdir()):
        if any(map(path.match, ASTRBOTS_OWN)) or path.name.endswith(("-wal", "-shm", "-journal")):
            continue
        if not any(map(path.match, RESERVED)) and any(bytes(Path(path.name)) in each for each in code):
            migration.copies[target := migration.home / "data" / path.name] = path
            if target.exists():
                migration.left_out.append(f"data/{path.name}: it exists already")
            else:
                migration.carried.append(f"data/{path.name}, which a plugin names")
        else:
            migration.left_out.append(f"data/{path.name}: copy it yourself if a plugin needs it")


def plan_rules(source: DataFolder, plugins: list[Plugin], migration: Migration) -> None:
    """Tools and commands that were switched off, and commands that were kept for admins."""
    denied = [f"tool:{name}" for name in texts(source.global_preferences.get("inactivated_llm_tools"))]
    for row in source.rows["command_configs"]:
        command = row["original_command"]
        if not row["enabled"]:
            denied.append(f"command:{command}")
        elif row.get("resolved_command") not in (None, "", command):
            migration.left_out.append(f"the new name of the command {command}: it has its own again")
    for_admins, by_name = [], {plugin.name: plugin for plugin in plugins}
    for name, handlers in table(source.global_preferences, "alter_cmd").items():
        for handler, rule in table(handlers).items():
            if table(rule).get("permission") != "admin":
                continue
            if command := by_name[name].command_of(handler) if name in by_name else None:
                for_admins.append(f"command:{command}")
            else:
                migration.left_out.append(
                    f"that {handler} of {name} is for admins: add its command to deny under [roles.everyone]"
                )
    for path, rules in ((("chat", "deny"), denied), (("roles", "everyone", "deny"), for_admins)):
        if rules:
            migration.changes[path] = rules
