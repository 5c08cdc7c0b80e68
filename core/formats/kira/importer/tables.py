"""KiraAI's providers and adapters as tables of config.toml.

Each function raises ValueError or ConfigError for an entry that cannot be carried over.
"""

from __future__ import annotations

from core.base.fastjson import Json
from core.config import ProviderSettings, validate
from core.formats.migration.tables import as_strings, given, table, texts

OPENAI_URLS = {
    "OpenAI": "https://api.openai.com/v1",
    "DeepSeek": "https://api.deepseek.com/v1",
    "ModelScope": "https://api-inference.modelscope.cn/v1",
    "SiliconflowCN": "https://api.siliconflow.cn/v1",
    "Volcengine": "https://ark.cn-beijing.volces.com/api/v3",
    "AliyunBailian": "https://dashscope.aliyuncs.com/compatible-mode/v1",
}
"""The formats whose chat models speak OpenAI's API, and where by default."""
BAILIAN_ABROAD = "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"

OWN_APIS = {
    "AliyunBailian": {"speech", "transcription", "image", "video"},
    "ModelScope": {"image"},
    "SiliconflowCN": {"image"},
    "Volcengine": {"video"},
}
"""The roles for which KiraAI calls an API of the vendor's own."""

ADAPTERS = {
    "QQ": ("onebot", {"ws_uri": "url", "ws_token": "access_token"}),
    "Telegram": ("telegram", {"bot_token": "token"}),
    "Discord": ("discord", {"bot_token": "token", "proxy": "proxy"}),
}
"""By platform: Roost's type, and its names for the settings. The first of those is required."""


def provider_table(entry: Json) -> Json:
    kind, saved = entry.get("format"), table(entry, "provider_config")
    if kind != "Anthropic" and kind not in OPENAI_URLS:
        raise ValueError(f"Roost does not speak the API of {kind}")
    usual = BAILIAN_ABROAD if saved.get("region") == "singapore" else OPENAI_URLS.get(str(kind))
    chat_models = table(entry, "model_config", "llm")
    settings = given(
        type="anthropic" if kind == "Anthropic" else "openai",
        base_url=saved.get("base_url") or usual,
        api_key=saved.get("api_key"),
        headers=as_strings(table(saved, "section_advanced", "headers") or table(saved, "headers")),
        models={name: _model_table(table(model)) for name, model in chat_models.items()},
    )
    validate(ProviderSettings, settings)
    return settings


def _model_table(model: Json) -> Json:
    settings = model | table(model, "section_advanced")
    return given(**{key: settings.get(key) for key in ("temperature", "max_tokens", "extra_body")})


def adapter_table(entry: Json) -> Json:
    if (platform := entry.get("platform")) not in ADAPTERS:
        raise ValueError(f"Roost has no adapter for {platform}")
    (kind, names), saved = ADAPTERS[platform], table(entry, "config")
    if not saved.get(required := next(iter(names))):
        raise ValueError(f"it has no {required}")
    mode = "deny" if saved.get("permission_mode") == "deny_list" else "allow"
    listed = [*texts(saved.get(f"user_{mode}_list")), *texts(saved.get(f"group_{mode}_list"))]
    return given(
        type=kind,
        enabled=None if entry.get("enabled") else False,
        **{ours: str(saved.get(theirs) or "") for theirs, ours in names.items()},
        **({"allow": ["*"]} | {mode: listed}),
    )
