"""The event that a plugin's handlers get."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Any

from core import chat
from core.formats.astrbot.api.components import At, BaseMessageComponent, Plain, Reply, segment_of
from core.formats.astrbot.api.entities import ProviderRequest
from core.formats.astrbot.api.messages import (
    AstrBotMessage,
    Group,
    MessageMember,
    MessageSession,
    MessageType,
    PlatformMetadata,
    session_of,
)
from core.formats.astrbot.api.onebot import OneBotClient
from core.formats.astrbot.api.results import MessageChain, MessageEventResult
from core.formats.astrbot.elements import chain_of
from core.formats.compat.bot import running_host
from core.host import Host

__all__ = ["AiocqhttpMessageEvent", "AstrMessageEvent"]


async def send_to(host: Host, origin: object, message: Any) -> bool:
    """False when there is no such adapter."""
    session, chain = session_of(origin), chain_of(message)
    if (platform := host.platforms.running.get(session.adapter_name)) is None:
        return False
    if platform.info.platform == "QQ":  # It puts no space after a mention by itself.
        for index in reversed([index for index, each in enumerate(chain) if isinstance(each, chat.At)]):
            chain.message_list.insert(index + 1, chat.Text(" "))
    if not all(isinstance(each, chat.Text) and not each.repr.strip() for each in chain):
        result = await host.chats.send(session, chain)
        if not result.ok:
            raise chat.ActionError(f"The message was not sent. {result.err}")
    return True


class AstrMessageEvent:
    def __init__(
        self, message_str: str, message_obj: AstrBotMessage, platform_meta: PlatformMetadata, session_id: str
    ) -> None:
        self.message_str, self.message_obj = message_str, message_obj
        self.platform = self.platform_meta = platform_meta
        kind = MessageType(message_obj.type)
        self.session = MessageSession(platform_meta.id or platform_meta.name, kind, session_id)
        self.role = "member"
        self.is_wake = self.is_at_or_wake_command = self.call_llm = False
        self.plugins_name = None
        self.created_at = float(message_obj.timestamp)
        self._has_send_oper = self._force_stopped = False
        self._result: MessageEventResult | None = None
        self._extras: dict[str, Any] = {}

    @property
    def unified_msg_origin(self) -> str:
        return str(self.session)

    @unified_msg_origin.setter
    def unified_msg_origin(self, value: str) -> None:
        self.session = MessageSession.from_str(value)

    @property
    def session_id(self) -> str:
        return self.session.session_id

    @session_id.setter
    def session_id(self, value: str) -> None:
        self.session.session_id = value

    def get_platform_name(self) -> str:
        return self.platform_meta.name

    def get_platform_id(self) -> str:
        return self.platform_meta.id

    def get_message_str(self) -> str:
        return self.message_str

    def get_messages(self) -> list[BaseMessageComponent]:
        return self.message_obj.message

    def get_message_outline(self) -> str:
        return " ".join(map(_outline, self.get_messages()))

    def get_message_type(self) -> MessageType:
        return self.message_obj.type

    def get_session_id(self) -> str:
        return self.session_id

    def get_group_id(self) -> str:
        return self.message_obj.group_id

    def get_self_id(self) -> str:
        return self.message_obj.self_id

    def get_sender_id(self) -> str:
        return str(self.message_obj.sender.user_id)

    def get_sender_name(self) -> str:
        return self.message_obj.sender.nickname or ""

    def is_private_chat(self) -> bool:
        return self.get_message_type() is MessageType.FRIEND_MESSAGE

    def is_wake_up(self) -> bool:
        return self.is_wake

    def is_admin(self) -> bool:
        return self.role == "admin"

    def set_extra(self, key: str, value: Any) -> None:
        self._extras[key] = value

    def get_extra(self, key: str | None = None, default: Any = None) -> Any:
        return self._extras if key is None else self._extras.get(key, default)

    def clear_extra(self) -> None:
        self._extras.clear()

    def set_result(self, result: MessageEventResult | str) -> None:
        self._result = self.plain_result(result) if isinstance(result, str) else result

    def get_result(self) -> MessageEventResult | None:
        return self._result

    def clear_result(self) -> None:
        self._result = None

    def stop_event(self) -> None:
        self._force_stopped = True
        self._result = self._result or MessageEventResult()

    def continue_event(self) -> None:
        self._force_stopped = False
        if isinstance(self._result, MessageEventResult):
            self._result.continue_event()

    def is_stopped(self) -> bool:
        result = self._result
        return self._force_stopped or (isinstance(result, MessageEventResult) and result.is_stopped())

    def should_call_llm(self, call_llm: bool) -> None:
        """True forbids it."""
        self.call_llm = call_llm

    def make_result(self) -> MessageEventResult:
        return MessageEventResult()

    def plain_result(self, text: str) -> MessageEventResult:
        return MessageEventResult().message(text)

    def image_result(self, url_or_path: str) -> MessageEventResult:
        result, source = MessageEventResult(), str(url_or_path)
        return result.url_image(source) if "://" in source else result.file_image(source)

    def chain_result(self, chain: list[BaseMessageComponent]) -> MessageEventResult:
        return MessageEventResult(chain)

    def request_llm(
        self,
        prompt: str,
        func_tool_manager: Any = None,
        tool_set: Any = None,
        session_id: str = "",
        image_urls: list[str] | None = None,
        audio_urls: list[str] | None = None,
        contexts: list[Any] | None = None,
        system_prompt: str = "",
        conversation: Any = None,
    ) -> ProviderRequest:
        return ProviderRequest(
            prompt,
            session_id,
            image_urls or [],
            audio_urls or [],
            func_tool=tool_set,
            contexts=contexts or [],
            system_prompt=system_prompt,
            conversation=None if contexts else conversation,
        )

    async def send(self, message: MessageChain) -> None:
        self._has_send_oper = True
        await send_to(running_host(), self.session, message)

    async def send_streaming(
        self, generator: AsyncIterator[MessageChain], use_fallback: bool = False
    ) -> None:
        await self.send(MessageChain([part async for piece in generator for part in piece.chain]))

    async def react(self, emoji: str) -> None:
        await running_host().actions.react(session_of(self.session), self.message_obj.message_id, emoji)

    async def get_group(self, group_id: str | None = None, **_: Any) -> Group | None:
        if not (group_id := str(group_id or self.get_group_id())):
            return None
        members = await running_host().actions.list(chat.Session(self.session.platform_id, "gm", group_id))
        own = self.message_obj.group
        return Group(
            group_id,
            own.group_name if own and own.group_id == group_id else None,
            group_owner=next((each.user_id for each in members if each.role == "owner"), None),
            group_admins=[each.user_id for each in members if each.role == "admin"],
            members=[MessageMember(each.user_id, each.nickname) for each in members],
        )


def _outline(part: BaseMessageComponent) -> str:
    match part:
        case Plain():
            return part.text
        case At():
            return f"[At:{part.qq}]"
        case Reply() if part.message_str:
            return f"[Reply({part.sender_nickname}: {part.message_str})]"
    return f"[{type(part).__name__}]"


class AiocqhttpMessageEvent(AstrMessageEvent):
    def __init__(
        self,
        message_str: str,
        message_obj: AstrBotMessage,
        platform_meta: PlatformMetadata,
        session_id: str,
        bot: OneBotClient,
    ) -> None:
        super().__init__(message_str, message_obj, platform_meta, session_id)
        self.bot = bot

    @staticmethod
    async def _parse_onebot_json(message_chain: MessageChain) -> list[dict[str, Any]]:
        """Private in AstrBot, but the usual way for a plugin to prepare a call of its own."""
        return [await segment_of(part) for part in message_chain.chain]

    @classmethod
    async def send_message(
        cls,
        bot: OneBotClient,
        message_chain: MessageChain,
        event: Any = None,
        is_group: bool = False,
        session_id: str | None = None,
    ) -> None:
        kind = MessageType.GROUP_MESSAGE if is_group else MessageType.FRIEND_MESSAGE
        await send_to(bot._host, MessageSession(bot._adapter, kind, str(session_id)), message_chain)
