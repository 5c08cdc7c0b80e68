"""A room's power levels: who has which role, and what an action takes."""

from dataclasses import dataclass, field
from typing import Literal

from core.adapter import Json

OWNER, MODERATOR = 100, 50
CREATOR = 2**53
"""From room version 12 on, a room's creators outrank every level."""
_OLDER_VERSIONS = {str(version) for version in range(1, 12)}


@dataclass
class Power:
    content: Json = field(default_factory=dict)
    creators: list[str] = field(default_factory=list)

    def note_creation(self, event: Json) -> None:
        content = event.get("content") or {}
        if content.get("room_version", "1") not in _OLDER_VERSIONS:
            self.creators = [event["sender"], *content.get("additional_creators", ())]

    @property
    def default(self) -> int:
        return int(self.content.get("users_default", 0))

    @property
    def muted(self) -> int:
        """A level at which a user can neither write nor react."""
        kinds = ("m.room.message", "m.room.encrypted", "m.reaction", "m.sticker")
        return min(self.default, *map(self._to_send, kinds)) - 1

    def of(self, user_id: str) -> int:
        if user_id in self.creators:
            return CREATOR
        return int(self.content.get("users", {}).get(user_id, self.default))

    def role(self, user_id: str) -> Literal["owner", "admin", "member"]:
        level = self.of(user_id)
        if level <= self.default:
            return "member"
        return "owner" if level >= OWNER else "admin" if level >= MODERATOR else "member"

    def needed_for(self, action: str) -> int:
        match action:
            case "mute" | "unmute":
                state = self.content.get("state_default", MODERATOR)
                return int(self.content.get("events", {}).get("m.room.power_levels", state))
            case "react":
                return self._to_send("m.reaction")
            case "edit":
                return self._to_send("m.room.message")
            case "unban":
                return max(self.needed_for("ban"), self.needed_for("kick"))
        return int(self.content.get("redact" if action == "delete" else action, MODERATOR))

    def _to_send(self, event_type: str) -> int:
        return int(self.content.get("events", {}).get(event_type, self.content.get("events_default", 0)))
