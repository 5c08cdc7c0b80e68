"""Moderating a server, and looking up its members."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import discord

from adapters.discord.api import Client
from adapters.discord.incoming import role_of, user_of
from core.adapter import RefusedError, group_id_of
from core.chat import Action, Member, Session

LONGEST_MUTE = timedelta(days=28)
LONGEST_REASON = 200
UNKNOWN_MEMBER, UNKNOWN_MESSAGE, UNKNOWN_USER, UNKNOWN_BAN = 10007, 10008, 10013, 10026
_ABOVE = "and a role above the member's"


def snowflake(id: str) -> int:
    if not id.isdecimal():
        raise RefusedError(f'"{id}" is not a Discord id, which is a number.')
    return int(id)


@contextmanager
def needing(permission: str, *, done_if: int | None = None) -> Iterator[None]:
    """`done_if` is the error code which means that nothing is left to do."""
    try:
        yield
    except discord.Forbidden as refusal:
        raise RefusedError(f"The bot needs the permission {permission}. ({refusal.text})") from None
    except discord.NotFound as missing:
        if missing.code != done_if:
            raise


async def server_of(client: Client, session: Session) -> discord.Guild:
    channel_id = snowflake(group_id_of(session))
    channel = client.get_channel(channel_id) or await client.fetch_channel(channel_id)
    if not isinstance(channel, discord.abc.GuildChannel):
        raise RefusedError("Only a server's channel has members.")
    return channel.guild


async def moderate(client: Client, server: discord.Guild, action: Action) -> None:
    user, reason = snowflake(action.user_id), action.reason[:LONGEST_REASON] or None
    match action.kind:
        case "mute" if action.seconds > LONGEST_MUTE.total_seconds():
            raise RefusedError("A mute on Discord lasts 28 days at most.")
        case "mute" | "unmute":
            end = discord.utils.utcnow() + timedelta(seconds=action.seconds)
            until = end.isoformat() if action.kind == "mute" else None
            with needing(f"Timeout Members {_ABOVE}, who must be no administrator"):
                await client.http.edit_member(
                    server.id, user, reason=reason, communication_disabled_until=until
                )
        case "kick":
            with needing(f"Kick Members {_ABOVE}", done_if=UNKNOWN_MEMBER):
                await server.kick(discord.Object(user), reason=reason)
        case "ban":
            with needing(f"Ban Members {_ABOVE}"):
                # The SDK would delete their last day's messages too.
                await server.ban(discord.Object(user), reason=reason, delete_message_seconds=0)
        case "unban":
            with needing("Ban Members", done_if=UNKNOWN_BAN):
                await server.unban(discord.Object(user), reason=reason)


async def get_member(server: discord.Guild, user_id: str) -> Member | None:
    try:
        return _member(await server.fetch_member(int(user_id))) if user_id.isdecimal() else None
    except discord.NotFound as missing:
        if missing.code in (UNKNOWN_MEMBER, UNKNOWN_USER):
            return None
        raise


async def list_members(server: discord.Guild) -> list[Member]:
    return [_member(member) async for member in server.fetch_members(limit=None)]


def _member(member: discord.Member) -> Member:
    return Member(**vars(user_of(member)), role=role_of(member))
