"""Any process's web server will do."""

import asyncio

import aiohttp
import pytest

from tests.chatting import texts
from tests.cluster.bots import TOKEN, held

pytestmark = pytest.mark.slow

HOOK = "a-token-for-the-hook-0123456789"
CONFIG = f"""
[webhooks.ci]
token = "{HOOK}"
chats = ["test:dm:alice"]
"""
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
async def ask():
    async def ask(bot, route, body=None, headers=BEARER):
        method, path = route.split()
        async with http.request(method, bot.app.web.url + path, json=body, headers=headers) as response:
            await response.read()
            return response

    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as http:
        yield ask


async def test_logins_webhooks_and_the_dashboard_work_from_any_process(bots, ask):
    first, second = await bots.start(2, CONFIG)
    first.app.host.store.cluster._database.change_soon(("SELECT pg_sleep(0.3)", [()]))  # A busy database.
    code = (await (await ask(first, "POST /api/login-links")).json())["link"].partition("=")[2]
    logins = await asyncio.gather(*(ask(second, "POST /login", {"code": code}, {}) for _ in range(2)))
    assert sorted(each.status for each in logins) == [200, 401]
    assert (await ask(first, "POST /login", {"code": code}, {})).status == 401
    cookie = {"Cookie": min(logins, key=lambda each: each.status).headers["Set-Cookie"].partition(";")[0]}
    assert (await ask(first, "DELETE /api/session", None, cookie)).status == 200
    assert (await ask(second, "GET /api/session", None, cookie)).status == 401

    for number in range(5):
        headers = {"Authorization": f"Bearer {HOOK}", "Idempotency-Key": str(number)}
        both = (ask(bot, "POST /hooks/ci", {"text": str(number)}, headers) for bot in (first, second))
        assert sorted(each.status for each in await asyncio.gather(*both)) == [200, 202]
    await first.until(lambda: len(texts(first)) == 5)
    assert sorted(texts(first)) == list("01234")

    for bot, text in ((first, "one"), (second, "two")):
        assert (await ask(bot, "POST /api/chat", {"text": text})).status == 200
        await first.until(lambda: "dashboard" in second.app.host.peers.processes()[0]["adapters"])
    await first.settle()
    assert first.model.last.question == "two"
    assert "dashboard" not in second.app.host.platforms.running

    await second.install("extra", "from core.plugin import BasePlugin\nclass Extra(BasePlugin): ...")
    await first.until(lambda: first.app.host.peers.processes()[1]["differs_in"] == ["plugins"])
    overview = await (await ask(second, "GET /api/overview")).json()
    assert overview["adapters"][0]["state"] == "elsewhere"
    assert [(p["name"], p["adapters"], p["runs_jobs"], p["is_this_one"]) for p in overview["processes"]] == [
        ("bot0", ["dashboard", "test"], True, False),
        ("bot1", [], False, True),
    ]
    metrics = await (await ask(second, "GET /metrics")).text()
    assert 'roost_process_adapter{adapter="test",process="bot0"} 1' in metrics
    assert 'roost_process_differs{process="bot0"} 1' in metrics


async def test_a_request_for_another_process_s_adapter_is_passed_on_or_told_to_try_again(bots, ask):
    first, second = await bots.start(2, '[adapters.test]\ntype = "http"')
    route, question = "POST /v1/chat/completions", {"messages": [{"role": "user", "content": "hello"}]}
    assert (await ask(second, route, question, {})).status == 401
    answer = await (await ask(second, route, question)).json()
    assert answer["choices"][0]["message"]["content"] == "re: hello"
    assert (await (await ask(second, route, question | {"stream": True})).text()).endswith("[DONE]\n\n")

    first.model.will(lambda request: asyncio.Event().wait())
    waiting = asyncio.create_task(ask(second, route, question))
    await first.until(lambda: len(first.model.requests) == 3)
    first.cable.cut()
    assert (await waiting).status == 503
    refusal = await ask(first, route, question)
    assert (refusal.status, refusal.headers["Retry-After"]) == (503, "1")
    await first.until(lambda: held(second))
    assert (await ask(second, route, question)).status == 200
    first.cable.is_plugged = True


async def test_a_webhook_to_the_holder_does_not_overtake_one_to_another_process(bots, ask, monkeypatch):
    first, second = await bots.start(2, CONFIG, timeout=60)
    monkeypatch.setattr(second.app.host.peers, "tell", lambda *news: None)  # As if the news were slow.
    for bot, text in ((second, "one"), (first, "two")):
        await ask(bot, "POST /hooks/ci", {"text": text}, {"Authorization": f"Bearer {HOOK}"})
    await first.until(lambda: len(texts(first)) == 2)
    assert texts(first) == ["one", "two"]
