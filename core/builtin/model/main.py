"""/model: choose the model that answers in a chat."""

from core.builtin.choices import ChoosingPlugin, configured_model
from core.chat import BatchEvent, MessageEvent
from core.llm import LLMModelClient
from core.plugin import Priority, on, register


class ModelChoice(ChoosingPlugin):
    texts = {
        "current": {"en": "This chat uses {model}.", "zh": "本聊天使用 {model}。"},
        "none": {"en": "No model is configured.", "zh": "尚未配置模型。"},
        "usage": {
            "en": "{prefix}model NAME or NUMBER switches, and {prefix}model default switches back.",
            "zh": "用 {prefix}model 名称或序号 切换，用 {prefix}model default 恢复默认。",
        },
        "unknown": {"en": 'There is no model "{name}" to choose.', "zh": "没有可选的模型“{name}”。"},
    }

    @register.command(
        help={"en": "Show or change this chat's model.", "zh": "查看或切换本聊天的模型。"}, admin="in groups"
    )
    async def model(self, event: MessageEvent, name: str = "") -> str:
        sid, admin = event.session.sid, self.ctx.is_admin(event)
        if not name:
            return f"{self._current(sid)}\n{self._menu(sid)}"
        if name.lower() == "default":
            await self._choices.delete(sid)
        elif ref := self._find(sid, name, any_model=admin):
            await self._save_choice(sid, ref)
        else:
            return f"{self.ctx.text('unknown', name=name)}\n{self._menu(sid)}"
        return self._current(sid)

    @register.service("model.chosen")
    async def chosen(self, sid: str) -> str:
        return client.model.ref if (client := self.chosen_client(sid)) else ""

    @register.service("model.forget")
    async def forget(self, sid: str) -> None:
        await self._choices.delete(sid)

    @on.im_batch_message(Priority.HIGH)
    async def use_chosen_model(self, event: BatchEvent) -> None:
        if not event.model_group and (client := self.chosen_client(event.sid)):
            event.model_group = [client]

    def chosen_client(self, sid: str) -> LLMModelClient | None:
        """None if the chosen model's provider has been removed."""
        ref = self._choice_of(sid)
        return self.ctx.models.client(ref) if ref else None

    def _current(self, sid: str) -> str:
        client = self.chosen_client(sid) or configured_model(self.ctx, sid)
        return self.ctx.text("current", model=client.model.ref) if client else self.ctx.text("none")

    def _offered(self, sid: str) -> list[str]:
        return list(dict.fromkeys([*self.ctx.chat_settings(sid).model, *self.ctx.models.refs()]))

    def _menu(self, sid: str) -> str:
        lines = [f"{number}. {ref}" for number, ref in enumerate(self._offered(sid), 1)]
        usage = self.ctx.text("usage", prefix=self.ctx.chat_settings(sid).command_prefix)
        return "\n".join([*lines, "", usage])

    def _find(self, sid: str, name: str, *, any_model: bool) -> str | None:
        """Only an admin may name a model that the configuration does not: the owner pays for it."""
        for number, ref in enumerate(self._offered(sid), 1):
            if name in (str(number), ref, ref.partition(":")[2]):
                return ref
        return name if any_model and " " not in name and self.ctx.models.client(name) else None
