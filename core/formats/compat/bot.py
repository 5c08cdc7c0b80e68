"""What both hosts' plugins ask of the running bot."""

from core.base.owner import current_host
from core.config import Config
from core.host import Host

DEFAULT_PERSONA = "default"
"""What both hosts call `persona` under [chat]."""


def running_host() -> Host:
    """For what other hosts offer as module-level objects, which cannot be given the bot."""
    host: Host = current_host.get()
    return host


def default_persona(config: Config) -> str:
    """The name of the persona of every chat that has not chosen another."""
    entry = config.plugins.get("personas")
    return str((entry and entry.settings.get("default")) or DEFAULT_PERSONA)
