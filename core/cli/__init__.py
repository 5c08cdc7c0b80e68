"""The command line. Each module in `commands` is a subcommand, imported only when it is asked for."""

from __future__ import annotations

import gc
import io
import os
import pkgutil
import sys
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from typing import Any

import click

from core import __version__
from core.base.errors import RoostError


class Commands(click.Group):
    """A group whose subcommands are the modules of `package`. Each defines `command`."""

    def __init__(self, *args: Any, package: str, **options: Any) -> None:
        super().__init__(*args, **options)
        self._package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(import_module(self._package).__path__)
        return [module.name.rstrip("_") for module in modules if not module.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in pkgutil.iter_modules(import_module(self._package).__path__):
            if module.name.rstrip("_") == cmd_name:
                command: click.Command = import_module(f"{self._package}.{module.name}").command
                return command
        return None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--home DIR` may follow the subcommand too. After `--` it is text."""
        options = takewhile(lambda arg: arg != "--", args)
        places = [at for at, arg in enumerate(options) if arg.partition("=")[0] == "--home"]
        if places and ctx.parent is None:
            at = places[0]
            end = at + (1 if "=" in args[at] else 2)
            args = [*args[at:end], *args[:at], *args[end:]] if end <= len(args) else args
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RoostError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=Commands, package="core.cli.commands", invoke_without_command=True)
@click.option(
    "--home",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    help="The folder with config.toml and data/. The default is the current one.",
)
@click.version_option(__version__, prog_name="Roost")
@click.pass_context
def main(ctx: click.Context, home: Path) -> None:
    """Run the bot, or one of the commands below."""
    ctx.obj = home
    ctx.meta["started_in"] = Path.cwd()
    if home.is_dir():
        os.chdir(home)
    if ctx.invoked_subcommand is None:
        gc.disable()  # Imports make no garbage, and looking for some took a tenth of the start.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # Else it reads every package's metadata.
        from core.cli.certificates import import_aiohttp

        import_aiohttp()
        from core.cli.run import run

        run(home)
    elif isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows has the locale's code page, which lacks most of what people write.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
