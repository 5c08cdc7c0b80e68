import asyncio

import click

from core.base.errors import RoostError
from core.cli.commands.plugin._shared import source_of, try_out
from core.formats.git import split_ref
from core.loader.discovery import PLUGINS_FOLDER
from core.loader.installing import Installer
from core.loader.staging import origin_of


@click.command("update")
@click.argument("plugin", required=False)
@click.argument("source", required=False)
@click.option("--yes", is_flag=True, help="Take a SOURCE from an index without being asked.")
@click.pass_context
def command(ctx: click.Context, plugin: str | None, source: str | None, yes: bool) -> None:
    """Update a plugin from where it came, or from SOURCE. With no PLUGIN, update all."""
    installer = Installer(ctx.obj)
    names = [plugin] if plugin else asyncio.run(installer.updatable())
    ids, failed = [], False
    for name in names:
        try:
            ids += asyncio.run(installer.update(name, source and source_of(ctx.obj, source, ask=not yes)))
            click.echo(f"Updated {name}.")
            if ref := split_ref(origin_of(ctx.obj / PLUGINS_FOLDER / name).source or "")[1]:
                click.echo(f"It is pinned to {ref}. To move it, give a SOURCE with another @REF or none.")
        except RoostError as error:
            click.echo(f"Error: {name} is not updated. {error}", err=True)
            failed = True
    if ids:
        asyncio.run(try_out(ctx.obj, ids))
    if not names:
        click.echo("No plugin has a known source, so there is nothing to update.")
    ctx.exit(int(failed))
