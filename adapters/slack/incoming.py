"""Slack's events and slash commands as Roost's messages."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator

from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.slack import emoji, mrkdwn
from adapters.slack.api import translated_errors
from adapters.slack.members import nickname
from core.adapter import Json, media_class
from core.adapter.incoming import LookUps, as_event, take_mention
from core.adapter.recent import Recent
from core.chat import (
    BaseMessageElement,
    Group,
    Message,
    MessageChain,
    Occurrence,
    Reply,
    Session,
    User,
)

SPOKEN_SUBTYPES = (None, "bot_message", "file_share", "me_message", "thread_broadcast")


class Incoming:
    def __init__(self, adapter: str, client: AsyncWebClient, my_id: str) -> None:
        self._adapter = adapter
        self._client = client
        self._my_id = my_id
        self._known = LookUps()
        self._threads = Recent[tuple[str, str], str | None]()
        """By channel and message. A reaction does not say which thread it is in."""

    async def message(self, event: Json) -> Message | None:
        """A mention comes as `message` and as `app_mention`. Both get the id `ts`, so the host keeps one."""
        if event.get("type") not in ("message", "app_mention") or event.get("subtype") not in SPOKEN_SUBTYPES:
            return None
        thread = self._threads[event["channel"], event["ts"]] = _thread_of(event)
        # An edit that adds a mention raises `app_mention` for an old message.
        if event.get("user") == self._my_id or "edited" in event:
            return None
        chain = self._content(event)
        names_me = take_mention(chain, self._my_id) or event.get("parent_user_id") == self._my_id
        if thread and (opening := await self._opening(event["channel"], thread)):
            chain[:0] = [opening]
        sender = await self._author(event)
        message = self._message(event["ts"], event["channel"], thread, sender, chain, event)
        message.timestamp = int(float(event["ts"]))
        message.is_mentioned = names_me or message.group is None
        return message

    async def occurrence(self, event: Json) -> Message | None:
        match event:
            case {"user": self._my_id}:
                return None
            case {"type": "member_joined_channel" | "member_left_channel" as name}:
                sender = await self._user(event["user"], is_bot=False)
                report = self._message("", event["channel"], None, sender, MessageChain(), event)
                occurrence = Occurrence("member_joined" if "joined" in name else "member_left")
            case {"type": "reaction_added" | "reaction_removed" as name, "item": {"type": "message"} as item}:
                sender, thread = await asyncio.gather(
                    self._user(event["user"], is_bot=False), self._thread(item["channel"], item["ts"])
                )
                report = self._message(item["ts"], item["channel"], thread, sender, MessageChain(), event)
                value = emoji.character_of(event["reaction"])
                occurrence = Occurrence("reaction", value=value, removed=name == "reaction_removed")
            case {"subtype": "message_changed" | "message_deleted"}:
                return await self._change(event)
            case _:
                return None
        occurrence.id = f"{event['event_ts']} {sender.user_id}"
        return as_event(report, occurrence)

    async def press(self, payload: Json) -> Message | None:
        match payload:
            case {"type": "block_actions", "actions": [{"type": "button", "value": str(value)} as action]}:
                where, sender = payload["container"], await self._user(payload["user"]["id"], is_bot=False)
                thread = _thread_of(payload.get("message") or {})
                report = self._message(
                    where["message_ts"], where["channel_id"], thread, sender, MessageChain(), payload
                )
                return as_event(
                    report, Occurrence("button", f"{action['action_ts']} {sender.user_id}", value)
                )
        return None

    def command(self, payload: Json, gateway_command: str) -> Message:
        """`/roost reset` is `/reset`; a slash command with any other name stands for itself."""
        text = payload.get("text", "").strip()
        if payload["command"] == gateway_command:
            text = f"/{text.removeprefix('/') or 'help'}"
        else:
            text = f"{payload['command']} {text}".rstrip()
        sender = User(payload["user_id"], payload.get("user_name"))
        chain = MessageChain(mrkdwn.read(text))
        return self._message(payload["trigger_id"], payload["channel_id"], None, sender, chain, payload)

    async def _change(self, event: Json) -> Message | None:
        before, after = event.get("previous_message") or {}, event.get("message") or {}
        # A deleted message that has a thread stays, as a tombstone.
        is_deleted = not after or after.get("subtype") == "tombstone"
        known = before if is_deleted else after
        if not known or known.get("subtype") not in SPOKEN_SUBTYPES:
            return None
        # A link's preview and a new reply in its thread change a message too.
        is_edited = "edited" in after and after.get("text") != before.get("text")
        if known.get("user") == self._my_id or not (is_deleted or is_edited):
            return None
        chain, sender = MessageChain() if is_deleted else self._content(after), await self._author(known)
        take_mention(chain, self._my_id)
        self._known.pop(f"{event['channel']}/{known['ts']}", None)  # Its thread must quote what it says now.
        report = self._message(known["ts"], event["channel"], _thread_of(known), sender, chain, event)
        occurrence = Occurrence("message_deleted" if is_deleted else "message_edited", event["event_ts"])
        return as_event(report, occurrence)

    def _message(
        self, id: str, channel: str, thread: str | None, sender: User, chain: MessageChain, raw: Json
    ) -> Message:
        is_private = channel.startswith("D")
        place = (sender.user_id if is_private else channel) + (f"/{thread}" if thread else "")
        return Message(
            message_id=id,
            self_id=self._my_id,
            chain=chain,
            timestamp=int(time.time()),
            sender=sender,
            session=Session(self._adapter, "dm" if is_private else "gm", place),
            group=None if is_private else Group(channel),
            is_mentioned=True,
            raw_message=raw,
        )

    def _content(self, event: Json) -> MessageChain:
        chain = MessageChain([*mrkdwn.read(event.get("text") or ""), *self._files(event)])
        for shared in event.get("attachments", ()):
            if shared.get("is_share") or shared.get("is_msg_unfurl"):
                quoted = MessageChain(mrkdwn.read(shared.get("text", "")))
                author = shared.get("author_id"), shared.get("author_name")
                chain[:0] = [Reply(shared.get("ts", ""), None, quoted, *author)]
        return chain

    def _files(self, event: Json) -> Iterator[BaseMessageElement]:
        for file in event.get("files", ()):
            if url := file.get("url_private_download") or file.get("url_private"):
                mime = file.get("mimetype")
                kind = media_class(mime, is_voice=file.get("subtype") == "slack_audio")
                yield kind.on_platform(
                    self._adapter, url, name=file.get("name"), size=file.get("size"), mime=mime
                )

    async def _opening(self, channel: str, thread: str) -> Reply | None:
        """A thread is a chat of its own, so each message quotes the one that the thread hangs from."""
        first = await self._fetch(channel, thread)
        if not first or first.get("subtype") == "tombstone":
            return None
        if "user" not in first:
            return Reply(thread, None, self._content(first), first.get("bot_id"), first.get("username"))
        author = await self._author(first)
        return Reply(thread, None, self._content(first), author.user_id, author.nickname)

    async def _thread(self, channel: str, ts: str) -> str | None:
        if (channel, ts) in self._threads:
            return self._threads[channel, ts]
        return _thread_of(await self._fetch(channel, ts))

    async def _fetch(self, channel: str, ts: str) -> Json:
        found = await self._look_up(
            f"{channel}/{ts}", lambda: self._client.conversations_replies(channel=channel, ts=ts, limit=1)
        )
        return next(iter(found.get("messages", ())), {})

    async def _author(self, message: Json) -> User:
        return await self._user(message.get("user") or message["bot_id"], is_bot="bot_id" in message)

    async def _user(self, user_id: str, *, is_bot: bool) -> User:
        found = {} if is_bot else await self._look_up(user_id, lambda: self._client.users_info(user=user_id))
        user = found.get("user", {})
        return User(user_id, nickname(user), is_bot=is_bot or bool(user.get("is_bot")))

    async def _look_up(self, key: str, ask: Callable[[], Awaitable[AsyncSlackResponse]]) -> Json:
        async def call() -> Json:
            with translated_errors():
                data = (await ask()).data
            return data if isinstance(data, dict) else {}

        return await self._known.fetch(key, call)


def _thread_of(message: Json) -> str | None:
    """The message that a thread hangs from is in the channel itself."""
    return message.get("thread_ts") if message.get("thread_ts") != message.get("ts") else None
