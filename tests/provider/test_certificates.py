"""A model server whose certificate is not trusted."""

import asyncio
import ssl

import pytest
import trustme

from core.llm import ProviderAPIError


@pytest.fixture
async def untrusted():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    async with await asyncio.start_server(lambda *_: None, "127.0.0.1", 0, ssl=context) as server:
        yield f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"


@pytest.mark.parametrize("api", ["openai", "anthropic", "gemini"])
async def test_it_is_named_with_its_remedy(new_client, untrusted, api):
    with pytest.raises(ProviderAPIError) as caught:
        await new_client(type=api, base_url=untrusted, retries=0).ask("hi")
    assert "127.0.0.1 is not trusted (unable to get local issuer certificate)" in str(caught.value)
    assert "SSL_CERT_FILE" in str(caught.value)


async def test_the_admins_get_the_cause_and_the_question_is_answered_once_it_is_gone(bot, server, untrusted):
    config = '[models]\ndefault = "main:m"\n[providers.main]\nretries = 0\nbase_url = "{}"'
    await bot.configure(config.format(untrusted))
    assert "127.0.0.1" not in await bot.private().ask("Hello")
    assert "certificate of 127.0.0.1 is not trusted" in (await bot.private("admin").next()).text
    await bot.configure(config.format(server.url))
    assert (await bot.private().next()).text == "fine"
