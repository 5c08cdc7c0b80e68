"""A model's answer while it arrives."""

import math
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from core.base import fastjson
from core.base.fastjson import Json
from core.base.text import fix_surrogates
from core.llm import LLMResponse
from core.provider.markup import bare_call_in, without_tool_markup
from core.provider.messages import text_of
from core.provider.refusals import name_of
from core.provider.thinking import split_thinking

BYTES_PER_TOKEN = 4
_ILLEGAL_IN_NAME = re.compile(r"[^A-Za-z0-9_-]")


@dataclass(slots=True)
class ToolCall:
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra_content: Json | None = None
    """Holds Gemini's thought signature."""


class ReportedError(Exception):
    """Its argument is an error that came with HTTP 200, as the server gave it."""


class Answer(ABC):
    """Each API has its own subclass, which knows that API's events."""

    is_thinking = False
    """Whether the model is at work on reasoning that it may not show."""
    pings_while_thinking = False
    has_markup = is_empty = False
    """Known once it is finished."""

    def __init__(self) -> None:
        self.text = ""
        self._visible = 0, ""
        self.reasoning = ""
        self.calls: list[ToolCall] = []
        self.finish_reason: str | None = None
        self.response = LLMResponse()
        """Takes the usage as it is reported."""

    @abstractmethod
    def take(self, event: Json) -> None:
        """Add one event of a stream, or the whole body of an answer that was not streamed."""

    def wanted_back(self) -> Json:
        """What has to accompany this answer's tool calls in later requests."""
        return {}

    def size(self) -> int:
        """Grows when the model has written something, and not when the server merely shows signs of life."""
        size = len(self.text) + len(self.reasoning)
        for call in self.calls:
            size += len(call.arguments) + 1
        return size

    def visible(self, *, is_last: bool = True) -> str:
        """Finding it reads all of the text, so for a long one it advances in ever larger steps."""
        length, visible = self._visible
        if is_last or len(self.text) > length + length // 256:
            text = split_thinking(self.text, complete=False)[0]
            visible = "" if bare_call_in(text) else fix_surrogates(without_tool_markup(text, complete=False))
            self._visible = len(self.text), visible
        return visible

    def finish(self, history: Iterable[Json], origin: str, tools: Iterable[Json] = ()) -> LLMResponse:
        """`origin` names the model, so that no other is sent its reasoning."""
        response = self.response
        text, thoughts = split_thinking(fix_surrogates(self.text))
        is_call = (called := bare_call_in(text)) and called in map(name_of, tools)
        response.text_response = "" if is_call else without_tool_markup(text)
        self.has_markup, self.is_empty = response.text_response != text, not response.text_response.strip()
        response.reasoning_content = fix_surrogates(self.reasoning) or thoughts
        response.finish_reason = self.finish_reason
        if not (type(response.input_tokens) is type(response.output_tokens) is int):
            self._estimate_usage(history)
        if self.calls or response.reasoning_content:
            response.provider_data = {"origin": origin}
        if self.calls:
            response.provider_data |= self.wanted_back()
            response.tool_calls = self._tool_calls(history)
            if self.finish_reason != "length":
                response.finish_reason = "tool_calls"
        return response

    def fault(self) -> str | None:
        """What is wrong with a finished answer that claims to be whole."""
        if self.calls or self.finish_reason in ("length", "content_filter"):
            return None
        if self.has_markup:
            return (
                "The model wrote a tool call as text, which was left out. Check the server's chat template."
            )
        return "The answer was empty." if self.is_empty else None

    def _estimate_usage(self, history: Iterable[Json]) -> None:
        """Of a server that reports no counts, or no budget would ever bind."""
        read = [text_of(message.get("content")) for message in history]
        written = [self.text, self.reasoning, *(call.arguments for call in self.calls)]
        self.response.input_tokens = count_tokens(self.response.input_tokens, read)
        self.response.output_tokens = count_tokens(self.response.output_tokens, written)

    def _tool_calls(self, history: Iterable[Json]) -> list[Json]:
        # Some servers give no ids, and some count from zero in every answer.
        taken = {"", *(call.get("id") for message in history for call in message.get("tool_calls") or ())}
        calls = []
        for call in self.calls:
            call_id = f"call_{secrets.token_hex(8)}" if call.id in taken else call.id
            taken.add(call_id)
            # Providers refuse a history in which a call has a name that no tool could have.
            name = _ILLEGAL_IN_NAME.sub("_", call.name.strip())[:64] or "unnamed"
            function = {"name": name, "arguments": fix_surrogates(call.arguments).strip() or "{}"}
            calls.append({"id": call_id, "type": "function", "function": function})
            if call.extra_content:
                calls[-1]["extra_content"] = call.extra_content
        return calls


def count_tokens(reported: object, texts: list[str]) -> int:
    if str(reported).isdecimal():
        return int(str(reported))
    return math.ceil(len("".join(texts).encode(errors="replace")) / BYTES_PER_TOKEN)


def as_json_text(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else fastjson.as_text(arguments)


def valid_arguments(call: Json) -> str:
    """Servers that parse the history refuse it for good over one call whose arguments were cut off."""
    arguments = call["function"].get("arguments")
    return as_json_text(arguments) if as_object(arguments) else "{}"


def as_object(arguments: Any) -> Json:
    """A stored call's arguments, for an API that takes nothing but an object. They may have been cut off."""
    try:
        value = fastjson.loads(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
