"""What one version of a plugin declares about its settings, whether or not it runs."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from core.base.fastjson import Json
from core.base.secrets import Declared, Secrets
from core.config import Config
from core.formats import Candidate, Source
from core.formats.scanning import code_of
from core.loader.secrecy import declared_in_config, plugin_settings, plugins_with_settings
from core.loader.settings import PluginSettings, merged, secret_values


class Declaration:
    """`model` is the plugin's own, once it has been imported. `saved` lies under config.toml's settings."""

    def __init__(
        self, candidate: Candidate, model: type[BaseModel] | None = None, saved: Json | None = None
    ) -> None:
        self.candidate = candidate
        self._imported = model
        self._saved = saved or {}

    @cached_property
    def secrets(self) -> Declared:
        from core.loader.settings_schema import declared_by

        return declared_by(self.candidate, self._model)

    def schema(self, language: str, secrets: Secrets) -> Json:
        from core.loader.settings_schema import schema_of

        return schema_of(self.candidate, self._model, language, secrets, self._saved)

    def settings(self, given: Json, config: Config, secrets: Secrets) -> PluginSettings:
        """As the plugin gets them. Raises ConfigError."""
        manifest, given = self.candidate.manifest, merged(self._saved, given)
        for values in (merged(manifest.defaults, given), *config.chat_overrides(manifest.plugin_id).values()):
            if values:
                secrets.learn(values, self.secrets)
        settings = PluginSettings(self._imported, manifest, given, config)
        secrets.add(*secret_values([settings.general, *settings.by_chat.values()]))
        return settings

    def check(self, given: Json, config: Config) -> None:
        """Raises ConfigError. Without the plugin's own model, only types and bounds are checked."""
        PluginSettings(self._model, self.candidate.manifest, merged(self._saved, given), config)

    @cached_property
    def _model(self) -> type[BaseModel] | None:
        candidate, source = self.candidate, self.candidate.source
        if self._imported or not (candidate.format and candidate.format.name == "native"):
            return self._imported
        from core.loader.static_settings import read_model

        return read_model(code_of(Source.read(source.folder) if source.bundled else source))


def assume_secrets(secrets: Secrets, config: Config, plugins: Iterable[Declaration]) -> None:
    """Those in the settings of every plugin, also of one that is off or missing."""
    wanted, declared = plugins_with_settings(config), dict[str, Any]()
    for each in plugins:
        for name in wanted & {each.candidate.manifest.plugin_id, *each.candidate.aliases}:
            declared[name] = each.secrets
    secrets.assume(plugin_settings(config), declared_in_config(declared))
