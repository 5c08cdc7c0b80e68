import asyncio

import click

from core.base.errors import RoostError
from core.cli.commands.plugin._shared import located, try_out
from core.loader.installing import Installer


@click.command("update")
@click.argument("plugin", required=False)
@click.argument("source", required=False)
@click.pass_context
def command(ctx: click.Context, plugin: str | None, source: str | None) -> None:
    """Update a plugin from where it came, or from SOURCE. With no PLUGIN, update all."""
    installer = Installer(ctx.obj)
    names = [plugin] if plugin else asyncio.run(installer.updatable())
    ids, failed = [], False
    for name in names:
        try:
            ids += asyncio.run(installer.update(name, source and located(source)))
            click.echo(f"Updated {name}.")
        except RoostError as error:
            click.echo(f"Error: {name} is not updated. {error}", err=True)
            failed = True
    if ids:
        asyncio.run(try_out(ctx.obj, ids))
    if not names:
        click.echo("No plugin has a known source, so there is nothing to update.")
    ctx.exit(int(failed))
