"""A model that answers from a script, and is as strict about requests as the real ones."""

from __future__ import annotations

import itertools
import json
from collections import deque
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.base.awaiting import awaited
from core.config import ProviderSettings
from core.llm import LLMResponse, ProviderAPIError
from core.provider.api import ChatCall, ModelAPI

_call_numbers = itertools.count(1)


def call(tool: str, arguments: str | None = None, /, **values: Any) -> LLMResponse:
    """An answer that calls a tool, with keyword arguments or with raw text for them."""
    function = {"name": tool, "arguments": json.dumps(values) if arguments is None else arguments}
    return LLMResponse(
        tool_calls=[{"id": f"call_{next(_call_numbers)}", "type": "function", "function": function}]
    )


@dataclass
class ModelRequest:
    model: str
    messages: list[dict[str, Any]]
    tools: dict[str, dict[str, Any]]
    tool_choice: Any

    @property
    def text(self) -> str:
        """All that the model was given to read."""
        return "\n".join(str(message["content"] or "") for message in self.messages)

    @property
    def system(self) -> str:
        return "\n".join(str(m["content"]) for m in self.messages if m["role"] == "system")

    @property
    def question(self) -> str:
        """The last line of the newest user message."""
        return str([m for m in self.messages if m["role"] == "user"][-1]["content"]).rpartition("\n")[2]

    @property
    def results(self) -> list[str]:
        """The tool results since the newest user message."""
        since = itertools.takewhile(lambda message: message["role"] != "user", reversed(self.messages))
        return [message["content"] for message in since if message["role"] == "tool"][::-1]


Answer = str | LLMResponse | Exception | Callable[[ModelRequest], Any]


class ScriptedModel:
    def __init__(self) -> None:
        self.requests: list[ModelRequest] = []
        self.default: Answer = lambda request: f"re: {(request.results or [request.question])[-1]}"
        """The answer when the script has run out: "re: " and the newest tool result, or else the question."""
        self.objections: list[str] = []
        self._script: deque[Answer] = deque()

    @property
    def last(self) -> ModelRequest:
        return self.requests[-1]

    def will(self, *answers: Answer) -> None:
        """Script the next answers: text, `call(...)`, an error to raise, or a function of the request."""
        self._script.extend(answers)

    def api(self, name: str, settings: ProviderSettings, home: Path) -> ModelAPI:
        return _ScriptedAPI(name, settings, home, self)

    async def answer(self, chat: ChatCall) -> LLMResponse:
        tools = {tool["function"]["name"]: tool["function"] for tool in chat.request.tools or ()}
        request = ModelRequest(
            chat.model, deepcopy(chat.request.message_dicts()), tools, chat.request.tool_choice
        )
        self.requests.append(request)
        if objection := objection_to(request.messages):
            self.objections.append(objection)
            raise ProviderAPIError(objection, "refused")
        answer: Any = self._script.popleft() if self._script else self.default
        answer = await awaited(answer(request) if callable(answer) else answer)
        if isinstance(answer, Exception):
            raise answer
        response = deepcopy(answer) if isinstance(answer, LLMResponse) else LLMResponse(answer)
        if response.input_tokens is None:
            response.input_tokens, response.output_tokens = 100, 10
        if chat.on_text and (text := response.text_response):
            chat.on_text(text[: len(text) // 2])
            chat.on_text(text)
        return response


class _ScriptedAPI(ModelAPI):
    def __init__(self, name: str, settings: ProviderSettings, home: Path, model: ScriptedModel) -> None:
        super().__init__(name, settings, home)
        self._model = model

    async def chat(self, call: ChatCall) -> LLMResponse:
        return await self._model.answer(call)


def objection_to(messages: list[dict[str, Any]]) -> str | None:
    owed: list[str] = []
    for message in messages:
        if message["role"] == "tool":
            if message.get("tool_call_id") not in owed:
                return "a tool result answers no call"
            owed.remove(message["tool_call_id"])
        elif owed:
            break
        elif not (message.get("content") or message.get("tool_calls")):
            return f"an empty {message['role']} message"
        else:
            owed = [each["id"] for each in message.get("tool_calls") or ()]
    return "a tool call has no result" if owed else None
