from __future__ import annotations

import asyncio
from importlib import import_module
from pathlib import Path

from core.config import CONFIG_FILE, Config
from core.formats.contract import Build, BuildRequest, Candidate, Format, Manifest, subclass_of
from core.formats.source import Source

ID_PREFIX = "mcp-"


class McpFormat(Format):
    name = "mcp"

    def configured(self, home: Path, config: Config) -> list[Candidate]:
        return [
            Candidate(
                Source(home / CONFIG_FILE, {}),
                Manifest(
                    f"{ID_PREFIX}{name}",
                    display_name=name,
                    description="An MCP server.",
                    enabled=server.enabled,
                    fields={"server": server},
                    # A remote outage is usually short, while a failing command seldom starts to work.
                    retry_after=2 if server.url else 60,
                ),
                self,
            )
            for name, server in config.mcp.items()
        ]

    async def build(self, request: BuildRequest) -> Build:
        module = await asyncio.to_thread(import_module, "core.formats.mcp.plugin")
        return Build(subclass_of(module.McpPlugin, request=request))
