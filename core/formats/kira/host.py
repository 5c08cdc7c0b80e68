"""KiraAI's members of `self.ctx`."""

from __future__ import annotations

from datetime import tzinfo
from typing import Any

from core.chat import MessageChain, SendResult, Session
from core.formats.kira.adapters import AdapterManager
from core.formats.kira.config import KiraConfig
from core.formats.kira.events import EventBus
from core.formats.kira.lacking import DOCS, View
from core.formats.kira.messages import MessageProcessor, SessionBuffer
from core.formats.kira.models import LLMClient, ProviderManager
from core.formats.kira.personas import PersonaManager
from core.formats.kira.plugins import FuncToolManager, PluginManager
from core.formats.kira.sessions import SessionManager
from core.formats.kira.stickers import Database, StickerManager
from core.host import Host
from core.llm import EmbeddingModelClient, LLMModelClient


class KiraHost(View):
    """Each public attribute is a member of every plugin's context."""

    known_as = "ctx"
    _docs = f"docs/plugins.md#the-context, or for a KiraAI plugin {DOCS}"

    adapter_mgr: AdapterManager
    config: KiraConfig
    db: Database
    event_bus: EventBus
    llm_api: LLMClient
    message_processor: MessageProcessor
    persona_mgr: PersonaManager
    plugin_mgr: PluginManager
    provider_mgr: ProviderManager
    session_mgr: SessionManager
    sticker_manager: StickerManager
    tool_mgr: FuncToolManager

    def __init__(self, host: Host) -> None:
        self._host = host
        self.adapter_mgr = AdapterManager(host)
        self.config = KiraConfig(host)
        self.db = Database(host)
        self.event_bus = EventBus(host)
        self.message_processor = MessageProcessor(host)
        self.persona_mgr = PersonaManager(host)
        self.plugin_mgr = PluginManager(host)
        self.provider_mgr = ProviderManager(host)
        self.session_mgr = SessionManager(host)
        self.sticker_manager = StickerManager(host)
        self.tool_mgr = FuncToolManager(host)
        self.llm_api = LLMClient(self.provider_mgr, self.tool_mgr)

    def get_plugin_inst(self, plugin_id: str) -> Any | None:
        return self.plugin_mgr.get_plugin_inst(plugin_id)

    def get_buffer(self, sid: str) -> SessionBuffer:
        return self.message_processor.get_buffer(sid)

    async def flush_session_messages(self, sid: str) -> None:
        await self.message_processor.flush_session_messages(sid)

    async def send_message_chain(self, session: str | Session, chain: MessageChain) -> SendResult:
        return await self.message_processor.send_message_chain(session, chain)

    def get_default_llm_client(self) -> LLMModelClient:
        return self.provider_mgr.get_default_llm()

    def get_default_fast_llm_client(self) -> LLMModelClient:
        return self.provider_mgr.get_default_fast_llm()

    def get_llm_client(
        self, model_uuid: str | None = None, llm_type: str | None = None
    ) -> LLMModelClient | None:
        if llm_type == "default":
            return self.get_default_llm_client()
        if llm_type == "fast":
            return self.get_default_fast_llm_client()
        return self._host.models.client(model_uuid or "")

    def get_default_embedding_client(self) -> EmbeddingModelClient:
        return self.provider_mgr.get_default_embedding()

    def get_embedding_client(self, model_uuid: str, default: bool = False) -> EmbeddingModelClient | None:
        if default:
            return self.get_default_embedding_client()
        return self._host.models.embedding(model_uuid) if model_uuid else None

    def get_lang(self) -> str:
        return self._host.config.bot.language

    def get_timezone(self) -> tzinfo | None:
        return self._host.config.timezone
