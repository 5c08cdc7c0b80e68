"""Trying a model as a chat uses it: streamed, with the bot's tools, through one round of calls."""

import secrets
import time
from dataclasses import dataclass, field

from core.base import fastjson
from core.base.fastjson import Json
from core.llm import LLMRequest, LLMResponse, ProviderAPIError
from core.provider.answer import count_tokens
from core.provider.context_sizes import learn_context_size
from core.provider.model import Model

BYTES_PER_TOKEN = 4
LONGEST_ANSWER = 500
"""Characters. A small model may write until its context is full, and max_tokens would cut off reasoning."""
TOOL_NAME = "get_ticket_number"
TOOL = {
    "type": "function",
    "function": {
        "name": TOOL_NAME,
        "description": "Get the ticket number for a city.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string", "description": "The city's name."}},
            "required": ["city"],
        },
    },
}
"""The model is asked for this one, so that none of the bot's own tools need run."""
QUESTION = [
    {"role": "system", "content": "You are a helpful assistant."},
    {"role": "user", "content": f"Please use {TOOL_NAME} with city Paris, and tell me the number."},
]


@dataclass
class Report:
    text: str
    warnings: list[str] = field(default_factory=list)
    """What will go wrong in a chat, although the model answers."""


async def probe(model: Model, tools: list[Json] | None) -> Report:
    """With None for `tools`, it is only asked for a word. Raises ProviderAPIError."""
    started = time.monotonic()
    if tools is None:
        await _ask(model, [{"role": "user", "content": "Say OK and nothing else."}], [])
        return Report(f"{model.ref} answered in {time.monotonic() - started:.1f} s.")
    offered = [*(tool for tool in tools if tool["function"]["name"] != TOOL_NAME), TOOL]
    first = await _ask(model, QUESTION, offered)
    report = Report(f"{model.ref} answered in {time.monotonic() - started:.1f} s.")
    if not first.tool_calls:
        report.warnings.append(await _why_no_call(model, first, offered))
    elif await _reads_results(model, first, offered):
        report.text += " It called a tool and read the result."
    else:
        report.warnings.append(
            f"{model.ref} called a tool, but its answer ignores the result. The model may be too small for"
            " tools, or its chat template may leave their results out."
        )
    await learn_context_size(model)
    size, taken = model.info.context_size, len(fastjson.dumps(tools)) // BYTES_PER_TOKEN
    report.text += f" Chats are fitted to {size:,} tokens."
    if taken > size / 2:
        report.warnings.append(
            f"The tools take about {taken:,} of those tokens, which leaves little for the history. Give the"
            f" server a larger context, or set small = true under [providers.{model.provider_name}]."
        )
    return report


class _LongAnswerError(Exception):
    """It holds the text so far."""


def _stop_if_long(text: str) -> None:
    if len(text) > LONGEST_ANSWER:
        raise _LongAnswerError(text)


async def _ask(model: Model, messages: list[Json], tools: list[Json]) -> LLMResponse:
    try:
        response = await model.chat(LLMRequest(messages, tools=tools), on_text=_stop_if_long)
    except _LongAnswerError as long:
        return LLMResponse(str(long))
    if not (response.text_response.strip() or response.tool_calls):
        advice = f"If max_tokens is set under [providers.{model.provider_name}], raise it."
        raise ProviderAPIError(f"{model.ref}: The answer was empty. {advice}", "refused")
    return response


async def _reads_results(model: Model, first: LLMResponse, tools: list[Json]) -> bool:
    number = str(100 + secrets.randbelow(900))
    results = [
        {
            "role": "tool",
            "tool_call_id": call["id"],
            "name": call["function"]["name"],
            "content": f"The ticket number is {number}.",
        }
        for call in first.tool_calls
    ]
    answer = await _ask(model, [*QUESTION, first.to_message().to_dict(), *results], tools)
    return number in answer.text_response


async def _why_no_call(model: Model, first: LLMResponse, tools: list[Json]) -> str:
    """A prompt that is no longer with the tools than without them does not hold them."""
    with_tools = first.input_tokens or await _prompt_tokens(model, tools)
    estimate = count_tokens(None, [message["content"] for message in QUESTION])
    if with_tools and with_tools != estimate and with_tools == await _prompt_tokens(model, []):
        return (
            f"{model.ref} is never shown the tools: its chat template or its server ignores them. It can"
            " chat, but not use a tool. Choose a model that supports tools, or give the server a template"
            " that does (for llama.cpp, --jinja --chat-template-file FILE)."
        )
    return (
        f"{model.ref} ignores tools: it was asked to call one, and did not. It can chat, but for tools,"
        " choose a more capable model, or check that the server's chat template supports them. A very small"
        f" one on llama.cpp may manage with tool_examples = true under [providers.{model.provider_name}]."
    )


async def _prompt_tokens(model: Model, tools: list[Json]) -> int | None:
    try:
        return (await model.chat(LLMRequest(QUESTION, tools=tools), max_tokens=16)).input_tokens
    except ProviderAPIError:
        return None
