from __future__ import annotations

import hashlib

from adapters.feishu import emoji
from adapters.feishu.api import GONE, Api, im
from adapters.feishu.connection import listen
from adapters.feishu.incoming import Incoming
from adapters.feishu.outgoing import TEXT_FORMAT, card, upload
from adapters.feishu.settings import FeishuSettings
from core.adapter import (
    AdapterHost,
    Json,
    LiveAdapter,
    Outgoing,
    Piece,
    fastjson,
    group_id_of,
    ignoring,
    unpack,
)
from core.chat import Action, Member, Session


class FeishuAdapter(LiveAdapter):
    Settings = FeishuSettings
    settings: FeishuSettings
    platform = "Feishu"
    message_types = ["text", "at", "reply", "img", "file"]
    supports = (
        *("edit", "delete", "react", "kick", "members"),
        *("member_joined", "member_left", "message_deleted", "reaction", "button"),
    )
    text_format = TEXT_FORMAT

    def __init__(self, name: str, settings: FeishuSettings, host: AdapterHost) -> None:
        super().__init__(name, settings, host)
        self._api = Api(settings, host)
        self._incoming = Incoming(name, settings.app_id, self._api, host)

    async def run(self) -> None:
        self.self_id = self._incoming.self_id = (await self._api.bot())["open_id"]
        await listen(self._api, self.host, self._incoming.read, self.connected, self.spawn)

    async def check(self) -> str:
        async with self._api:
            return f"Feishu knows this bot as {(await self._api.bot()).get('app_name')}."

    async def close(self) -> None:
        await super().close()
        await self._api.close()

    def chat_interval(self, session: Session) -> float:
        return 0.2

    async def post(self, message: Outgoing) -> str:
        session, (quoted, content) = message.session, unpack(message.chain)
        kind, body = (
            ("interactive", card(content, session))
            if isinstance(content, Piece)
            else await upload(self._api, content)
        )
        # Feishu keeps a key for an hour, and another home's keys may be the same numbers.
        key = hashlib.sha256(f"{session} {message.key} {content.repr}".encode()).hexdigest()[:32]
        request = {"msg_type": kind, "content": fastjson.as_text(body), "uuid": key}
        sent = (await self._deliver(session, quoted, request))["data"]
        if not session.is_group:
            await self._incoming.note_private(sent["chat_id"], session.parent.session_id)
        return str(sent["message_id"])

    async def edit(self, session: Session, message_id: str, piece: Piece) -> None:
        await self._api.call(
            "PATCH", im("messages", message_id), {"content": fastjson.as_text(card(piece, session))}
        )

    async def delete(self, session: Session, message_id: str) -> None:
        with ignoring(*GONE):
            await self._api.call("DELETE", im("messages", message_id))

    async def act(self, session: Session, action: Action, key: str) -> None:
        if action.kind == "react":
            reaction = {"reaction_type": {"emoji_type": emoji.name_of(action.emoji)}}
            await self._api.call("POST", im("messages", action.message_id, "reactions"), reaction)
        elif action.kind == "kick":
            path = im("chats", group_id_of(session), "members")
            await self._api.call("DELETE", path, {"id_list": [action.user_id]})
        else:
            await super().act(session, action, key)

    async def get_member(self, session: Session, user_id: str) -> Member | None:
        return next((each for each in await self.list_members(session) if each.user_id == user_id), None)

    async def list_members(self, session: Session) -> list[Member]:
        chat = await self._api.get(path := im("chats", group_id_of(session)))
        members, params = list[Member](), {"page_size": "100"}
        while True:
            page = await self._api.get(f"{path}/members", **params)
            members += [Member(each["member_id"], each.get("name")) for each in page.get("items") or ()]
            if not page.get("has_more"):
                break
            params["page_token"] = page["page_token"]
        for member in members:
            is_admin = member.user_id in (chat.get("user_manager_id_list") or ())
            member.role = (
                "owner" if member.user_id == chat.get("owner_id") else "admin" if is_admin else "member"
            )
        return members

    async def download(self, ref: str) -> bytes:
        headers = self._api.authorization(await self._api.token.get())
        return await self.host.download(self._api.url + ref, trusted_hosts=self._api.hosts, headers=headers)

    async def _deliver(self, session: Session, quoted: str | None, body: Json) -> Json:
        """If what it would reply to is gone, it goes to the topic, or else to the chat itself."""
        for target in filter(None, [quoted, session.thread]):
            with ignoring(*GONE):
                reply = body | {"reply_in_thread": bool(session.thread)}
                return await self._api.call("POST", im("messages", target, "reply"), reply)
        params = {"receive_id_type": "chat_id" if session.is_group else "open_id"}
        body = body | {"receive_id": session.parent.session_id}
        return await self._api.call("POST", im("messages"), body, params=params)
