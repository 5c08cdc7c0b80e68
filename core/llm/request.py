from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from core.llm.message import OpenAIMessage
from core.llm.plain import PlainMessages
from core.llm.prompt import SECTION_NAMES, Prompt
from core.llm.tools import ToolSet


class LLMRequest:
    """During `llm_request`, `messages` is the earlier history and `user_prompt` is the new input.

    A model's client must not change `tools`: requests that offer the same ones share the list.
    """

    def __init__(
        self,
        messages: Iterable[OpenAIMessage | dict[str, Any]] = (),
        user_prompt: Iterable[Prompt] = (),
        system_prompt: Iterable[Prompt] | dict[str, str] = (),
        tools: list[dict[str, Any]] | None = None,
        tool_funcs: dict[str, Any] | None = None,
        tool_set: ToolSet | None = None,
        tool_choice: str | dict[str, Any] | None = None,
    ) -> None:
        self._messages: list[Any] | PlainMessages = (
            messages if type(messages) is PlainMessages else list(messages)
        )
        self.user_prompt = list(user_prompt)
        self._sections: list[Prompt] | dict[str, str] = (
            system_prompt if isinstance(system_prompt, dict) else list(system_prompt)
        )
        self.tool_set = tool_set or ToolSet()
        self.tools = tools or (tool_set.to_list() if tool_set else None) or None
        self.tool_funcs = tool_funcs
        self.tool_choice = tool_choice

    @property
    def messages(self) -> list[OpenAIMessage]:
        # Converted only when somebody looks: most turns pass their history through untouched.
        messages = self._listed()
        messages[:] = [OpenAIMessage(**m) if isinstance(m, dict) else m for m in messages]
        return messages

    @messages.setter
    def messages(self, messages: Iterable[OpenAIMessage | dict[str, Any]]) -> None:
        self._messages = list(messages)

    @property
    def system_prompt(self) -> list[Prompt]:
        # A turn gives the texts of its sections, which become prompts only when somebody looks.
        if isinstance(texts := self._sections, dict):
            texts = self._sections = [Prompt(texts.get(name, ""), name, "system") for name in SECTION_NAMES]
        return texts

    @system_prompt.setter
    def system_prompt(self, prompts: list[Prompt]) -> None:
        self._sections = prompts

    def message_dicts(self) -> list[dict[str, Any]]:
        """`messages` in the form of `OpenAIMessage.to_dict()`. Do not change the dictionaries."""
        if isinstance(self._messages, PlainMessages):
            return list(self._messages)
        return [m if type(m) is dict else m.to_dict() for m in self._messages]

    def section(self, name: str) -> Prompt:
        """The system prompt of this name, added at the end if there is none."""
        for prompt in self.system_prompt:
            if prompt.name == name:
                return prompt
        self.system_prompt.append(prompt := Prompt("", name=name))
        return prompt

    def assemble_prompt(self) -> None:
        """Join the system prompts into a first message, and the user prompts into a last one."""
        if system := join_prompts(self.system_prompt):
            self._listed().insert(0, {"role": "system", "content": system})
        if user := join_prompts(self.user_prompt):
            self._listed().append({"role": "user", "content": user})

    def _listed(self) -> list[Any]:
        if not isinstance(self._messages, list):
            self._messages = list(self._messages)
        return self._messages


def plain_messages_of(request: LLMRequest) -> PlainMessages | None:
    """Those that the request was made with, unless anyone has had the chance to change them."""
    return request._messages if isinstance(request._messages, PlainMessages) else None


def section_texts(request: LLMRequest) -> list[tuple[str | None, str]]:
    """The name and the text of each system prompt that is not empty."""
    if isinstance(sections := request._sections, dict):
        return [(name, f"{text}\n") for name, text in sections.items() if text]
    return [(prompt.name, prompt.to_string()) for prompt in sections if prompt.content]


def join_prompts(prompts: Iterable[Prompt]) -> str:
    return "".join([prompt.to_string() for prompt in prompts if prompt.content]).strip()
