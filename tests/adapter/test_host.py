"""What the host keeps for an adapter, and the shared parts that speak to a platform."""

import asyncio
import itertools

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from core.adapter import (
    AccessToken,
    Adapter,
    JsonApi,
    RateLimitedError,
    RefusedError,
    SetupError,
    UnavailableError,
    Upload,
    frames,
    signature_matches,
)
from core.app import Bot


def host_of(bot):
    return bot.platform.adapters["test"].host


def numbered_tokens(seconds=7200):
    numbers = itertools.count(1)

    async def fetch():
        await asyncio.sleep(0)
        return f"secret-token-{next(numbers)}", seconds

    return fetch


async def test_state_and_recent_chats_outlast_a_restart(bot):
    await host_of(bot).state.set("cursor", {"at": 1})
    await host_of(bot).state.set("gone", 1)
    await host_of(bot).state.delete("gone")
    await bot.private().ask("one")
    now = int(bot.clock.now())
    last = await bot.private().say("two", timestamp=now - 5)
    talk = await bot.group().say("three", timestamp=now)
    await bot.settle()
    await bot.restart()
    host = host_of(bot)
    assert (await host.state.get("cursor"), await host.state.get("gone", "none")) == ({"at": 1}, "none")
    assert [(chat.session.sid, chat.message_id, chat.time) for chat in await host.recent_chats()] == [
        ("test:gm:club", talk, now),
        ("test:dm:alice", last, now - 5),
    ]


async def test_a_check_needs_no_store(tmp_path):
    class Checked(Adapter):
        platform = "checked"
        run = send = None

        async def check(self):
            await self.host.state.set("token", "kept")
            return f"{await self.host.state.get('token')} {await self.host.recent_chats()}"

    (tmp_path / "config.toml").write_text("")
    bot = Bot(tmp_path, adapter_types={"checked": Checked})
    assert await bot.host.platforms.check("it", {"type": "checked"}) == "kept []"
    assert not bot.host.store.exists


async def test_a_token_is_fetched_once_for_all_callers_and_is_masked(bot):
    token, redact = AccessToken(numbered_tokens(), host_of(bot)), bot.app.host.secrets.redact
    assert await asyncio.gather(token.get(), token.get()) == ["secret-token-1"] * 2
    token.expire()
    assert await token.get() == "secret-token-2"
    token.expire("secret-token-1")
    assert await token.get() == "secret-token-2"
    assert "secret" not in redact("secret-token-1 secret-token-2")
    spent = AccessToken(numbered_tokens(0), host_of(bot))
    assert await spent.get() != await spent.get()


def test_a_signature():
    digest = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"  # RFC 4231, case 2
    given = [digest, f"sha256={digest}", digest[:-1], "", "é\ud800"]
    found = [signature_matches("Jefe", b"what do ya want for nothing?", each) for each in given]
    assert found == [True, True, False, False, False]


async def test_the_api_renews_a_refused_token_translates_errors_and_notices_silence(bot):
    async def answer(request):
        if request.headers.get("Authorization") == "Bearer secret-token-1":
            return web.Response(status=401)
        if form := await request.post():
            return web.json_response([form["kind"], form["file"].filename])
        return web.Response(status=int(request.match_info["status"]), text="<html>")

    async def answer_one_beat(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_str(await socket.receive_str())
        async for _ in socket:
            pass
        return socket

    app = web.Application()
    app.add_routes([web.post("/{status}", answer), web.get("/", answer_one_beat)])
    async with TestServer(app) as server:
        api = JsonApi(f"http://127.0.0.1:{server.port}", None, AccessToken(numbered_tokens(), host_of(bot)))
        form = {"kind": "text", "file": Upload("月报 1.txt", b"a", "text/plain")}
        assert await api.call("POST", "/200", form=form) == {"data": ["text", "月报 1.txt"]}
        errors = {200: UnavailableError, 400: RefusedError, 401: SetupError, 429: RateLimitedError}
        for status, error in (errors | {502: UnavailableError}).items():
            with pytest.raises(error):
                await api.call("POST", f"/{status}", {})
        async with api.socket(api.url) as socket:
            heard = frames(socket, lambda: socket.send_str("beat"), 0.1)
            assert await anext(heard) == "beat"
            with pytest.raises(UnavailableError, match="heartbeats"):
                await anext(heard)
        await api.close()


async def test_an_adapter_that_fails_to_update_its_menu_is_told_of_the_next_change_too(bot):
    menus = []

    def commands_changed():
        menus.append({command.name for command in adapter.host.commands()})
        raise ValueError("on purpose")

    adapter = bot.platform.adapters["test"]
    adapter.commands_changed = commands_changed
    for name in ("first", "second"):
        code = f"""
        from core.plugin import BasePlugin, register

        class Plugin(BasePlugin):
            @register.command
            async def {name}(self, event): ...
        """
        await bot.install(name, code)
    await bot.until(lambda: {"first", "second"} <= menus[-1])
    assert "failed to update its menu" in bot.log
