"""Reactions, and the actions on a room's members."""

import asyncio

from adapters.matrix.homeserver import Homeserver, v3
from adapters.matrix.power import Power
from core.adapter import RefusedError, ignoring
from core.chat import Action


class Moderation:
    def __init__(self, server: Homeserver) -> None:
        self._server = server
        self._changing_levels = asyncio.Lock()
        """A change replaces all of a room's levels, so two at once would lose one."""

    async def react(self, room_id: str, action: Action, transaction_id: str) -> None:
        relation = {"rel_type": "m.annotation", "event_id": action.message_id, "key": action.emoji}
        path = v3("rooms", room_id, "send", "m.reaction", transaction_id)
        with ignoring("M_DUPLICATE_ANNOTATION"):
            await self._server.request("PUT", path, {"m.relates_to": relation})

    async def change_membership(self, room_id: str, action: Action) -> None:
        content = {"user_id": action.user_id} | ({"reason": action.reason} if action.reason else {})
        await self._server.request("POST", v3("rooms", room_id, action.kind), content)

    async def set_muted(self, room_id: str, action: Action, creators: list[str]) -> None:
        path, user = v3("rooms", room_id, "state", "m.room.power_levels"), action.user_id
        async with self._changing_levels:
            power = Power(await self._server.request("GET", path), creators)
            users = dict(power.content.get("users", {}))
            if action.kind == "mute" and power.of(user) > power.default:
                raise RefusedError(f"A mute would cost {user} their raised power level. Lower it first.")
            if action.kind == "mute":
                users[user] = power.muted
            elif power.of(user) < power.default:
                del users[user]
            if users != power.content.get("users", {}):
                await self._server.request("PUT", path, power.content | {"users": users})
