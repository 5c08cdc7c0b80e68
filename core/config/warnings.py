"""Ids, roles, rules and tables that are valid, but can match nothing. The bot still runs with them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase

from core.base.text import suggestion
from core.config.access import EVERYONE, Rules
from core.config.root import Config
from core.config.validation import config_error

Problems = Iterator[tuple[list[str], str]]

DASHBOARD = "dashboard"
"""The adapter that has no table."""
_ID_FORMS = {
    "onebot": (r"\d+", "a number"),
    "telegram": (r"-?\d+", "a number, not a @username"),
    "discord": (r"\d+", "a number, not a name"),
    "slack": (r"[A-Z0-9]+", "in capitals and digits, not a name"),
    "qq": (r"[0-9A-F]{32}", "an openid of 32 characters, not a QQ number"),
    "whatsapp": (r"[\w.=-]+", 'a number with its country code, and without "+" or spaces'),
    "feishu": (r"o[uc]_\w+", 'a user\'s "ou_…" or a group\'s "oc_…"'),
    "dingtalk": (r"[^/]+", 'written with "_" in the place of each "/"'),
    "matrix": (r"@.+:.+|!.+", 'a user\'s "@name:server" or a room\'s "!id", not an alias'),
}


def id_warnings(config: Config) -> list[str]:
    problems = (*_ids(config), *_adapter_lists(config), *_roles(config), *_keys(config), *_webhooks(config))
    return [str(config_error(path, text)) for path, text in problems]


def table_warnings(config: Config, plugin_ids: Collection[str]) -> list[str]:
    tables = [("plugins", name) for name in config.plugins]
    tables += [("messages", name) for name, value in config.messages.items() if isinstance(value, dict)]
    return [
        f"config.toml: [{table}.{name}] names no plugin.{suggestion(name, plugin_ids)}"
        for table, name in tables
        if name not in plugin_ids
    ]


def rule_warnings(config: Config, names: Mapping[str, Collection[str]]) -> list[str]:
    """`names` are those that exist, by kind: "tool", "command" and "plugin"."""
    tables: list[tuple[list[str], Rules]] = [(["chat"], config.chat)]
    tables += [(["chats", sid], chat) for sid, chat in config.chats.items()]
    tables += [(["roles", name], role) for name, role in config.roles.items()]
    rules = [(["permissions", "confirm"], f"tool:{name}") for name in config.permissions.confirm]
    for path, table in tables:
        rules += [([*path, key], rule) for key in ("allow", "deny") for rule in getattr(table, key)]
        rules += [([*path, "plugins"], f"plugin:{each}") for each in getattr(table, "plugins", ())]
    warnings = []
    for path, rule in rules:
        kind, _, pattern = rule.partition(":")
        if pattern != "*" and not any(name == pattern or fnmatchcase(name, pattern) for name in names[kind]):
            hint = suggestion(pattern, names[kind]) or " Correct it, or add and enable its plugin."
            warnings.append(str(config_error(path, f'"{pattern}" matches no {kind}.{hint}')))
    return warnings


def _ids(config: Config) -> Problems:
    listed = [(["bot", "admins"], each, False) for each in sorted(config.admins)]
    listed += [(["chats", sid], sid, True) for sid in config.chats]
    listed += [
        (["permissions", "allow_members_of"], sid, True) for sid in config.permissions.allow_members_of
    ]
    for path, full_id, is_chat in listed:
        if "*" in full_id:
            yield path, f'"{full_id}" matches nothing: * is a wildcard only in roles. Give each id.'
        elif problem := _fault_in(config, full_id, is_chat=is_chat):
            yield path, problem


def _adapter_lists(config: Config) -> Problems:
    if DASHBOARD in config.adapters:
        yield ["adapters", DASHBOARD], "the dashboard's own chat needs this name. Choose another."
    for name, table in config.adapters.items():
        for key in ("allow", "deny"):
            for each in map(str, table[key] if isinstance(table.get(key), list) else ()):
                if each == "*" and key == "deny":
                    yield ["adapters", name, key], '"*" matches nobody here. Leave allow empty instead.'
                elif each != "*" and (advice := _advice_on(config, name, each)):
                    yield ["adapters", name, key], f'"{each}" matches nothing. {advice}'


def _roles(config: Config) -> Problems:
    for name, role in config.roles.items():
        if name == EVERYONE and role.users not in ([], ["*"]):
            yield (
                ["roles", name, "users"],
                "every user has this role. Give these users a role of another name.",
            )
        elif name == EVERYONE and role.group_roles:
            yield ["roles", name, "group_roles"], "every user has this role. Use a role of another name."
        elif name != EVERYONE and not (role.users or role.group_roles):
            hint = suggestion(name.lower(), [EVERYONE], 0.8) or ' Add users = ["ADAPTER:ID"].'
            yield ["roles", name], f"nobody has this role.{hint}"
        if not role.chats:
            yield ["roles", name, "chats"], "the role holds in no chat. Name some, or remove this key."
        for key in ("users", "chats"):
            for each in getattr(role, key):
                if each != "*" and (problem := _fault_in(config, each, is_chat=key == "chats")):
                    yield ["roles", name, key], problem


def _webhooks(config: Config) -> Problems:
    for name, hook in config.webhooks.items():
        if not config.web.enabled:
            yield ["webhooks", name], "nothing can call it. Set enabled = true under [web]."
        for sid in hook.chats:
            if problem := _fault_in(config, sid, is_chat=True):
                yield ["webhooks", name, "chats"], problem


def _keys(config: Config) -> Problems:
    keys = [(["providers", name, "api_key"], own.api_key) for name, own in config.providers.items()]
    for name, table in config.adapters.items():
        keys += [(["adapters", name, key], [str(table[key])]) for key in table if key.endswith("token")]
    for path, values in keys:
        if odd := next((each for each in "".join(values) if not each.isascii()), None):
            character = unicodedata.name(odd, "hidden character").lower()
            yield path, f"it holds a {character}, which no service puts in a key. Copy the key again."


def _fault_in(config: Config, full_id: str, *, is_chat: bool) -> str | None:
    """Of "ADAPTER:USER" or "ADAPTER:gm:GROUP", which may hold wildcards."""
    adapter, _, rest = full_id.partition(":")
    kind, _, own_id = rest.partition(":")
    if not any(name == adapter or fnmatchcase(name, adapter) for name in (*config.adapters, DASHBOARD)):
        hint = (
            suggestion(adapter.lower(), config.adapters) or " Start it with the NAME of an [adapters.NAME]."
        )
        advice = f'There is no adapter "{adapter}".{hint}'
    elif not is_chat and kind in ("dm", "gm") and own_id:
        advice = f"It is a chat's id, and a user's looks like \"{adapter}:10001\"."
    elif "*" in adapter or re.search(r"[*?]", rest):
        return None
    elif is_chat and not (kind in ("dm", "gm") and own_id):
        advice = f'A chat\'s id looks like "{adapter}:gm:123" or "{adapter}:dm:10001".'
    else:
        advice = _advice_on(config, adapter, own_id.partition("/")[0] if is_chat else rest)
    return f'"{full_id}" matches nothing. {advice}' if advice else None


def _advice_on(config: Config, adapter: str, own_id: str) -> str:
    """Empty for what may be the id of a user or a group there."""
    kind = str(config.adapters.get(adapter, {}).get("type"))
    form, description = _ID_FORMS.get(kind, (r"[^*]+", 'given whole, or as "*" alone'))
    if re.fullmatch(form, own_id) or "[" in own_id:
        return ""
    return f"An id on {adapter} is {description}. Send the bot /id to see yours and the chat's."
