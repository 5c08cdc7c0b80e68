import asyncio
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

import click

from core.cli.commands.plugin._shared import plugin_folder
from core.cli.run import end_despite_threads


@click.command("dev")
@click.argument("folder", metavar="DIR")
@click.option("--no-model", is_flag=True, help="Use the stand-in that echoes, although the home has a model.")
@click.pass_obj
def command(home: Path, folder: str, no_model: bool) -> None:
    """Chat with one plugin in a throw-away bot. It reloads on save, and shows each hook and tool call."""
    from core.cli.development import develop

    plugin = plugin_folder(home, folder)
    with (
        tempfile.TemporaryDirectory(prefix="roost-dev-", ignore_cleanup_errors=True) as scratch,
        chdir(scratch),
        suppress(asyncio.CancelledError),
    ):
        asyncio.run(develop(plugin, home, Path(scratch), use_model=not no_model))
    end_despite_threads(0)
