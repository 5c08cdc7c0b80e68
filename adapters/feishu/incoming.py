"""Feishu's events as messages."""

import asyncio
import time

from adapters.feishu import emoji
from adapters.feishu.api import Api, im
from adapters.feishu.content import Content
from core.adapter import MALFORMED, AdapterHost, Json, url_path
from core.adapter.incoming import LookUps, as_event, look_up, take_mention
from core.adapter.recent import Recent
from core.chat import Group, Message, MessageChain, Occurrence, Reply, Session, User

JOINED = "im.chat.member.user.added_v1"
LEFT = ("im.chat.member.user.deleted_v1", "im.chat.member.user.withdrawn_v1")
REACTED, UNREACTED = "im.message.reaction.created_v1", "im.message.reaction.deleted_v1"


class Incoming:
    def __init__(self, name: str, app_id: str, api: Api, host: AdapterHost) -> None:
        self.self_id = ""
        self._name = name
        self._app_id = app_id
        self._api = api
        self._host = host
        self._users = LookUps()
        self._places: Recent[str, tuple[Session, User]] = Recent()
        """The chat and the author of each message. Most events leave them out."""
        self._partners: Recent[str, str] = Recent()

    async def note_private(self, chat_id: str, user_id: str) -> None:
        """Only a message says that its chat is a private one, so later events need this."""
        if self._partners.get(chat_id) != user_id:
            await self._host.state.set(f"private {chat_id}", user_id)
            self._partners[chat_id] = user_id

    async def read(self, payload: Json) -> list[Message]:
        kind, event = payload["header"]["event_type"], payload["event"]
        if kind == "im.message.receive_v1":
            return [await self._message(event)]
        event_id, now = payload["header"]["event_id"], int(time.time())

        def report(message_id: str, session: Session, user: User, occurrence: Occurrence) -> Message:
            occurrence.id = f"{event_id} {user.user_id}"
            message = Message(message_id, self.self_id, MessageChain(), now, user, session, _group(session))
            message.raw_message = {key: value for key, value in event.items() if key != "token"}
            return as_event(message, occurrence)

        if kind == JOINED or kind in LEFT:
            session = Session(self._name, "gm", event["chat_id"])
            users = [User(each["user_id"]["open_id"], each.get("name")) for each in event["users"]]
            return [
                report("", session, user, Occurrence("member_joined" if kind == JOINED else "member_left"))
                for user in users
            ]
        if kind == "card.action.trigger":
            where, value = event["context"], event["action"]["value"]
            session = await self._session(where["open_chat_id"], value["thread"])
            user = await self._user(event["operator"]["open_id"])
            return [
                report(where["open_message_id"], session, user, Occurrence("button", value=value["value"]))
            ]
        if kind == "im.message.recalled_v1":
            session, author = await self._place(event["message_id"], event["chat_id"])
            return [report(event["message_id"], session, author, Occurrence("message_deleted"))]
        if kind in (REACTED, UNREACTED) and event.get("operator_type") == "user":
            session, _ = await self._place(event["message_id"], "")
            character = emoji.character_of(event["reaction_type"]["emoji_type"])
            reaction = Occurrence("reaction", value=character, removed=kind == UNREACTED)
            user = await self._user(event["user_id"]["open_id"])
            return [report(event["message_id"], session, user, reaction)] if session.session_id else []
        return []

    async def _message(self, event: Json) -> Message:
        said, user_id = event["message"], event["sender"]["sender_id"]["open_id"]
        message_id, is_private = said["message_id"], said["chat_type"] == "p2p"
        chain = Content(self._name, message_id, said.get("mentions")).read(
            said["message_type"], said["content"]
        )
        is_mentioned = take_mention(chain, self.self_id) or is_private
        sender = User(user_id)
        # A stranger's message costs no call to Feishu.
        if self._host.allows(user_id, None if is_private else said["chat_id"]):
            sender, quotation = await asyncio.gather(
                self._user(user_id), self._quotation(said.get("parent_id"))
            )
            if quotation:
                chain[:0] = [quotation]
                is_mentioned = is_mentioned or quotation.sender_id == self.self_id
        sender.is_bot = event["sender"].get("sender_type") != "user"
        place = "/".join(filter(None, [user_id if is_private else said["chat_id"], _thread_of(said)]))
        session = Session(self._name, "dm" if is_private else "gm", place)
        self._places[message_id] = session, sender
        return Message(
            message_id,
            self.self_id,
            chain,
            int(said["create_time"]) // 1000,
            sender,
            session,
            _group(session),
            is_mentioned=is_mentioned,
            raw_message=event,
        )

    async def _quotation(self, message_id: str | None) -> Reply | None:
        if not message_id:
            return None
        if not (quoted := await self._fetch(message_id)) or quoted.get("deleted"):
            return Reply(message_id)
        content = Content(self._name, message_id, quoted.get("mentions"))
        try:
            chain = content.read(quoted["msg_type"], quoted["body"]["content"])
        except MALFORMED:
            chain = None
        author = self._author(quoted)
        return Reply(message_id, None, chain, author.user_id, author.nickname)

    async def _place(self, message_id: str, chat_id: str) -> tuple[Session, User]:
        if known := self._places.get(message_id):
            return known
        found = await self._fetch(message_id)
        return await self._session(found.get("chat_id", chat_id), _thread_of(found)), self._author(found)

    async def _session(self, chat_id: str, thread: str) -> Session:
        partner = self._partners.get(chat_id) or await self._host.state.get(f"private {chat_id}")
        place = "/".join(filter(None, [partner or chat_id, thread]))
        return Session(self._name, "dm" if partner else "gm", place)

    def _author(self, message: Json) -> User:
        author = (message.get("sender") or {}).get("id") or "unknown"
        return User(self.self_id if author == self._app_id else author, _name_in(self._users.get(author, {})))

    async def _user(self, user_id: str) -> User:
        path = f"/open-apis/contact/v3/users{url_path(user_id)}"
        return User(user_id, _name_in(await self._users.fetch(user_id, lambda: self._api.get(path))))

    async def _fetch(self, message_id: str) -> Json:
        # Without the parameter, a card comes as a note that asks for a newer client.
        call = self._api.get(im("messages", message_id), card_msg_content_type="user_card_content")
        return next(iter((await look_up(call) or {}).get("items") or ()), {})


def _name_in(contact: Json) -> str | None:
    return (contact.get("user") or {}).get("name") or None


def _thread_of(message: Json) -> str:
    """A topic goes by the message that opens it, since that is what an answer must reply to."""
    return (message.get("root_id") or message["message_id"]) if message.get("thread_id") else ""


def _group(session: Session) -> Group | None:
    return Group(session.parent.session_id) if session.is_group else None
