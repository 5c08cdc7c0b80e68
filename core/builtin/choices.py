"""What single chats have chosen, by a command or in config.toml."""

from core.builtin.mirror import Mirror
from core.chat import BatchEvent, parent_id
from core.llm import LLMModelClient
from core.plugin import BasePlugin, PluginContext, on


class ChoosingPlugin(BasePlugin):
    """A plugin that stores one chosen name for each chat. It is idle until a chat has one."""

    async def initialize(self) -> None:
        self._choices = Mirror(self.ctx)
        self.ctx.set_idle(True)
        await self.refresh(None)

    @on.store_changed
    async def refresh(self, keys: set[str] | None) -> None:
        await self._choices.refresh(keys)
        if self._choices:
            self.ctx.set_idle(False)

    @on.chat_moved
    async def move(self, old: str, new: str) -> None:
        if name := self._choices.get(old):
            await self._save_choice(new, name)
            await self._choices.delete(old)

    def _choice_of(self, sid: str) -> str | None:
        """A thread has its group's choice unless it has its own."""
        return self._choices.get(sid) or self._choices.get(parent_id(sid))

    async def _save_choice(self, sid: str, name: str) -> None:
        await self._choices.save(sid, name)
        self.ctx.set_idle(False)


def configured_model(ctx: PluginContext, sid: str) -> LLMModelClient | None:
    """The chat's first model in config.toml, or else the default."""
    own = ctx.chat_settings(sid).model
    return ctx.models.client(own[0]) if own else ctx.models.role()


def answering_model(ctx: PluginContext, event: BatchEvent) -> LLMModelClient | None:
    """The first that this turn will try."""
    return event.model_group[0] if event.model_group else configured_model(ctx, event.sid)
