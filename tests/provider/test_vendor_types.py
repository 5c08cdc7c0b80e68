"""Our requests, and the replies that the other tests script, against the types in the vendors' own SDKs."""

import io
import json
import wave
from collections.abc import Iterable
from types import UnionType
from typing import Any, Literal, Required, Union, get_args, get_origin

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from pydantic import BaseModel, TypeAdapter
from pydantic.alias_generators import to_camel
from typing_extensions import get_type_hints, is_typeddict

from core.llm import LLMRequest
from tests.files import PNG
from tests.provider import test_anthropic, test_gemini, test_responses
from tests.provider.stand_in import KEY, Stream, hello, next_step, tool_call, user

pytestmark = pytest.mark.slow

CHOICES = ["auto", "required", "none", {"type": "function", "function": {"name": "lookup"}}]


def fits(value, kind):
    """Stricter than pydantic, which ignores unknown keys here and does not look inside an Iterable."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType, Required):
        return any(fits(value, option) for option in arguments)
    if origin is Literal:
        return value in arguments
    if is_typeddict(kind):
        fields = get_type_hints(kind, include_extras=True)
        needed = {name for name, field in fields.items() if get_origin(field) is Required}
        if not isinstance(value, dict) or not needed <= value.keys() <= fields.keys():
            return False
        fields = get_type_hints(kind)
        return all(fits(item, fields[name]) for name, item in value.items())
    if origin is dict:
        return isinstance(value, dict)
    if origin is not None and issubclass(origin, Iterable):
        return isinstance(value, list) and all(fits(item, arguments[0]) for item in value)
    return kind is Any or isinstance(value, origin or kind)


@pytest.fixture
def rich_request(tmp_path):
    (picture := tmp_path / "a.png").write_bytes(PNG)
    linked = {"type": "image_url", "image_url": {"url": "https://example.invalid/a.png"}}
    messages = [
        {"role": "system", "content": "Be brief."},
        user("What is this?", images=[str(picture)]),
        {
            "role": "assistant",
            "tool_calls": [tool_call("a.b:0")],
            "reasoning_content": "hm",
            "provider_data": {"origin": "x:y"},
        },
        {"role": "tool", "tool_call_id": "a.b:0", "name": "lookup", "content": "", "images": [str(picture)]},
        {"role": "assistant", "content": "A hen."},
        user([{"type": "text", "text": "And this?"}, linked]),
    ]
    tools = [test_gemini.tool_of(schema) for schema, _ in test_gemini.SCHEMAS]
    return lambda choice: LLMRequest(messages, tools=tools, tool_choice=choice)


async def test_requests_to_openai(server, new_models, rich_request):
    from openai.types import EmbeddingCreateParams, ImageGenerateParams
    from openai.types.audio import SpeechCreateParams
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming as Params

    models = new_models(main={"temperature": 0.5, "max_tokens": 9})
    for choice in CHOICES:
        await models.client("main:m").chat(rich_request(choice))
        assert fits(server.body, Params)
    assert not fits(server.body | {"messages": [user("hi", images=[])]}, Params)

    server.script(
        {"data": [{"embedding": [1.0]}]}, web.Response(body=b"ID3"), {"data": [{"b64_json": "AAAA"}]}
    )
    await models.embedding("main:m").embed(["a"])
    assert fits(server.body, EmbeddingCreateParams)
    await models.speech("main:m").text_to_speech("a")
    assert fits(server.body, SpeechCreateParams)
    await models.image("main:m").text_to_image("a")
    assert fits(server.body, ImageGenerateParams)


async def test_requests_to_the_responses_api(server, new_client, rich_request):
    from openai.types.responses import ResponseStreamEvent
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming as Params

    TypeAdapter(list[ResponseStreamEvent]).validate_python(test_responses.EVENTS)
    form = {"type": "json_schema", "json_schema": {"name": "a", "schema": {"type": "object"}}}
    older = {"reasoning_effort": "low", "verbosity": "low", "response_format": form}
    client = new_client(api="responses", temperature=0.5, max_tokens=90, extra_body=older)
    server.script(Stream(test_responses.EVENTS))
    for request in [next_step(await client.chat(hello())), *map(rich_request, CHOICES)]:
        await client.chat(request)
        assert fits(server.body, Params)
    assert server.body["input"][1]["content"][1]["image_url"].startswith("data:image/png;base64,")
    assert not fits(server.body | {"max_tokens": 9}, Params)


async def test_speech_over_the_realtime_api(new_models):
    from openai.types.realtime import ResponseCreateEventParam

    seen = []

    async def realtime(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        seen.extend([request.query["model"], request.headers["Authorization"], await socket.receive_json()])
        for piece in ("AQI=", "AwQ="):
            await socket.send_json({"type": "response.output_audio.delta", "delta": piece})
        await socket.send_json({"type": "response.done", "response": {"status": "completed"}})
        await socket.receive()
        return socket

    app = web.Application()
    app.router.add_get("/v1/realtime", realtime)
    async with TestServer(app) as speaker:
        client = new_models(main={"base_url": str(speaker.make_url("/v1"))}).speech("main:gpt-realtime-x")
        record = await client.text_to_speech("Hello", voice="sage")
    assert seen[:2] == ["gpt-realtime-x", f"Bearer {KEY}"]
    assert fits(seen[2], ResponseCreateEventParam)
    assert seen[2]["response"]["audio"]["output"]["voice"] == "sage"
    with wave.open(io.BytesIO(await record.to_bytes())) as sound:
        assert (record.mime, sound.getframerate(), sound.readframes(9)) == (
            "audio/wav",
            24000,
            bytes([1, 2, 3, 4]),
        )


async def test_requests_to_anthropic(server, new_client, rich_request):
    from anthropic.types import Message, RawMessageStreamEvent
    from anthropic.types.message_create_params import MessageCreateParamsStreaming as Params

    TypeAdapter(list[RawMessageStreamEvent]).validate_python(test_anthropic.EVENTS)
    Message.model_validate(test_anthropic.WHOLE)
    client = new_client(type="anthropic", extra_body={"thinking": {"type": "adaptive"}})
    server.script(Stream(test_anthropic.EVENTS))
    for request in [next_step(await client.chat(hello())), *map(rich_request, CHOICES)]:
        await client.chat(request, stop="END")
        assert fits(server.body, Params)


async def test_requests_to_gemini(server, new_client, rich_request):
    from google.genai import types

    class Body(BaseModel, extra="forbid", alias_generator=to_camel):
        contents: list[types.Content]
        system_instruction: types.Content | None = None
        generation_config: types.GenerationConfig
        tools: list[types.Tool]
        tool_config: types.ToolConfig | None = None

    for event in test_gemini.EVENTS:
        types.GenerateContentResponse.model_validate_json(json.dumps(event))
    client = new_client(type="gemini", temperature=0.5, max_tokens=9)
    server.script(Stream(test_gemini.EVENTS))
    for request in [next_step(await client.chat(hello())), *map(rich_request, CHOICES)]:
        await client.chat(request, stop="END", top_p=0.5)
        body = Body.model_validate_json(json.dumps(server.body))
    assert body.contents[0].parts[1].inline_data.data == PNG
