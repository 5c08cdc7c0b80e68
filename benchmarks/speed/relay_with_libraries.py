"""The relay, after it has imported the libraries that Roost is built on."""

import runpy
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel

for name in ("aiohttp.web", "aiosqlite", "click", "structlog", "watchfiles"):
    import_module(name)


class Settings(BaseModel):
    """pydantic loads most of itself for its first model."""


runpy.run_path(str(Path(__file__).with_name("relay.py")))
