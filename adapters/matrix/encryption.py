"""Encrypted rooms: reading and writing their events, and a plain notice for what cannot be decrypted."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from adapters.matrix.homeserver import Homeserver, v3
from adapters.matrix.rooms import Room
from adapters.matrix.settings import MatrixSettings
from core.adapter import (
    AdapterHost,
    Json,
    RefusedError,
    UnavailableError,
    install_command,
    log,
)
from core.adapter.recent import Recent

if TYPE_CHECKING:
    from adapters.matrix.crypto.megolm import Megolm

NOTICE = (
    "I cannot read this room, because it is encrypted. "
    "To talk to me, create a room with encryption turned off, and invite me there."
)
NO_KEY = (
    "I could not decrypt a message from {sender}, because its key has not reached me. "
    "Please send it again. In Element, first type /discardsession."
)
_TOLD = "roost.encryption_notice"
"""The type of the room's account data that records NOTICE, which outlasts a restart."""
_ENCRYPTED_TYPES = ("m.room.message", "m.sticker", "m.reaction")
"""Any other, such as a redaction, counts only when the homeserver has checked it."""


def missing_packages() -> str:
    """What to tell the owner, or nothing if they are installed."""
    if find_spec("vodozemac") and find_spec("cryptography"):
        return ""
    return f"Install the matrix extra for encrypted rooms, with `{install_command('matrix')}`."


class Encryption:
    def __init__(self, adapter: str, server: Homeserver, host: AdapterHost) -> None:
        self._adapter = adapter
        self._server = server
        self._host = host
        self._megolm: Megolm | None = None
        self._why_off = ""
        self._told = Recent[tuple[str, str], bool]()
        """By room and sender, until a message of theirs can be read again."""

    @property
    def is_on(self) -> bool:
        return self._megolm is not None

    async def start(self, settings: MatrixSettings, own_id: str) -> None:
        """Rooms without encryption work whether or not this can set it up."""
        if advice := missing_packages():
            self._turn_off(advice)
            return
        from adapters.matrix.crypto.setup import set_up

        try:
            self._megolm = await set_up(self._server, self._host.state, settings, own_id)
        except RefusedError as error:
            self._turn_off(str(error))

    async def take(self, batch: Json) -> None:
        if self._megolm:
            await self._megolm.take(batch)

    def can_write(self, room: Room) -> bool:
        return self.is_on or not room.is_encrypted

    def require_for(self, room: Room) -> None:
        """Nothing that the bot says or uploads for an encrypted room may go out as plain text."""
        if not self.can_write(room):
            raise RefusedError(f"This room is encrypted, and the bot's encryption is off. {self._why_off}")

    async def seal(self, room: Room, content: Json) -> tuple[str, Json]:
        """The type and content of the event that carries this message."""
        self.require_for(room)
        if self._megolm and room.is_encrypted:
            return "m.room.encrypted", await self._megolm.encrypt(room, "m.room.message", content)
        return "m.room.message", content

    async def open(self, room: Room, event: Json) -> Json | None:
        """Any event as its sender wrote it. None if it cannot be decrypted."""
        if event["type"] != "m.room.encrypted":
            return event
        if not event["content"]:  # It has been redacted.
            return event | {"type": "m.room.message"}
        if not (self._megolm and (opened := await self._megolm.decrypt(room.id, event))):
            return None
        self._told.pop((room.id, event["sender"]), None)
        return opened if opened["type"] in _ENCRYPTED_TYPES else event

    async def tell_unreadable(self, room: Room, event: Json) -> None:
        sender = event["sender"]
        is_heard = self._host.allows(sender, room.id) or (room.partner and self._host.may_claim(sender))
        topic = room.id, sender if self.is_on else ""
        if topic in self._told or not is_heard:
            return
        try:
            if self.is_on:
                await self._post(room, NO_KEY.format(sender=sender), event["event_id"])
            else:
                await self._tell_once(room)
        except UnavailableError:
            return
        except RefusedError as error:
            log.warning("a notice was refused", adapter=self._adapter, room=room.id, reason=str(error))
        self._told[topic] = True
        reason = self._why_off if not self.is_on else f"{sender} has not sent its key."
        log.warning("an encrypted message cannot be read", adapter=self._adapter, room=room.id, reason=reason)

    def _turn_off(self, reason: str) -> None:
        if reason != self._why_off:
            log.warning("encryption is off", adapter=self._adapter, reason=reason)
        self._megolm, self._why_off = None, reason

    async def _tell_once(self, room: Room) -> None:
        record = v3("user", room.own_id, "rooms", room.id, "account_data", _TOLD)
        with suppress(RefusedError):
            await self._server.request("GET", record)
            return
        await self._post(room, NOTICE, room.id)
        await self._server.request("PUT", record, {"sent": True})

    async def _post(self, room: Room, text: str, key: str) -> None:
        """It is not encrypted, since keys may fail in both directions."""
        transaction_id = hashlib.sha256(f"{_TOLD} {key}".encode()).hexdigest()
        path = v3("rooms", room.id, "send", "m.room.message", transaction_id)
        await self._server.request("PUT", path, {"msgtype": "m.notice", "body": text, "m.mentions": {}})
