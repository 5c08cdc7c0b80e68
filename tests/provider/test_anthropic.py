import asyncio

import pytest

from core.llm import LLMRequest, ProviderAPIError
from tests.files import PNG
from tests.provider.stand_in import KEEP_ALIVE, Stream, delta, hello, next_step, refusal, tool_call, user

CACHED = {"cache_control": {"type": "ephemeral"}}
THOUGHT = {"type": "thinking", "thinking": "Let me look.", "signature": "c2ln"}
REDACTED = {"type": "redacted_thinking", "data": "opaque"}
TEXT = {"type": "text", "text": "One moment."}
USE = {"type": "tool_use", "id": "toolu_1", "name": "lookup", "input": {"q": "hen"}}
USAGE = {
    "input_tokens": 5,
    "cache_read_input_tokens": 90,
    "cache_creation_input_tokens": 5,
    "output_tokens": 1,
}
MESSAGE = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": USAGE}


def block(index, start, *deltas):
    yield {"type": "content_block_start", "index": index, "content_block": start}
    yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop", "index": index}


EVENTS = [
    {"type": "message_start", "message": MESSAGE},
    *block(
        0,
        THOUGHT | {"thinking": "", "signature": ""},
        {"type": "thinking_delta", "thinking": "Let me look."},
        {"type": "signature_delta", "signature": "c2ln"},
    ),
    *block(1, TEXT | {"text": ""}, {"type": "text_delta", "text": "One moment."}),
    *block(2, REDACTED),
    *block(
        3,
        USE | {"input": {}},
        *({"type": "input_json_delta", "partial_json": p} for p in ('{"q":', '"hen"}')),
    ),
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 20}},
    {"type": "message_stop"},
]
WHOLE = MESSAGE | {
    "content": [THOUGHT, TEXT, REDACTED, USE],
    "stop_reason": "tool_use",
    "usage": USAGE | {"output_tokens": 20},
}


@pytest.fixture
def client(new_client):
    return new_client(type="anthropic", extra_body={"thinking": {"type": "enabled", "budget_tokens": 10_000}})


@pytest.mark.parametrize("reply", [Stream(EVENTS), WHOLE], ids=["streamed", "whole"])
async def test_a_tool_call_goes_back_with_its_thinking_in_place(server, client, reply):
    server.script(reply)
    response = await client.chat(hello())
    assert (response.text_response, response.reasoning_content) == ("One moment.", "Let me look.")
    assert response.tool_calls == [tool_call("toolu_1", "lookup", '{"q":"hen"}')]
    assert (response.input_tokens, response.cached_tokens, response.output_tokens) == (100, 90, 20)
    assert response.cache_write_tokens == 5

    await client.chat(next_step(response))
    assert server.body["messages"][1:] == [
        {"role": "assistant", "content": [THOUGHT, TEXT, REDACTED, USE]},
        user([{"type": "tool_result", "tool_use_id": "toolu_1", "content": "found"} | CACHED]),
    ]
    assert server.body["max_tokens"] > 10_000


async def test_a_chat_from_another_provider_has_legal_ids_and_no_foreign_reasoning(
    server, client, new_client
):
    calls = [tool_call("functions.lookup:0"), tool_call("functions_lookup_0")]
    server.script(Stream([delta(reasoning_content="private", tool_calls=calls), delta("tool_calls")]))
    await client.chat(next_step(await new_client("kimi").chat(hello())))
    _, assistant, results = server.body["messages"]
    ids = [use["id"] for use in assistant["content"]]
    assert ids == [result["tool_use_id"] for result in results["content"]]
    assert len({call_id for call_id in ids if call_id.isidentifier()}) == 2
    assert "private" not in str(server.body)


async def test_a_turn_whose_thinking_is_refused_is_finished_without(server, client):
    server.script(WHOLE, refusal(400, "messages.1.content.0: Invalid `signature` in `thinking` block"))
    assert (await client.chat(next_step(await client.chat(hello())))).text_response == "fine"
    assert "thinking" not in str(server.body)


async def test_the_user_starts_and_roles_alternate_and_nothing_is_blank(server, client):
    said = [
        ("system", "Be brief."),
        ("assistant", "Morning!"),
        ("user", "a"),
        ("assistant", " "),
        ("system", "9:00"),
    ]
    await client.chat(LLMRequest([{"role": role, "content": text} for role, text in said]))
    assert server.body["system"] == [{"type": "text", "text": "Be brief."} | CACHED]
    assert [(m["role"], [part["text"] for part in m["content"]]) for m in server.body["messages"]] == [
        ("user", ["[start of the chat]"]),
        ("assistant", ["Morning!"]),
        ("user", ["a", "9:00"]),
    ]


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ([{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}], "Overloaded"),
        ([], "cut off"),
    ],
)
async def test_an_unfinished_stream_is_a_passing_failure(server, new_client, ending, words):
    server.script(Stream(EVENTS[:7] + ending))
    with pytest.raises(ProviderAPIError, match=words) as caught:
        await new_client(type="anthropic", retries=0).chat(hello())
    assert caught.value.kind == "unavailable"


async def test_a_refused_thinking_budget_becomes_adaptive_thinking(server, client):
    server.script(refusal(400, '"thinking.type.enabled" is not supported. Use "thinking.type.adaptive".'))
    assert [await client.ask("hi") for _ in "12"] == ["fine", "fine"]
    assert [seen.body["thinking"] for seen in server.seen[1:]] == [{"type": "adaptive"}] * 2


async def test_only_the_current_turns_thinking_goes_back(server, client, tmp_path):
    (picture := tmp_path / "a.png").write_bytes(PNG)
    server.script(WHOLE)
    turn = next_step(await client.chat(hello())).message_dicts()
    await client.chat(LLMRequest([*turn, *turn[:-1], turn[-1] | {"images": [str(picture)]}]))
    assert [THOUGHT in m["content"] for m in server.body["messages"] if m["role"] == "assistant"] == [
        False,
        True,
    ]


@pytest.mark.slow
async def test_pings_during_unseen_thinking_are_signs_of_life_up_to_a_limit(server, new_client):
    client = new_client(type="anthropic", retries=0, timeout=0.25)
    pings = [{"type": "ping"}, lambda: asyncio.sleep(0.02)] * 25
    server.script(Stream([*EVENTS[:2], *pings, *EVENTS[2:]]), Stream([*EVENTS[:2], KEEP_ALIVE]))
    assert await client.ask("hi") == "One moment."
    with pytest.raises(ProviderAPIError, match="silent"):
        await client.ask("hi")


async def test_the_cache_is_marked_where_the_history_ends_and_where_it_ended_before(server, client):
    said = [{"role": ("user", "assistant")[number % 2], "content": str(number)} for number in range(7)]
    await client.chat(LLMRequest(said))
    blocks = [block for message in server.body["messages"] for block in message["content"]]
    assert [block["text"] for block in blocks if "cache_control" in block] == ["3", "5", "6"]
