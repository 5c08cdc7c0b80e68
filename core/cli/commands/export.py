"""`roost export`."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from core.base.errors import RoostError
from core.base.files import write_atomically
from core.base.text import suggestion
from core.cli.records import local_time, one_line, redacted, secrets_of
from core.store import TurnRecord
from core.store.browse import LARGEST_ID, Browser, time_of

EXPORT_FORMAT = 1
TURNS_AT_ONCE = 1000


@click.command()
@click.argument("chat", required=False)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="A file to write, in place of stdout.")
@click.pass_context
def command(ctx: click.Context, chat: str | None, output: Path | None) -> None:
    """Write a chat as JSON. Without CHAT, list the chats.

    CHAT is an id such as qq:gm:123.
    """
    browser, secrets = Browser(ctx.obj), secrets_of(ctx.obj)
    chats = {each.sid: each for each in browser.chats(limit=LARGEST_ID)}
    if chat is None:
        for each in chats.values():
            summary = f"{each.sid} {each.title or ''}"
            click.echo(
                f"{local_time(time_of(each.last_id))} {each.turns:>7} turns  {one_line(summary, secrets)}"
            )
        click.echo(
            "`roost export CHAT` writes one of these." if chats else "No chat has had a turn.", err=True
        )
        return
    if chat not in chats:
        raise RoostError(
            f'No turn of "{chat}" is kept.{suggestion(chat, chats)} `roost export` lists the chats.'
        )
    turns = [_as_json(turn) for turn in _turns(browser, chat)][::-1]
    document = {"format": EXPORT_FORMAT, "chat": chat, "title": chats[chat].title, "turns": turns}
    content = json.dumps(redacted(document, secrets), ensure_ascii=False, indent=2).encode() + b"\n"
    if output is None:
        click.echo(content, nl=False)
        return
    try:
        write_atomically(path := ctx.meta["started_in"] / output, content)
    except OSError as error:
        raise RoostError(f"{output} cannot be written: {error.strerror}. Choose another place.") from None
    click.echo(path)


def _turns(browser: Browser, chat: str) -> Iterator[TurnRecord]:
    before = LARGEST_ID
    while page := browser.turns(chat, before=before, limit=TURNS_AT_ONCE):
        yield from page
        before = page[-1].id


def _as_json(turn: TurnRecord) -> dict[str, Any]:
    return {
        "id": str(turn.id),
        "time": datetime.fromtimestamp(time_of(turn.id), UTC).isoformat(timespec="seconds"),
        "outcome": turn.outcome,
        "in_history": turn.keep,
        "input_tokens": turn.input_tokens,
        "output_tokens": turn.output_tokens,
        "messages": [
            {key: value for key, value in message.items() if key != "provider_data"}
            for message in turn.messages
        ],
    }
