"""sw-plugin-config.yaml, sw-config.yaml, and a plugin's settings in config.toml."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from core.config.plugins import Variable
from core.config.validation import Section

PLUGIN_FILE = "sw-plugin-config.yaml"
LIST_FILE = "sw-config.yaml"

Kind = Literal["metric", "summarizer"]
KINDS: tuple[Kind, ...] = ("metric", "summarizer")

Variables = Annotated[dict[str, Variable], BeforeValidator(lambda value: value or {})]


class PluginFile(Section):
    version: str
    """Such as "1.0". When it changes, model_setup.py runs again."""
    name: str = Field(min_length=1)
    """`{key}` stands for that key of the metadata or of the plugin's environment."""
    metadata: Variables = {}
    """Published with the plugin, and given to it as environment variables.

    The usual keys are type, model, homepage and sourcecode.
    """


class Listed(Section):
    source: str = Field(min_length=1)
    """A folder, counted from this file, or a git URL."""
    disabled: bool = False
    environment: Variables = Field({}, repr=False)
    extern_environment: Variables = Field({}, repr=False)
    """Variables that model_setup.py does not get."""
    image_url: str | None = None
    """A container image to run in."""


def _as_entries(value: Any) -> Any:
    if not isinstance(value, list):
        return value or []
    return [{"source": each} if isinstance(each, str) else each for each in value]


Entries = Annotated[list[Listed], BeforeValidator(_as_entries, json_schema_input_type=list[Listed | str])]


class ListFile(Section):
    metrics: Entries = []
    summarizers: Entries = []
    extern_environment: Variables = Field({}, repr=False)
    """For every plugin. It wins over an entry's own."""
    docker_username: str | None = None
    """Roost does not use it."""
    deploy: dict[str, Any] | None = None
    """Roost does not use it."""


class Settings(Section):
    """What sw-config.yaml says of an entry, which config.toml may say too."""

    kind: Kind | None = None
    """Which half of a folder that holds both is used."""
    image: str | None = None
    run_time_only: list[str] = []
    """The variables of its `environment` that model_setup.py does not get."""
