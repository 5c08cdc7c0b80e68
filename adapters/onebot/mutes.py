"""Which groups the bot cannot speak in."""

import math
import time

from adapters.onebot.client import Client, number
from core.adapter import Json


class Mutes:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._until: dict[str, float] = {}
        """Groups that have muted the bot itself."""
        self._silenced: set[str] = set()
        """Groups in which only the admins may speak, and the bot is none of them."""

    def __contains__(self, group_id: str) -> bool:
        return group_id in self._silenced or self._until.get(group_id, 0) > time.time()

    def forget(self) -> None:
        """After an outage, in which a mute may have been lifted unseen. A refused send finds it again."""
        self._until.clear()
        self._silenced.clear()

    def note(self, ban: Json, self_id: str) -> bool:
        """Take in a `group_ban` notice. True means that `look_up` may know better."""
        group_id, user_id = str(ban["group_id"]), str(ban.get("user_id") or 0)
        is_ban = ban.get("sub_type") == "ban"
        if user_id == self_id:
            seconds = float(ban.get("duration") or 0)
            self._until[group_id] = time.time() + (seconds if seconds > 0 else math.inf) if is_ban else 0
        elif user_id == "0" and is_ban:
            self._silenced.add(group_id)
            return True
        elif user_id == "0":
            self._silenced.discard(group_id)
        return False

    async def look_up(self, group_id: str, self_id: str) -> None:
        params = {"group_id": number(group_id), "user_id": number(self_id), "no_cache": True}
        member = await self._client.look_up("get_group_member_info", params)
        if member.get("role") in ("admin", "owner"):
            self._silenced.discard(group_id)
        elif (await self._client.look_up("get_group_info", params)).get("group_all_shut"):
            self._silenced.add(group_id)
        if until := member.get("shut_up_timestamp"):
            self._until[group_id] = float(until)
