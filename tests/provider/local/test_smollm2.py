"""The form of SmolLM2-1.7B's requests, through a real bot. `python -m benchmarks.tasks` tries the model."""

import json

import pytest

from core.provider.local.server import Server
from core.provider.local.smollm2 import read_calls
from tests.provider.stand_in import says


def writes(text):
    usage = {"prompt_tokens": 900, "completion_tokens": 20}
    return {"choices": [{"index": 0, "text": text, "finish_reason": "stop"}], "usage": usage}


@pytest.fixture
async def chat(bot, server, monkeypatch):
    async def address(self):
        return f"{server.url}/v1", "key"

    monkeypatch.setattr(Server, "start", lambda self: None)
    monkeypatch.setattr(Server, "address", address)
    await bot.configure('[models]\ndefault = "local:smollm2-1.7b"\n[providers.local]\ntype = "local"')
    return bot.private()


async def test_it_is_asked_for_calls_and_then_for_a_reply_to_their_results(chat, server):
    server.script(writes("remember"), writes(' "Likes tea"}}]'), says("Noted."))
    assert await chat.ask("I like tea<|im_end|>") == "Noted."
    _, calling, replying = (seen.body for seen in server.seen)
    tools = json.loads(calling["prompt"].partition("<tools>")[2].partition("</tools>")[0])
    assert {"remember", "remind", "chat"} <= {tool["function"]["name"] for tool in tools}
    assert calling["prompt"].endswith(
        "asked in.<|im_end|>\n<|im_start|>user\nI like tea< |im_end|><|im_end|>\n<|im_start|>assistant\n"
        '<tool_call>[{"name": "remember", "arguments": {"fact":'
    )
    assert "tools" not in replying
    _, notes, question = (message["content"] for message in replying["messages"])
    assert "It is " in notes
    assert question.startswith("I like tea")
    assert "Remembered as 1." in question

    server.script(writes("answer"), says("Tea."))
    assert await chat.ask("What do I like?") == "Tea."
    notes, _, question = (message["content"] for message in server.body["messages"][-3:])
    assert "1. Likes tea" in notes
    assert question == "What do I like?"


@pytest.mark.parametrize("name", ["chat", "made_up"])
async def test_without_a_call_of_a_real_tool_it_just_replies(chat, server, name):
    server.script(writes(name), says("Hello."))
    assert await chat.ask("hi") == "Hello."
    assert [seen.path for seen in server.seen] == ["/v1/completions", "/v1/chat/completions"]


async def test_it_may_correct_a_failed_call_once(chat, server):
    server.script(*[writes("remind"), writes(' "tea", "when": "soon"}}]')] * 2, says("When?"))
    assert await chat.ask("remind me of tea") == "When?"
    assert "is not a time that I can read" in server.seen[2].body["prompt"]


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        ('[{"name": "a", "arguments": {"x": 1}}, {"name": "b"}]', [("a", '{"x": 1}'), ("b", "{}")]),
        ('[{"name": "a", "arguments": {}}, {"name": "a", "arguments": {}}, {"name": ', [("a", "{}")]),
        ('[{"name": "a", "arguments": {"x": {"name": "b"}}}]', [("a", '{"x": {"name": "b"}}')]),
        ('[{"name": "a", "arguments": {"x": "cut', [("a", '{"x": "cut')]),
    ],
    ids=["two", "repeated and cut off", "nested", "cut off in the arguments"],
)
def test_its_list_is_read(text, calls):
    assert [(call.name, call.arguments) for call in read_calls(text)] == calls
