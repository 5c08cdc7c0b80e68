import re
from pathlib import Path

import click

from core.cli import main

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"


def options_by_command(command, name):
    is_group = isinstance(command, click.Group)
    if not is_group or command.invoke_without_command:
        shown = [p for p in command.params if isinstance(p, click.Option) and not p.hidden]
        yield name, {max(option.opts, key=len) for option in shown}
    for sub in command.list_commands(context := click.Context(command)) if is_group else ():
        yield from options_by_command(command.get_command(context, sub), f"{name} {sub}")


def test_the_page_lists_every_command_and_option():
    rows = re.findall(r"^\| `(roost(?: [a-z]+)*)([^`]*)`", PAGE.read_text(encoding="utf-8"), re.M)
    documented = {name: set(re.findall(r"--[\w-]+", rest)) for name, rest in rows}
    assert documented == dict(options_by_command(main, "roost"))
