import asyncio
from pathlib import Path

import click

from core.loader.installing import Installer


@click.command("enable")
@click.argument("plugin")
@click.pass_obj
def command(home: Path, plugin: str) -> None:
    """Switch a plugin on, in config.toml."""
    ids = asyncio.run(Installer(home).set_enabled(plugin, True))
    click.echo(f"Enabled {', '.join(ids)}.")
