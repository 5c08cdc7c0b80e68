"""What the bot knows of the rooms that it is in, and which of their events are new."""

from dataclasses import dataclass, field

from adapters.matrix.power import Power
from core.adapter import Json
from core.chat import Member

STATE_TYPES = [
    "m.room.member",
    "m.room.name",
    "m.room.canonical_alias",
    "m.room.create",
    "m.room.power_levels",
    "m.room.encryption",
    "m.room.history_visibility",
]


@dataclass
class Room:
    id: str
    own_id: str
    members: dict[str, str] = field(default_factory=dict)
    """The display names of those who have joined or are invited."""
    joined: set[str] = field(default_factory=set)
    power: Power = field(default_factory=Power)
    name: str = ""
    alias: str = ""
    is_direct: bool = False
    is_encrypted: bool = False
    encryption: Json = field(default_factory=dict)
    hides_from_invited: bool = False
    departures: int = 0
    """How often someone has left, which calls for a new key."""
    last_spoken: int = 0

    @property
    def partner(self) -> str | None:
        """The other user, if this is a private chat: two members, and marked as direct or without a name."""
        if len(self.members) != 2 or (not self.is_direct and (self.name or self.alias)):
            return None
        return next(user for user in self.members if user != self.own_id)

    @property
    def readers(self) -> list[str]:
        """Who gets the keys of what the bot says."""
        return list(self.joined if self.hides_from_invited else self.members)

    def member(self, user_id: str) -> Member:
        return Member(user_id, self.members.get(user_id), role=self.power.role(user_id))

    def apply(self, event: Json) -> None:
        content = event.get("content") or {}
        match event:
            case {"type": "m.room.member", "state_key": user}:
                if content.get("membership") in ("join", "invite"):
                    self.members[user] = str(content.get("displayname") or user)
                else:
                    self.members.pop(user, None)
                    self.departures += 1
                (self.joined.add if content.get("membership") == "join" else self.joined.discard)(user)
                self.is_direct |= bool(content.get("is_direct") or _previous(event).get("is_direct"))
            case {"type": "m.room.name", "state_key": ""}:
                self.name = str(content.get("name") or "")
            case {"type": "m.room.canonical_alias", "state_key": ""}:
                self.alias = str(content.get("alias") or "")
            case {"type": "m.room.create", "state_key": ""}:
                self.power.note_creation(event)
            case {"type": "m.room.power_levels", "state_key": ""}:
                self.power.content = content
            case {"type": "m.room.encryption", "state_key": ""}:
                self.is_encrypted, self.encryption = True, content
            case {"type": "m.room.history_visibility", "state_key": ""}:
                self.hides_from_invited = content.get("history_visibility") == "joined"
            case {"type": "m.room.message" | "m.room.encrypted"} if event["sender"] != self.own_id:
                self.last_spoken = max(self.last_spoken, event["origin_server_ts"])

    def is_arrival(self, event: Json) -> bool:
        """Whether this is the bot joining, as opposed to changing its name."""
        match event:
            case {"type": "m.room.member", "state_key": self.own_id, "content": {"membership": "join"}}:
                return _previous(event).get("membership") != "join"
        return False


def _previous(event: Json) -> Json:
    return (event.get("unsigned") or {}).get("prev_content") or {}
