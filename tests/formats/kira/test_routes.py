import aiohttp
import pytest
from yarl import URL

TOKEN = "a-token-for-the-test"
MAIN = """
from __future__ import annotations
from fastapi import HTTPException, Request, WebSocket
from pydantic import BaseModel
from core.plugin import BasePlugin, PageMenu, PluginPage, register

class Note(BaseModel):
    stars: int

class Site(BasePlugin):
    @register.api("GET", "/notes/{name}")
    async def read(self, name: str, limit: int = 1):
        if name == "none":
            raise HTTPException(404, "no such note")
        return {"version": 1, "name": name, "limit": limit}

    @register.api("POST", "/notes/{name}", status_code=201)
    async def write(self, name: str, note: Note, request: Request):
        return [note.stars, request.headers["x-mark"]]

    @register.api("GET", "/open", auth=False)
    def open(self):
        return "hello"

    @register.api("POST", "/open")
    async def crash(self):
        raise SystemExit("private reason")

    @register.ws("/echo")
    async def echo(self, ws: WebSocket):
        await ws.accept()
        await ws.send_text((await ws.receive_bytes()).decode())
        await ws.receive()

    @register.page("/home", menu=PageMenu({"zh": "主页", "en": "Home"}))
    def home(self):
        return PluginPage.from_folder("./web")

    @register.page("/home/outside")
    def outside(self):
        return PluginPage.from_folder("../..")

    @register.static("/assets", "web")
    def assets(self): ...

    @register.widget("Notes")
    def count(self):
        return 3
"""
FILES = {"main.py": MAIN, "web/index.html": "<html><head></head>Hi", "web/a.css": "a {}"}


@pytest.fixture
async def stranger(bot):
    await bot.configure(f'[web]\nenabled = true\nlisten = "127.0.0.1:0"\ntoken = "{TOKEN}"')
    await bot.install("site", FILES)
    async with aiohttp.ClientSession(bot.app.web.url) as session:
        yield session


@pytest.fixture
async def owner(bot, stranger):
    async with aiohttp.ClientSession(
        bot.app.web.url, headers={"Authorization": f"Bearer {TOKEN}"}
    ) as session:
        yield session


async def answer(request):
    async with request as response:
        return response.status, await (response.json if "json" in response.content_type else response.text)()


async def test_signatures_are_read_the_fastapi_way(bot, owner):
    url = "/api/plugin/site/notes"
    assert await answer(owner.get(f"{url}/qq:dm:1?limit=3")) == (
        200,
        {"version": 1, "name": "qq:dm:1", "limit": 3},
    )
    assert await answer(owner.post(f"{url}/a", json={"stars": "4"}, headers={"X-Mark": "m"})) == (
        201,
        [4, "m"],
    )
    assert (await answer(owner.post(f"{url}/a", json={"stars": "many"})))[0] == 422
    assert await answer(owner.get(f"{url}/none")) == (404, {"detail": "no such note"})
    assert (await answer(owner.delete(f"{url}/a")))[0] == 405
    assert "failed" not in bot.log


@pytest.mark.parametrize(
    "path", ["api/plugin/site/notes/a", "page/plugin/site/home/", "static/plugin/site/assets/a.css"]
)
async def test_routes_are_behind_the_token(stranger, path):
    assert (await answer(stranger.get(f"/{path}")))[0] == 401
    assert (await answer(stranger.get(f"/{path}", headers={"Cookie": "kira_token=wrong"})))[0] == 401
    assert (await answer(stranger.get(f"/{path}", headers={"Cookie": f"kira_token={TOKEN}"})))[0] == 200


async def test_an_open_route_opens_nothing_else(stranger):
    assert await answer(stranger.get("/api/plugin/site/open")) == (200, "hello")
    assert (await answer(stranger.post("/api/plugin/site/open")))[0] == 401
    with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
        await stranger.ws_connect("/ws/plugin/site/echo")


async def test_a_failure_is_logged_and_not_told(bot, owner):
    status, body = await answer(owner.post("/api/plugin/site/open"))
    assert (status, "private" in str(body), "private reason" in bot.log) == (500, False, True)


async def test_a_page_gets_the_bridge_and_stays_in_its_folder(bot, owner):
    page = '<html><head><script src="/plugin-bridge.js"></script></head>Hi'
    assert await answer(owner.get("/page/plugin/site/home")) == (200, page)
    assert await answer(owner.get("/page/plugin/site/home/a.css")) == (200, "a {}")
    assert "PluginPageContext" in (await answer(owner.get("/plugin-bridge.js")))[1]
    assert (await answer(owner.get(URL("/page/plugin/site/home/%2e%2e/main.py", encoded=True))))[0] == 404
    assert (await answer(owner.get("/page/plugin/site/home/outside/roost.db")))[0] == 500
    assert "is not a folder inside" in bot.log
    assert (await answer(owner.get("/api/plugin/site/_widgets")))[1][0]["text"] == "3"


async def test_routes_and_sockets_follow_a_reload_and_a_removal(bot, owner):
    async with owner.ws_connect("/ws/plugin/site/echo") as socket:
        await socket.send_bytes(b"hi")
        assert await socket.receive_str() == "hi"
        await bot.install("site", MAIN.replace('"version": 1', '"version": 2'))
        assert (await socket.receive()).type is aiohttp.WSMsgType.CLOSE
    assert (await answer(owner.get("/api/plugin/site/notes/a")))[1]["version"] == 2
    await bot.configure("[plugins.site]\nenabled = false")
    assert (await answer(owner.get("/api/plugin/site/notes/a")))[0] == 404
