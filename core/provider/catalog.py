"""The values of a provider's `type`. A module is imported only when a provider needs it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name

from core.base.text import suggestion
from core.config import ProviderSettings
from core.config.validation import config_error
from core.provider.api import ModelAPI

APIFactory = Callable[[str, ProviderSettings, Path], ModelAPI]

APIS = {
    "openai": "core.provider.openai:OpenAIAPI",
    "anthropic": "core.provider.anthropic:AnthropicAPI",
    "azure": "core.provider.openai.azure:AzureAPI",
    "gemini": "core.provider.gemini.api:gemini_api",
    "local": "core.provider.local:LocalAPI",
}

PRESETS = {
    "deepseek": "https://api.deepseek.com/v1",
    "groq": "https://api.groq.com/openai/v1",
    "ollama": "http://127.0.0.1:11434/v1",
    "openrouter": "https://openrouter.ai/api/v1",
}
"""Services that speak OpenAI's API, and where."""


def build_api(name: str, settings: ProviderSettings, home: Path, extra: Mapping[str, APIFactory]) -> ModelAPI:
    """Raises ConfigError. Nothing is opened or started yet."""
    kind = settings.type
    if kind in extra:
        return extra[kind](name, settings, home)
    if kind in PRESETS:
        kind, settings = (
            "openai",
            settings.model_copy(update={"base_url": settings.base_url or PRESETS[kind]}),
        )
    if kind not in APIS:
        known = sorted([*APIS, *PRESETS, *extra])
        hint = suggestion(kind, known) or f" Expected one of: {', '.join(known)}."
        raise config_error(["providers", name, "type"], f'there is no type "{kind}".{hint}')
    factory: APIFactory = resolve_name(APIS[kind])
    return factory(name, settings, home)
