"""`roost inbox`."""

from pathlib import Path

import click

from core.base.errors import RoostError
from core.cli.records import describe_entry, secrets_of, with_store
from core.store import Store


@click.group()
def command() -> None:
    """List and retry the messages that kept bringing the bot down."""


@command.command("list")
@click.pass_obj
def list_(home: Path) -> None:
    """Show the messages that are set aside."""
    entries, secrets = with_store(home, lambda store: store.browser.set_aside()), secrets_of(home)
    for entry in reversed(entries):
        click.echo(describe_entry(entry, secrets))
        if entry.state == "retry":
            click.echo("  Its retry waits for the bot.")
    if entries:
        click.echo(
            "\n`roost trace ID` shows how far one got. Fix the cause, then run `roost inbox retry ID`."
        )
    else:
        click.echo("No message is set aside.")


@command.command()
@click.argument("ids", nargs=-1, type=int)
@click.option("--all", "every", is_flag=True, help="Retry every message that is set aside.")
@click.pass_obj
def retry(home: Path, ids: tuple[int, ...], every: bool) -> None:
    """Give messages one more attempt, however old they are."""
    if bool(ids) == every:
        raise click.UsageError("Give either the ids that `roost inbox list` shows, or --all.")
    known = {entry.id for entry in with_store(home, lambda store: store.browser.set_aside())}
    if unknown := [number for number in ids if number not in known]:
        raise RoostError(f"Message {unknown[0]} is not set aside. `roost inbox list` shows those that are.")

    async def ask(store: Store) -> set[int]:
        return {each for wanted in ids or known for each in (wanted, *await store.inbox.ask_retry(wanted))}

    asked = with_store(home, ask, read_only=False) if known else set()
    for number in sorted(asked):
        click.echo(f"Message {number} will be tried again: within seconds, or when the bot next starts.")
    if not asked:
        click.echo("No message is set aside.")
