"""The commands that have the platform act: /mute, /unmute, /kick, /ban, /unban and /delete."""

from datetime import timedelta

from core.builtin.moderation.base import ModerationBase, format_duration
from core.chat import MessageEvent, Reply, User
from core.plugin import register


class MemberCommands(ModerationBase):
    @register.command(help={"en": "Keep a member from writing for a time.", "zh": "禁言成员。"}, admin=True)
    async def mute(self, event: MessageEvent, user: User, duration: timedelta = timedelta(minutes=10)) -> str:
        self._refuse_zero(duration)
        await self._refuse_admins(event, user.user_id)
        await self._refuse_nobody(event, user.user_id)
        await self.ctx.members.mute(event.session, user, duration)
        return self.ctx.text("muted", user=user.user_id, duration=format_duration(duration))

    @register.command(help={"en": "Let a muted member write again.", "zh": "解除禁言。"}, admin=True)
    async def unmute(self, event: MessageEvent, user: User) -> str:
        await self.ctx.members.unmute(event.session, user)
        return self.ctx.text("unmuted", user=user.user_id) + await self._note_if_nobody(event, user.user_id)

    @register.command(help={"en": "Remove a member from the group.", "zh": "将成员移出本群。"}, admin=True)
    async def kick(self, event: MessageEvent, user: User, reason: str = "") -> str:
        await self._refuse_admins(event, user.user_id)
        await self._refuse_nobody(event, user.user_id)
        await self.ctx.members.kick(event.session, user, reason)
        return self.ctx.text("kicked", user=user.user_id)

    @register.command(
        help={"en": "Remove a member, and keep them out.", "zh": "将成员移出本群并禁止其再加入。"}, admin=True
    )
    async def ban(self, event: MessageEvent, user: User, reason: str = "") -> str:
        await self._refuse_admins(event, user.user_id)
        note = await self._note_if_nobody(event, user.user_id)
        await self.ctx.members.ban(event.session, user, reason)
        return self.ctx.text("banned", user=user.user_id) + note

    @register.command(
        help={"en": "Let a banned user join again.", "zh": "允许被封禁的用户再加入。"}, admin=True
    )
    async def unban(self, event: MessageEvent, user: User) -> str:
        await self.ctx.members.unban(event.session, user)
        return self.ctx.text("unbanned", user=user.user_id)

    @register.command(
        help={"en": "Delete the message that you reply to.", "zh": "撤回所回复的消息。"}, admin=True
    )
    async def delete(self, event: MessageEvent) -> str:
        if not (quoted := next((each for each in event.message.chain if isinstance(each, Reply)), None)):
            return self.ctx.text("which_message")
        known = await self.ctx.history.message(event.session, quoted.message_id)
        author = known.sender.user_id if known else quoted.sender_id
        if author and author not in (event.message.sender.user_id, event.message.self_id):
            await self._refuse_admins(event, author)
        await self.ctx.messages.delete(event.session, quoted.message_id)
        return self.ctx.text("deleted")
