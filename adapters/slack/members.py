"""A channel's members. Their roles are those of the workspace."""

from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack.api import translated_errors
from core.adapter import ApiError, Json, RefusedError, group_id_of
from core.chat import Member, Session

PAGE = 500


async def get_member(client: AsyncWebClient, session: Session, user_id: str) -> Member | None:
    with translated_errors():
        if user_id not in await _ids(client, session):
            return None
        return _member((await client.users_info(user=user_id))["user"])


async def list_members(client: AsyncWebClient, session: Session) -> list[Member]:
    with translated_errors():
        unnamed, members = await _ids(client, session), list[Member]()
        async for page in await client.users_list(limit=PAGE):
            members += [_member(user) for user in page["members"] if user["id"] in unnamed]
            unnamed -= {user["id"] for user in page["members"]}
            if not unnamed:
                break
    return members + [Member(user_id) for user_id in sorted(unnamed)]  # Guests from other workspaces.


async def kick(client: AsyncWebClient, session: Session, user_id: str) -> None:
    try:
        with translated_errors():
            await client.conversations_kick(channel=group_id_of(session), user=user_id)
    except ApiError as error:
        if error.code == "not_in_channel":  # Here it speaks of the user, and not of the bot.
            raise RefusedError(f"{user_id} is not in the channel.") from None
        raise


def nickname(user: Json) -> str | None:
    name: str | None = user.get("profile", {}).get("display_name") or user.get("real_name")
    return name


async def _ids(client: AsyncWebClient, session: Session) -> set[str]:
    pages = await client.conversations_members(channel=group_id_of(session), limit=PAGE)
    return {user_id async for page in pages for user_id in page["members"]}


def _member(user: Json) -> Member:
    member = Member(user["id"], nickname(user), is_bot=bool(user.get("is_bot")))
    member.role = "owner" if user.get("is_owner") else "admin" if user.get("is_admin") else "member"
    return member
