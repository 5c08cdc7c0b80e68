"""Encrypting and decrypting a room's events."""

import asyncio
import hashlib
import time
from collections import defaultdict
from dataclasses import dataclass, field

from vodozemac import GroupSession, InboundGroupSession, MegolmMessage, SessionKey

from adapters.matrix.crypto.device import MEGOLM, PICKLE_KEY, Device
from adapters.matrix.crypto.directory import Directory, Peer
from adapters.matrix.rooms import Room
from core.adapter import MALFORMED, AdapterState, Json, fastjson

MESSAGES_PER_KEY = 100
MILLISECONDS_PER_KEY = 7 * 86_400_000
REMEMBERED_STEPS = 1000
"""Of one key. Clients change theirs after 100 messages."""


@dataclass
class _Outbound:
    """It is not saved: a start makes a new one, so that no restored backup can use a key twice."""

    departures: int
    """The room's count when this was made."""
    session: GroupSession = field(default_factory=GroupSession)
    made: float = field(default_factory=time.monotonic)
    offered_to: set[Peer] = field(default_factory=set)
    reached: set[Peer] = field(default_factory=set)

    def is_spent(self, room: Room, peers: set[Peer]) -> bool:
        def limit(key: str, most: int) -> int:
            asked = room.encryption.get(key)
            return min(asked, most) if isinstance(asked, int) else most

        # Whoever has left, and a device that has logged out, must not read what follows.
        if room.departures != self.departures or not self.offered_to <= peers:
            return True
        is_old = (time.monotonic() - self.made) * 1000 >= limit("rotation_period_ms", MILLISECONDS_PER_KEY)
        return is_old or self.session.message_index >= limit("rotation_period_msgs", MESSAGES_PER_KEY)


class Megolm:
    def __init__(self, state: AdapterState, directory: Directory, device: Device) -> None:
        self._state = state
        self._directory = directory
        self._device = device
        self._outbound: dict[str, _Outbound] = {}
        self._sharing: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def take(self, batch: Json) -> None:
        """Keep the keys that a sync has brought. The homeserver discards them at the next one."""
        lists = batch.get("device_lists", {})
        self._directory.forget([*lists.get("changed", ()), *lists.get("left", ())])
        for event in batch.get("to_device", {}).get("events", ()):
            if event.get("type") == "m.room.encrypted":
                await self._device.receive(event, self._keep)
        left = batch.get("device_one_time_keys_count", {}).get("signed_curve25519", 0)  # A 0 may be omitted.
        unused = batch.get("device_unused_fallback_key_types")  # A homeserver without them omits it.
        await self._device.top_up(left, has_fallback=unused is None or "signed_curve25519" in unused)

    async def encrypt(self, room: Room, kind: str, content: Json) -> Json:
        async with self._sharing[room.id]:
            session = await self._shared_session(room)
            plaintext = fastjson.dumps({"type": kind, "content": content, "room_id": room.id})
            return {
                "algorithm": MEGOLM,
                "ciphertext": session.encrypt(plaintext).to_base64(),
                "session_id": session.session_id,
                "sender_key": self._device.curve25519,
                "device_id": self._device.id,
                **_relation(content),
            }

    async def decrypt(self, room_id: str, event: Json) -> Json | None:
        """The event as its sender wrote it, or None without a key that opens it."""
        outer = event["content"]
        name = _name(room_id, event["sender"], outer.get("session_id"))
        if not (saved := await self._state.get(name)):
            return None
        try:
            session = InboundGroupSession.from_pickle(saved, PICKLE_KEY)
            opened = session.decrypt(MegolmMessage.from_base64(outer["ciphertext"]))
            payload = fastjson.loads(opened.plaintext)
            payload["content"].pop("m.relates_to", None)  # Only the one that the homeserver sees counts.
            inner = {"type": str(payload["type"]), "content": payload["content"] | _relation(outer)}
        except MALFORMED:
            return None
        if payload.get("room_id") != room_id or await self._is_replay(name, opened.message_index, event):
            return None
        return event | inner

    async def _is_replay(self, name: str, index: int, event: Json) -> bool:
        """Whether this step of the key has opened another event, even before a restart."""
        used: dict[str, str] = await self._state.get(f"{name} used", {})
        mark = hashlib.sha256(event["event_id"].encode()).hexdigest()[:16]
        if str(index) in used:
            return used[str(index)] != mark
        await self._state.set(f"{name} used", dict([*used.items(), (str(index), mark)][-REMEMBERED_STEPS:]))
        return False

    async def _shared_session(self, room: Room) -> GroupSession:
        peers = await self._directory.devices(room.readers)
        peers = {peer for peer in peers if peer.curve25519 != self._device.curve25519}
        outbound = self._outbound.get(room.id)
        is_new = outbound is None or outbound.is_spent(room, peers)
        if outbound is None or is_new:
            outbound = _Outbound(room.departures)
        session = outbound.session
        key = {
            "algorithm": MEGOLM,
            "room_id": room.id,
            "session_id": session.session_id,
            "session_key": session.session_key.to_base64(),
        }
        if is_new:  # The bot reads its own messages when they are quoted.
            await self._keep(self._device.user_id, {"type": "m.room_key", "content": key})
            self._outbound[room.id] = outbound
        outbound.offered_to |= peers
        outbound.reached |= await self._device.send(peers - outbound.reached, "m.room_key", key)
        return session

    async def _keep(self, sender: str, payload: Json) -> None:
        match payload:
            case {"type": "m.dummy"}:  # Its device could not decrypt something, which may have been a key.
                for outbound in self._outbound.values():
                    outbound.reached -= {peer for peer in outbound.reached if peer.user_id == sender}
            case {
                "type": "m.room_key",
                "content": {"room_id": str(room_id), "session_key": str(key)} as content,
            } if content.get("algorithm") == MEGOLM:
                try:
                    session = InboundGroupSession(SessionKey(key))
                except ValueError:
                    return
                name = _name(room_id, sender, session.session_id)
                if not await self._state.get(name):  # A key that is shared again opens less.
                    await self._state.set(name, session.pickle(PICKLE_KEY))


def _name(room_id: str, sender: str, session_id: object) -> str:
    """A key opens only the events of the user who has sent it. The sender chooses how long the ids are."""
    return f"megolm {hashlib.sha256(fastjson.dumps([room_id, sender, session_id])).hexdigest()}"


def _relation(content: Json) -> Json:
    """It stays readable, since the homeserver gathers threads and edits by it."""
    return {"m.relates_to": content["m.relates_to"]} if "m.relates_to" in content else {}
