"""Moderating a group, reacting, and looking up members."""

import math
import re
from collections.abc import Awaitable, Callable
from typing import Any

from adapters.onebot import reactions
from adapters.onebot.client import number
from core.adapter import Json, RefusedError, group_id_of
from core.chat import Action, Member, Session

LONGEST_MUTE = 30 * 86400
ALREADY_REACTED = 65002
NEEDS_ADMIN = "The bot must be an admin of the group, and only the owner can act on another admin."
_NO_SUCH_MEMBER = re.compile(r"不存在|not found|not exist|not in group", re.IGNORECASE)


class Actions:
    def __init__(self, call: Callable[[str, Json], Awaitable[Any]]) -> None:
        """`call` gives an action's data, and raises as `Adapter.send` does."""
        self._call = call

    async def act(self, session: Session, action: Action, self_id: str) -> None:
        match action.kind:
            case "delete":
                await self._delete(action.message_id)
            case "react":
                await self._react(session, action)
            case "mute" | "unmute":
                await self._mute(session, action)
            case "kick" | "ban":
                await self._remove(session, action, self_id)
            case _:
                raise RefusedError(f"QQ cannot {action.kind}.")

    async def get_member(self, session: Session, user_id: str) -> Member | None:
        params = {**_group(session), "user_id": number(user_id), "no_cache": True}
        try:
            found = await self._call("get_group_member_info", params)
        except RefusedError as refusal:
            if _NO_SUCH_MEMBER.search(str(refusal)):
                return None
            raise
        return _member(found) if found else None

    async def list_members(self, session: Session) -> list[Member]:
        return [_member(each) for each in await self._call("get_group_member_list", _group(session)) or ()]

    async def _delete(self, message_id: str) -> None:
        params = {"message_id": number(message_id)}
        try:
            await self._call("delete_msg", params)
        except RefusedError as refusal:
            if "Recall failed" in str(refusal):  # NapCat's words for an id that is not in its cache.
                raise RefusedError(f"The OneBot side no longer knows the message {message_id}.") from None
            # NapCat fails alike for a message that is gone and for one that the bot may not recall.
            if await self._is_there(params):
                raise RefusedError(
                    f"{NEEDS_ADMIN} Otherwise it can recall only its own, for two minutes. ({refusal})"
                ) from None

    async def _is_there(self, message: Json) -> bool:
        try:
            return bool((await self._call("get_msg", message) or {}).get("message"))
        except RefusedError:
            return False

    async def _react(self, session: Session, action: Action) -> None:
        if not session.is_group:
            raise RefusedError("QQ has reactions only in groups.")
        params = {"message_id": number(action.message_id), "emoji_id": reactions.id_of(action.emoji)}
        try:
            outcome = await self._call("set_msg_emoji_like", {**params, "set": True})
        except RefusedError as refusal:
            if str(ALREADY_REACTED) in str(refusal):
                return
            raise
        match outcome:  # NapCat passes on QQ's answer as a success.
            case {"result": int(code), "errMsg": reason} if code not in (0, ALREADY_REACTED):
                raise RefusedError(f"QQ refused the reaction {action.emoji}: {reason}")

    async def _mute(self, session: Session, action: Action) -> None:
        if action.seconds > LONGEST_MUTE:
            raise RefusedError("A mute on QQ lasts 30 days at most.")
        seconds = max(1, math.ceil(action.seconds)) if action.kind == "mute" else 0
        params = {**_group(session), "user_id": number(action.user_id), "duration": seconds}
        try:
            await self._call("set_group_ban", params)
        except RefusedError as refusal:
            if _NO_SUCH_MEMBER.search(str(refusal)):
                raise RefusedError(f"{action.user_id} is not in the group.") from None
            raise RefusedError(f"{NEEDS_ADMIN} ({refusal})") from None

    async def _remove(self, session: Session, action: Action, self_id: str) -> None:
        # NapCat reports success whatever QQ has answered, so the ranks are compared first.
        me, them = await self.get_member(session, self_id), await self.get_member(session, action.user_id)
        is_outranked = me and them and them.role != "member" and me.role != "owner"
        if is_outranked or (me and me.extra.get("role") == "member"):
            raise RefusedError(NEEDS_ADMIN)
        params = {"user_id": number(action.user_id), "reject_add_request": action.kind == "ban"}
        try:
            # Also for one who was not found: NapCat's list of members can lag behind a newcomer.
            await self._call("set_group_kick", {**_group(session), **params})
        except RefusedError as refusal:
            if them:
                raise RefusedError(f"{NEEDS_ADMIN} ({refusal})") from None
        if them is None and action.kind == "ban":
            raise RefusedError(f"QQ can ban only a member, and {action.user_id} was not found in the group.")


def _group(session: Session) -> Json:
    return {"group_id": number(group_id_of(session))}


def _member(found: Json) -> Member:
    role = found.get("role")
    return Member(
        str(found.get("user_id")),
        found.get("card") or found.get("nickname"),
        {"role": role} if role else {},
        bool(found.get("is_robot")),
        role if role in ("owner", "admin") else "member",
    )
