import asyncio
from pathlib import Path

import click
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from core.base.errors import RoostError
from core.base.text import suggestion
from core.config import CONFIG_FILE, load_config
from core.config.editing import edit_config
from core.loader.discovery import Discovery
from core.workers.resolving import resolve


@click.command("require")
@click.argument("plugin_id", metavar="ID")
@click.argument("packages", metavar="PACKAGE...", nargs=-1, required=True)
@click.pass_obj
def command(home: Path, plugin_id: str, packages: tuple[str, ...]) -> None:
    """Give a plugin packages that it needs and does not list, such as pyfiglet or "six<1.17".

    They are recorded in config.toml, so the plugin's own files stay as they are.
    """
    config = load_config(home)
    plugins = Discovery(home).scan(config)
    if plugin_id not in plugins and not any(plugin_id in each.aliases for each in plugins.values()):
        raise RoostError(f'There is no plugin "{plugin_id}".{suggestion(plugin_id, plugins)}')
    before = config.plugins[plugin_id].requirements if plugin_id in config.plugins else []
    if wrong := [package for package in packages if not _name_of(package)]:
        raise RoostError(f'"{wrong[0]}" is not a requirement. One looks like pyfiglet or "six<1.17".')
    names = set(map(_name_of, packages))
    wanted = [*(line for line in before if _name_of(line) not in names), *packages]
    # A misspelt name is caught here, where it cannot cost a working plugin its next start.
    asyncio.run(resolve(home, packages, click.echo, folder=home))
    edit_config(home, {("plugins", plugin_id, "requirements"): wanted})
    click.echo(
        f"{CONFIG_FILE}: {plugin_id} now requires {', '.join(wanted)}. The bot installs that by itself."
    )


def _name_of(line: str) -> str | None:
    try:
        return canonicalize_name(Requirement(line).name)
    except InvalidRequirement:
        return None
