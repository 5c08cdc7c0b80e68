import asyncio

import pytest
from aiohttp import web

from core.llm import LLMRequest, ProviderAPIError
from tests.provider.stand_in import (
    HANG,
    Stream,
    hello,
    next_step,
    output_text,
    refusal,
    responded,
    tool,
    tool_call,
    user,
)

REASONING = {
    "type": "reasoning",
    "id": "rs_1",
    "summary": [{"type": "summary_text", "text": "Let me look."}],
    "encrypted_content": "sealed",
}
TEXT = output_text("One moment.", phase="commentary")
CALL = {"type": "function_call", "call_id": "call_1", "name": "lookup", "arguments": '{"q":"hen"}'}
USAGE = {
    "input_tokens": 100,
    "input_tokens_details": {"cached_tokens": 90, "cache_write_tokens": 0},
    "output_tokens": 20,
    "output_tokens_details": {"reasoning_tokens": 9},
    "total_tokens": 120,
}
WHOLE = responded(REASONING, TEXT, CALL | {"id": "fc_1"}, usage=USAGE)


def step(kind, **fields):
    return {"type": f"response.{kind}", "sequence_number": 0, **fields}


EVENTS = [
    step("created", response=responded(status="in_progress")),
    step("output_item.added", output_index=0, item=REASONING | {"summary": [], "encrypted_content": "sea"}),
    step("output_item.done", output_index=0, item=REASONING),
    step("output_item.added", output_index=1, item=TEXT | {"content": []}),
    step("output_text.delta", output_index=1, content_index=0, item_id="msg_1", delta="One", logprobs=[]),
    step("output_item.done", output_index=1, item=TEXT),
    step("output_item.added", output_index=2, item=CALL | {"arguments": ""}),
    step("function_call_arguments.delta", output_index=2, item_id="fc_1", delta=CALL["arguments"]),
    step("output_item.done", output_index=2, item=CALL),
    step("completed", response=WHOLE),
]
UNREPEATED = [*EVENTS[:-1], step("completed", response=WHOLE | {"output": []})]


@pytest.fixture
def client(new_client):
    return new_client(api="responses", retries=0)


@pytest.mark.parametrize(
    "reply", [Stream(EVENTS), Stream(UNREPEATED), WHOLE], ids=["streamed", "bare", "whole"]
)
async def test_a_tool_round_carries_its_reasoning_and_stores_nothing(server, client, reply):
    server.script(reply)
    response = await client.chat(hello())
    assert (response.text_response, response.reasoning_content) == ("One moment.", "Let me look.")
    assert response.tool_calls == [tool_call("call_1", "lookup", '{"q":"hen"}')]
    assert (response.input_tokens, response.cached_tokens, response.output_tokens) == (100, 90, 20)

    await client.chat(next_step(response))
    assert server.body == {
        "model": "m",
        "input": [
            {"type": "message", **user("hi")},
            REASONING,
            {"type": "message", "role": "assistant", "content": "One moment.", "phase": "commentary"},
            CALL,
            {"type": "function_call_output", "call_id": "call_1", "output": "found"},
        ],
        "stream": True,
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "tools": [{"type": "function", "strict": False, **tool()["function"]}],
    }


async def test_reasoning_goes_to_no_other_model_or_turn_and_not_where_it_is_refused(
    server, client, new_client
):
    server.script(WHOLE)
    request = next_step(await client.chat(hello()))
    await new_client("other", api="responses").chat(request)
    await client.chat(LLMRequest([*request.message_dicts(), user("and now?")]))
    server.script(refusal(400, "The encrypted content for item rs_1 could not be verified."))
    assert (await client.chat(request)).text_response == "fine"
    assert ["sealed" in str(seen.body) for seen in server.seen[1:]] == [False, False, True, False]


async def test_an_answer_that_used_every_token_is_cut_off_whatever_its_status(server, client):
    server.script(responded(output_text("Take 2"), usage=USAGE))
    assert (await client.chat(hello(), max_tokens=20)).finish_reason == "length"


async def test_text_is_shown_as_it_comes(server, client):
    shown, seen = [], asyncio.Event()
    server.script(Stream([*EVENTS[:5], seen.wait, *EVENTS[5:]]))
    await client.chat(hello(), on_text=lambda text: (shown.append(text), seen.set()))
    assert shown == ["One", "One moment."]


@pytest.mark.parametrize(("reason", "finish"), [("max_output_tokens", "length"), ("content_filter",) * 2])
async def test_an_incomplete_answer_says_why(server, client, reason, finish):
    cut = responded(output_text("Take 2"), status="incomplete", incomplete_details={"reason": reason})
    server.script(Stream([step("incomplete", response=cut)]))
    response = await client.chat(hello())
    assert (response.text_response, response.finish_reason) == ("Take 2", finish)


@pytest.mark.parametrize(
    ("ending", "kind", "words"),
    [
        ([], "unavailable", "cut off"),
        ([{"type": "error", "code": "server_error", "message": "boom"}], "unavailable", "boom"),
        (
            [step("failed", response=responded(status="failed", error={"code": "context_length_exceeded"}))],
            "too_long",
            "context_length",
        ),
    ],
)
async def test_a_stream_that_does_not_complete_is_a_failure(server, client, ending, kind, words):
    server.script(Stream(EVENTS[:6] + ending))
    with pytest.raises(ProviderAPIError, match=words) as caught:
        await client.chat(hello())
    assert caught.value.kind == kind


@pytest.mark.slow
async def test_unseen_reasoning_outlasts_the_timeout_but_not_for_ever(server, new_client):
    client = new_client(api="responses", retries=0, timeout=0.2)
    server.script(Stream([*EVENTS[:2], lambda: asyncio.sleep(0.4), *EVENTS[2:]]), Stream([*EVENTS[:2], HANG]))
    assert await client.ask("hi") == "One moment."
    with pytest.raises(ProviderAPIError, match="silent"):
        await client.ask("hi")


async def test_settings_in_the_words_of_chat_completions_are_translated(server, new_client):
    older = {"reasoning_effort": "low", "response_format": {"type": "json_object"}, "seed": 1}
    server.rule = lambda body: refusal(400, "Unknown parameter: 'seed'.") if "seed" in body else None
    await new_client(api="responses", max_tokens=90, extra_body=older).ask("hi")
    wanted = {
        "max_output_tokens": 90,
        "reasoning": {"effort": "low"},
        "text": {"format": {"type": "json_object"}},
    }
    assert server.body.items() >= wanted.items()


@pytest.mark.parametrize(("api", "route"), [(None, "/v1/responses"), ("chat", "/v1/chat/completions")])
async def test_openai_itself_gets_the_responses_api_by_default(server, new_client, api, route):
    await new_client(base_url="http://api.openai.com/v1", proxy=server.url, api=api).ask("hi")
    assert server.seen[0].path == route


async def test_an_azure_deployment_without_the_responses_api_keeps_working(server, new_client):
    server.rule = lambda body: web.Response(status=404) if "input" in body else None
    client = new_client(type="azure")
    assert [await client.ask("hi") for _ in "12"] == ["fine", "fine"]
    assert [seen.path.rpartition("/")[2] for seen in server.seen] == [
        "responses",
        "completions",
        "completions",
    ]


async def test_every_route_is_found_from_the_addresses_in_azures_portal(server, new_models):
    models = new_models(
        new={"type": "azure", "base_url": f"{server.url}/openai/responses?api-version=2025-04-01-preview"},
        old={
            "type": "azure",
            "api": "responses",
            "base_url": f"{server.url}/openai/deployments/d?api-version=1",
        },
    )
    server.script({"data": [{"embedding": [1]}]})
    await models.embedding("new:e").embed(["a"])
    await models.client("old:d").ask("hi")
    assert [seen.path for seen in server.seen] == ["/openai/v1/embeddings", "/openai/v1/responses"]


NO_TOOLS_HERE = (
    "Function tools with reasoning_effort are not supported for m in /v1/chat/completions."
    " To use function tools, use /v1/responses or set reasoning_effort to 'none'."
)


async def test_a_gateway_that_takes_tools_only_without_reasoning(server, new_client):
    server.rule = lambda body: None if body.get("reasoning_effort") == "none" else refusal(400, NO_TOOLS_HERE)
    assert (await new_client().chat(LLMRequest([user("hi")], tools=[tool()]))).text_response == "fine"
    assert server.seen[-1].path == "/v1/chat/completions"


async def test_a_model_that_takes_tools_only_as_responses_moves_unless_the_owner_chose(server, new_client):
    server.rule = lambda body: refusal(400, NO_TOOLS_HERE) if "messages" in body else None
    request = LLMRequest([user("hi")], tools=[tool()])
    assert (await new_client().chat(request)).text_response == "fine"
    assert "reasoning" not in server.body
    with pytest.raises(ProviderAPIError, match='Set api = "responses"'):
        await new_client(api="chat").chat(request)
