"""AstrBot's providers as [providers.NAME] and [models]."""

from __future__ import annotations

import re
from functools import partial

from core.base.fastjson import Json
from core.config import ProviderSettings, validate
from core.formats.astrbot.importer.folder import DataFolder
from core.formats.astrbot.importer.proxies import proxy_for
from core.formats.migration.base import Migration
from core.formats.migration.tables import Unescaped, as_strings, given, table, tables, texts

OPENAI_LIKE = ("openai", "aihubmix", "groq", "longcat", "openrouter", "ssycloud", "xai", "xiaomi", "zhipu")
ANTHROPIC_LIKE = (
    "anthropic_chat_completion",
    "kimi_code_chat_completion",
    "minimax_token_plan",
    "xiaomi_token_plan",
)
TYPES = {
    **{f"{vendor}_chat_completion": ("openai", "default") for vendor in OPENAI_LIKE},
    **dict.fromkeys(ANTHROPIC_LIKE, ("anthropic", "default")),
    "openai_responses": ("openai", "default"),
    "googlegenai_chat_completion": ("gemini", "default"),
    "openai_whisper_api": ("openai", "transcription"),
    "openai_tts_api": ("openai", "speech"),
    "openai_embedding": ("openai", "embedding"),
    "ollama_embedding": ("ollama", "embedding"),
    "gemini_embedding": ("gemini", "embedding"),
}
"""By AstrBot's type: Roost's, and the role that its models fill."""


def plan_providers(source: DataFolder, migration: Migration) -> dict[str, str]:
    """Returns each model's "PROVIDER:MODEL", by its id in AstrBot."""
    sources = {str(each.get("id")): each for each in tables(source.config.get("provider_sources"))}
    entries: dict[str, Json] = {}
    groups: dict[str, list[Json]] = {}
    for own in tables(source.config.get("provider")):
        source_id, provider_id = str(own.get("provider_source_id")), str(own.get("id"))
        entry = sources.get(source_id, {}) | own
        entry["model"] = (
            entry.get("model") or table(entry, "model_config").get("model") or entry.get("embedding_model")
        )
        with migration.part(f"the provider {provider_id}"):
            _check(entry)
            entries[provider_id] = entry
            # Plugins' settings hold these ids, so the table is named such that the id still finds it.
            name = source_id if provider_id == f"{source_id}/{entry['model']}" else provider_id
            groups.setdefault(name, []).append(entry)
    used = {str(each.get("provider_source_id")) for each in tables(source.config.get("provider"))}
    migration.left_out += [
        f"the provider source {each}: it has no model" for each in sources if each not in used
    ]

    refs: dict[str, str] = {}
    for name, models in groups.items():
        with migration.part(f"the provider {name}"):
            added = _add(name, _provider_table(models, source.config, migration), migration)
            refs |= {str(each["id"]): f"{added}:{each['model']}" for each in models}
    _plan_roles(source, {key: entries[key] for key in entries if key in refs}, refs, migration)
    return refs


def _check(entry: Json) -> None:
    if not entry.get("enable", True):
        raise ValueError("it is switched off")
    if "type" not in entry:
        raise ValueError("its source is missing")
    if entry["type"] not in TYPES:
        raise ValueError(f"Roost does not speak the API of {entry['type']}")
    if not entry["model"]:
        raise ValueError("it names no model")


def _add(name: str, settings: Json, migration: Migration) -> str:
    """A table of that name which leads elsewhere is another provider, and must not get these models."""
    ours = name.replace(":", "_")
    present = table(migration.present, "providers", ours)
    is_same = present.get("type", "openai") == settings["type"] and (
        present.get("base_url") == settings.get("base_url") or "${" in str(present.get("base_url"))
    )
    if (present and not is_same) or ("providers", ours) in migration.changes:
        ours += "-astrbot"
    if (
        migration.add_table("providers", ours, f"the provider {name}", partial(dict, settings))
        and ours != name
    ):
        migration.notes.append(
            f"The provider {name} is {ours} here. Change any plugin setting that names it."
        )
    return ours


def _provider_table(models: list[Json], config: Json, migration: Migration) -> Json:
    entry = models[0]
    kind, role = TYPES[entry["type"]]
    url = str(entry.get("api_base") or entry.get("embedding_api_base") or "").strip()
    if entry["type"] == "openai_embedding" and url:
        url = url.rstrip("/").removesuffix("/embeddings")
        url += "" if re.search(r"/v\d+$", url) else "/v1"
    if kind == "anthropic" and url:  # Anthropic's SDK adds the version to any path.
        url = url.rstrip("/").removesuffix("/v1") + "/v1"
    keys = texts(entry.get("key") or entry.get("api_key") or entry.get("embedding_api_key"))
    keys = [_key(each, migration) for each in keys]
    settings = given(
        type="azure" if kind == "openai" and "api_version" in entry else kind,
        base_url=url,
        api="responses" if entry["type"] == "openai_responses" else None,
        api_key=keys[0] if len(keys) == 1 else keys,
        timeout=float(entry.get("timeout") or 0) or None,
        proxy=proxy_for(url, entry.get("proxy"), config, migration),
        headers=as_strings(table(entry, "custom_headers")),
        models={each["model"]: _model_table(each) if role == "default" else {} for each in models},
    )
    validate(ProviderSettings, settings)
    return settings


def _key(key: str, migration: Migration) -> str:
    """AstrBot takes a key that starts with $ from the environment."""
    if not (found := re.fullmatch(r"\$\{?([A-Za-z_]\w*)\}?", key, re.ASCII)):
        return key
    migration.notes.append(f"A key comes from the variable {found[1]}. Set it, or add it to .env.")
    return Unescaped(f"${{{found[1]}:-}}")


def _model_table(entry: Json) -> Json:
    extra = table(entry, "model_config") | table(entry, "custom_extra_body")
    extra.pop("model", None)
    kinds = [each for each in texts(entry.get("modalities")) if each in ("text", "image", "audio")]
    return given(
        temperature=extra.pop("temperature", None),
        max_tokens=extra.pop("max_tokens", None) or None,
        context_size=size if (size := int(entry.get("max_context_tokens") or 0)) > 0 else None,
        modalities=kinds,
        extra_body=extra,
    )


def _plan_roles(
    source: DataFolder, entries: dict[str, Json], refs: dict[str, str], migration: Migration
) -> None:
    def first_for(role: str) -> list[str]:
        return [key for key, entry in entries.items() if TYPES[entry["type"]][1] == role][:1]

    settings = table(source.config, "provider_settings")
    default = texts(settings.get("default_provider_id") or source.global_preferences.get("curr_provider"))
    if default and default[0] not in refs:
        migration.left_out.append(f"the default model {default[0]}: its provider was not carried over")
    chosen = {
        "default": ([key for key in default if key in refs] or first_for("default"))
        + texts(settings.get("fallback_chat_models")),
        "vision": texts(settings.get("default_image_caption_provider_id")),
        "embedding": first_for("embedding"),
    }
    for role, key in (("transcription", "provider_stt_settings"), ("speech", "provider_tts_settings")):
        if table(source.config, key).get("enable"):
            chosen[role] = texts(source.config[key].get("provider_id")) or first_for(role)
    for role, ids in chosen.items():
        if found := list(dict.fromkeys(refs[key] for key in ids if key in refs)):
            migration.changes["models", role] = found[0] if len(found) == 1 else found
    for key in chosen.get("speech", ()):
        if voice := table(entries, key).get("openai-tts-voice"):
            migration.set_plugin("senses", voice=str(voice))
