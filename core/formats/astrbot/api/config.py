"""A plugin's settings, and config.toml in the shape of AstrBot's cmd_config.json."""

from __future__ import annotations

import asyncio
import json
from copy import deepcopy
from pathlib import Path
from typing import Any

from core.base.fastjson import Json
from core.base.files import write_atomically
from core.config import Config
from core.formats.astrbot.api.attribute_dict import AttributeDict
from core.formats.astrbot.lacking import lacking
from core.formats.astrbot.settings import values_of
from core.formats.compat.bot import default_persona
from core.formats.json_files import read_object

__all__ = ["VERSION", "AstrBotConfig"]

VERSION = "4.27.4"


class AstrBotConfig(AttributeDict):
    def __init__(
        self, config_path: str | None = None, default_config: Json | None = None, schema: Json | None = None
    ) -> None:
        saved = read_object(Path(config_path)) if config_path else {}
        super().__init__(values_of(schema, saved) if schema else {**deepcopy(default_config or {}), **saved})
        defaults = values_of(schema) if schema else default_config
        vars(self).update(config_path=config_path, default_config=defaults, schema=schema)
        vars(self).update(_saved=deepcopy(dict(self)), _owners={})

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __delattr__(self, name: str) -> None:
        del self[name]

    def save_config(self, replace_config: Json | None = None, *, indent: int = 2) -> None:
        write_atomically(*self._prepare(replace_config, indent))

    async def save_config_async(self, replace_config: Json | None = None, *, indent: int = 2) -> None:
        await asyncio.to_thread(write_atomically, *self._prepare(replace_config, indent))

    def _prepare(self, changes: Json | None, indent: int) -> tuple[Path, bytes]:
        if not self.config_path:
            raise lacking("a way for plugins to change config.toml")
        self.update(changes or {})
        text = json.dumps(_without(self._owners, dict(self), self._saved), indent=indent, ensure_ascii=False)
        self._saved.update(json.loads(text))
        return Path(self.config_path), text.encode("utf-8-sig")


def _without(owners: Json, values: Json, saved: Json) -> Json:
    """What config.toml has set stays out of the file: it may be a secret, and may be taken back."""
    kept = dict(values)
    for key in owners.keys() & values.keys():
        if all(isinstance(table.get(key), dict) for table in (owners, values, saved)):
            kept[key] = _without(owners[key], values[key], saved[key])
        elif values[key] == owners[key]:
            kept[key] = saved.get(key)
    return kept


def bot_config(config: Config, sid: str) -> AstrBotConfig:
    chat, models = config.for_chat(sid), config.models

    def id_of(refs: list[str]) -> str:
        return refs[0].replace(":", "/", 1) if refs else ""

    values = {
        "admins_id": sorted({admin.partition(":")[2] for admin in config.admins}),
        "wake_prefix": [chat.command_prefix],
        "timezone": config.bot.timezone or "",
        "http_proxy": config.media.proxy or "",
        "log_level": config.log.level.upper(),
        "plugin_set": ["*"],
        "t2i": False,
        "t2i_endpoint": config.media.render_url or "",
        "callback_api_base": "",
        "platform": [
            {"id": name, "type": str(table.get("type")).replace("onebot", "aiocqhttp"), "enable": True}
            for name, table in config.adapters.items()
        ],
        "platform_settings": {
            **dict.fromkeys(("unique_session", "reply_with_mention", "reply_with_quote"), False),
            "friend_message_needs_wake_prefix": False,
            "ignore_bot_self_message": True,
            "enable_id_white_list": False,
            "id_whitelist": [],
            "reply_prefix": "",
            "segmented_reply": {"enable": False},
            "forward_threshold": 1500,
        },
        "provider": [
            {"id": id_of([ref]), "model": ref.partition(":")[2], "enable": True} for ref in models.default
        ],
        "provider_settings": {
            "enable": True,
            "wake_prefix": "",
            "streaming_response": False,
            "prompt_prefix": "",
            "default_provider_id": id_of(chat.model or models.default),
            "default_image_caption_provider_id": id_of(models.vision),
            "default_personality": default_persona(config),
            "max_context_length": chat.history_turns,
            "max_agent_step": chat.max_steps,
        },
        "provider_stt_settings": {"enable": False, "provider_id": id_of(models.transcription)},
        "provider_tts_settings": {"enable": False, "provider_id": id_of(models.speech)},
        "provider_ltm_settings": {"group_icl_enable": False, "active_reply": {"enable": False}},
    }
    return AstrBotConfig(default_config=values)
