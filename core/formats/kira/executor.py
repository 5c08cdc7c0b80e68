"""`core.agent.agent_executor`: a model-and-tools loop that a plugin drives. It sends and saves nothing."""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any, Literal

from core.chat import BatchEvent
from core.formats.compat.bot import running_host
from core.llm import LLMModelClient, LLMRequest, LLMResponse, OpenAIMessage, ProviderAPIError, ToolSet

__all__ = ["AgentExecutionContext", "AgentExecutor", "AgentStepResult"]


@dataclass
class AgentExecutionContext:
    event: BatchEvent
    request: LLMRequest
    new_messages: list[OpenAIMessage]
    model_group: list[LLMModelClient]


@dataclass
class AgentStepResult:
    state: Literal["success", "stopped", "error"]
    step_index: int
    llm_response: LLMResponse | None
    new_messages: list[OpenAIMessage]
    is_final: bool
    has_tool_calls: bool
    model_id: str = ""
    err: str | None = None


class AgentExecutor:
    def __init__(self, tool_manager: Any = None, tool_set: ToolSet | None = None) -> None:
        self.tool_manager = tool_manager
        self.tool_set = tool_set

    async def run(self, ctx: AgentExecutionContext, max_steps: int) -> AsyncIterator[AgentStepResult]:
        if not ctx.model_group:
            raise ValueError("model_group is empty. Give it at least one model client.")
        host = running_host()
        client = host.models.group(ctx.model_group)
        for step in range(1, max_steps + 1):
            try:
                response = await client.chat(ctx.request)
            except ProviderAPIError as error:
                yield AgentStepResult("error", step, None, ctx.new_messages, True, False, err=str(error))
                return
            response.agent_step_index = step
            await host.plugins.bus.emit("llm_response", ctx.event, response)
            if not ctx.event.is_stopped:
                await self._act(ctx, response)
            calls, stopped = bool(response.tool_calls), ctx.event.is_stopped
            is_final = stopped or not calls or step == max_steps
            state: Literal["success", "stopped"] = "stopped" if stopped else "success"
            yield AgentStepResult(state, step, response, ctx.new_messages, is_final, calls, response.model)
            if is_final:
                return

    async def _act(self, ctx: AgentExecutionContext, response: LLMResponse) -> None:
        for call in response.tool_calls:
            step = await running_host().agent.call_tool(
                ctx.event, call, self.tool_set or ctx.request.tool_set
            )
            if ctx.event.is_stopped:
                return
            response.tool_results.append(step.message)
        messages = [response.to_message(), *(OpenAIMessage(**result) for result in response.tool_results)]
        ctx.request.messages.extend(messages)
        ctx.new_messages.extend(messages)
