import re
from pathlib import Path
from string import Template

import click

from core.base.errors import RoostError
from core.cli.commands.plugin._shared import located
from core.config import CONFIG_FILE, Config
from core.loader.discovery import PLUGINS_FOLDER, Discovery

TEMPLATE = Path(__file__).with_name("_template")


@click.command("new")
@click.argument("name")
@click.pass_obj
def command(home: Path, name: str) -> None:
    """Make a plugin with a hook, a command, a tool, settings and tests.

    In a home it goes into data/plugins, and anywhere else into the current folder.
    """
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,39}", name):
        raise RoostError(
            f'"{name}" cannot be a plugin\'s name. Use a letter, then up to 39 letters, digits, "-" and "_".'
        )
    in_a_home = (home / CONFIG_FILE).is_file()
    folder = home / PLUGINS_FOLDER / name if in_a_home else Path(located(name))
    if folder.exists():
        raise RoostError(f"{folder} exists already. Choose another name.")
    if (other := Discovery(home).scan(Config()).get(name)) and (in_a_home or other.source.bundled):
        raise RoostError(f'The plugin in {other.source.folder} is called "{name}". Choose another name.')
    words = re.findall("[a-z0-9]+", name.lower())
    fields = {"name": name, "word": "_".join(words), "title": "".join(map(str.title, words))}
    try:
        folder.mkdir(parents=True)
        for file in TEMPLATE.glob("*.in"):
            text = Template(file.read_text(encoding="utf-8")).substitute(fields)
            (folder / file.stem).write_text(text, encoding="utf-8")
    except OSError as error:
        raise RoostError(f"{folder}: {error.strerror}. Check that Roost may write there.") from None
    click.echo(f"Made {folder}. Its code is in main.py.")
    click.echo(f"  roost plugin dev {name}    chats with it\n  roost plugin test {name}   runs its tests")
