"""The client that plugins and the agent hold."""

from collections.abc import Sequence
from typing import Any

from core.llm import LLMModelClient, LLMRequest, LLMResponse
from core.llm.client import OnText
from core.provider.failover import fail_over
from core.provider.model import Model


class ChatClient(LLMModelClient):
    def __init__(self, members: Sequence[Model | LLMModelClient]) -> None:
        self.use(members)

    def use(self, members: Sequence[Model | LLMModelClient]) -> None:
        self.members = members
        self.model = members[0].info if isinstance(members[0], Model) else members[0].model

    async def chat(
        self, request: LLMRequest, *, on_text: OnText | None = None, **options: Any
    ) -> LLMResponse:
        return await fail_over(
            self.members,
            lambda member: (
                member.chat(request, on_text, options)
                if isinstance(member, Model)
                else member.chat(request, on_text=on_text, **options)
            ),
        )
