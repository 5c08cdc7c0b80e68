"""The route of Anthropic's Messages API."""

import re

from core.base.fastjson import Json
from core.llm import LLMResponse, ProviderAPIError
from core.provider.anthropic.answer import AnthropicAnswer
from core.provider.anthropic.request import messages_body
from core.provider.api import ChatCall
from core.provider.http import HttpAPI

_BAD_THINKING = re.compile(r"thinking.{0,40}block|redacted_thinking|signature")


class AnthropicAPI(HttpAPI):
    default_url = "https://api.anthropic.com"

    def prefix(self, path: str) -> str:
        return path.removesuffix("/messages").removesuffix("/v1") + "/v1"

    def key_headers(self, key: str) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})

    async def complete(self, call: ChatCall, messages: list[Json]) -> LLMResponse:
        try:
            return await self._ask(call, messages, thinking=True)
        except ProviderAPIError as error:
            if error.kind != "refused" or not _BAD_THINKING.search(str(error)):
                raise
        # A signature no longer holds, or another model began this turn. It can be finished without thinking.
        return await self._ask(call, messages, thinking=False)

    async def _ask(self, call: ChatCall, messages: list[Json], *, thinking: bool) -> LLMResponse:
        answer, origin = AnthropicAnswer(), self.ref(call.model)
        body = messages_body(call, messages, origin, stream=self.settings.stream, thinking=thinking)
        await self.receive("messages", body, call, answer)
        return answer.finish(messages, origin)
