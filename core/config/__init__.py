"""config.toml: its models, reading it, and editing it."""

from core.config.chat import ChatSettings
from core.config.plugins import PluginEntry
from core.config.providers import ModelRoles, ModelSettings, ProviderSettings
from core.config.reading import CONFIG_FILE, ENV_FILE, load_config, parse_config
from core.config.root import Config
from core.config.validation import Address, ConfigError, Id, Proxy, Section, split_address, validate

__all__ = [
    "CONFIG_FILE",
    "ENV_FILE",
    "Address",
    "ChatSettings",
    "Config",
    "ConfigError",
    "Id",
    "ModelRoles",
    "ModelSettings",
    "PluginEntry",
    "ProviderSettings",
    "Proxy",
    "Section",
    "load_config",
    "parse_config",
    "split_address",
    "validate",
]
