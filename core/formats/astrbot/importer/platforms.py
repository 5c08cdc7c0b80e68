"""AstrBot's platforms as [adapters.NAME], with their admins and their share of the whitelist."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial

from core.base.fastjson import Json
from core.chat import Session
from core.formats.astrbot.importer.folder import DataFolder
from core.formats.astrbot.importer.proxies import proxy_for
from core.formats.json_files import read_object
from core.formats.migration.base import Migration
from core.formats.migration.tables import Unescaped, given, table, tables, texts

TYPES = {"aiocqhttp": "onebot", "telegram": "telegram", "discord": "discord", "slack": "slack"}
TYPES |= {"qq_official": "qq", "qq_official_webhook": "qq", "lark": "feishu"}
TYPES |= {"dingtalk": "dingtalk", "wecom_ai_bot": "wecom", "satori": "satori"}
IDS = {
    "onebot": r"\d{1,16}",
    "telegram": r"-?\d{1,16}",
    "discord": r"\d{17,}",
    "slack": r"[A-Z][A-Z0-9]+",
    "qq": r"[0-9A-F]{32}",
    "feishu": r"o[uc]_\w+",
    "dingtalk": r"cid[\w+=]+",
    "satori": r"(?!astrbot$)\S+",
    "wecom": r"(?!astrbot$)[\w.@-]+",
}
"""AstrBot's lists do not say which platform an id is on. Its form rules some out."""
CHAT_TYPES = {"FriendMessage": "dm", "GroupMessage": "gm"}


@dataclass
class Platform:
    name: str
    type: str
    """Roost's."""

    def chat(self, origin: str) -> Session | None:
        """None for a private chat that AstrBot knows by another id than Roost does."""
        _, kind, place = origin.split(":", 2)
        by_channel = self.type in ("discord", "satori") and kind == "FriendMessage"
        if kind not in CHAT_TYPES or not place or by_channel:
            return None
        if self.type == "dingtalk" and not (kind == "GroupMessage" and place.startswith("cid")):
            return None
        # With `unique_session` a group is "USER_GROUP", or on Feishu "USER%GROUP".
        if self.type not in ("dingtalk", "satori", "wecom"):
            place = place.rpartition("%" if self.type == "feishu" else "_")[2]
        return Session(self.name, CHAT_TYPES[kind], self.place(place))

    def place(self, their_id: str) -> str:
        """A Telegram topic is "GROUP#TOPIC"."""
        if self.type == "dingtalk":
            return their_id.replace("/", "_")
        return their_id.removeprefix("wecom_ai_bot_wecomai_").replace("#", "/")


class Platforms(dict[str, Platform]):
    """By what a chat's id starts with: the platform's id, or in version 3 its type."""

    def of(self, origin: str) -> Platform | None:
        return self.get(origin.partition(":")[0]) if origin.count(":") >= 2 else None

    def chat(self, origin: str) -> Session | None:
        return platform.chat(origin) if (platform := self.of(origin)) else None


def plan_platforms(source: DataFolder, migration: Migration) -> Platforms:
    platforms = Platforms()
    entries = sorted(tables(source.config.get("platform")), key=lambda each: not each.get("enable"))
    configs = {}
    for entry in entries:
        their_id, their_type = str(entry.get("id") or entry.get("type")), str(entry.get("type"))
        label = f"the platform {their_id}"
        with migration.part(label):
            if their_type not in TYPES:
                raise ValueError(f"Roost has no adapter for {their_type}")
            platform = Platform(their_id.replace(":", "_"), TYPES[their_type])
            config = _profile(source, their_id)
            make = partial(_adapter_table, platform, entry, config, migration)
            is_new = migration.add_table("adapters", platform.name, label, make)
            if is_new or table(migration.present, "adapters", platform.name).get("type") == platform.type:
                platforms[their_id] = platform
                platforms.setdefault(their_type, platform)
            if is_new:
                configs[their_id] = config
    for their_id, config in configs.items():
        settings = migration.changes["adapters", platforms[their_id].name]
        settings["allow"] = _allowed(platforms[their_id], platforms, config, migration)
    _plan_admins([(platforms[their_id], config) for their_id, config in configs.items()], migration)
    return platforms


def _profile(source: DataFolder, platform_id: str) -> Json:
    """The configuration that says who may use a platform. A profile may take the main one's place."""
    for pattern, profile in table(source.global_preferences, "umop_config_routing").items():
        platform, *rest = pattern.split(":")
        if fnmatchcase(platform_id, platform or "*") and all(each in ("", "*") for each in rest):
            return read_object(source.path / "config" / f"abconf_{profile}.json") or source.config
    return source.config


def _required(entry: Json, key: str) -> str:
    if (value := str(entry.get(key) or "").strip()) in ("", "your_bot_token"):
        raise ValueError(f"it has no {key}")
    return value


def _adapter_table(platform: Platform, entry: Json, config: Json, migration: Migration) -> Json:
    required = partial(_required, entry)
    if platform.type == "onebot":
        settings = _onebot_settings(platform.name, entry, migration)
    elif platform.type == "qq":
        settings = {"app_id": required("appid"), "secret": required("secret")}
        settings["api_url"] = "https://sandbox.api.sgroup.qq.com" if entry.get("is_sandbox") else ""
        migration.notes.append(
            f"{platform.name} serves groups and private chats, and no channels. It connects by WebSocket,"
            " so the bot must not be set to a webhook at q.qq.com."
        )
    elif platform.type == "feishu":
        url = str(entry.get("domain") or "").rstrip("/")
        settings = {"app_id": required("app_id"), "app_secret": required("app_secret"), "api_url": url}
        if entry.get("lark_connection_mode") == "webhook":
            migration.notes.append(
                f"{platform.name} needs no webhook. Once Roost runs, switch the app's events and callbacks to"
                " the persistent connection in Feishu's developer console."
            )
    elif platform.type == "dingtalk":
        settings = {"client_id": required("client_id"), "client_secret": required("client_secret")}
        migration.notes.append(
            f"{platform.name} knows users by other ids than AstrBot did, so its admins and private chats are"
            " not carried over. Send it the /claim line that Roost prints when it starts."
        )
    elif platform.type == "satori":
        settings = {"url": required("satori_api_base_url"), "token": entry.get("satori_token")}
    elif platform.type == "wecom":
        if entry.get("wecom_ai_bot_connection_mode") != "long_connection":
            raise ValueError("it uses a webhook. Switch it to the long connection, then run `roost init`")
        settings = {"bot_id": required("wecomaibot_ws_bot_id"), "secret": required("wecomaibot_ws_secret")}
        settings |= {"bot_name": entry.get("wecom_ai_bot_name"), "url": entry.get("wecomaibot_ws_url")}
    else:
        url = str(entry.get("telegram_api_base_url") or "").rstrip("/").removesuffix("/bot")
        if platform.type == "slack":
            settings = {"bot_token": required("bot_token"), "app_token": required("app_token")}
        else:
            settings = {"token": required(f"{platform.type}_token"), "api_url": url}
        settings["proxy"] = proxy_for(url, entry.get("discord_proxy"), config, migration)
    return given(type=platform.type, enabled=None if entry.get("enable") else False, **settings)


def _onebot_settings(name: str, entry: Json, migration: Migration) -> Json:
    host = str(entry.get("ws_reverse_host") or "0.0.0.0").strip("[] ")
    port, token = int(entry.get("ws_reverse_port") or 6199), str(entry.get("ws_reverse_token") or "")
    if not token and host not in ("localhost", "127.0.0.1", "::1"):
        migration.notes.append(
            f"{name} listens on 127.0.0.1 and not on {host}, because it has no token. If the OneBot side is"
            f" on another machine or in a container, set access_token and listen under [adapters.{name}]."
        )
        host = "127.0.0.1"
    return {"listen": f"[{host}]:{port}" if ":" in host else f"{host}:{port}", "access_token": token}


def _allowed(platform: Platform, platforms: Platforms, config: Json, migration: Migration) -> list[str]:
    settings = table(config, "platform_settings")
    listed = texts(settings.get("id_whitelist"))
    if not (listed and settings.get("enable_id_white_list", True)):
        return ["*"]
    allowed = []
    for item in listed:
        if ":" not in item:
            chat: Session | None = Session(platform.name, "gm", platform.place(item))
        elif (owner := platforms.of(item)) in (platform, None):
            chat = owner.chat(item) if owner else None
        else:
            continue
        if chat is None or chat.thread:
            migration.left_out.append(f"{item} in the whitelist: add its user's or group's id to allow")
        elif re.fullmatch(IDS[platform.type], chat.session_id):
            allowed.append(chat.session_id)
            if not chat.is_group:
                migration.notes.append("A user who is allowed in private is now heard in every group too.")
    return list(dict.fromkeys(allowed))


def _plan_admins(added: list[tuple[Platform, Json]], migration: Migration) -> None:
    admins: dict[str, list[str]] = {}
    for platform, config in added:
        for user in texts(config.get("admins_id")):
            found = admins.setdefault(user, [])
            found += [f"{platform.name}:{user}"] if re.fullmatch(IDS[platform.type], user) else []
    for user, found in admins.items():
        if len(found) > 1:
            migration.notes.append(
                f"{' and '.join(found)} are admins, as in AstrBot. Remove any that is someone else."
            )
        if found:
            migration.carried.append(f"the admin {user}")
        elif user != "astrbot":
            migration.left_out.append(f"the admin {user}: it is no id on a platform that was carried over")
    # A bare id is valid only while there is one platform.
    adapters = table(migration.present, "adapters")
    old = next((name for name in adapters if table(adapters, name).get("type") != "console"), None)
    present = [
        Unescaped(f"{old}:{each}" if old and re.match(r"@|[^:：$]+$", each) else each)
        for each in texts(table(migration.present, "bot").get("admins"))
    ]
    if added:
        new = [each for found in admins.values() for each in found]
        migration.changes["bot", "admins"] = list(dict.fromkeys([*present, *new]))
