"""OneBot's events as Roost's messages, handed to the host in each chat's order."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from adapters.onebot.client import Client, number
from adapters.onebot.reactions import emoji_of
from adapters.onebot.segments import read_chain, read_forwarded, read_media
from adapters.onebot.uploads import Uploads
from core.adapter import Json, RefusedError, log
from core.adapter.incoming import as_event
from core.chat import At, File, Forward, Group, Message, MessageChain, Occurrence, Reply, Session, User

HISTORY = 100
LOOK_UP_TIMEOUT = 5.0
"""The longest that a quotation or a forward may hold up its chat."""
REMEMBERED_SENDS = 2000


class Incoming:
    def __init__(self, adapter: str, client: Client, receive: Callable[[Message], object]) -> None:
        self._adapter = adapter
        self._client = client
        self._receive = receive
        self._uploads = Uploads()
        self._waiting: dict[str, deque[tuple[Message, asyncio.Task[None] | None]]] = {}
        """By chat: a message that needs a look-up, and those that came after it."""
        self.sent_ids: deque[str] = deque(maxlen=REMEMBERED_SENDS)
        """These ids identify a reply to the bot when the OneBot side cannot find what it quotes."""

    def message(self, event: Json, self_id: str) -> None:
        message, is_whole = self._read(event, self_id)
        parts = message.chain.message_list
        if len(parts) == 1 and type(file := parts[0]) is File and self._uploads.is_second(message, file):
            return
        self._deliver(message, None if is_whole else asyncio.create_task(self._complete(message)))

    async def history(self, session: Session, since: float, self_id: str) -> list[Message]:
        """These actions are not in the standard. NapCat and LLOneBot have both, and go-cqhttp the group's."""
        kind, key = ("group", "group_id") if session.is_group else ("friend", "user_id")
        peer = number(session.session_id)
        response = await self._client.send_action(f"get_{kind}_msg_history", {key: peer, "count": HISTORY})
        match response:
            case {"data": {"messages": list(events)}}:
                events = [event for event in events if int(event.get("time") or 0) >= max(since, 1)]
            case _:
                raise RefusedError(f"The OneBot side gives no history ({response.get('message')!s:.300}).")
        place = {"message_type": "group" if session.is_group else "private", key: peer}
        messages = []
        for event in sorted(events, key=lambda event: int(event["time"])):
            if str((event.get("sender") or {}).get("user_id")) == self_id:
                self.sent_ids.append(str(event["message_id"]))
            elif event.get("message"):  # One that was recalled is empty.
                messages.append(self._read(event | place, self_id))
        await asyncio.gather(*(self._complete(message) for message, is_whole in messages if not is_whole))
        return [message for message, _ in messages]

    def _read(self, event: Json, self_id: str) -> tuple[Message, bool]:
        """Also whether it is whole, or has a quotation or a forward to look up."""
        is_group = event.get("message_type") == "group"
        group_id = str(event["group_id"]) if is_group else None
        chain = read_chain(event.get("message"), self._adapter, group_id)
        message = _message(event, self_id, str(event["message_id"]), chain, group_id)
        message.is_mentioned = not is_group
        is_whole = True
        for element in chain.message_list:
            if type(element) is At:
                message.is_mentioned |= element.pid == self_id
            elif type(element) is Reply:
                message.is_mentioned |= element.message_id in self.sent_ids
                is_whole = False
            elif type(element) is Forward and not element.chains:
                is_whole = False
        return message, is_whole

    def notice(self, event: Json, self_id: str) -> None:
        """Every notice and request reaches the plugins. Most have an empty chain, so no model reads them."""
        group_id = str(event["group_id"]) if event.get("group_id") else None
        if not group_id and not event.get("user_id"):
            return
        message = _message(event, self_id, f"notice-{os.urandom(8).hex()}", MessageChain(), group_id)
        message.is_notice, message.is_mentioned = True, False
        user, look_up = message.sender.user_id, None
        reports = [_report(event, self_id, group_id, *found) for found in _occurrences(event)]
        match event:
            case {"sub_type": "poke", "target_id": target} if str(target) == self_id:
                message.chain.notice(f"[User {user} poked you]").poke(self_id)
                message.is_mentioned = True
            case {"notice_type": "group_increase"}:
                message.chain.notice(f"[User {user} joined the group]")
            case {"notice_type": "group_decrease"}:
                message.chain.notice(f"[User {user} left the group]")
            case {"notice_type": "group_upload" | "offline_file", "file": dict(file)}:
                upload = read_media("file", file, self._adapter, group_id)
                if not self._uploads.is_second(message, upload):
                    message.chain.append(upload)
                    message.is_mentioned = not group_id
                    look_up = self._uploads.hold(message, upload) if group_id else None
        if user in (self_id, "0") and event.get("operator_id"):
            message.sender = User(str(event["operator_id"]))  # It was done to the bot, not by it.
        elif group_id and event.get("notice_type") in ("group_increase", "group_decrease"):
            look_up = asyncio.create_task(self._name(group_id, [each.sender for each in (message, *reports)]))
        self._deliver(message, look_up)
        for report in reports:
            self._deliver(report, None)

    def flush(self) -> None:
        """Deliver the waiting messages without finishing their look-ups."""
        for queue in self._waiting.values():
            for message, look_up in queue:
                if look_up:
                    look_up.cancel()
                self._receive(message)
        self._waiting.clear()

    def _deliver(self, message: Message, look_up: asyncio.Task[None] | None) -> None:
        if look_up or self._waiting:
            chat = message.session_on(self._adapter).sid
            if look_up or chat in self._waiting:
                self._waiting.setdefault(chat, deque()).append((message, look_up))
                if look_up:
                    look_up.add_done_callback(lambda _: self._release(chat))
                return
        self._receive(message)

    def _release(self, chat: str) -> None:
        queue = self._waiting.get(chat)
        while queue and ((look_up := queue[0][1]) is None or look_up.done()):
            self._receive(queue.popleft()[0])
        if not queue:
            self._waiting.pop(chat, None)

    async def _complete(self, message: Message) -> None:
        try:
            async with asyncio.timeout(LOOK_UP_TIMEOUT):
                for element in message.chain:
                    if isinstance(element, Reply):
                        await self._quote(element, message)
                    elif isinstance(element, Forward) and not element.chains:
                        await self._unfold(element)
        except Exception as error:  # The message is still worth an answer.
            log.warning("a quotation or forward could not be read", adapter=self._adapter, error=repr(error))

    async def _name(self, group_id: str, same_user: list[User]) -> None:
        params = {"group_id": number(group_id), "user_id": number(same_user[0].user_id)}
        with suppress(TimeoutError):
            async with asyncio.timeout(LOOK_UP_TIMEOUT):
                found = await self._client.look_up("get_group_member_info", params)
                found = found or await self._client.look_up(
                    "get_stranger_info", {"user_id": params["user_id"]}
                )
                for user in same_user:
                    user.nickname = found.get("card") or found.get("nickname")

    async def _quote(self, reply: Reply, message: Message) -> None:
        quoted = await self._client.look_up("get_msg", {"message_id": number(reply.message_id)})
        if _is_elsewhere(quoted, message):
            return
        if (author := quoted.get("sender") or {}).get("user_id"):
            reply.sender_id = str(author["user_id"])
            reply.sender_name = author.get("card") or author.get("nickname")
        if reply.sender_id == message.self_id:
            message.is_mentioned = True
        group_id = message.group.group_id if message.group else None
        if chain := read_chain(quoted.get("message"), self._adapter, group_id):
            reply.chain, reply.message_content = chain, chain.plain_text
            for element in chain:
                if isinstance(element, Forward) and not element.chains:
                    await self._unfold(element)

    async def _unfold(self, forward: Forward) -> None:
        # The standard calls the parameter `id` and the result `message`; go-cqhttp's heirs do not.
        params = {"id": forward.message_id, "message_id": forward.message_id}
        found = await self._client.look_up("get_forward_msg", params)
        forward.chains = read_forwarded(found.get("messages") or found.get("message"), self._adapter)


def _is_elsewhere(quoted: Json, message: Message) -> bool:
    """The sender chooses the id that a reply quotes, and get_msg gives a message of any chat."""
    kind, group = quoted.get("message_type"), quoted.get("group_id")
    if message.group:
        return kind == "private" or bool(group and str(group) != message.group.group_id)
    parties = filter(None, ((quoted.get("sender") or {}).get("user_id"), quoted.get("target_id")))
    has_third_party = not set(map(str, parties)) <= {message.sender.user_id, message.self_id}
    return kind == "group" or (kind == "private" and has_third_party)


def _occurrences(notice: Json) -> Iterator[tuple[str, Occurrence]]:
    """Each with the id of the message that it concerns."""
    match notice:
        case {"notice_type": "group_increase"}:
            yield "", Occurrence("member_joined")
        case {"notice_type": "group_decrease"}:
            yield "", Occurrence("member_left")
        case {"notice_type": "group_recall" | "friend_recall", "message_id": recalled}:
            yield str(recalled), Occurrence("message_deleted")
        case {"notice_type": "group_msg_emoji_like", "message_id": liked, "likes": list(likes)}:
            for like in likes:
                emoji = emoji_of(str(like.get("emoji_id")))
                yield str(liked), Occurrence("reaction", "", emoji, removed=notice.get("is_add") is False)


def _report(notice: Json, self_id: str, group_id: str | None, id: str, occurrence: Occurrence) -> Message:
    return as_event(_message(notice, self_id, id, MessageChain(), group_id), occurrence)


def _message(event: Json, self_id: str, id: str, chain: MessageChain, group_id: str | None) -> Message:
    sender = event.get("sender") or {}
    user = User(
        str(event.get("user_id", sender.get("user_id", "unknown"))),
        sender.get("card") or sender.get("nickname"),
        {"role": sender["role"]} if "role" in sender else {},
    )
    group = Group(group_id, event.get("group_name")) if group_id else None
    timestamp = int(event.get("time") or time.time())
    return Message(id, self_id, chain, timestamp, user, group=group, raw_message=event)
