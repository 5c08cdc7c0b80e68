"""Waiting does not make a certificate trusted, so it is no outage."""

import asyncio
import ssl

import pytest
import trustme

from core.llm import ProviderAPIError
from tests.provider.stand_in import refusal


@pytest.fixture
async def untrusted():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    async with await asyncio.start_server(lambda *_: None, "127.0.0.1", 0, ssl=context) as server:
        yield f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"


@pytest.fixture
def with_spare(new_models, untrusted):
    models = new_models(
        {"default": ["main:m", "spare:m"]}, main={"base_url": untrusted}, spare={"retries": 0}
    )
    return models.role()


@pytest.mark.parametrize("api", ["openai", "anthropic", "gemini"])
async def test_it_is_named_with_its_remedy_and_not_retried(new_client, untrusted, time, api):
    with pytest.raises(ProviderAPIError) as caught:
        await new_client(type=api, base_url=untrusted).ask("hi")
    assert "127.0.0.1 is not trusted (unable to get local issuer certificate)" in str(caught.value)
    assert "SSL_CERT_FILE" in str(caught.value)
    assert time.pauses == []


async def test_the_next_model_answers(with_spare):
    assert await with_spare.ask("hi") == "fine"


@pytest.mark.parametrize(("status", "kind"), [(503, "unavailable"), (401, "key"), (400, "refused")])
async def test_waiting_is_advised_only_if_another_model_may_come_back(with_spare, server, status, kind):
    server.script(*(refusal(status) for _ in range(9)))
    with pytest.raises(ProviderAPIError, match="not trusted") as caught:
        await with_spare.ask("hi")
    assert caught.value.kind == kind


async def test_the_chat_is_told_at_once_and_a_working_model_then_reads_the_message(bot, server, untrusted):
    config = '[models]\ndefault = "main:m"\n[providers.main]\nbase_url = "{}"'
    await bot.configure(config.format(untrusted))
    assert "certificate of 127.0.0.1 is not trusted" in await bot.private().ask("My name is Ada.")
    await bot.configure(config.format(server.url))
    assert await bot.private().ask("Who am I?") == "fine"
    assert "My name is Ada." in str(server.seen[-1].body["messages"])
