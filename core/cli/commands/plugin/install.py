import asyncio
from pathlib import Path

import click

from core.cli.commands.plugin._shared import located, try_out
from core.loader.installing import Installer


@click.command("install")
@click.argument("source")
@click.option("--name", help="The name of its folder in data/plugins.")
@click.pass_obj
def command(home: Path, source: str, name: str | None) -> None:
    """Install a plugin from a git URL, a zip or a folder."""
    ids = asyncio.run(Installer(home).install(located(source), name))
    click.echo(f"Installed {', '.join(ids) or 'an adapter'}.")
    asyncio.run(try_out(home, ids))
