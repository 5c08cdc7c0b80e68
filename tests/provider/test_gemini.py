import pytest

from core.llm import LLMRequest, ProviderAPIError
from tests.provider.stand_in import Stream, gemini, hello, next_step, refusal, tool

USAGE = {
    "promptTokenCount": 9,
    "candidatesTokenCount": 3,
    "thoughtsTokenCount": 4,
    "cachedContentTokenCount": 2,
}
CALL = {"functionCall": {"name": "lookup", "args": {"q": "hen"}}}
EVENTS = [
    gemini({"text": "Let me look.", "thought": True}, {"text": "One moment."}, finish=None),
    gemini(CALL | {"thoughtSignature": "c2ln"}, CALL) | {"usageMetadata": USAGE},
]
STRING = {"type": "string"}
NODE = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}, "additionalProperties": False}
SCHEMAS = [
    ({"type": "array"}, {"type": "array", "items": STRING}),
    ({"type": ["object", "null"], "additionalProperties": True}, {"type": "object", "nullable": True}),
    (
        {"anyOf": [{"type": "integer", "exclusiveMinimum": 0}, {"type": "null"}], "description": "Count."},
        {"type": "integer", "nullable": True, "description": "Count."},
    ),
    ({"type": ["string", "number"]}, {"anyOf": [STRING, {"type": "number"}]}),
    ({"enum": [1, 2]}, {"type": "integer", "description": "One of: 1, 2."}),
    ({"const": "on", "format": "uri"}, {"type": "string", "enum": ["on"]}),
    (True, STRING),
    ({"allOf": [{"$ref": "#/$defs/Node"}]}, {"type": "object", "properties": {"next": {"type": "object"}}}),
    (
        {"items": {"properties": {"additionalProperties": STRING, "type": {}}, "required": ["type", "lost"]}},
        {
            "type": "array",
            "items": {
                "type": "object",
                "properties": {"additionalProperties": STRING, "type": STRING},
                "required": ["type"],
            },
        },
    ),
]


def tool_of(schema):
    return tool(properties={"x": schema}, additionalProperties=False, **{"$defs": {"Node": NODE}})


@pytest.fixture
def client(new_client):
    return new_client(type="gemini")


def signatures(body):
    return [part.get("thoughtSignature") for part in body["contents"][1]["parts"] if "functionCall" in part]


async def test_calls_go_back_signed_and_results_name_their_tool(server, client):
    server.script(Stream(EVENTS))
    response = await client.chat(hello())
    assert (response.text_response, response.reasoning_content) == ("One moment.", "Let me look.")
    assert (response.input_tokens, response.output_tokens, response.cached_tokens) == (9, 7, 2)

    await client.chat(next_step(response))
    assert signatures(server.body) == ["c2ln", None]
    assert server.body["contents"][2]["parts"] == [
        {"functionResponse": {"id": call["id"], "name": "lookup", "response": {"output": "found"}}}
        for call in response.tool_calls
    ]


async def test_a_foreign_or_refused_signature_is_replaced(server, client, new_client):
    server.script(Stream(EVENTS), refusal(400, "Corrupted thought signature."))
    request = next_step(await client.chat(hello()))
    for model in (client, new_client("other", type="gemini")):
        await model.chat(request)
        assert signatures(server.body) == ["skip_thought_signature_validator", None]


async def test_settings_join_the_owners_generation_config(server, new_client):
    thinking = {"thinkingConfig": {"thinkingBudget": 0}}
    client = new_client(
        "models/m", type="gemini", stream=False, max_tokens=9, extra_body={"generationConfig": thinking}
    )
    await client.ask("hi", temperature=0)
    assert server.seen[0].path == "/v1beta/models/m:generateContent"
    assert server.body["generationConfig"] == thinking | {"maxOutputTokens": 9, "temperature": 0}


@pytest.mark.parametrize(("schema", "adapted"), SCHEMAS)
async def test_schemas_are_adapted_on_both_of_googles_apis(server, client, new_client, schema, adapted):
    request = LLMRequest(hello().messages, tools=[tool_of(schema)])
    wanted = {"type": "object", "properties": {"x": adapted}}
    await client.chat(request)
    assert server.body["tools"][0]["functionDeclarations"][0]["parameters"] == wanted
    await new_client(base_url=f"{server.url}/v1beta/openai").chat(request)
    assert server.body["tools"][0]["function"]["parameters"] == wanted
    await new_client().chat(request)
    assert server.body["tools"] == [tool_of(schema)]


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ({"promptFeedback": {"blockReason": "SAFETY"}}, "refused"),
        (gemini(finish="PROHIBITED_CONTENT"), "refused"),
        (gemini(finish="MALFORMED_FUNCTION_CALL"), "unavailable"),
    ],
)
async def test_a_withheld_answer_is_a_failure(server, new_client, reply, kind):
    server.script(Stream([reply]))
    with pytest.raises(ProviderAPIError) as caught:
        await new_client(type="gemini", retries=0).chat(hello())
    assert caught.value.kind == kind
