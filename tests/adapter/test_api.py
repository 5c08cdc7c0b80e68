"""The parts that adapters share for speaking to a platform: tokens, signatures, HTTP and WebSockets."""

import asyncio
import itertools
import math
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer, TestServer

from core.adapter import (
    AccessToken,
    JsonApi,
    RateLimitedError,
    RefusedError,
    SetupError,
    UnavailableError,
    Upload,
    frames,
    heartbeats,
    signature_matches,
)


def host_of(bot):
    return bot.platform.adapters["test"].host


def numbered_tokens(seconds=7200):
    numbers = itertools.count(1)

    async def fetch():
        await asyncio.sleep(0)
        return f"secret-token-{next(numbers)}", seconds

    return fetch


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


def test_only_the_right_signature_matches():
    digest = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"  # RFC 4231, case 2
    given = [digest, f"sha256={digest}", digest[:-1], "", "é\ud800"]
    found = [signature_matches("Jefe", b"what do ya want for nothing?", each) for each in given]
    assert found == [True, True, False, False, False]


async def test_the_api_renews_a_refused_token_and_translates_errors(bot):
    async def answer(request):
        if request.headers.get("Authorization") == "Bearer secret-token-1":
            return web.Response(status=401)
        if form := await request.post():
            return web.json_response([form["kind"], form["file"].filename])
        return web.Response(status=int(request.match_info["status"]), text="<html>")

    app = web.Application()
    app.router.add_post("/{status}", answer)
    async with TestServer(app) as server:
        api = JsonApi(f"http://127.0.0.1:{server.port}", None, AccessToken(numbered_tokens(), host_of(bot)))
        form = {"kind": "text", "file": Upload("月报 1.txt", b"a", "text/plain")}
        assert await api.call("POST", "/200", form=form) == {"data": ["text", "月报 1.txt"]}
        errors = {200: UnavailableError, 400: RefusedError, 401: SetupError, 429: RateLimitedError}
        for status, error in (errors | {502: UnavailableError}).items():
            with pytest.raises(error):
                await api.call("POST", f"/{status}", {})
        await api.close()


async def test_a_stall_of_our_own_is_no_silence_of_the_platform():
    async def greet_and_echo(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_str("hello")
        async for frame in socket:
            await socket.send_str(frame.data)
        return socket

    async with RawTestServer(greet_and_echo) as server:
        api = JsonApi(f"http://127.0.0.1:{server.port}", None)
        async with api, api.socket(api.url) as socket:
            heard = frames(socket, lambda: socket.send_str("beat"), 0.2)
            assert await anext(heard) == "hello"
            asyncio.get_running_loop().call_soon(time.sleep, 0.6)
            assert await anext(heard) == "beat"


async def test_a_socket_that_stops_answering_heartbeats_is_given_up(monkeypatch):
    async def answer_one_beat(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_str(await socket.receive_str())
        async for _ in socket:
            pass
        return socket

    async with RawTestServer(answer_one_beat) as server:
        api = JsonApi(f"http://127.0.0.1:{server.port}", None)
        async with api, api.socket(api.url) as socket:
            heard = frames(socket, lambda: socket.send_str("beat"), 0.02)
            with monkeypatch.context() as patch:
                patch.setattr(heartbeats, "SILENT_BEATS", math.inf)  # A busy machine is not silence.
                assert await anext(heard) == "beat"
            with pytest.raises(UnavailableError, match="heartbeats"):
                await anext(heard)
