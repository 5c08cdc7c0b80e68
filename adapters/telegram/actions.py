"""Moderating a group, reacting, and looking up members."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from telegram import ChatMember, ChatPermissions, ReactionTypeEmoji, error
from telegram.constants import ReactionEmoji

from adapters.telegram.api import Client
from core.adapter import RefusedError, group_id_of
from core.chat import Action, Member, Session

# Telegram takes a restriction of under 30 seconds, or over 366 days, for one without end.
SHORTEST_MUTE = 45
LONGEST_MUTE = 365 * 86400
_REACTIONS = {emoji.replace("\ufe0f", ""): emoji.value for emoji in ReactionEmoji}
_LACKS_RIGHT = re.compile(r"rights|admin|owner|can't be deleted", re.IGNORECASE)
_NO_SUCH_MEMBER = re.compile(r"(user|member) not found|participant|invalid user_id", re.IGNORECASE)


def number(id: str) -> int:
    if not id.removeprefix("-").isdecimal():
        raise RefusedError(f'"{id}" is not a Telegram id, which is a number.')
    return int(id)


def is_present(member: ChatMember) -> bool:
    return member.status not in (member.LEFT, member.BANNED) and getattr(member, "is_member", True)


async def delete(client: Client, session: Session, message_id: str) -> None:
    with _needing('the right "Delete messages", and the message must be under 48 hours old'):
        try:
            await client.delete_message(session.parent.session_id, number(message_id))
        except error.BadRequest as refusal:
            if "to delete not found" not in refusal.message:
                raise


async def react(client: Client, session: Session, action: Action) -> None:
    if not (emoji := _REACTIONS.get(action.emoji.replace("\ufe0f", ""))):
        raise RefusedError(f'Telegram has no reaction "{action.emoji}". It has 👍, 👎, ❤, 🔥, 🎉 and others.')
    try:
        await client.set_message_reaction(
            session.parent.session_id, number(action.message_id), ReactionTypeEmoji(emoji)
        )
    except error.BadRequest as refusal:
        if "reaction_invalid" in refusal.message.lower():
            raise RefusedError(f"This chat does not allow the reaction {emoji}.") from None
        raise


async def moderate(client: Client, session: Session, action: Action) -> None:
    chat, user = group_id_of(session), number(action.user_id)
    with _needing('the right "Ban users", and it cannot act on another admin'):
        match action.kind:
            case "ban" if user < 0:  # Someone who writes as a channel.
                await client.ban_chat_sender_chat(chat, user)
            case "unban" if user < 0:
                await client.unban_chat_sender_chat(chat, user)
            case _ if user < 0:
                raise RefusedError("Someone who writes as a channel can only be banned.")
            case "mute" if action.seconds > LONGEST_MUTE:
                raise RefusedError("A mute on Telegram lasts 365 days at most.")
            case "mute":
                until = int(time.time() + max(action.seconds, SHORTEST_MUTE))
                await client.restrict_chat_member(chat, user, ChatPermissions.no_permissions(), until)
            case "unmute":
                await client.restrict_chat_member(chat, user, ChatPermissions.all_permissions())
            case "ban":
                await client.ban_chat_member(chat, user)
            case "unban":
                await client.unban_chat_member(chat, user, only_if_banned=True)
            case "kick" if await get_member(client, session, action.user_id):  # Else it would lift a ban.
                # The ban runs out by itself if lifting it fails, as it does in a group that keeps no bans.
                await client.ban_chat_member(chat, user, int(time.time() + SHORTEST_MUTE))
                with suppress(error.BadRequest):
                    await client.unban_chat_member(chat, user, only_if_banned=True)


async def get_member(client: Client, session: Session, user_id: str) -> Member | None:
    if not user_id.isdecimal():
        return None
    try:
        found = await client.get_chat_member(group_id_of(session), int(user_id))
    except error.BadRequest as refusal:
        if _NO_SUCH_MEMBER.search(refusal.message):
            return None
        raise
    if not is_present(found):
        return None
    user = found.user
    member = Member(str(user.id), user.full_name, {"username": user.username}, user.is_bot)
    if found.status in (found.OWNER, found.ADMINISTRATOR):
        member.role = "owner" if found.status == found.OWNER else "admin"
    return member


@contextmanager
def _needing(right: str) -> Iterator[None]:
    try:
        yield
    except (error.BadRequest, error.Forbidden) as refusal:
        if _LACKS_RIGHT.search(refusal.message):
            raise RefusedError(f"The bot must be an admin with {right}. ({refusal.message})") from None
        raise
