import asyncio
from pathlib import Path

import click

from core.loader.installing import Installer


@click.command("disable")
@click.argument("plugin")
@click.pass_obj
def command(home: Path, plugin: str) -> None:
    """Switch a plugin off, in config.toml."""
    ids = asyncio.run(Installer(home).set_enabled(plugin, False))
    click.echo(f"Disabled {', '.join(ids)}.")
