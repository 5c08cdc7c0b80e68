import asyncio
import json

import pytest
from aiohttp import web

from core.llm import LLMRequest, ProviderAPIError
from tests.provider.stand_in import (
    HANG,
    KEY,
    Stream,
    delta,
    event,
    hello,
    next_step,
    refusal,
    says,
    tool,
    tool_call,
    user,
)


def fragment(arguments="", name=None, **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def called(response):
    return [(call["function"]["name"], call["function"]["arguments"]) for call in response.tool_calls]


async def test_settings_and_options_reach_the_request(server, new_client):
    own = {"temperature": 0.2, "extra_body": {"top_k": 4}, "headers": {"X-Title": "Roost"}}
    client = new_client(temperature=1, max_tokens=50, models={"m": own})
    response = await client.chat(hello(), max_tokens=7)
    assert (response.text_response, response.model, response.finish_reason) == ("fine", "main:m", "stop")
    assert server.body == {
        "model": "m",
        "messages": [user("hi")],
        "stream": True,
        "stream_options": {"include_usage": True},
        "temperature": 0.2,
        "max_tokens": 7,
        "top_k": 4,
    }
    assert server.seen[0].headers.items() >= {"Authorization": f"Bearer {KEY}", "X-Title": "Roost"}.items()


A, B = '{"x": 1}', '{"y": 2}'


@pytest.mark.parametrize(
    "fragments",
    [
        pytest.param(
            [fragment(A[:3], "a", id="1"), fragment(A[3:], id=""), fragment(B, "b", id="2")], id="no index"
        ),
        pytest.param([fragment(A, "a", id="1", index=0), fragment(B, "b", id="2", index=0)], id="one index"),
        pytest.param([fragment(A, "a"), fragment(B[:2], "b"), fragment(B[2:])], id="no ids"),
        pytest.param([fragment(A, "a", id="1", index=0), fragment(B, "b", id="1", index=1)], id="one id"),
        pytest.param([fragment({"x": 1}, "a", id="1"), fragment({"y": 2}, "b", id="2")], id="objects"),
        pytest.param([fragment(None, id=None), fragment(A, "a"), fragment(B, "b")], id="nulls first"),
        pytest.param([fragment("{}", "a", id="1"), fragment(A), fragment(B, "b")], id="empty braces first"),
        pytest.param(
            [fragment(A[:3], "a", id="1"), fragment(A[3:], "a", id="1"), fragment(B, "b")], id="name repeated"
        ),
        pytest.param(
            [fragment("", "a", id="1", index=0), fragment(B, "b", id="2", index=1), fragment(A, index=0)],
            id="interleaved",
        ),
    ],
)
async def test_fragments_become_whole_calls_with_distinct_ids(server, client, fragments):
    server.script(Stream([*fragments, delta("stop")]))
    response = await client.chat(hello())
    assert [(name, json.loads(text)) for name, text in called(response)] == [("a", {"x": 1}), ("b", {"y": 2})]
    assert len({call["id"] for call in response.tool_calls} - {""}) == 2
    assert response.finish_reason == "tool_calls"


async def test_one_tool_called_twice_without_ids_or_indexes(server, client):
    server.script(Stream([fragment(A, "a"), fragment(B, "a"), delta("stop")]))
    assert called(await client.chat(hello())) == [("a", A), ("a", B)]


async def test_an_id_that_the_history_has_is_not_given_out_again(server, client):
    server.script(*(Stream([fragment("", "a", id="call_0"), delta("tool_calls")]) for _ in range(2)))
    first = await client.chat(hello())
    second = await client.chat(next_step(first))
    assert first.tool_calls == [tool_call("call_0", "a", "{}")]
    assert second.tool_calls[0]["id"] != "call_0"


async def test_cut_off_arguments_reach_the_caller_but_do_not_go_back(server, client):
    server.script(Stream([fragment('{"x": ', "a", id="1"), delta("length")]))
    response = await client.chat(hello())
    assert called(response) == [("a", '{"x":')]
    await client.chat(next_step(response))
    assert server.body["messages"][1]["tool_calls"] == [tool_call("1", "a", "{}")]


async def test_an_untidy_stream_arrives_whole_and_is_counted(server, client):
    usage = {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}}
    split = 'data:{"choices": [{"delta":\r\ndata: {"content": "é!"}}]}\r\n\r\n'.encode()
    steps = [b": keep-alive\n\n", {"choices": []}, {"choices": [{"delta": None}]}, b"data: ping\n"]
    steps += [delta(content="caf"), *(bytes([byte]) for byte in split), delta("stop"), {"usage": usage}]
    server.script(Stream(steps, content_type="application/json"))
    response = await client.chat(hello())
    assert response.text_response == "café!"
    assert (response.input_tokens, response.output_tokens, response.cached_tokens) == (9, 2, 4)


@pytest.mark.parametrize("stream", [True, False])
async def test_plain_json_is_read_whatever_was_asked_for(server, new_client, stream):
    message = {"content": "Both.", "tool_calls": [tool_call("", "a", ""), tool_call("", "a", None)]}
    body = json.dumps({"choices": [{"message": message}]})
    server.script(web.Response(text=f"\n\n{body}", content_type="text/event-stream"))
    response = await new_client(stream=stream).chat(hello())
    assert (response.text_response, called(response)) == ("Both.", [("a", "{}"), ("a", "{}")])
    assert ("stream" in server.body, "stream_options" in server.body) == (stream, stream)


@pytest.mark.slow
async def test_a_finished_answer_counts_though_the_stream_stays_open(server, client):
    server.script(Stream([delta(content="Done."), delta("stop"), HANG]))
    assert await client.ask("hi") == "Done."
    assert len(server.seen) == 1


async def test_text_is_shown_as_it_comes_without_the_thinking(server, client):
    shown, seen = [], asyncio.Event()

    def on_text(text):
        shown.append(text)
        seen.set()

    pieces = [delta(content=piece) for piece in ("<thi", "nk>plan</th", "ink>Hel")]
    server.script(Stream([*pieces, seen.wait, delta(content="lo"), delta("stop")]))
    response = await client.chat(hello(), on_text=on_text)
    assert shown == ["Hel", "Hello"]
    assert (response.text_response, response.reasoning_content) == ("Hello", "plan")


async def test_chat_stream_yields_each_piece_once(server, client):
    pieces, seen = [], asyncio.Event()
    server.script(Stream([delta(content="One"), seen.wait, delta(content=" <"), delta("stop")]))
    async for piece in client.chat_stream(hello()):
        pieces.append(piece.delta_text)
        seen.set()
    assert (pieces[0], "".join(pieces)) == ("One", "One <")


async def test_an_answer_of_reasoning_alone_is_empty_and_is_not_sent_back(server, client):
    server.script(Stream([delta(content=None, reasoning_content="hm"), delta("length")]))
    response = await client.chat(hello())
    assert (response.text_response, response.reasoning_content, response.finish_reason) == (
        "",
        "hm",
        "length",
    )
    await client.chat(next_step(response))
    assert server.body["messages"] == [user("hi")]


async def test_half_an_emoji_is_adapted_and_a_split_one_is_joined(server, client):
    server.script(says("\ud83d", "\ude00 and \ud83d"))
    assert await client.ask("broken \ud83d") == "😀 and \ufffd"
    assert server.body["messages"] == [user("broken \ufffd")]


SIGNED = {"google": {"thought_signature": "c2ln"}}
DETAIL = {"type": "reasoning.text", "index": 0}


@pytest.mark.parametrize(
    ("deltas", "fields"),
    [
        ([{"reasoning_content": "a"}, {"reasoning_content": "b"}], {"reasoning_content": "ab"}),
        ([{"reasoning": "a"}], {"reasoning": "a"}),
        (
            [
                {"reasoning_details": [DETAIL | piece]}
                for piece in ({"text": "a"}, {"text": "b"}, {"signature": "s"})
            ],
            {"reasoning_details": [DETAIL | {"text": "ab", "signature": "s"}]},
        ),
        ([{"content": "<think>a</think>"}], {}),
    ],
)
async def test_reasoning_goes_back_as_it_came_and_only_to_its_own_model(server, new_models, deltas, fields):
    models = new_models(main={})
    call = fragment("{}", "lookup", id="1", extra_content=SIGNED)
    server.script(Stream([*(delta(**fields) for fields in deltas), call, delta("tool_calls")]))
    request = next_step(await models.client("main:m").chat(hello()))
    plain = {"role": "assistant", "content": None, "tool_calls": [tool_call("1")]}

    await models.client("main:other").chat(request)
    assert server.body["messages"][1] == plain
    await models.client("main:m").chat(request)
    assert server.body["messages"][1] == plain | fields | {
        "tool_calls": [tool_call("1") | {"extra_content": SIGNED}]
    }


def assistant(body):
    return body["messages"][1]


@pytest.mark.parametrize(
    ("complaint", "adapted"),
    [
        ("Unrecognized request argument supplied: stream_options", lambda body: "stream_options" not in body),
        (
            "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
            lambda body: (body.get("max_tokens"), body.get("max_completion_tokens")) == (None, 9),
        ),
        ("Unsupported value: 'temperature' does not support 0.5", lambda body: "temperature" not in body),
        (
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
            lambda body: body["messages"][3].get("reasoning_content") == " ",
        ),
        (
            "property 'reasoning_content' is unsupported",
            lambda body: "reasoning_content" not in assistant(body),
        ),
        (
            "Function call is missing a thought_signature in functionCall parts.",
            lambda body: "extra_content" in assistant(body)["tool_calls"][0],
        ),
        (
            "Tool call id was a.b:0 but must be a-z, A-Z, 0-9, with a length of 9.",
            lambda body: (
                len(body["messages"][2]["tool_call_id"]) == 9
                and body["messages"][2]["tool_call_id"] == assistant(body)["tool_calls"][0]["id"]
            ),
        ),
        ("library/gemma does not support tools", lambda body: "tools" not in body),
        (
            "Unknown name \"additionalProperties\" at 'tools[0].function_declarations[0].parameters'",
            lambda body: "parameters" not in body["tools"][0]["function"],
        ),
    ],
)
async def test_after_a_refusal_every_request_is_adapted(server, new_client, complaint, adapted):
    client = new_client(max_tokens=9, temperature=0.5)
    messages = [
        user("hi"),
        {"role": "assistant", "reasoning_content": "hm", "tool_calls": [tool_call("a.b:0")]},
        {"role": "tool", "tool_call_id": "a.b:0", "content": "found"},
        {"role": "assistant", "content": "Here."},
        user("thanks"),
    ]
    server.script(refusal(400, complaint))
    for _ in range(2):
        await client.chat(LLMRequest(messages, tools=[tool(additionalProperties=False)]))
    assert [adapted(seen.body) for seen in server.seen] == [False, True, True]


async def test_the_callers_messages_are_left_alone(server, new_models):
    messages = [user([{"type": "text", "text": "hi"}], images=["gone.png"], provider_data={"a": 1})]
    before = event(messages)
    models = new_models(a={}, b={"type": "anthropic"}, c={"type": "gemini"})
    for name in "abc":
        await models.client(f"{name}:m").chat(LLMRequest(messages))
    assert event(messages) == before
    assert server.seen[0].body["messages"] == [user("hi\n[image not shown]")]


async def test_a_call_of_nothing_but_nulls_is_no_call(server, client):
    server.script(Stream([delta(content="hi"), fragment(None, id=None, index=0), delta("stop")]))
    assert called(await client.chat(hello())) == []


@pytest.mark.parametrize(("name", "kept"), [(None, "unnamed"), ("a.b c", "a_b_c"), ("x" * 80, "x" * 64)])
async def test_a_made_up_tool_name_goes_back_in_a_form_that_providers_take(server, client, name, kept):
    server.script(Stream([fragment("{}", name, id="1"), delta("stop")]))
    await client.chat(next_step(await client.chat(hello())))
    assert server.body["messages"][1]["tool_calls"][0]["function"]["name"] == kept


@pytest.mark.parametrize("data", [b'{"message": "overloaded"}', b"overloaded"])
async def test_an_event_named_error_is_a_failure_whatever_it_holds(server, new_client, data):
    server.script(Stream([delta(content="two words"), b"event: error\ndata: %s\n\ndata: [DONE]\n\n" % data]))
    with pytest.raises(ProviderAPIError, match="overloaded"):
        await new_client(retries=0).chat(hello())


@pytest.mark.parametrize(("usage", "counts"), [(None, (100, 10)), ({"prompt_tokens": "7"}, (7, 10))])
async def test_tokens_that_are_not_reported_are_estimated(server, client, usage, counts):
    server.script(Stream([delta("stop", content="b" * 40) | {"usage": usage}]))
    response = await client.chat(LLMRequest([user("a" * 400)]))
    assert (response.input_tokens, response.output_tokens) == counts


@pytest.mark.parametrize(
    "complaint", ["System role not supported", "Developer instruction is not enabled for models/gemma"]
)
async def test_a_model_without_a_system_role_gets_the_prompt_from_the_user(server, new_client, complaint):
    server.script(refusal(400, complaint))
    await new_client().chat(LLMRequest([{"role": "system", "content": "Be brief."}, user("hi")]))
    assert server.seen[-1].body["messages"] == [{"role": "user", "content": "Be brief.\n\nhi"}]
