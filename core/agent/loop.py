"""Ask the model, run its tools, and again until it has answered."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from core.agent.calls import Calls
from core.agent.conversation import Conversation
from core.agent.fitting import ContextWindow, tokens_in
from core.base.fastjson import Json
from core.base.secrets import Secrets
from core.bus import Bus
from core.chat import BatchEvent
from core.config import Config
from core.llm import (
    AgentStep,
    LLMModelClient,
    LLMRequest,
    LLMResponse,
    ProviderAPIError,
    ToolCall,
    ToolResult,
    ToolSet,
)
from core.llm.client import OnText
from core.llm.message import Messages
from core.provider.models import Models
from core.runtime.trace import record
from core.tools import Toolbox
from core.tools.arguments import ArgumentError, parse

MAX_CALLS_A_STEP = 250
ANSWER_RESERVE = 4096
NO_MODEL = 'Choose one in the dashboard, or set `default = "PROVIDER:MODEL"` under [models] in config.toml.'


@dataclass(eq=False, repr=False)
class Agent:
    _config: Callable[[], Config]
    _secrets: Secrets
    _bus: Bus
    _models: Models
    _toolbox: Toolbox
    _refused: set[str] = field(default_factory=set)
    """The chats whose latest request a model refused."""
    _latest_tools: tuple[list[Json], int] | None = None

    async def run(self, event: BatchEvent, conversation: Conversation) -> AsyncGenerator[AgentStep, None]:
        """Fires `llm_response`, `tool_call` and `tool_result`, and ends when a hook stops the event.

        After `max_steps`, the model is asked once more, and may call no tool. Raises ProviderAPIError.
        """
        while not event.is_stopped:
            if not conversation.is_mid_step:
                yield (step := await self._respond(event, conversation))
                if not step.message:
                    return
            conversation.is_mid_step = False
            message, calls = conversation.latest_step()
            if calls:
                async with aclosing(self._call_tools(event, conversation, calls)) as steps:
                    async for step in steps:
                        yield step
                if conversation.latest_step()[1]:  # The event was stopped before they all had a result.
                    return
            yield AgentStep("done", message)
            if "tool_calls" not in message or conversation.is_ended_by_tool:
                return

    def model_for(self, event: BatchEvent) -> LLMModelClient:
        if event.model_group:
            return self._models.group(event.model_group)
        config = self._config()
        if refs := config.for_chat(event.session.sid).model or config.models.default:
            return self._models.of(refs)
        raise ProviderAPIError(NO_MODEL, "setup")

    async def ask(
        self, client: LLMModelClient, request: LLMRequest, on_text: OnText | None = None
    ) -> LLMResponse:
        """One call, shown in the trace. Raises ProviderAPIError."""
        began = perf_counter()
        try:
            response = await client.chat(request, on_text=on_text)
        except ProviderAPIError as error:
            cause = "provider_limit" if error.status == 429 and error.kind == "unavailable" else error.kind
            record("model", client.model.ref, began, error=self._secrets.redact(str(error)), cause=cause)
            raise
        read, written = response.input_tokens or 0, response.output_tokens or 0
        record("model", response.model or client.model.ref, began, input_tokens=read, output_tokens=written)
        return response

    async def call_tool(self, event: BatchEvent, call: Json, tools: ToolSet) -> AgentStep:
        result = await self._run_tool(event, call["function"]["name"], call["function"]["arguments"], tools)
        return await self._result_step(event, call, result)

    async def _call_tools(
        self, event: BatchEvent, conversation: Conversation, wanted: list[Json]
    ) -> AsyncGenerator[AgentStep, None]:
        """The steps and the hooks keep the model's order, whichever call ends first."""
        limit = self._config().limits.parallel_calls
        calls = Calls(self._toolbox, self._run_tool, event, conversation, wanted, limit)
        try:
            for position, call in calls.by_position.items():
                yield AgentStep("tool_call", call)
                await calls.start(position)
                while await calls.collect(position):
                    if event.is_stopped:
                        return
                    if conversation.early_results is not None:
                        yield AgentStep("early_result", {})
                step = await self._result_step(event, call, calls.results[position])
                if event.is_stopped:
                    return
                conversation.messages.append(step.message)
                conversation.is_ended_by_tool |= calls.results[position].ends_turn
                if calls.results[position].is_error:
                    conversation.count_failure(call)
                yield step
        finally:
            await calls.close()

    async def _result_step(self, event: BatchEvent, call: Json, result: ToolResult) -> AgentStep:
        name = call["function"]["name"]
        if not event.is_stopped:
            await self._bus.emit("tool_result", event, result)
        text = "" if event.is_stopped else await self._toolbox.as_text(result)
        message = {"role": "tool", "tool_call_id": call["id"], "name": name, "content": text}
        return AgentStep("tool_result", message, result=result)

    async def _run_tool(self, event: BatchEvent, name: str, arguments: Any, tools: ToolSet) -> ToolResult:
        if self._bus.has("tool_call"):
            with suppress(ArgumentError):  # The toolbox explains that to the model.
                await self._bus.emit("tool_call", event, call := ToolCall(name, parse(arguments)))
                if call.refusal or event.is_stopped:
                    return ToolResult(f"Error: {name} was not run: {call.refusal}", is_error=True)
                arguments = call.arguments
        return await self._toolbox.call(event, name, arguments, tools)

    async def _respond(self, event: BatchEvent, conversation: Conversation) -> AgentStep:
        step = conversation.steps + 1
        is_closing = step > conversation.max_steps
        choice = "none" if is_closing else conversation.request.tool_choice if step == 1 else None
        response = await self._ask_within_context(event, conversation, choice)
        if len(response.tool_calls or ()) > MAX_CALLS_A_STEP:
            raise ProviderAPIError(
                f"The model asked for {len(response.tool_calls)} tool calls at once, and the limit is"
                f" {MAX_CALLS_A_STEP}. None was run. If that happens again, choose another model.",
                "refused",
            )
        response.agent_step_index = conversation.steps = step
        await self._bus.emit("llm_response", event, response)
        message = {} if event.is_stopped else conversation.add(response, with_calls=not is_closing)
        return AgentStep("response", message, response)

    async def _ask_within_context(
        self, event: BatchEvent, conversation: Conversation, tool_choice: Any
    ) -> LLMResponse:
        client, (tools, tool_tokens) = self.model_for(event), self._measured(conversation.request.tool_set)
        if conversation.tool_count not in (None, len(tools)):
            conversation.on_new_tools()
        size, conversation.tool_count = client.model.context_size, len(tools)
        budget = size - min(client.model.max_tokens or ANSWER_RESERVE, size // 4) - tool_tokens
        window = _window(conversation, budget)
        if not window.is_whole and conversation.drop_context(budget // 4):
            window = _window(conversation, budget)
        tool_choice = tool_choice if tools else None
        was_refused = (sid := event.sid) in self._refused
        self._refused.discard(sid)
        while True:
            if conversation.on_request:
                conversation.on_request(window.messages, tools, tool_choice)
            request = LLMRequest(window.messages, tools=tools, tool_choice=tool_choice)
            try:
                return await self.ask(client, request, conversation.on_text)
            except ProviderAPIError as error:
                if error.kind in ("too_long", "refused") and conversation.drop_context(0):
                    window = _window(conversation, budget)
                elif error.kind == "refused":
                    self._refused.add(sid)
                    # After two refusals in a row, suspect the history: refused turns never push it out.
                    if not (was_refused and window.drop_history()):
                        raise
                elif error.kind != "too_long" or not window.shrink():
                    raise

    def _measured(self, tool_set: ToolSet) -> tuple[list[Json], int]:
        """The tools, and their size in tokens. Most requests offer the same, and so share one list."""
        tools = tool_set.to_list()
        if not self._latest_tools or self._latest_tools[0] != tools:
            self._latest_tools = tools, tokens_in(tools)
        return self._latest_tools


def _window(conversation: Conversation, budget: int) -> ContextWindow:
    first, *rest = conversation.messages
    current = [{**first, "content": conversation.input or first["content"]}, *rest]
    system: Messages = [{"role": "system", "content": conversation.system}] if conversation.system else []
    return ContextWindow(system, conversation.request, current, budget)
