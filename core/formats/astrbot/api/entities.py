"""What is asked of a model, and what it answers."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Self

from pydantic import BaseModel, PrivateAttr, SerializeAsAny

from core import llm
from core.base.fastjson import Json
from core.formats.astrbot.api.components import Plain
from core.formats.astrbot.api.results import MessageChain
from core.formats.astrbot.api.tools import ToolSet

__all__ = [
    *("AssistantMessageSegment", "ContentPart", "ImageURLPart", "LLMResponse", "Message", "ProviderMeta"),
    *("ProviderMetaData", "ProviderRequest", "ProviderType", "RerankResult", "SystemMessageSegment"),
    *("TextPart", "ThinkPart", "TokenUsage", "ToolCallMessageSegment", "UserMessageSegment"),
]

ROLES = ("system", "user", "assistant", "tool")


class ProviderType(Enum):
    CHAT_COMPLETION = "chat_completion"
    SPEECH_TO_TEXT = "speech_to_text"
    TEXT_TO_SPEECH = "text_to_speech"
    EMBEDDING = "embedding"
    RERANK = "rerank"


@dataclass
class ProviderMeta:
    id: str
    model: str
    type: str
    provider_type: ProviderType = ProviderType.CHAT_COMPLETION


ProviderMetaData = ProviderMeta


@dataclass
class RerankResult:
    index: int
    relevance_score: float


class ContentPart(BaseModel):
    type: str
    _no_save: bool = PrivateAttr(False)

    def mark_as_temp(self) -> Self:
        self._no_save = True
        return self


class TextPart(ContentPart):
    type: str = "text"
    text: str


class ThinkPart(ContentPart):
    type: str = "think"
    think: str


class ImageURLPart(ContentPart):
    class ImageURL(BaseModel):
        url: str
        id: str | None = None

    type: str = "image_url"
    image_url: ImageURL


class Message(BaseModel):
    role: str
    content: str | list[Json | SerializeAsAny[ContentPart]] | None = None
    tool_calls: list[Any] | None = None
    tool_call_id: str | None = None


class UserMessageSegment(Message):
    role: str = "user"


class AssistantMessageSegment(Message):
    role: str = "assistant"


class SystemMessageSegment(Message):
    role: str = "system"


class ToolCallMessageSegment(Message):
    role: str = "tool"


def as_dict(value: Any) -> Json:
    return value.model_dump(exclude_none=True) if isinstance(value, BaseModel) else dict(value)


def messages_of(contexts: Iterable[Any] | str | None) -> list[Json]:
    """A plugin's messages as Roost keeps them, without what is AstrBot's own."""
    messages = []
    given = json.loads(contexts or "[]") if isinstance(contexts, str) else contexts
    for message in map(as_dict, given or ()):
        if isinstance(content := message.get("content"), list):
            kept = [part for part in map(as_dict, content) if part.get("type") != "think"]
            is_text = all(part.get("type") == "text" for part in kept)
            message["content"] = "\n".join(part["text"] for part in kept) if is_text else kept
        if message.get("role") in ROLES:
            messages.append(llm.OpenAIMessage.model_validate(message).to_dict())
    return messages


@dataclass
class Conversation:
    platform_id: str
    user_id: str
    cid: str
    history: str = "[]"
    title: str | None = ""
    persona_id: str | None = None
    created_at: int = 0
    updated_at: int = 0
    token_usage: int = 0


@dataclass
class ProviderRequest:
    prompt: str | None = None
    session_id: str | None = ""
    image_urls: list[str] = field(default_factory=list)
    audio_urls: list[str] = field(default_factory=list)
    extra_user_content_parts: list[Any] = field(default_factory=list)
    func_tool: ToolSet | None = None
    contexts: list[Any] = field(default_factory=list)
    system_prompt: str = ""
    conversation: Conversation | None = None
    tool_calls_result: Any = None
    model: str | None = None


@dataclass
class TokenUsage:
    input_other: int = 0
    input_cached: int = 0
    output: int = 0

    @property
    def input(self) -> int:
        return self.input_other + self.input_cached

    @property
    def total(self) -> int:
        return self.input + self.output


class LLMResponse:
    def __init__(
        self,
        role: str = "assistant",
        completion_text: str | None = None,
        result_chain: MessageChain | None = None,
        **fields: Any,
    ) -> None:
        self.role, self.result_chain, self._completion_text = role, result_chain, ""
        self.tools_call_name: list[str] = []
        self.tools_call_args: list[Any] = []
        self.tools_call_ids: list[str] = []
        self.reasoning_content = self.raw_completion = self.usage = self.id = None
        self.is_chunk = False
        vars(self).update({name: value for name, value in fields.items() if value is not None})
        if completion_text is not None:
            self.completion_text = completion_text

    @property
    def completion_text(self) -> str:
        return self.result_chain.get_plain_text() if self.result_chain else self._completion_text

    @completion_text.setter
    def completion_text(self, text: str) -> None:
        self._completion_text = text
        if result := self.result_chain:
            result.chain = [
                Plain(text or ""),
                *(part for part in result.chain if not isinstance(part, Plain)),
            ]


def response_of(response: llm.LLMResponse) -> LLMResponse:
    text, cached = response.text_response or "", response.cached_tokens or 0
    made = LLMResponse(
        "tool" if response.tool_calls else "assistant",
        result_chain=MessageChain().message(text) if text else None,
        reasoning_content=response.reasoning_content,
        usage=TokenUsage((response.input_tokens or 0) - cached, cached, response.output_tokens or 0),
    )
    for call in response.tool_calls:
        with suppress(ValueError):
            made.tools_call_args.append(json.loads(call["function"]["arguments"] or "{}"))
            made.tools_call_name.append(call["function"]["name"])
            made.tools_call_ids.append(call["id"])
    return made
