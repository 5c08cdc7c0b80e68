"""Other people's devices, as their homeservers list them."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from adapters.matrix.crypto.signatures import is_signed
from adapters.matrix.homeserver import Homeserver, v3
from core.adapter import MALFORMED, Json, RefusedError

ASK_AGAIN_AFTER = 60
"""Seconds, for keys that could not be had. Each attempt may hold up a message."""


class Peer(NamedTuple):
    user_id: str
    device_id: str
    curve25519: str
    ed25519: str


class Directory:
    def __init__(self, server: Homeserver) -> None:
        self._server = server
        self._devices: dict[str, list[Peer]] = {}
        self._good_until: dict[str, float] = {}
        self._asking = asyncio.Lock()
        self._changed: set[str] = set()
        """Since the last query began, whose answer may be older than the change."""
        self._claimed: dict[Peer, float] = {}

    def forget(self, users: Iterable[str]) -> None:
        for user in users:
            self._good_until.pop(user, None)
            self._changed.add(user)

    async def devices(self, users: Collection[str]) -> set[Peer]:
        if self._stale(users):
            async with self._asking:
                await self._query(self._stale(users))
        return {peer for user in users for peer in self._devices.get(user, ())}

    async def with_key(self, user: str, curve25519: str) -> list[Peer]:
        """The user's devices that have this key. A device may be newer than the list that is kept."""
        if all(peer.curve25519 != curve25519 for peer in self._devices.get(user, ())):
            self.forget([user])
        with suppress(RefusedError):
            await self.devices([user])
        return [peer for peer in self._devices.get(user, ()) if peer.curve25519 == curve25519]

    async def claim(self, peers: Iterable[Peer]) -> dict[Peer, str]:
        """A one-time key of each device that has one left."""
        now = time.monotonic()
        due = [peer for peer in peers if now - self._claimed.get(peer, -math.inf) > ASK_AGAIN_AFTER]
        if not due:
            return {}
        request = {"one_time_keys": by_device(dict.fromkeys(due, "signed_curve25519"))}
        answer = await self._server.request("POST", v3("keys", "claim"), request)
        found = {}
        for peer in due:
            with suppress(*MALFORMED):
                [key] = answer["one_time_keys"][peer.user_id][peer.device_id].values()
                if is_signed(key, peer.user_id, peer.device_id, peer.ed25519):
                    found[peer] = key["key"]
            if peer not in found:
                self._claimed[peer] = now
        return found

    def _stale(self, users: Collection[str]) -> list[str]:
        now = time.monotonic()
        return [user for user in users if self._good_until.get(user, -math.inf) < now]

    async def _query(self, users: list[str]) -> None:
        if not users:
            return
        self._changed.clear()
        request: Json = {"device_keys": {user: [] for user in users}}
        answer = await self._server.request("POST", v3("keys", "query"), request)
        for user in users:
            has_failed = user.partition(":")[2] in answer.get("failures", {})
            if not has_failed:
                self._devices[user] = list(self_signed(user, answer["device_keys"].get(user, {})))
            if user not in self._changed:
                self._good_until[user] = time.monotonic() + ASK_AGAIN_AFTER if has_failed else math.inf


def by_device(values: dict[Peer, object]) -> Json:
    nested: Json = defaultdict(dict)
    for peer, value in values.items():
        nested[peer.user_id][peer.device_id] = value
    return dict(nested)


def self_signed(user: str, devices: Json) -> Iterator[Peer]:
    for name, device in devices.items():
        with suppress(*MALFORMED):
            keys = device["keys"]
            peer = Peer(user, name, str(keys[f"curve25519:{name}"]), keys[f"ed25519:{name}"])
            if (device["user_id"], device["device_id"]) == (user, name) and is_signed(
                device, user, name, peer.ed25519
            ):
                yield peer
