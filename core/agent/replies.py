"""From the model's text to the messages that are sent."""

from __future__ import annotations

from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from core.agent.markup import Piece, pieces, uses_tags
from core.agent.tags import TAG_NAMES, built_in_tags
from core.base.errors import RoostError
from core.base.logs import log
from core.base.text import trim
from core.bus import Bus
from core.chat import (
    BaseMessageElement,
    BatchEvent,
    Forward,
    MessageChain,
    Poke,
    Reply,
    RootTagAction,
    TagSet,
    Text,
)
from core.runtime.guard import Guard, PluginError
from core.runtime.registry import Registry
from core.runtime.scope import Handler, Scope
from core.store import Store

MAX_FORWARDED = 100
MAX_PIECES = 5000
"""Far more tags than `reply_messages` lets out, so that reading a runaway reply ends soon."""

ReplyPart = MessageChain | RootTagAction


class Replies:
    def __init__(self, home: Path, registry: Registry, guard: Guard, bus: Bus, store: Store) -> None:
        self._transcript = store.transcript
        self._built_in = built_in_tags(home, store.media)
        self._built_in_for: dict[tuple[str, ...], TagSet] = {}
        """By the kinds of message that a platform can show."""
        self._registry = registry
        self._guard = guard
        self._bus = bus

    def new_tags(self, event: BatchEvent) -> TagSet:
        if (tags := self._built_in_for.get(kinds := tuple(event.message_types))) is None:
            tags = self._built_in_for[kinds] = TagSet()
            tags.register(*[tag for tag in self._built_in if tag.name in kinds])
        return tags.copy()

    def add_plugins_tags(self, tags: TagSet) -> bool:
        """Returns whether any tag of the turn is a plugin's."""
        for name, handler in self._registry.live.tags.items():
            tags.register(handler.item)
            tags.owners = tags.owners | {name: handler.scope}
        return any(tags.owners.values())

    async def read(self, reply: str, event: BatchEvent, tags: TagSet, *, explained: bool) -> list[ReplyPart]:
        """`explained` says that the model was told about tags. If not, only a `<msg>` makes it markup."""
        names = {*TAG_NAMES, *tags.owners} if "<" in reply else set()
        if not uses_tags(reply, names if explained else ()):
            return [MessageChain([Text(text)])] if (text := trim(reply)) else []
        parts: list[ReplyPart] = [chain := MessageChain()]
        for count, piece in enumerate(pieces(reply, names)):
            if count == MAX_PIECES:
                log.warning(f"a reply has over {MAX_PIECES} tags and texts, and the rest is left out")
                break
            tag = tags.get(piece.name)
            if piece.name == "msg" or (tag and tag.parent is None):
                parts += [RootTagAction(tag, piece.value.strip(), piece.attrs)] if tag else []
                parts.append(chain := MessageChain())
            elif tag and not (piece.name == "text" and tags.owners["text"] is None):
                chain.extend(await self._elements(piece, event, tags))
            elif piece.name in ("", "text", "record") and (piece.value.strip() or "\n" not in piece.value):
                chain.text(piece.value)  # A space between two tags is text; a line break there is layout.
        return [item for item in map(_trimmed, parts) if item]

    async def run_root_tag(self, action: RootTagAction, event: BatchEvent, tags: TagSet) -> None:
        with suppress(RoostError):
            await self._run_tag(action.tag.name, action.value, action.attrs, event, tags)

    async def _run_tag(
        self, name: str, value: str, attrs: dict[str, str], event: BatchEvent, tags: TagSet
    ) -> Any:
        """Raises RoostError, which is already in the log."""
        tag, owner = tags.get(name), tags.owners.get(name)
        try:
            if handler := await self._registry.find("tags", name):
                return await self._guard.run(handler, value, **attrs)
            if tag and isinstance(owner, Scope) and owner.is_open:
                return await self._guard.run(Handler(owner, f"<{name}>", tag.handle), value, **attrs)
            if tag and owner is None:
                return await tag.handle(value, **attrs)
            raise RoostError("Its plugin is gone.")
        except PluginError as failure:
            await self._bus.report(event, failure.as_event("tag"))
            raise
        except RoostError as error:
            log.warning(f"<{name}> in a reply failed", error=str(error))
            raise

    async def _elements(self, piece: Piece, event: BatchEvent, tags: TagSet) -> list[BaseMessageElement]:
        value = piece.value.strip()
        try:
            made = await self._run_tag(piece.name, value, piece.attrs, event, tags)
        except RoostError:
            return [Text(value)] if value else []
        if tags.owners.get(piece.name) is None and not await self._stays_in_chat(made, event):
            log.warning(f"<{piece.name}> in a reply names something outside this chat, and is left out")
            return []
        return [
            each
            for each in (made if isinstance(made, list) else [made])
            if isinstance(each, BaseMessageElement)
        ]

    async def _stays_in_chat(self, element: object, event: BatchEvent) -> bool:
        if isinstance(element, Poke):
            return event.session.is_group or element.pid == event.session.session_id
        if not isinstance(element, Reply | Forward):
            return True
        shown = {message.message_id for message in event.messages}
        shown |= {e.message_id for message in event.messages for e in message.chain if isinstance(e, Reply)}
        ids = [element.message_id] if isinstance(element.message_id, str) else element.message_id or []
        if len(ids) > MAX_FORWARDED:
            return False
        return all([each in shown or await self._transcript.find(event.sid, each) for each in ids])


def _trimmed(item: ReplyPart) -> ReplyPart:
    """With neighbouring texts joined, and no white space at either end."""
    if isinstance(item, RootTagAction):
        return item
    runs = groupby(item, key=lambda element: isinstance(element, Text))
    joined = [e for is_text, run in runs for e in ([Text(MessageChain(run).plain_text)] if is_text else run)]
    for index, strip in ((0, str.lstrip), (-1, str.rstrip)):
        if joined and isinstance(edge := joined[index], Text):
            edge.text = strip(edge.text)
    return MessageChain([element for element in joined if not isinstance(element, Text) or element.text])
