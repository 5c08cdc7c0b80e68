"""A turn that answers several people goes on when one of them erases their data."""

from core.chat import ChatEvent
from core.plugin import PluginContext, RoostError


async def refuse_if_withdrawn(ctx: PluginContext, event: ChatEvent) -> None:
    """Call it before saving anything in the askers' names, which would outlast that erasure."""
    if len(event.user_ids) < 2:
        return
    for message in event.askers:
        if not message.is_notice and not await ctx.history.message(event.session, message.message_id):
            raise RoostError("one of those who asked has withdrawn their message. Have the others ask again.")
