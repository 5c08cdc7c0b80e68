import asyncio
from pathlib import Path

import click

from core.loader.installing import Installer


@click.command("remove")
@click.argument("plugin")
@click.pass_obj
def command(home: Path, plugin: str) -> None:
    """Remove a plugin. What it has stored is kept."""
    asyncio.run(Installer(home).remove(plugin))
    click.echo(f"Removed {plugin}.")
