"""A model's turn that a plugin asks for, and waits for."""

from __future__ import annotations

from contextlib import aclosing
from typing import Any

from core import chat, llm
from core.agent import Conversation
from core.formats.astrbot.api.decorators import EventType
from core.formats.astrbot.api.entities import LLMResponse, ProviderRequest, messages_of, response_of
from core.formats.astrbot.api.events import AstrMessageEvent
from core.formats.astrbot.api.personas import PersonaManager
from core.formats.astrbot.api.providers import messages_for
from core.formats.astrbot.api.results import MessageEventResult, ResultContentType
from core.formats.astrbot.api.tools import AstrAgentContext, ContextWrapper
from core.formats.astrbot.events import source_of
from core.formats.astrbot.hooks import deliver, emit
from core.formats.astrbot.toolbox import apply_tools, tool_set_of
from core.host import Host
from core.llm.message import Messages


class OwnTurn(chat.BatchEvent):
    """Its answer goes to the plugin, so the hooks for an answer are not fired for it."""


async def run_agent(
    host: Host,
    context: object,
    event: AstrMessageEvent,
    request: ProviderRequest,
    client: llm.LLMModelClient | None,
    max_steps: int | None = None,
) -> tuple[LLMResponse, Messages]:
    """The last response, and the messages that the model and its tools have added."""
    source = source_of(host, event)
    batch = OwnTurn(source.message_types, source.timestamp, source.adapter, source.session, [source.message])
    batch.model_group = [client] if client else []
    asked = await messages_for(request) or [{"role": "user", "content": "[no text]"}]
    history = llm.LLMRequest(messages_of(request.contexts))
    apply_tools(host, context, request.func_tool, history.tool_set)
    steps = max_steps or host.config.for_chat(batch.sid).max_steps
    conversation, last = Conversation(history, asked, steps, request.system_prompt or ""), llm.LLMResponse()
    async with aclosing(host.agent.run(batch, conversation)) as running:
        async for step in running:
            last = step.response or last
    return response_of(last), conversation.messages[1:]


async def answer(host: Host, context: Any, event: AstrMessageEvent, request: ProviderRequest) -> None:
    """For a `request_llm` that a handler has yielded."""
    source = source_of(host, event)
    event.call_llm = True
    if request.conversation:
        turns = await host.history.read(
            source.session.sid, host.config.for_chat(source.session.sid).history_turns
        )
        request.contexts = [message for turn in turns for message in turn]
        persona = await host.view(PersonaManager).get_default_persona_v3(event.session)
        request.system_prompt = f"{request.system_prompt or ''}\n{persona['prompt']}".strip()
        request.func_tool = request.func_tool or tool_set_of(host.tools.offered(source))
    wrapper = ContextWrapper(AstrAgentContext(context, event))
    if not await emit_request_hooks(host, event, request, wrapper):
        return await deliver(host, event)
    provider = context.get_using_provider(event.session)
    client = provider and (provider.with_model(request.model) if request.model else provider._client)
    response, added = await run_agent(host, context, event, request, client)
    if not response.tools_call_name and not await emit_response_hooks(host, event, response, wrapper):
        return await deliver(host, event)
    if request.conversation and added:
        await host.history.append(source.session.sid, [*await messages_for(request, saved=True), *added])
    if response.completion_text or response.result_chain:
        result = MessageEventResult(response.result_chain.chain) if response.result_chain else None
        result = result or event.plain_result(response.completion_text)
        event.set_result(result.set_result_content_type(ResultContentType.LLM_RESULT))
        await deliver(host, event)
    return None


async def emit_request_hooks(
    host: Host, event: AstrMessageEvent, request: ProviderRequest, wrapper: ContextWrapper[Any]
) -> bool:
    """False if one of them has stopped the event."""
    event.set_extra("provider_request", request)
    for kind, arguments in (
        (EventType.OnWaitingLLMRequestEvent, ()),
        (EventType.OnLLMRequestEvent, (request,)),
        (EventType.OnAgentBeginEvent, (wrapper,)),
    ):
        if not event.is_stopped():
            await emit(host, kind, event, *arguments)
    return not event.is_stopped()


async def emit_response_hooks(
    host: Host, event: AstrMessageEvent, response: LLMResponse, wrapper: ContextWrapper[Any]
) -> bool:
    await emit(host, EventType.OnLLMResponseEvent, event, response)
    await emit(host, EventType.OnAgentDoneEvent, event, wrapper, response)
    return not event.is_stopped()
