import socket
from email.utils import formatdate
from time import time as epoch

import pytest
from aiohttp import web

from core.llm import ProviderAPIError
from tests.provider.stand_in import CUT, HANG, KEEP_ALIVE, KEY, Stream, delta, hello, refusal


async def failure_of(client):
    with pytest.raises(ProviderAPIError) as caught:
        await client.chat(hello())
    return caught.value


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (lambda: refusal(500, "boom"), "unavailable", "main:m: HTTP 500: boom."),
        (lambda: refusal(429, "Too many tokens per minute"), "unavailable", "per minute"),
        (lambda: refusal(429, code="insufficient_quota"), "key", "credit"),
        (lambda: refusal(401), "key", "api_key under [providers.main]"),
        (lambda: refusal(400, "API key not valid. Please pass a valid API key."), "key", "not valid"),
        (lambda: refusal(400, "no such option"), "refused", "no such option"),
        (lambda: refusal(404), "refused", "/v1/chat/completions. Check the model's name"),
        (lambda: web.Response(status=308, headers={"Location": "/v2"}), "refused", "moved to /v2"),
        (lambda: web.Response(status=502, text="<h1>Bad Gateway</h1>"), "unavailable", "502: Bad Gateway."),
        (lambda: {"error": {"code": 429, "message": "slow down"}}, "unavailable", "HTTP 429: slow down"),
        (lambda: {"error": {"code": "400", "message": "never"}}, "refused", "never"),
        (lambda: {"error": "just text"}, "unavailable", "just text"),
        (lambda: Stream([delta(content="Two"), {"error": {"message": "gone"}}]), "unavailable", "gone"),
        (lambda: Stream([delta(content="Two"), delta("error")]), "unavailable", "broke off"),
        (lambda: Stream([delta(content="Two")]), "unavailable", "cut off"),
        (lambda: Stream([delta(content="Two"), CUT]), "unavailable", "connection broke"),
        (lambda: Stream([b'data: {"choi\n\n', delta("stop")]), "unavailable", "not JSON"),
        (lambda: Stream([b"data: [DONE]\n\n"]), "unavailable", "empty"),
        (lambda: web.Response(), "unavailable", "empty"),
        (lambda: {"choices": []}, "unavailable", "empty"),
        (lambda: {"choices": [{"message": 7}]}, "unavailable", "Cannot read"),
        (lambda: web.Response(text="<html>Welcome</html>"), "unavailable", "Check base_url"),
    ],
)
async def test_a_failure_has_its_kind_and_reason(server, new_client, reply, kind, words):
    server.script(reply())
    error = await failure_of(new_client(retries=0))
    assert error.kind == kind
    assert words in str(error)


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens."),
        (400, "prompt is too long: 210000 tokens > 200000 maximum"),
        (400, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."),
        (400, "the request exceeds the available context size, try increasing it"),
        (400, "Please reduce the length of the messages or completion."),
        (400, "Range of input length should be [1, 30720]"),
        (400, "Your request exceeded model token limit: 8192"),
        (400, "This model's maximum prompt length is 131072 but the request contains 140000 tokens."),
        (400, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096"),
        (400, "Input exceeds the maximum length"),
        (400, "The total number of tokens exceeds the limit"),
        (400, "Token limit exceeded"),
        (400, "Prompt 超长"),
        (413, "no"),
        (500, "Context size has been exceeded."),
    ],
)
async def test_too_long_is_recognised_and_left_to_the_caller(server, client, status, message):
    server.script(refusal(status, message))
    assert (await failure_of(client)).kind == "too_long"
    assert len(server.seen) == 1


@pytest.mark.parametrize("api", ["openai", "anthropic", "gemini"])
@pytest.mark.parametrize("stall", [HANG, KEEP_ALIVE], ids=["silent", "keep-alives"])
async def test_a_stalled_stream_ends_after_two_timeouts(server, new_models, api, stall):
    models = new_models(main={"type": api, "timeout": 0.1})
    models.observers.append((records := []).append)
    server.script(*(Stream([delta(content="Two words") | {"type": "ping"}, stall]) for _ in range(4)))
    assert "raise timeout under [providers.main]" in str(await failure_of(models.client("main:m")))
    assert len(records) == 2


async def test_a_kept_connection_that_the_server_has_closed_is_no_failure(server, new_client):
    client = new_client(retries=0)
    await client.ask("hi")
    server.script(CUT)
    assert await client.ask("hi") == "fine"


async def test_a_server_that_is_down_is_named(new_client):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"
        assert f"Cannot reach {url}/chat/completions" in str(await failure_of(new_client(base_url=url)))


async def test_no_secret_is_in_an_error_even_where_it_is_shortened(server, new_models):
    settings = {
        "retries": 0,
        "headers": {"X-Token": "header-secret"},
        "base_url": f"{server.url}?key=query-secret",
    }
    models = new_models(main=settings)
    server.script(refusal(404, f"header-secret {KEY * 500}"))
    text = str(await failure_of(models.client("main:m"))) + models.health()[0].error
    assert "********" in text
    assert not any(piece in text for piece in ("secret", "sk-", "-key"))
    assert len(text) < 3000


@pytest.mark.parametrize(
    ("reply", "least", "most"),
    [
        (lambda: refusal(429, headers={"Retry-After": "7"}), 7, 8),
        (lambda: refusal(503, headers={"Retry-After": formatdate(epoch() + 60, usegmt=True)}), 10, 61),
        (lambda: refusal(429, details=[{"retryDelay": "12s"}]), 12, 13),
        (lambda: refusal(429, headers={"Retry-After": "soon"}), 0.5, 1),
    ],
)
async def test_retry_after_is_honoured(server, client, time, reply, least, most):
    server.script(reply())
    assert await client.ask("hi") == "fine"
    assert least <= sum(time.pauses) <= most


def per_minute(counts):
    message = f"Request too large for model `m` on tokens per minute (TPM): {counts}, please try again."
    return refusal(413, message, type="tokens", code="rate_limit_exceeded")


async def test_tokens_a_minute_that_are_used_up_are_waited_for(server, client, time):
    server.script(per_minute("Limit 6000, Used 5000, Requested 2000"))
    assert await client.ask("hi") == "fine"
    assert time.pauses


async def test_a_request_over_the_tokens_a_minute_goes_to_the_next_model_or_is_shortened(server, new_models):
    models = new_models(main={})
    server.rule = lambda body: per_minute("Limit 6000, Requested 9000") if body["model"] == "free" else None
    assert await models.of(["main:free", "main:paid"]).ask("hi") == "fine"
    assert (await failure_of(models.client("main:free"))).kind == "too_long"
    assert "Lower context_size" in models.health()[0].error


@pytest.mark.parametrize(("status", "kind"), [(503, "unavailable"), (401, "key"), (400, "refused")])
async def test_several_failures_are_an_outage_only_if_one_model_may_be_back(server, new_models, status, kind):
    models = new_models({"default": ["main:m", "spare:m"]}, main={"retries": 0}, spare={"retries": 0})
    server.script(refusal(401), *(refusal(status) for _ in range(9)))
    assert (await failure_of(models.role())).kind == kind
