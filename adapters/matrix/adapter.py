import asyncio
import hashlib
import os
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NoReturn

from adapters.matrix import outgoing
from adapters.matrix.encryption import Encryption, missing_packages
from adapters.matrix.homeserver import DEVICE_ID, Homeserver, v3
from adapters.matrix.moderation import Moderation
from adapters.matrix.rooms import Room
from adapters.matrix.settings import MatrixSettings
from adapters.matrix.sync import Sync
from core.adapter import (
    AdapterHost,
    ApiError,
    Json,
    LiveAdapter,
    Outgoing,
    Piece,
    RateLimitedError,
    RefusedError,
    unpack,
)
from core.chat import Action, MediaError, Member, Session

_CONTENT_URI = re.compile(r"mxc://(\w[\w.:-]*/[\w-]+)", re.ASCII)


class MatrixAdapter(LiveAdapter):
    Settings = MatrixSettings
    platform = "Matrix"
    message_types = ["text", "at", "reply", "img", "record", "file"]
    supports = (
        *("edit", "delete", "react", "mute", "unmute", "kick", "ban", "unban", "members"),
        *("member_joined", "member_left", "message_edited", "message_deleted", "reaction"),
    )
    timed_mute = False
    text_format = outgoing.TEXT_FORMAT
    typing_lasts = 20
    settings: MatrixSettings

    def __init__(self, name: str, settings: MatrixSettings, host: AdapterHost) -> None:
        super().__init__(name, settings, host)
        self._server = Homeserver(settings, host)
        self._encryption = Encryption(name, self._server, host)
        self._sync = Sync(name, self._server, host, self._encryption)
        self._moderation = Moderation(self._server)
        self._opening_chat = asyncio.Lock()

    async def run(self) -> NoReturn:
        async with self._server.connect(await self.host.state.get("device", DEVICE_ID)) as self.self_id:
            await _retry_rate_limits(partial(self._encryption.start, self.settings, self.self_id))
            await _retry_rate_limits(partial(self._sync.step, self.self_id, wait=False))
            self.connected()
            for room in self.settings.rooms:
                await _retry_rate_limits(partial(self._sync.join, room))
            while True:
                await _retry_rate_limits(partial(self._sync.step, self.self_id, wait=True))

    async def close(self) -> None:
        await super().close()
        await self._server.close()

    async def post(self, message: Outgoing) -> str:
        reply_to, part = unpack(message.chain)
        room = await self._room_to_write_in(message.session)
        if isinstance(part, Piece):
            content = outgoing.text_content(part)
        else:
            self._encryption.require_for(room)
            content = await outgoing.media_content(part, self._server, encrypted=room.is_encrypted)
        content |= outgoing.relation(_room_and_thread(message.session)[1], reply_to)
        return await self._put(room, content, _transaction_id(message.key))

    async def edit(self, session: Session, message_id: str, piece: Piece) -> None:
        room = await self._room_to_write_in(session)
        await self._put(room, outgoing.edit_content(message_id, piece), os.urandom(16).hex())

    async def delete(self, session: Session, message_id: str) -> None:
        path = v3("rooms", await self._room_id(session), "redact", message_id, os.urandom(16).hex())
        await self._server.request("PUT", path, {})

    async def act(self, session: Session, action: Action, key: str) -> None:
        room = await self._room(session)
        try:
            await self._act(session, room, action, key)
        except ApiError as error:
            if error.code != "M_FORBIDDEN":
                raise
            needed, own = room.power.needed_for(action.kind), room.power.of(self.self_id)
            if own < needed:
                advice = f"To {action.kind}, the bot needs power level {needed} in this room, and has {own}."
            elif action.user_id and own <= room.power.of(action.user_id):
                advice = f"The bot needs a higher power level than {action.user_id}."
            else:
                raise
            raise RefusedError(f"{advice} ({error})") from None

    async def get_member(self, session: Session, user_id: str) -> Member | None:
        room = await self._room(session)
        return room.member(user_id) if user_id in room.joined else None

    async def list_members(self, session: Session) -> list[Member]:
        room = await self._room(session)
        return [room.member(user_id) for user_id in sorted(room.joined)]

    async def show_typing(self, session: Session) -> None:
        await self._set_typing(session, {"typing": True, "timeout": int(self.typing_lasts * 1000)})

    async def hide_typing(self, session: Session) -> None:
        await self._set_typing(session, {"typing": False})

    async def download(self, ref: str) -> bytes:
        # The sender chose this address, and the request carries the bot's token.
        address, _, secret = ref.partition(" ")
        if not (found := _CONTENT_URI.fullmatch(address)):
            raise MediaError("The attachment's address is not an mxc:// one.")
        data = await self.host.download(
            f"{self._server.url}/_matrix/client/v1/media/download/{found[1]}",
            trusted_hosts=self._server.hosts,
            headers=self._server.authorization(self._server.token),
        )
        if not secret:
            return data
        from adapters.matrix.crypto.files import decrypt

        return await asyncio.to_thread(decrypt, data, secret)

    async def check(self) -> str:
        async with Homeserver(self.settings, self.host).connect() as user_id:
            return f"Logged in as {user_id}. {missing_packages()}".rstrip()

    async def _act(self, session: Session, room: Room, action: Action, key: str) -> None:
        match action.kind:
            case "react":
                await self._moderation.react(room.id, action, _transaction_id(key))
            case "edit":
                # The homeserver would take an edit of someone else's message, and no client would show it.
                path = v3("rooms", room.id, "event", action.message_id)
                if (await self._server.request("GET", path))["sender"] != self.self_id:
                    raise RefusedError("The bot edits only its own messages.")
                await super().act(session, action, key)
            case "delete":
                await super().act(session, action, key)
            case _ if not session.is_group:
                raise RefusedError(f"The bot cannot {action.kind} anyone in a private chat.")
            case "mute" | "unmute":
                await self._moderation.set_muted(room.id, action, room.power.creators)
            case _:
                await self._moderation.change_membership(room.id, action)

    async def _room(self, session: Session) -> Room:
        if not (room := self._sync.rooms.get(await self._room_id(session))):
            raise RefusedError("The bot is not in this room. Invite it.")
        return room

    async def _room_to_write_in(self, session: Session) -> Room:
        room_id = await self._room_id(session)
        return self._sync.rooms.get(room_id) or await self._look_up(room_id)

    async def _look_up(self, room_id: str) -> Room:
        """A room that no sync has told of yet. It may be encrypted."""
        room = Room(room_id, self.self_id)
        for event in (await self._server.request("GET", v3("rooms", room_id, "state")))["data"]:
            room.apply(event)
        return room

    async def _put(self, room: Room, content: Json, transaction_id: str) -> str:
        kind, content = await self._encryption.seal(room, content)
        path = v3("rooms", room.id, "send", kind, transaction_id)
        return str((await self._server.request("PUT", path, content))["event_id"])

    async def _set_typing(self, session: Session, content: Json) -> None:
        path = v3("rooms", await self._room_id(session), "typing", self.self_id)
        await self._server.request("PUT", path, content)

    async def _room_id(self, session: Session) -> str:
        """A private chat is named by its user, and held in the room where the two last spoke."""
        chat, _ = _room_and_thread(session)
        if session.is_group:
            return chat
        if room := self._private_room(chat):
            return room.id
        async with self._opening_chat:
            return (self._private_room(chat) or await self._open_chat(chat)).id

    def _private_room(self, user_id: str) -> Room | None:
        shared = [room for room in self._sync.rooms.values() if room.partner == user_id]
        usable = [room for room in shared if self._encryption.can_write(room)] or shared
        return max(usable, key=lambda room: (room.last_spoken, room.is_encrypted), default=None)

    async def _open_chat(self, user_id: str) -> Room:
        request = {"preset": "trusted_private_chat", "is_direct": True, "invite": [user_id]}
        room_id = (await self._server.request("POST", v3("createRoom"), request))["room_id"]
        made = await self._look_up(room_id)
        room = self._sync.rooms.setdefault(room_id, made)  # A sync may have told of a part of it.
        room.members, room.is_encrypted = made.members | room.members, made.is_encrypted or room.is_encrypted
        return room


async def _retry_rate_limits(call: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            return await call()
        except RateLimitedError as error:
            await asyncio.sleep(error.retry_after)


def _transaction_id(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _room_and_thread(session: Session) -> tuple[str, str | None]:
    """The room or user, and the thread's first event. A user's id may itself hold a slash."""
    chat, _, thread = session.session_id.partition("/$")
    return chat, f"${thread}" if thread else None
