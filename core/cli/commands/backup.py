"""`roost backup`."""

import os
from pathlib import Path

import click

from core.base.errors import RoostError
from core.cli.paths import as_typed
from core.config import CONFIG_FILE
from core.config.reading import store_url
from core.store import Store


@click.command()
@click.argument("target", required=False, type=click.Path())
@click.pass_obj
def command(home: Path, target: str | None) -> None:
    """Save the home as one zip file. The bot may be running.

    TARGET is the file to write, or a folder for it; the default is data/backups. Environments, caches
    and earlier backups are left out. Keep the file private: it holds your keys and your users' messages.
    """
    store = Store(home, url=store_url(home))
    if not (store.exists or (home / CONFIG_FILE).exists()):
        raise RoostError(f"There is no bot in {home}. Name its home with --home.")
    path = as_typed(target) if target else store.new_backup_path()
    if path.is_dir() or (target and target.endswith(("/", os.sep))):
        path = store.new_backup_path(folder=path)
    if path.exists():
        raise RoostError(f"{path} exists already. Choose another name, or remove it first.")
    for note in store.back_up(path):
        click.echo(f"Warning: {note}", err=True)
    click.echo(path)
