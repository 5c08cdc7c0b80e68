import os
from importlib.util import find_spec

import click

from core.base.errors import RoostError
from core.base.extras import install_command
from core.cli.commands.plugin._shared import plugin_folder


@click.command("test", context_settings={"ignore_unknown_options": True})
@click.argument("folder", metavar="DIR")
@click.argument("arguments", metavar="[PYTEST_ARGUMENT]...", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def command(ctx: click.Context, folder: str, arguments: tuple[str, ...]) -> None:
    """Run a plugin's tests with pytest, whose exit status it has."""
    os.chdir(plugin_folder(ctx.obj, folder))
    if not (find_spec("pytest") and find_spec("pytest_asyncio")):
        raise RoostError(f'This needs the "test" extra. Install it with `{install_command("test")}`.')
    import pytest

    # A checkout that is not installed has no entry point.
    fixture = ["-p", "roost" if find_spec("pytest_roost") else "core.testing.pytest_roost"]
    loop = ["--asyncio-mode=auto", "-o", "asyncio_default_fixture_loop_scope=function"]
    quiet = ["-W", "ignore::pytest.PytestAssertRewriteWarning"]  # Roost has imported anyio, a pytest plugin.
    status = pytest.main([*fixture, *loop, *quiet, *arguments])
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        click.echo("No test ran. A test is a function test_NAME(roost) in a file test_NAME.py.", err=True)
    ctx.exit(int(status))
