"""What the gateway's events tell: messages, and what happens beside them."""

import time
from collections.abc import Callable, Collection, Iterator
from typing import Any

import discord

from adapters.discord.api import Client
from adapters.discord.incoming import Incoming, place_of, user_of
from core.adapter.incoming import as_event
from core.adapter.recent import Recent
from core.chat import Group, Message, MessageChain, Occurrence, Session, User


class Events:
    def __init__(
        self,
        adapter: str,
        client: Client,
        member_channels: Collection[str],
        allows: Callable[[str, str], bool],
    ) -> None:
        self._adapter = adapter
        self._client = client
        self._member_channels = member_channels
        self._allows = allows
        self._my_id = client.user.id if client.user else 0
        self.incoming = Incoming(adapter, self._my_id)
        self._authors = Recent[int, User]()
        """By message. Discord reports only the id of one that is deleted."""

    def read(self, event: str, *args: Any) -> Iterator[Message]:
        match event, *args:
            case ["message", discord.Message() as raw] if message := self.incoming.message(raw):
                self._authors[raw.id] = message.sender
                yield message
            # Without the time of an edit, only a link's preview or a pin has changed.
            case ["raw_message_edit", discord.RawMessageUpdateEvent(message=raw)] if raw.edited_at:
                if raw.author.id != self._my_id and (message := self.incoming.message(raw)):
                    edit_id = f"{raw.id}-{raw.edited_at.timestamp()}"
                    yield as_event(message, Occurrence("message_edited", edit_id))
            case ["raw_message_delete", discord.RawMessageDeleteEvent() as gone]:
                yield from self._deleted(gone, gone.message_id)
            case ["raw_bulk_message_delete", discord.RawBulkMessageDeleteEvent() as purge]:
                for message_id in sorted(purge.message_ids):
                    yield from self._deleted(purge, message_id)
            case _:
                yield from self._read_people(event, *args)

    def _read_people(self, event: str, *args: Any) -> Iterator[Message]:
        match event, *args:
            case ["raw_reaction_add" | "raw_reaction_remove", discord.RawReactionActionEvent() as change]:
                user = user_of(change.member) if change.member else User(str(change.user_id))
                occurrence = Occurrence("reaction", "", str(change.emoji), event == "raw_reaction_remove")
                yield self._event(occurrence, self._place(change, user), change.message_id, user, change)
            case ["interaction", discord.Interaction(type=discord.InteractionType.component) as press]:
                data: Any = press.data
                occurrence, user = Occurrence("button", str(press.id), data["custom_id"]), user_of(press.user)
                place = place_of(self._adapter, press.channel, press.guild_id, user)
                yield self._event(occurrence, place, press.message.id if press.message else "", user, press)
            case ["member_join", discord.Member() as member]:
                key = f"{member.id}-{member.joined_at.timestamp()}" if member.joined_at else ""
                yield from self._member(Occurrence("member_joined", key), member.guild, member)
            case ["raw_member_remove", discord.RawMemberRemoveEvent() as left]:
                if server := self._client.get_guild(left.guild_id):
                    yield from self._member(Occurrence("member_left"), server, left.user)

    def _deleted(
        self, gone: discord.RawMessageDeleteEvent | discord.RawBulkMessageDeleteEvent, message_id: int
    ) -> Iterator[Message]:
        author = self._authors.pop(message_id, None)
        if author or gone.guild_id:  # A private chat is known only by its user.
            author = author or User("unknown")
            occurrence = Occurrence("message_deleted", f"{message_id}-gone")
            yield self._event(occurrence, self._place(gone, author), message_id, author, gone)

    def _member(
        self, occurrence: Occurrence, server: discord.Guild, member: discord.User | discord.Member
    ) -> Iterator[Message]:
        """People join a server and not a channel. It is reported in one, so that they are greeted once."""
        user, channels = user_of(member), server.text_channels
        heard = (
            channel
            for channel in (*filter(None, [server.system_channel]), *channels)
            if self._allows(user.user_id, str(channel.id))
            and (server.me is None or channel.permissions_for(server.me).send_messages)
        )
        chosen = [channel for channel in channels if str(channel.id) in self._member_channels]
        for channel in chosen or filter(None, [next(heard, None)]):
            yield self._event(occurrence, place_of(self._adapter, channel, server.id, user), "", user, member)

    def _place(self, raw: Any, user: User) -> tuple[Session, Group | None]:
        channel = self._client.get_channel(raw.channel_id) or discord.Object(raw.channel_id)
        return place_of(self._adapter, channel if raw.guild_id else None, raw.guild_id, user)

    def _event(
        self,
        occurrence: Occurrence,
        place: tuple[Session, Group | None],
        message_id: int | str,
        user: User,
        raw: object,
    ) -> Message:
        message = Message(str(message_id), str(self._my_id), MessageChain(), int(time.time()), user, *place)
        message.raw_message = raw
        return as_event(message, occurrence)
