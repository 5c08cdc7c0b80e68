"""The routes of an OpenAI-compatible server."""

import re
from pathlib import Path

from core.base.fastjson import Json
from core.base.logs import log
from core.config import ProviderSettings
from core.llm import LLMResponse, ProviderAPIError
from core.provider.api import ChatCall
from core.provider.http import HttpAPI
from core.provider.openai.answer import OpenAIAnswer
from core.provider.openai.request import Quirk, chat_body

_PASTED_ROUTE = re.compile(r"/(chat/completions|responses|embeddings|models)$")


class OpenAIAPI(HttpAPI):
    default_url = "https://api.openai.com/v1"

    def __init__(self, name: str, settings: ProviderSettings, home: Path) -> None:
        super().__init__(name, settings, home)
        self._quirks: dict[str, set[Quirk]] = {}

    def prefix(self, path: str) -> str:
        return _PASTED_ROUTE.sub("", path) if path else "/v1"

    def key_headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    async def complete(self, call: ChatCall, messages: list[Json]) -> LLMResponse:
        origin = f"{self.name}:{call.model}"
        quirks = known = self._quirks.get(call.model, set())
        while True:
            answer = OpenAIAnswer()
            body = chat_body(call, messages, origin, quirks, stream=self.settings.stream)
            try:
                await self.receive("chat/completions", body, call, answer)
                break
            except ProviderAPIError as error:
                revealed = {
                    quirk for quirk in Quirk if error.kind == "refused" and quirk.explains(str(error))
                }
                if revealed <= quirks:
                    raise
                quirks = quirks | revealed
        if quirks is not known:  # Only now is it sure that they help.
            self._quirks[call.model] = quirks
            log.info("Adapted requests to the model", model=origin, quirks=[q.name for q in quirks - known])
        response = answer.finish(messages)
        if answer.calls or answer.reasoning:
            response.provider_data = {"origin": origin, "echo": answer.echo if answer.calls else {}}
        return response
