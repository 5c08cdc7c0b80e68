import asyncio
import os
from pathlib import Path

import click

from core.base.errors import RoostError
from core.formats.mcp import PARENT_VARIABLE


@click.command("mcp")
@click.option("--admin", is_flag=True, help="Serve the tools that are for admins too.")
@click.pass_obj
def command(home: Path, admin: bool) -> None:
    """Serve the bot's tools to an MCP client, over stdio."""
    if os.environ.get(PARENT_VARIABLE) == str(home):
        raise RoostError(f"The bot in {home} cannot be its own MCP server. Remove that [mcp.NAME] table.")
    from core.cli.mcp_server import serve

    asyncio.run(serve(home, admin=admin))
