"""The dashboard as a chat platform. It is started when a page first needs it."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from typing import Any

from core.adapter import Activity, Adapter, AdapterHost, AdapterSettings, Outgoing, RefusedError
from core.base.errors import RoostError
from core.base.fastjson import Json
from core.chat import Action, MessageChain, Session, User
from core.host import Host
from core.tools.command_line import command_name
from core.web.feed import Feed
from core.web.files import content_of

NAME = "dashboard"
OWNER = User("owner", "Owner")
CHAT = Session(NAME, "dm", OWNER.user_id, OWNER.nickname)
EVENTS = 1000


class DashboardAdapter(Adapter):
    platform = "Dashboard"
    message_types = ["text", "img", "record", "file"]
    supports = ("edit", "delete", "react", "message_edited", "message_deleted", "reaction", "button")
    streams = True
    shows_progress = True
    trusted = True
    self_id = "roost"

    def __init__(self, name: str, settings: Any, host: AdapterHost) -> None:
        super().__init__(name, settings, host)
        self.feed = Feed(EVENTS)
        self.has_history = False

    async def run(self) -> None:
        self.host.connected()
        await asyncio.Event().wait()

    async def send(self, message: Outgoing) -> str:
        self.show("answer" if message.is_answer else "notice", message.chain, message.key)
        return message.key

    async def act(self, session: Session, action: Action, key: str) -> None:
        match action.kind:
            case "edit" if (self.shown(action.message_id) or {}).get("kind") == "user":
                raise RefusedError("The bot edits only its own messages.")
            case "edit" if action.chain:
                self.show("edited", action.chain, action.message_id)
            case "delete":
                self.remove(action.message_id)
            case "react":
                self.show_reaction(action.message_id, action.emoji, "bot")
            case _:
                raise RefusedError("The dashboard can only react, delete, and edit to a text.")

    async def check(self) -> str:
        return "It chats in the dashboard."

    def observe(self, session: Session, activity: Activity) -> None:
        event = {"kind": activity.kind, "text": activity.text, "name": activity.name}
        self.feed.add(event, keep=activity.kind != "text")

    def show(self, kind: str, chain: MessageChain, message_id: str) -> None:
        self.feed.add(_event(kind, chain, message_id))

    def show_reaction(self, message_id: str, emoji: str, who: str, *, removed: bool = False) -> None:
        self.feed.add({"kind": "reaction", "id": message_id, "text": emoji, "name": who, "removed": removed})

    def shown(self, message_id: str) -> Json | None:
        """The first event of a message, if the feed still has it."""
        return next((event for event in self.feed.recent if event.get("id") == message_id), None)

    def remove(self, message_id: str) -> None:
        """A page that opens later is not sent what was deleted."""
        for event in [event for event in self.feed.recent if event.get("id") == message_id]:
            self.feed.recent.remove(event)
        self.feed.add({"kind": "deleted", "id": message_id}, keep=False)


async def dashboard_of(host: Host) -> DashboardAdapter:
    if NAME in host.config.adapters:
        raise RoostError(f"The dashboard needs the name of [adapters.{NAME}]. Rename that table.")
    running = host.platforms.running.get(NAME)
    if running and isinstance(running.adapter, DashboardAdapter) and running.adapter.has_history:
        return running.adapter
    earlier = await _earlier_events(host)  # Read first, or a resumed turn would be shown twice.
    adapter = await host.platforms.open(NAME, (DashboardAdapter, AdapterSettings(type=NAME)))
    assert isinstance(adapter, DashboardAdapter)
    if not adapter.has_history:
        adapter.has_history = True
        room = EVENTS - len(adapter.feed.recent)
        adapter.feed.recent.extendleft(host.secrets.redact_all(earlier[::-1][:room]))
    return adapter


def is_reset(host: Host, text: str) -> bool:
    return command_name(text) == command_name(f"{host.config.for_chat(CHAT.sid).command_prefix}reset")


async def _earlier_events(host: Host) -> list[Json]:
    """The transcript since the last reset, with the tools' calls from its turns. Ids put them in order."""
    messages = await host.store.transcript.messages(CHAT.sid, limit=EVENTS)
    resets = [each.id for each in messages if not each.is_own and is_reset(host, each.chain.plain_text)]
    events: list[tuple[int, Json]] = []
    for each in (shown := [each for each in messages if each.id > max(resets, default=0)]):
        kind = "user" if not each.is_own else "answer" if each.turn_id else "notice"
        events.append((each.id, _event(kind, each.chain, each.message_id)))
    for turn in await host.store.browser.turns(CHAT.sid, limit=len(shown)):
        if turn.id > shown[0].id:
            events += [(turn.id, event) for event in _tool_events(turn.messages)]
    return [event for _, event in sorted(events, key=lambda pair: pair[0])]


def _event(kind: str, chain: MessageChain, message_id: str) -> Json:
    return {"kind": kind, "id": message_id, **content_of(chain)}


def _tool_events(messages: list[Json]) -> Iterator[Json]:
    """Each call just before its result, as they were shown when they ran."""
    calls: dict[str, Json] = {}
    for message in messages:
        calls |= {call["id"]: call["function"] for call in message.get("tool_calls") or ()}
        if call := calls.get(message.get("tool_call_id", "")):
            yield {"kind": "tool_call", "text": str(call["arguments"]), "name": call["name"]}
            yield {"kind": "tool_result", "text": str(message["content"] or ""), "name": call["name"]}
