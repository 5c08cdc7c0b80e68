"""`roost trace`."""

from collections.abc import Iterator
from pathlib import Path

import click

from core.base.errors import RoostError
from core.base.secrets import Secrets
from core.cli.records import describe_entry, excerpt, one_line, secrets_of, with_store
from core.runtime.trace import Span
from core.store import CloseReason, InboxEntry, Store, TurnRecord

_REASONS = {
    CloseReason.NOT_ALLOWED: "its sender is not allowed. See allow and deny under the adapter's table",
    CloseReason.FROM_A_BOT: "its sender is a bot. See answer_bots under [chat]",
    CloseReason.TOO_LARGE: "it is longer than message_chars under [limits]",
    CloseReason.QUEUE_FULL: (
        "too many messages were waiting. See queue_per_chat and queue_total under [limits]"
    ),
    CloseReason.TOO_OLD: "it was older than max_age under [chat]",
    CloseReason.NOT_ADDRESSED: "it was not addressed to the bot by a mention, a reply or a wake word",
    CloseReason.FORGOTTEN: "it was not addressed to the bot, and the chat was reset",
}
_STATES = {
    "new": "Waiting: the plugins have not finished with it.",
    "buffer": "Not answered: it asked for no turn, and is kept as context for the next one.",
    "set_aside": "Set aside: the bot went down each time that it was handled. See `roost inbox`.",
    "deferred": "Waiting: the model is away, and the turn is tried again until max_age under [chat].",
    "retry": "Set aside, and its retry waits for the bot.",
}
_OUTCOMES = {
    "answered": "Answered.",
    "silent": "Not answered: the model chose to say nothing.",
    "stopped": "Not answered in full: a plugin or a user stopped the turn.",
    "model_failed": "Not answered: no model could be reached.",
    "no_model": "Not answered: no model is set up, or its set-up has a fault.",
    "over_budget": "Not answered: the day's budget was spent.",
    "over_monthly_budget": "Not answered: the month's budget was spent.",
    "too_long": "Not answered: it is too long for the model.",
    "no_answer": "Not answered: the model stopped before it gave an answer.",
    "step_limit": "Not answered: the model used up max_steps on tools.",
    "turn_failed": "Not answered: the turn failed.",
}


@click.command()
@click.argument("message", required=False, default="")
@click.option("--chat", help="Look in this chat alone, such as qq:gm:123.")
@click.option("-n", "--last", type=click.IntRange(1, 10_000), default=5, help="How many to show, at most.")
@click.pass_obj
def command(home: Path, message: str, chat: str | None, last: int) -> None:
    """Show why the bot did or did not answer a message.

    MESSAGE is its id, Roost's or the platform's, or some of its text. Without it, the latest are shown.
    """
    click.echo(with_store(home, lambda store: _stories(store, message, chat, last, secrets_of(home))))


async def _stories(store: Store, message: str, chat: str | None, last: int, secrets: Secrets) -> str:
    found = await store.browser.messages(chat, known_as=message, limit=last)
    found = found or await store.browser.messages(chat, search=message, limit=last)
    if not found:
        raise RoostError(
            "No such message is on record: it never reached the bot, or its trace has expired."
            " The text of a refused message is not kept, so look for that one with --chat alone."
        )
    stories = []
    for entry in reversed(found):
        turn = await store.turns.get(entry.turn_id) if entry.turn_id else None
        unsent = await store.outbox.unsent(turn.id) if turn else 0
        stories.append("\n".join(_story(entry, turn, unsent, secrets)))
    return "\n\n".join(stories)


def _story(entry: InboxEntry, turn: TurnRecord | None, unsent: int, secrets: Secrets) -> Iterator[str]:
    yield describe_entry(entry, secrets)
    yield f"  {_verdict(entry, turn)}"
    if unsent:
        yield f"  {unsent} of its messages to the chat still wait for the platform."
    if entry.trace:
        yield "  On arrival:"
        yield from _timeline(entry.trace, secrets)
    if turn:
        waited = max(0, turn.started - entry.received)
        cost = f"{turn.ms:.0f} ms, {turn.input_tokens} tokens in, {turn.output_tokens} out"
        yield f"  The turn, {waited:.2f} s later ({cost}):"
        yield from _timeline(turn.trace, secrets)
        for said in turn.messages:
            if said["role"] == "assistant" and said.get("content"):
                yield f"  < {excerpt(str(said['content']), secrets)}"


def _verdict(entry: InboxEntry, turn: TurnRecord | None) -> str:
    reason = entry.reason
    if entry.state != "closed":
        waiting = "Its turn has begun, and has not ended." if turn else "Waiting: its turn has not ended."
        return _STATES.get(entry.state, waiting)
    if reason is CloseReason.COMMAND:
        return "Handled as a command."
    if reason:
        return f"Not answered: {_REASONS.get(reason, reason)}."
    if turn is None:
        return "It had a turn, which is no longer kept."
    if any(span["kind"] == "error" and span["name"] == "send" for span in turn.trace):
        return "Not delivered: the bot had an answer, but the platform did not take it."
    verdict = _OUTCOMES.get(turn.outcome or "", f"The turn ended as {turn.outcome}.")
    return verdict if entry.message.is_mentioned else f"It was context for a turn. That turn: {verdict}"


def _timeline(spans: list[Span], secrets: Secrets) -> Iterator[str]:
    for span in spans:
        details = (
            f"{key}={','.join(map(str, value)) if isinstance(value, list) else value}"
            for key, value in span.items()
            if key not in ("kind", "name", "at", "ms")
        )
        text = one_line(" ".join([span["name"], *details]), secrets)
        yield f"    at {span['at']:8.1f} ms  for {span['ms']:8.1f} ms  {span['kind']:<8} {text}"
