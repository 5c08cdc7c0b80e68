"""A chat as a JSON document."""

import asyncio
import json
from datetime import UTC, datetime

from core.base.errors import RoostError
from core.base.fastjson import Json
from core.base.secrets import Secrets
from core.base.text import suggestion
from core.chat import Media
from core.store.records import LARGEST_ID, ChatSummary, TranscriptMessage, TurnRecord
from core.store.store import Store

EXPORT_FORMAT = 1


async def exportable(store: Store) -> list[ChatSummary]:
    """The chats that have turns or a transcript, each with its count of turns."""
    return await store.browser.chats(limit=LARGEST_ID)


async def exported(store: Store, chat: str, secrets: Secrets) -> bytes:
    """Raises RoostError."""
    titles = {each.sid: each.title for each in await exportable(store)}
    if chat not in titles:
        raise RoostError(
            f'No turn of "{chat}" is kept.{suggestion(chat, titles)} `roost export` lists the chats.'
        )
    turns = await store.browser.turns(chat, limit=LARGEST_ID)
    messages = await store.transcript.messages(chat, limit=LARGEST_ID)

    def encode() -> bytes:
        head = {"format": EXPORT_FORMAT, "chat": chat, "title": titles[chat]}
        content = {"turns": list(map(_turn, reversed(turns))), "transcript": list(map(_message, messages))}
        return json.dumps(secrets.redact_all(head | content), ensure_ascii=False, indent=2).encode() + b"\n"

    return await asyncio.to_thread(encode)


def _turn(turn: TurnRecord) -> Json:
    return {
        "id": str(turn.id),
        "time": _time(turn.started),
        "outcome": turn.outcome,
        "in_history": turn.keep,
        "input_tokens": turn.input_tokens,
        "output_tokens": turn.output_tokens,
        "messages": [
            {key: value for key, value in message.items() if key != "provider_data"}
            for message in turn.messages
        ],
    }


def _message(message: TranscriptMessage) -> Json:
    return {
        "message_id": message.message_id or None,
        "time": _time(message.time),
        "user": message.sender.user_id,
        "nickname": message.sender.nickname,
        "is_own": message.is_own,
        "turn": message.turn_id and str(message.turn_id),
        "text": message.chain.render(),
        "files": [each.path for each in message.chain.find_all(Media) if each.path],
    }


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
