"""`self.context`. A bot has one, and what is registered through it belongs to the plugin that does so."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine, Iterator
from typing import Any

from core.config import Config
from core.formats.astrbot.agent import run_agent
from core.formats.astrbot.api.config import AstrBotConfig, bot_config
from core.formats.astrbot.api.conversations import ConversationManager
from core.formats.astrbot.api.decorators import EventType, StarHandlerMetadata
from core.formats.astrbot.api.entities import LLMResponse, ProviderRequest
from core.formats.astrbot.api.events import AstrMessageEvent, send_to
from core.formats.astrbot.api.filters import CommandFilter, PlatformAdapterTypeFilter, RegexFilter
from core.formats.astrbot.api.messages import session_of
from core.formats.astrbot.api.personas import PersonaManager
from core.formats.astrbot.api.platforms import EventQueue, Platform, PlatformManager
from core.formats.astrbot.api.plugins import RunningPlugin, StarMetadata, current_plugin
from core.formats.astrbot.api.providers import Provider, ProviderManager, ProviderNotFoundError
from core.formats.astrbot.api.tool_manager import FunctionToolManager
from core.formats.astrbot.api.tools import FunctionTool, ToolSet
from core.formats.astrbot.lacking import View
from core.formats.compat.bot import running_host
from core.host import Host

__all__ = ["Context", "FunctionToolManager", "StarMetadata", "star_handlers_registry"]


class Context(View):
    known_as = "context"

    def __init__(self, host: Host) -> None:
        self._host = host
        self._plugins: list[RunningPlugin] = []
        self._configs: tuple[Config, dict[int, AstrBotConfig]] = host.config, {}
        self._tools = FunctionToolManager(host, self._plugins)
        self.provider_manager = host.view(ProviderManager)
        self.platform_manager = PlatformManager(host)
        self.conversation_manager = ConversationManager(host)
        self.persona_manager = host.view(PersonaManager)

    def get_config(self, umo: object = None) -> AstrBotConfig:
        config, sid = self._host.config, session_of(umo).sid if str(umo).count(":") > 1 else ""
        if self._configs[0] is not config:
            self._configs = config, {}
        if (key := id(config.for_chat(sid))) not in self._configs[1]:
            self._configs[1][key] = bot_config(config, sid)
        return self._configs[1][key]

    _config = property(get_config)

    async def send_message(self, session: object, message_chain: Any) -> bool:
        return await send_to(self._host, session, message_chain)

    def get_event_queue(self) -> EventQueue:
        return EventQueue(self._host)

    def get_platform(self, platform_type: Any) -> Platform | None:
        wanted = PlatformAdapterTypeFilter(platform_type)
        return next(
            (each for each in self.platform_manager.get_insts() if wanted.takes(each.meta().name)), None
        )

    def get_platform_inst(self, platform_id: str) -> Platform | None:
        return next(
            (each for each in self.platform_manager.get_insts() if each.meta().id == platform_id), None
        )

    def get_all_stars(self) -> list[StarMetadata]:
        return [plugin.metadata for plugin in self._plugins]

    def get_registered_star(self, star_name: str) -> StarMetadata | None:
        return next((each for each in self.get_all_stars() if each.name == star_name), None)

    def get_provider_by_id(self, provider_id: str) -> Any:
        return self.provider_manager.find(provider_id)

    def get_all_providers(self) -> list[Provider]:
        return self.provider_manager.provider_insts

    def get_all_embedding_providers(self) -> list[Any]:
        return self.provider_manager.of_role("embedding")

    def get_all_tts_providers(self) -> list[Any]:
        return self.provider_manager.of_role("speech")

    def get_all_stt_providers(self) -> list[Any]:
        return self.provider_manager.of_role("transcription")

    def get_using_provider(self, umo: object = None) -> Provider | None:
        return self.provider_manager.using(umo)

    def get_using_tts_provider(self, umo: object = None) -> Any:
        return next(iter(self.get_all_tts_providers()), None)

    def get_using_stt_provider(self, umo: object = None) -> Any:
        return next(iter(self.get_all_stt_providers()), None)

    async def get_using_provider_async(self, umo: object = None) -> Provider | None:
        return self.get_using_provider(umo)

    async def get_using_tts_provider_async(self, umo: object = None) -> Any:
        return self.get_using_tts_provider()

    async def get_using_stt_provider_async(self, umo: object = None) -> Any:
        return self.get_using_stt_provider()

    async def get_current_chat_provider_id(self, umo: object) -> str:
        if (provider := self.get_using_provider(umo)) is None:
            raise ProviderNotFoundError("There is no model. Set default under [models] in config.toml.")
        return provider.meta().id

    async def llm_generate(self, *, chat_provider_id: str, tools: Any = None, **request: Any) -> LLMResponse:
        return await self._chat_provider(chat_provider_id).text_chat(**{"func_tool": tools, **request})

    async def tool_loop_agent(
        self,
        *,
        event: AstrMessageEvent,
        chat_provider_id: str,
        tools: ToolSet | None = None,
        max_steps: int = 30,
        **given: Any,
    ) -> LLMResponse:
        fields = {
            key: given[key] for key in ("prompt", "image_urls", "contexts", "system_prompt") if key in given
        }
        request = ProviderRequest(func_tool=tools, **fields)
        client = self._chat_provider(chat_provider_id)._client
        return (await run_agent(self._host, self, event, request, client, max_steps))[0]

    def get_llm_tool_manager(self) -> FunctionToolManager:
        return self._tools

    def add_llm_tools(self, *tools: FunctionTool[Any]) -> None:
        for tool in tools:
            current_plugin().add_tool(tool)

    def register_llm_tool(self, name: str, func_args: list[Any], desc: str, func_obj: Any) -> None:
        self._tools.add_func(name, func_args, desc, func_obj)

    def unregister_llm_tool(self, name: str) -> None:
        self._tools.remove_func(name)

    def activate_llm_tool(self, name: str) -> bool:
        return self._tools.activate_llm_tool(name)

    def deactivate_llm_tool(self, name: str) -> bool:
        return self._tools.deactivate_llm_tool(name)

    def register_web_api(self, route: str, view_handler: Any, methods: list[str], desc: str = "") -> None:
        current_plugin().add_route(route, view_handler, methods, desc)

    @property
    def registered_web_apis(self) -> list[tuple[str, Any, list[str], str]]:
        return [route for plugin in self._plugins for route in plugin.routes]

    def register_task(self, task: Coroutine[Any, Any, Any], desc: str = "") -> None:
        asyncio.ensure_future(task)  # noqa: RUF006 - the plugin's scope holds it

    def register_commands(
        self,
        star_name: str,
        command_name: str,
        desc: str,
        priority: int,
        awaitable: Any,
        use_regex: bool = False,
        ignore_prefix: bool = False,
    ) -> None:
        kind, module = EventType.AdapterMessageEvent, getattr(awaitable, "__module__", "")
        made = StarHandlerMetadata(kind, command_name, module, awaitable, desc, {"priority": priority})
        made.event_filters.append(
            RegexFilter(command_name) if use_regex else CommandFilter(command_name, (), made)
        )
        current_plugin().add_handler(made)

    def _chat_provider(self, provider_id: str) -> Provider:
        if not isinstance(provider := self.get_provider_by_id(provider_id), Provider):
            known = ", ".join(each.meta().id for each in self.get_all_providers())
            raise ProviderNotFoundError(f'There is no provider "{provider_id}". Use one of: {known}.')
        return provider


class HandlerRegistry(View):
    """For plugins that list commands."""

    known_as = "star_handlers_registry"

    def __iter__(self) -> Iterator[StarHandlerMetadata]:
        found = [each for plugin in running_host().view(Context)._plugins for each in plugin.handlers]
        return iter(sorted(found, key=lambda each: -each.extras_configs.get("priority", 0)))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @property
    def star_handlers_map(self) -> dict[str, StarHandlerMetadata]:
        return {each.handler_full_name: each for each in self}

    def get_handler_by_full_name(self, full_name: str) -> StarHandlerMetadata | None:
        return self.star_handlers_map.get(full_name)

    def get_handlers_by_event_type(
        self, event_type: EventType, *_: Any, **__: Any
    ) -> list[StarHandlerMetadata]:
        return [each for each in self if each.event_type is event_type]

    def get_handlers_by_module_name(self, module_name: str) -> list[StarHandlerMetadata]:
        return [each for each in self if each.handler_module_path == module_name]


star_handlers_registry = HandlerRegistry()
