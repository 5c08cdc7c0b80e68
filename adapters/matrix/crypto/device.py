"""The bot's own device: its keys, and its Olm sessions, which carry room keys between two devices."""

import asyncio
import math
import os
import time
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import suppress
from typing import Any

from vodozemac import Account, AnyOlmMessage, Curve25519PublicKey, Session

from adapters.matrix.crypto.directory import Directory, Peer, by_device, self_signed
from adapters.matrix.crypto.signatures import decode, encode, signed
from adapters.matrix.homeserver import Homeserver, v3
from core.adapter import (
    MALFORMED,
    AdapterState,
    Json,
    RefusedError,
    UnavailableError,
    fastjson,
    log,
)
from core.adapter.recent import Recent

OLM = "m.olm.v1.curve25519-aes-sha2"
MEGOLM = "m.megolm.v1.aes-sha2"
PICKLE_KEY = bytes(32)
"""vodozemac asks for one. It would lie beside the keys, so it is no secret."""
SESSIONS_PER_DEVICE = 8
DEVICES_PER_REQUEST = 100
REPAIR_INTERVAL = 3600


class Device:
    def __init__(
        self, server: Homeserver, state: AdapterState, directory: Directory, user_id: str, account: Account
    ) -> None:
        self.user_id, self.id = user_id, server.device_id
        self.curve25519 = account.curve25519_key.to_base64()
        self.ed25519 = account.ed25519_key.to_base64()
        self._server = server
        self._state = state
        self._directory = directory
        self._account = account
        self._using_sessions = asyncio.Lock()
        """Held from reading a session until it is saved, since no step of its ratchet may be used twice."""
        self._repaired = Recent[str, float]()

    @classmethod
    async def load(cls, server: Homeserver, state: AdapterState, directory: Directory, user: str) -> "Device":
        saved = await state.get(f"account {user} {server.device_id}")
        account = Account.from_pickle(saved, PICKLE_KEY) if saved else Account()
        return cls(server, state, directory, user, account)

    @property
    def keys(self) -> Json:
        public = {f"curve25519:{self.id}": self.curve25519, f"ed25519:{self.id}": self.ed25519}
        names = {"user_id": self.user_id, "device_id": self.id}
        return self._signed({**names, "algorithms": [OLM, MEGOLM], "keys": public})

    async def publish(self) -> None:
        await self._save_account()
        await self._server.request("POST", v3("keys", "upload"), {"device_keys": self.keys})

    async def top_up(self, left: int, *, has_fallback: bool) -> None:
        """Each device that writes to the bot for the first time uses up a one-time key.

        When they have run out, as they can while the bot is stopped, the fallback key serves them all.
        """
        account: Any = self._account  # vodozemac's type hints leave out the fallback key.
        missing = account.max_number_of_one_time_keys - left
        if missing <= 0 and has_fallback:
            return
        account.generate_one_time_keys(max(0, missing - len(account.one_time_keys)))
        if not (has_fallback or account.fallback_key):  # The account keeps the one before it too.
            account.generate_fallback_key()
        await self._save_account()
        keys = {
            "one_time_keys": self._signed_keys(account.one_time_keys.values()),
            "fallback_keys": self._signed_keys(account.fallback_key.values(), fallback=True),
        }
        try:
            await self._server.request("POST", v3("keys", "upload"), keys)
        except RefusedError as error:  # Raising would stop the rooms without encryption too.
            log.warning("the homeserver refused the bot's one-time keys", reason=str(error))
            return
        account.mark_keys_as_published()
        await self._save_account()

    async def send(self, peers: Collection[Peer], kind: str, content: Json) -> set[Peer]:
        """Returns those that it went to. A device that has no one-time key left cannot be reached."""
        await self._open_sessions(
            [peer for peer in peers if not await self._sessions(peer.user_id, peer.curve25519)]
        )
        listed, reached = list(peers), set[Peer]()
        for start in range(0, len(listed), DEVICES_PER_REQUEST):
            messages: dict[Peer, object] = {}
            for peer in listed[start : start + DEVICES_PER_REQUEST]:
                if message := await self._encrypt(peer, kind, content):
                    messages[peer] = message
            if messages:
                path = v3("sendToDevice", "m.room.encrypted", os.urandom(16).hex())
                await self._server.request("PUT", path, {"messages": by_device(messages)})
            reached.update(messages)
        return reached

    async def receive(self, event: Json, keep: Callable[[str, Json], Awaitable[None]]) -> None:
        """`keep` gets the payload before the session is saved, so a crash between the two loses no key."""
        try:
            sender, sender_key = event["sender"], event["content"]["sender_key"]
            Curve25519PublicKey.from_base64(sender_key)
            part = event["content"]["ciphertext"][self.curve25519]
            message = AnyOlmMessage.from_parts(part["type"], decode(part["body"]))
        except (*MALFORMED, OverflowError):
            return
        # Before decrypting, which uses up a one-time key. If this fails, the same event comes again.
        listed = await self._directory.with_key(sender, sender_key)
        async with self._using_sessions:
            sessions = await self._sessions(sender, sender_key)
            if opened := self._decrypt(sessions, sender_key, message):
                session, plaintext = opened
                if payload := self._payload(plaintext, sender, sender_key, listed):
                    await keep(sender, payload)
                await self._save_sessions(
                    sender, sender_key, [session, *(s for s in sessions if s is not session)]
                )
                await self._save_account()
                return
            if _has_session(message, sessions):  # It has come twice, so nothing is broken.
                return
        await self._repair(sender, sender_key, listed)

    def _decrypt(
        self, sessions: list[Session], sender_key: str, message: AnyOlmMessage
    ) -> tuple[Session, bytes] | None:
        for session in sessions:
            with suppress(ValueError):
                return session, session.decrypt(message)
        with suppress(ValueError):
            # A fallback key would open a repeated message again, and so set its session back to the start.
            if (first := message.to_pre_key()) and not _has_session(message, sessions):
                key = Curve25519PublicKey.from_base64(sender_key)
                return self._account.create_inbound_session(key, first)
        return None

    def _payload(self, plaintext: bytes, sender: str, sender_key: str, listed: list[Peer]) -> Json | None:
        """None for one that somebody else has written, or that was meant for another device."""
        with suppress(*MALFORMED):
            payload: Json = fastjson.loads(plaintext)
            parties = payload["sender"], payload["recipient"], payload["recipient_keys"]["ed25519"]
            # Since Matrix 1.15 a payload may carry its device's keys, which outlast the device's logout.
            own = payload.get("sender_device_keys")
            devices = self_signed(sender, {own["device_id"]: own}) if own else listed
            keys = sender_key, payload["keys"]["ed25519"]
            is_senders = any((each.curve25519, each.ed25519) == keys for each in devices)
            if is_senders and parties == (sender, self.user_id, self.ed25519):
                return payload
        log.warning("an encryption key was ignored, because it does not match its sender", user=sender)
        return None

    async def _repair(self, sender: str, sender_key: str, peers: list[Peer]) -> None:
        """The two sides' sessions differ, as after a restore. Any message on a new one makes both use it."""
        if time.monotonic() - self._repaired.get(sender_key, -math.inf) < REPAIR_INTERVAL:
            return
        self._repaired[sender_key] = time.monotonic()
        try:
            await self._open_sessions(peers)
            await self.send(peers, "m.dummy", {})
        except (RefusedError, UnavailableError) as error:
            log.warning("an encrypted session could not be renewed", user=sender, reason=str(error))

    async def _open_sessions(self, peers: list[Peer]) -> None:
        for peer, one_time_key in (await self._directory.claim(peers)).items():
            try:
                keys = map(Curve25519PublicKey.from_base64, (peer.curve25519, one_time_key))
                session = self._account.create_outbound_session(*keys)
            except MALFORMED:
                continue
            async with self._using_sessions:
                older = await self._sessions(peer.user_id, peer.curve25519)
                await self._save_sessions(peer.user_id, peer.curve25519, [session, *older])

    async def _encrypt(self, peer: Peer, kind: str, content: Json) -> Json | None:
        payload = {
            "type": kind,
            "content": content,
            "sender": self.user_id,
            "keys": {"ed25519": self.ed25519},
            "recipient": peer.user_id,
            "recipient_keys": {"ed25519": peer.ed25519},
        }
        async with self._using_sessions:
            if not (sessions := await self._sessions(peer.user_id, peer.curve25519)):
                return None
            try:
                number, body = sessions[0].encrypt(fastjson.dumps(payload)).to_parts()
            except ValueError:
                return None
            await self._save_sessions(peer.user_id, peer.curve25519, sessions)
        ciphertext = {peer.curve25519: {"type": number, "body": encode(body)}}
        return {"algorithm": OLM, "sender_key": self.curve25519, "ciphertext": ciphertext}

    async def _sessions(self, user: str, key: str) -> list[Session]:
        """The one that was last made or heard from comes first.

        They are kept by user too, because anyone can list somebody else's key as that of their own device.
        """
        saved = await self._state.get(f"olm {self.curve25519} {user} {key}", [])
        return [Session.from_pickle(each, PICKLE_KEY) for each in saved]

    async def _save_sessions(self, user: str, key: str, sessions: list[Session]) -> None:
        pickles = [session.pickle(PICKLE_KEY) for session in sessions[:SESSIONS_PER_DEVICE]]
        await self._state.set(f"olm {self.curve25519} {user} {key}", pickles)

    async def _save_account(self) -> None:
        await self._state.set(f"account {self.user_id} {self.id}", self._account.pickle(PICKLE_KEY))

    def _signed_keys(self, keys: Iterable[Curve25519PublicKey], **fields: bool) -> Json:
        """Each is named after itself. vodozemac's numbers would come again after a backup is restored."""
        return {
            f"signed_curve25519:{key.to_bytes()[:8].hex()}": self._signed({"key": key.to_base64(), **fields})
            for key in keys
        }

    def _signed(self, value: Json) -> Json:
        return signed(value, self.user_id, self.id, lambda data: self._account.sign(data).to_base64())


def _has_session(message: AnyOlmMessage, sessions: list[Session]) -> bool:
    """Whether this is a message that can start a session, and that session exists already."""
    first = message.to_pre_key()
    return first is not None and any(session.session_matches(first) for session in sessions)
