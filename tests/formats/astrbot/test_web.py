"""Routes, pages and pictures of pages."""

import io

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from PIL import Image

from core.formats.astrbot.api.rendering import find_chromium

TOKEN = "a-token-for-the-test"
ROUTES = """
async def initialize(self):
    self.context.register_web_api("/probe_star/notes/<name>", self.old, ["POST"], "")
    self.context.register_web_api("/probe_star/new", self.new, ["GET"], "")
    self.context.register_web_api("/probe_star/upload", self.upload, ["POST"], "")
    self.context.register_web_api("/probe_star/events", self.events, ["GET"], "")

async def upload(self):
    file = (await web.request.files()).get("file") or quart.abort(400)
    return [file.filename, len(await file.read())]

async def events(self):
    async def stream():
        yield "data: 1\\n\\n"
        await asyncio.Future()

    return web.stream_response(stream())

async def old(self, name):
    return quart.jsonify([name, await quart.request.get_json()])

async def new(self):
    return web.json_response({"data": 10 // web.request.query.get("n", 1, type=int)})
"""
PAGE = """<html><head><script src="/api/plugin/page/bridge-sdk.js"></script></head><body><script>
AstrBotPluginPage.ready().then(() => AstrBotPluginPage.apiGet("new", {n: 2}))
  .then((n) => document.body.innerHTML = `<p>got ${n}`)
</script>"""
DRAWING = """
@filter.command("draw")
async def draw(self, event):
    page = "<body style='margin: 0; height: {{ height }}px; background: red'>"
    yield event.image_result(await self.html_render(page, {"height": 1500}, options={"type": "png"}))
    yield event.image_result(await self.text_to_image("# Hi <b>"))
"""


@pytest.fixture
async def site(bot, star):
    await bot.configure(f'[web]\nenabled = true\nlisten = "127.0.0.1:0"\ntoken = "{TOKEN}"')
    await star(ROUTES, top="import quart\nfrom astrbot.api import web", files={"pages/home/index.html": PAGE})
    return bot.app.web.url


async def test_routes_are_behind_the_login(site):
    async def ask(method, path, token=TOKEN, **options):
        headers = {"Authorization": f"Bearer {token}"}
        async with aiohttp.request(method, site + path, headers=headers, **options) as response:
            return response.status, await response.json()

    assert await ask("POST", "/api/plug/probe_star/notes/a", json={"b": 1}) == (200, ["a", {"b": 1}])
    assert await ask("GET", "/api/plug/probe_star/new?n=5") == (200, {"data": 2})
    assert (await ask("GET", "/api/plug/probe_star/new?n=0"))[0] == 500
    assert (await ask("GET", "/api/plug/probe_star/none"))[0] == 404
    assert (await ask("GET", "/page/plugin/probe/home/..%2F..%2Fmain.py"))[0] == 404
    for path in ("/api/plug/probe_star/new", "/page/plugin/probe/home/index.html"):
        assert (await ask("GET", path, token="wrong"))[0] == 401


async def test_a_route_takes_a_large_upload_refuses_a_request_and_streams_events(site):
    async with aiohttp.ClientSession(site, headers={"Authorization": f"Bearer {TOKEN}"}) as http:
        (form := aiohttp.FormData()).add_field("file", io.BytesIO(bytes(17 * 2**20)), filename="a.png")
        async with http.post("/api/plug/probe_star/upload", data=form) as response:
            assert await response.json() == ["a.png", 17 * 2**20]
        async with http.post("/api/plug/probe_star/upload") as response:
            assert response.status == 400
        async with http.get("/api/plug/probe_star/events") as response:
            assert await response.content.readline() == b"data: 1\n"


@pytest.mark.slow
@pytest.mark.skipif(not find_chromium(), reason="needs Chromium")
async def test_chromium_draws_pictures_and_runs_a_page(bot, star, site):
    from playwright.async_api import async_playwright

    await star(DRAWING, "painter")
    await (chat := bot.private()).say("draw")
    page, text = [Image.open(io.BytesIO(await sent.chain[0].to_bytes())) for sent in await chat.replies()]
    assert (page.size, page.getpixel((9, 1400))[:3], text.format) == ((800, 1500), (255, 0, 0), "JPEG")

    async with async_playwright() as driver:
        browser = await driver.chromium.launch(executable_path=find_chromium())
        tab = await browser.new_page(extra_http_headers={"Authorization": f"Bearer {TOKEN}"})
        await tab.goto(f"{site}/page/plugin/probe/home")
        assert await tab.inner_text("p") == "got 5"


async def test_pictures_come_from_the_owners_service_or_from_nowhere(bot, star, monkeypatch):
    async def generate(request):
        asked.append(await request.json())
        return web.Response(body=b"\x89PNG drawn")

    monkeypatch.setenv("PATH", "")
    await star(DRAWING)
    asked, chat, app = [], bot.private(), web.Application()
    assert "failed" in await chat.ask("draw")
    assert "needs Chromium" in bot.log
    app.router.add_post("/t2i/generate", generate)
    async with TestServer(app) as server:
        await bot.configure(f'[media]\nrender_url = "{server.make_url("/t2i")}"')
        await chat.say("draw")
        assert [await sent.chain[0].to_bytes() for sent in await chat.replies()] == [b"\x89PNG drawn"] * 2
    assert [each["tmpldata"] for each in asked] == [{"height": 1500}, {"html": "<h1>Hi &lt;b&gt;</h1>\n"}]
