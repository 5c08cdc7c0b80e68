import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.chatting import use

pytestmark = pytest.mark.slow


class Server:
    """Streamable HTTP with sessions. `restart` forgets them."""

    def __init__(self):
        self.session, self.tools, self.calls = 1, ["work"], []
        self.is_up = self.has_handshake = True
        self.schema = {"type": "object"}

    def restart(self, *tools):
        self.session += 1
        self.tools += tools

    async def handle(self, request):
        if not self.is_up:
            return web.Response(status=503)
        if request.headers.get("X-Key") != "sesame":
            return web.Response(status=401)
        message = await request.json()
        if message["method"] == "initialize" and not self.has_handshake:
            error = {"code": -32601, "message": "no such method"}
            return web.json_response({"jsonrpc": "2.0", "id": message["id"], "error": error}, status=404)
        if message["method"] == "server/discover":
            result = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
        elif message["method"] == "initialize":
            info = {"name": "s", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
        elif self.has_handshake and request.headers.get("Mcp-Session-Id") != str(self.session):
            return web.Response(status=404)
        elif "id" not in message:
            return web.Response(status=202)
        elif message["method"] == "tools/list":
            result = {"tools": [{"name": name, "inputSchema": self.schema} for name in self.tools]}
        else:
            result = self.run(request, message["params"]["arguments"])
        if not self.has_handshake:
            result |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        reply = {"jsonrpc": "2.0", "id": message["id"], "result": result}
        return web.json_response(reply, headers={"Mcp-Session-Id": str(self.session)})

    def run(self, request, arguments):
        self.calls.append(arguments)
        if arguments.get("drop"):
            request.transport.abort()
        return {"content": [], "structuredContent": {"session": self.session}}

    def table(self, key="sesame"):
        return f'[mcp.s]\nurl = "{self.url}"\nheaders = {{ X-Key = "{key}" }}'


@pytest.fixture
async def server():
    server, app = Server(), web.Application()
    app.router.add_post("/mcp", server.handle)
    async with TestServer(app) as running:
        server.url = str(running.make_url("/mcp"))
        yield server


async def test_a_forgotten_session_costs_no_call(server, bot):
    await bot.configure(server.table())
    server.restart("more")
    assert await use(bot, "s__work", n=1) == '{"session": 2}'
    assert server.calls == [{"n": 1}]
    assert bot.info("mcp-s").tools == ["s__work", "s__more"]


async def test_a_call_that_is_cut_off_is_not_repeated(server, bot):
    await bot.configure(server.table())
    assert "may or may not have taken effect" in await use(bot, "s__work", drop=True)
    assert await use(bot, "s__work") == '{"session": 1}'
    assert server.calls == [{"drop": True}, {}]


async def test_a_server_that_is_down_at_first_is_tried_again(server, bot):
    server.is_up = False
    await bot.configure(server.table())
    assert "HTTP 503" in bot.info("mcp-s").error
    server.is_up = True
    await bot.until(lambda: bot.clock.advance(1) or bot.info("mcp-s").tools)
    assert bot.info("mcp-s").error is None


async def test_a_wrong_key_is_explained(server, bot):
    await bot.configure(server.table("wrong"))
    assert "HTTP 401" in bot.info("mcp-s").error
    assert "Check its headers" in bot.info("mcp-s").error


async def test_a_server_that_knows_only_the_protocol_without_a_handshake(server, bot):
    server.has_handshake = False
    await bot.configure(server.table())
    assert await use(bot, "s__work") == '{"session": 1}'


async def test_an_empty_schema_is_taken(server, bot):
    server.schema = {}
    await bot.configure(server.table())
    assert await use(bot, "s__work") == '{"session": 1}'


async def test_a_wrong_address_is_explained(server, bot):
    server.url += "/elsewhere"
    await bot.configure(server.table())
    assert "HTTP 404" in bot.info("mcp-s").error
    assert "Check its url" in bot.info("mcp-s").error
