"""The hooks of AstrBot's plugins in one of Roost's turns. Each method has the name of Roost's hook."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from core import chat, llm
from core.formats.astrbot.agent import OwnTurn, emit_request_hooks, emit_response_hooks
from core.formats.astrbot.api.components import Plain
from core.formats.astrbot.api.conversations import as_contexts, conversation_of
from core.formats.astrbot.api.decorators import EventType
from core.formats.astrbot.api.entities import ProviderRequest, as_dict, messages_of, response_of
from core.formats.astrbot.api.providers import ProviderManager, images_in, is_temporary
from core.formats.astrbot.api.results import MessageEventResult, ResultContentType
from core.formats.astrbot.api.tools import AstrAgentContext, ContextWrapper, FunctionTool
from core.formats.astrbot.elements import chain_of, components_of, with_text
from core.formats.astrbot.events import event_of
from core.formats.astrbot.hooks import deliver, emit
from core.formats.astrbot.toolbox import RoostTool, apply_tools, tool_set_of
from core.host import Host
from core.llm.request import join_prompts

NEEDED_HOOKS = {
    EventType.OnWaitingLLMRequestEvent: ["llm_request"],
    EventType.OnLLMRequestEvent: ["llm_request"],
    EventType.OnAgentBeginEvent: ["llm_request"],
    EventType.OnLLMResponseEvent: ["llm_response", "after_xml_parse", "step_result"],
    EventType.OnAgentDoneEvent: ["llm_response", "after_xml_parse", "step_result"],
    EventType.OnUsingLLMToolEvent: ["tool_call"],
    EventType.OnLLMToolRespondEvent: ["tool_call", "tool_result"],
    EventType.OnDecoratingResultEvent: ["after_xml_parse"],
    EventType.OnAfterMessageSentEvent: ["step_result"],
}
"""The hooks of Roost's that each kind of AstrBot handler needs."""


class Turn:
    def __init__(self, host: Host, context: object, batch: chat.BatchEvent) -> None:
        self._host, self._context, self._batch = host, context, batch
        self._event = event_of(host, batch)
        self._wrapper = ContextWrapper(AstrAgentContext(context, self._event))
        self._calls: list[tuple[FunctionTool[Any], dict[str, Any]]] = []
        self._unedited: str | None = None
        self._attachments = chat.MessageChain()
        self._result: MessageEventResult | None = None
        self._is_withheld = False

    async def llm_request(self, request: llm.LLMRequest) -> None:
        event, message = self._event, self._batch.askers[-1]
        contexts = as_contexts(request.message_dicts())
        given = ProviderRequest(
            event.message_str,
            event.unified_msg_origin,
            [each.path for each in message.chain.walk() if isinstance(each, chat.Image) and each.path],
            contexts=contexts,
            system_prompt=join_prompts(_stable(request)),
            conversation=conversation_of(event.session, contexts),
        )
        before = deepcopy(given)
        given.func_tool = tool_set_of(request.tool_set)
        if not await emit_request_hooks(self._host, event, given, self._wrapper):
            return await self._stop()
        if given.contexts != before.contexts:
            request.messages = [llm.OpenAIMessage(**each) for each in messages_of(given.contexts)]
        _apply_system(request, before.system_prompt, given.system_prompt or "")
        if given.prompt != before.prompt:
            _apply_prompt(request, message, given.prompt or "")
        for part in given.extra_user_content_parts:
            if text := as_dict(part).get("text"):
                request.user_prompt.append(llm.Prompt(text, persist=not is_temporary(part)))
        await _apply_images(message, before.image_urls, images_in(given))
        apply_tools(self._host, self._context, given.func_tool, request.tool_set)
        if given.model and (provider := self._host.view(ProviderManager).using(event.session)):
            self._batch.model_group = [provider.with_model(given.model)]
        return None

    async def llm_response(self, response: llm.LLMResponse) -> None:
        if response.tool_calls or isinstance(self._batch, OwnTurn):
            return None
        given = response_of(response)
        if not await emit_response_hooks(self._host, self._event, given, self._wrapper):
            return await self._stop()
        if given.completion_text != response.text_response:
            self._unedited, response.text_response = response.text_response, given.completion_text
        if given.result_chain:
            self._attachments = chain_of([p for p in given.result_chain.chain if not isinstance(p, Plain)])
        if self._attachments and not response.text_response.strip():  # A silent step sends nothing.
            await self._host.chats.send(self._batch.session, self._attachments)
        return None

    async def tool_call(self, call: llm.ToolCall) -> None:
        registered = self._host.plugins.registry.live.tools.get(call.name)
        tool = RoostTool(registered.item) if registered else FunctionTool[Any](call.name, "", {})
        self._calls.append((tool, call.arguments))
        await emit(self._host, EventType.OnUsingLLMToolEvent, self._event, tool, call.arguments)

    async def tool_result(self, result: llm.ToolResult) -> None:
        if self._calls and self._host.plugins.bus.has(EventType.OnLLMToolRespondEvent.hook):
            from mcp.types import CallToolResult, TextContent

            shown = CallToolResult(content=[TextContent(type="text", text=str(result.text))])
            await emit(self._host, EventType.OnLLMToolRespondEvent, self._event, *self._calls.pop(0), shown)

    async def after_xml_parse(self, parts: list[Any]) -> None:
        event = self._event
        if self._attachments:
            parts.append(self._attachments)
        for index, part in enumerate(parts):
            if isinstance(part, chat.MessageChain):
                event.set_result(_model_result(part))
                await emit(self._host, EventType.OnDecoratingResultEvent, event)
                self._result = result = event.get_result()
                self._is_withheld = result is None
                event.clear_result()
                if not result or result.chain != components_of(part):
                    parts[index] = chain_of(result)
        parts[:] = [part for part in parts if part]

    async def step_result(self, step: chat.StepResult) -> None:
        if step.raw_output and not self._is_withheld:
            self._event.set_result(self._result or _model_result(chat.MessageChain.of(step.raw_output)))
            await emit(self._host, EventType.OnAfterMessageSentEvent, self._event)
            self._event.clear_result()
        step.raw_output, self._unedited = self._unedited or step.raw_output, None

    async def _stop(self) -> None:
        self._batch.stop()
        await deliver(self._host, self._event)


def _model_result(chain: chat.MessageChain) -> MessageEventResult:
    return MessageEventResult(components_of(chain), result_content_type=ResultContentType.LLM_RESULT)


def _stable(request: llm.LLMRequest) -> list[llm.Prompt]:
    return [each for each in request.system_prompt if each.name not in llm.DYNAMIC_PROMPT_NAMES]


def _apply_system(request: llm.LLMRequest, old: str, new: str) -> None:
    """The sections stay apart where the plugins have only added to them."""
    head, found, tail = new.partition(old) if old else ("", "", new)
    if old and not found:
        for section in _stable(request):
            section.content = ""
    request.system_prompt = [llm.Prompt(head.strip()), *request.system_prompt, llm.Prompt(tail.strip())]


def _apply_prompt(request: llm.LLMRequest, message: chat.Message, text: str) -> None:
    old, new = message.message_str or "", with_text(message.chain, text).render()
    for line in reversed(request.user_prompt):
        if line.name == "message" and line.content.endswith(old):
            line.content, message.message_str = line.content.removesuffix(old) + new, new
            return
    request.user_prompt.append(llm.Prompt(text))


async def _apply_images(message: chat.Message, old: list[str], new: list[str]) -> None:
    for each in message.chain.walk():
        if isinstance(each, chat.Image) and each.path in old and each.path not in new:
            each.path = None
    for source in new:
        if source not in old:
            await (added := chat.Image(source)).to_path()
            message.chain.append(added)
