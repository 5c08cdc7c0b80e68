"""The first run's question alone. scripts/run asks it before it installs what the answer may not need."""

from pathlib import Path

import click

from core.base.errors import RoostError
from core.cli.console import should_ask_for_model
from core.cli.setup.first_run import ask_once
from core.config import load_config


@click.command()
@click.argument("home", type=click.Path(path_type=Path))
def main(home: Path) -> None:
    try:
        if should_ask_for_model(load_config(home)):
            ask_once(home)
    except RoostError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
