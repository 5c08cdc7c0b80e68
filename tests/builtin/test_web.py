import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.chatting import use

TRUST = '[media]\ntrusted_hosts = "127.0.0.1"'


@pytest.fixture
async def site():
    visits = []

    async def answer(request):
        visits.append(request.path)
        match request.path:
            case "/page":
                body = "<title>Hens</title><script>track()</script><p>母鸡 lay eggs.".encode("gbk")
                return web.Response(body=body, content_type="text/html", charset="gbk")
            case "/long":
                return web.Response(text="a" * 100 + "b" * 5000)
            case "/picture":
                return web.Response(body=b"\x89PNG", content_type="image/png")
            case "/away":
                raise web.HTTPFound(f"http://localhost:{request.url.port}/page")
            case "/slow":
                await asyncio.Event().wait()
            case "/search" if request.query["format"] == "json":
                hit = {"title": request.query["q"], "url": "https://example.org/", "content": "All about it."}
                return web.json_response({"results": [hit]})
        raise web.HTTPForbidden

    app = web.Application()
    app.router.add_get("/{path:.*}", answer)
    async with TestServer(app, host="127.0.0.1") as server:
        server.visits, server.address = visits, f"http://127.0.0.1:{server.port}"
        yield server


async def test_a_private_address_is_read_only_when_the_owner_allows_it(bot, site):
    assert "private address" in await use(bot, "read_page", url=f"{site.address}/page")
    assert site.visits == []
    await bot.configure(TRUST)
    assert (await use(bot, "read_page", url=f"{site.address}/page")).endswith("\nHens\n\n母鸡 lay eggs.")


async def test_a_redirect_to_a_private_host_and_a_local_file_are_refused(bot, site):
    await bot.configure(TRUST)
    assert "localhost is a private address" in await use(bot, "read_page", url=f"{site.address}/away")
    assert site.visits == ["/away"]
    assert "Only http" in await use(bot, "read_page", url=(bot.home / "config.toml").as_uri())


@pytest.mark.parametrize(
    ("path", "setting", "problem"),
    [
        ("long", "page_mb = 0.001", "larger than the limit"),
        ("slow", "timeout = 0.05", "took more than"),
        ("picture", "", "holds no text"),
        ("secret", "", "HTTP 403"),
    ],
)
async def test_the_model_hears_why_a_page_was_not_read(bot, site, path, setting, problem):
    await bot.configure(f"{TRUST}\n[plugins.web.settings]\n{setting}")
    assert problem in await use(bot, "read_page", url=f"{site.address}/{path}")


async def test_a_long_page_is_read_in_parts(bot, site):
    await bot.configure(f"{TRUST}\n[plugins.web.settings]\npage_chars = 100")
    first = await use(bot, "read_page", url=f"{site.address}/long")
    assert first.endswith(f"\n{'a' * 100}\n[5000 more characters; read on with start=100]")
    assert f"\n{'b' * 100}\n" in await use(bot, "read_page", url=f"{site.address}/long", start=100)


async def test_search_needs_a_searxng_whose_host_stays_closed_to_read_page(bot, site):
    await bot.private().ask("hi")
    assert "search_web" not in bot.model.last.tools
    await bot.configure(f'[plugins.web.settings]\nsearxng = "{site.address}/"')
    found = await use(bot, "search_web", query="hens & format=html")
    assert found == "hens & format=html\nhttps://example.org/\nAll about it."
    assert "private address" in await use(bot, "read_page", url=f"{site.address}/page")
