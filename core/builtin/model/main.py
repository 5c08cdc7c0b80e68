"""/model: choose the model that answers in a chat."""

from functools import partial

from core.chat import KiraMessageBatchEvent, KiraMessageEvent
from core.llm import LLMModelClient
from core.plugin import BasePlugin, Priority, on, register


class ModelChoice(BasePlugin):
    texts = {
        "current": {"en": "This chat uses {model}.", "zh": "本聊天使用 {model}。"},
        "none": {"en": "No model is configured.", "zh": "尚未配置模型。"},
        "usage": {
            "en": "{prefix}model NAME or NUMBER switches, and {prefix}model default switches back.",
            "zh": "用 {prefix}model 名称或序号 切换，用 {prefix}model default 恢复默认。",
        },
        "unknown": {"en": 'There is no model "{name}" to choose.', "zh": "没有可选的模型“{name}”。"},
    }

    async def initialize(self) -> None:
        self._chosen: dict[str, str] = await self.ctx.store.items()
        self._is_attached = False
        if self._chosen:
            self._attach()

    @register.command(
        help={"en": "Show or change this chat's model.", "zh": "查看或切换本聊天的模型。"}, admin="in groups"
    )
    async def model(self, event: KiraMessageEvent, name: str = "") -> str:
        sid, admin = event.session.sid, self.ctx.is_admin(event)
        if not name:
            return f"{self._current(sid)}\n{self._menu(sid)}"
        if name == "default":
            await self.ctx.store.delete(sid)
            self._chosen.pop(sid, None)
        elif ref := self._find(sid, name, any_model=admin):
            await self.ctx.store.set(sid, ref)
            self._chosen[sid] = ref
            self._attach()
        else:
            return f"{self.ctx.text('unknown', name=name)}\n{self._menu(sid)}"
        return self._current(sid)

    def _attach(self) -> None:
        """Turns pass this plugin only once some chat has chosen."""
        if not self._is_attached:
            self._is_attached = True
            self.ctx.attach(on.im_batch_message(Priority.HIGH)(partial(self._use_chosen_model)))

    async def _use_chosen_model(self, event: KiraMessageBatchEvent) -> None:
        if not event.model_group and (client := self._chosen_client(event.sid)):
            event.model_group = [client]

    def _chosen_client(self, sid: str) -> LLMModelClient | None:
        """A thread has its group's choice unless it has its own. A choice lapses with its provider."""
        ref = self._chosen.get(sid) or self._chosen.get(sid.partition("/")[0])
        return self.ctx.models.client(ref) if ref else None

    def _current(self, sid: str) -> str:
        client, own = self._chosen_client(sid), self.ctx.chat_settings(sid).model
        client = client or (self.ctx.models.client(own[0]) if own else self.ctx.models.role())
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
