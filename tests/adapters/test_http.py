import asyncio

import openai
import pytest
import tomlkit
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from adapters.http.answer import Answer
from core.llm import LLMResponse
from core.testing import call
from tests.adapters.fakes.http import FakeHttp
from tests.chatting import hold_model

PLUGIN = """
from core.plugin import BasePlugin, register

class Owls(BasePlugin):
    @register.tool(name="count", description="Count the owls", params={"type": "object", "properties": {}})
    async def count(self, event):
        return "three"
"""


@pytest.fixture
async def client(bot, stack, request):
    fake = FakeHttp()
    await fake.start(stack, request)
    await bot.configure(tomlkit.dumps({**fake.config, "adapters": {"api": fake.settings}}))
    return fake.client


def dialogue(*texts):
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]


async def ask(client, *texts, **options):
    completion = await client.chat.completions.create(model="any", messages=dialogue(*texts), **options)
    return ChatCompletion.model_validate(completion.to_dict()).choices[0].message.content


def roles(bot):
    return [message["role"] for message in bot.model.last.messages if message["role"] != "system"]


async def test_it_lists_its_model_and_wants_the_web_token(client):
    assert [model.id async for model in client.models.list()] == ["roost"]
    for name in ("roost", "org/other"):
        assert (await client.models.retrieve(name)).id == name
    with pytest.raises(openai.AuthenticationError):
        await ask(client.with_options(api_key="another"), "hello")


async def test_a_request_does_not_wait_for_more_messages(bot, client):
    await bot.configure("[chat]\ndebounce = 3600")
    assert await ask(client, "hello", timeout=30) == "re: hello"


async def test_a_client_that_resends_the_conversation_stays_in_one_chat(bot, client):
    first = await ask(client, "owls")
    await ask(client, "larks")
    assert "owls" not in bot.model.last.text
    await ask(client, "owls", first, "and then?")
    assert roles(bot) == ["user", "assistant", "user"]
    assert "larks" not in bot.model.last.text


async def test_an_unknown_history_opens_a_chat_that_is_told_of_it(bot, client):
    first = await ask(client, "owls")
    await ask(client, "owls", first, "first try")
    await ask(client, "owls", first, "second try")
    assert roles(bot) == ["user"]
    assert f"user: owls\nassistant: {first}" in bot.model.last.text
    assert "first try" not in bot.model.last.text


async def test_a_named_user_is_remembered_and_answered_in_turn(bot, client):
    answers = await asyncio.gather(*(ask(client, text, user="ann") for text in ("one", "two", "three")))
    assert answers == ["re: one", "re: two", "re: three"]
    assert roles(bot).count("user") == 3


async def test_each_request_that_is_refused_is_told_why(client):
    for _ in range(2):
        assert "longer than" in await ask(client, "x" * 100_001, user="ann")


async def test_a_user_may_have_the_bots_name(client):
    assert await ask(client, "hello", user="roost") == "re: hello"


@pytest.mark.parametrize("stream", [False, True])
async def test_every_step_of_a_turn_is_in_the_answer_once(bot, client, stream):
    await bot.install("owls", PLUGIN)
    thinking = call("count")
    thinking.text_response = "Let me count."
    bot.model.will(thinking, "There are three.")
    if stream:
        options = {"stream": True, "stream_options": {"include_usage": True}}
        events = await client.chat.completions.create(model="any", messages=dialogue("how many?"), **options)
        *chunks, usage = [ChatCompletionChunk.model_validate(chunk.to_dict()) async for chunk in events]
        assert (chunks[-1].choices[0].finish_reason, usage.choices) == ("stop", [])
        answer = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    else:
        answer = await ask(client, "how many?")
    assert answer == "Let me count.\n\nThere are three."


@pytest.mark.parametrize("stream", [False, True])
async def test_usage_adds_up_the_steps_of_this_turn(bot, client, stream):
    await bot.install("owls", PLUGIN)
    await ask(client, "earlier", user="ann")
    steps = [call("count"), LLMResponse("Three.")]
    for step, tokens in zip(steps, [(100, 7), (120, 3)], strict=True):
        step.input_tokens, step.output_tokens = tokens
    bot.model.will(*steps)
    options = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
    got = await client.chat.completions.create(model="any", messages=dialogue("count"), user="ann", **options)
    usage = ([chunk async for chunk in got][-1] if stream else got).usage
    assert (usage.prompt_tokens, usage.completion_tokens, usage.total_tokens) == (220, 10, 230)


def test_a_step_that_is_delivered_after_the_next_one_began_is_not_repeated():
    answer = Answer(streams=True)
    answer.stream("One.")
    answer.start_step()
    answer.stream("Tw")
    answer.add("One.", was_streamed=True)
    answer.stream("Two")
    answer.add("Two.", was_streamed=True)
    assert answer.text == "One.\n\nTwo."


@pytest.fixture
async def release(bot):
    """The model's next answer waits for this."""
    release = hold_model(bot, "late")
    yield release
    release.set()


@pytest.mark.parametrize("stream", [False, True])
async def test_a_turn_that_takes_too_long_is_an_error(bot, client, release, stream):
    await bot.configure("[adapters.api]\ntimeout = 0.05")

    async def read():
        return [chunk async for chunk in await request]

    request = client.chat.completions.create(model="any", messages=dialogue("slow"), stream=stream)
    with pytest.raises(openai.APIError, match="did not finish"):
        await read()


async def test_a_client_is_told_not_to_repeat_a_slow_request_and_may_ask_for_its_answer(bot, client, release):
    await bot.configure("[adapters.api]\ntimeout = 0.2")
    with pytest.raises(openai.InternalServerError) as failure:
        await ask(client.with_options(max_retries=2), "slow")
    assert failure.value.request.headers["x-stainless-retry-count"] == "0"
    release.set()
    await bot.settle()
    assert await ask(client, "slow") == "late"
    assert len(bot.model.requests) == 1


async def test_a_request_that_its_client_gave_up_on_and_repeats_is_one_turn(bot, client, release):
    with pytest.raises(openai.APITimeoutError):
        await ask(client.with_options(max_retries=1, timeout=0.2), "slow")
    release.set()
    assert await ask(client, "slow") == "late"
    assert len(bot.model.requests) == 1
    assert await ask(client, "slow") == "re: slow"


async def test_equal_requests_of_callers_who_wait_are_separate_turns(bot, client):
    await asyncio.gather(ask(client, "same"), ask(client, "same"))
    assert len(bot.model.requests) == 2


async def test_the_answer_to_a_caller_who_hung_up_is_not_given_to_the_next(client, release):
    options = {"model": "any", "user": "ann", "stream": True}
    await (await client.chat.completions.create(messages=dialogue("slow"), **options)).close()
    following = await client.chat.completions.create(messages=dialogue("quick"), **options)
    release.set()
    assert "".join([chunk.choices[0].delta.content or "" async for chunk in following]) == "re: quick"


async def test_without_trust_the_allow_list_applies_to_the_user(bot, client):
    await bot.configure('[adapters.api]\ntrusted = false\nallow = ["ann"]')
    assert await ask(client, "hello", user="ann") == "re: hello"
    with pytest.raises(openai.PermissionDeniedError, match="allow"):
        await ask(client, "hello", user="bob")


@pytest.mark.parametrize(
    ("messages", "problem"),
    [
        ([], "messages"),
        (dialogue("a", "b"), "the last message"),
        (dialogue(" "), "the last message"),
        (dialogue([{"type": "image_url", "image_url": {"url": __file__}}]), "address or a data URL"),
        (dialogue([{"type": "file", "file": {"file_data": __file__}}]), "file_data"),
    ],
)
async def test_a_bad_request_is_explained(bot, client, messages, problem):
    with pytest.raises(openai.BadRequestError, match=problem):
        await client.chat.completions.create(model="any", messages=messages)
    assert bot.model.requests == []


async def test_a_name_that_cannot_be_a_chats_and_a_body_that_is_no_json_are_explained(client):
    with pytest.raises(openai.BadRequestError, match="without a slash"):
        await ask(client, "hello", user="org/ann")
    with pytest.raises(openai.BadRequestError, match="not JSON"):
        await client.post("/chat/completions", cast_to=object, content=b"[" * 100_000)


async def test_while_the_bot_stops_a_request_is_refused_and_not_given_an_empty_answer(bot, client):
    go = hold_model(bot, "slow")
    begun = asyncio.create_task(ask(client, "one", user="ann"))
    await bot.until(lambda: bot.model.requests)
    behind = asyncio.create_task(ask(client, "two", user="ann"))
    host = bot.app.host
    await bot.until(lambda: len(host.platforms.running["api"].adapter._exchanges) == 2)
    stopping = asyncio.create_task(bot.stop())
    await bot.until(lambda: host.lifecycle.is_closing)
    with pytest.raises(openai.InternalServerError, match="stopping") as late:
        await ask(client, "three")
    assert late.value.response.headers["Retry-After"] == "1"
    go.set()
    assert await begun == "slow"
    with pytest.raises(openai.InternalServerError, match="Try again"):
        await behind
    await stopping
    await bot.start()
    await bot.settle()
    assert len(bot.model.requests) == 1
