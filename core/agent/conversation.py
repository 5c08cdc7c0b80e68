from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from core.base.fastjson import Json
from core.base.text import trim
from core.chat import TagSet
from core.llm import LLMRequest, LLMResponse
from core.llm.client import OnText
from core.llm.message import Messages
from core.store.records import EarlyResult

MAX_SAME_FAILURES = 3
"""After a call has failed this often with the same arguments, the model must answer with what it has."""


@dataclass(eq=False, repr=False)
class Conversation:
    """What the agent works on."""

    request: LLMRequest
    """The history, which gives way when the context is full, and the tools."""
    messages: Messages
    """What must be sent. The agent adds the model's messages and the tools' results."""
    max_steps: int = 0
    system: str = ""
    input: str = ""
    """What the model gets in place of the first message's text, with the sections that are not kept."""
    tags: TagSet = field(default_factory=TagSet)
    explains_tags: bool = False
    may_stream: bool = False
    steps: int = 0
    """How often the model has answered."""
    is_mid_step: bool = False
    """The model's latest message has not been acted on in full, so the agent starts with that."""
    is_ended_by_tool: bool = False
    failed_calls: dict[str, int] = field(default_factory=dict)
    early_results: list[EarlyResult] | None = None
    """Given by a caller that journals them. The agent adds to it, and does not run those calls again."""
    drop_context: Callable[[int], bool] = lambda tokens: False
    """Leaves out the oldest talk that only serves as context, down to this size. False if none went."""
    tool_count: int | None = None
    """How many tools the latest request had."""
    on_new_tools: Callable[[], None] = lambda: None
    """Called before a request whose tools differ from those of the one before it."""
    on_text: OnText | None = None
    on_request: Callable[[Iterable[Json], list[Json], object], None] | None = None
    """Is shown the messages, the tools and the tool choice of each request."""

    def add(self, response: LLMResponse, *, with_calls: bool = False) -> Json:
        """Returns the message that was added, which is empty if the response was."""
        message: Json = {"role": "assistant", "content": trim(str(response.text_response or "")) or None}
        if response.tool_calls and with_calls:
            message["tool_calls"] = response.tool_calls
        elif not message["content"]:
            return {}
        if response.reasoning_content:
            message["reasoning_content"] = response.reasoning_content
        if response.provider_data and isinstance(response.provider_data, dict):
            message["provider_data"] = response.provider_data
        self.messages.append(message)
        return message

    def count_failure(self, call: Json) -> None:
        key = f"{call['function']['name']} {''.join(str(call['function']['arguments']).split())}"
        self.failed_calls[key] = self.failed_calls.get(key, 0) + 1
        if self.failed_calls[key] >= MAX_SAME_FAILURES:
            self.max_steps = self.steps

    def latest_step(self) -> tuple[Json, list[Json]]:
        """The model's latest message, and those of its calls that have no result yet."""
        index = len(self.messages) - 1
        while self.messages[index]["role"] == "tool":
            index -= 1
        message = self.messages[index]
        return message, message.get("tool_calls", [])[len(self.messages) - index - 1 :]
