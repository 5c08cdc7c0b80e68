import ast
import asyncio
import json
import re
import subprocess
import sys
from difflib import get_close_matches
from pathlib import Path
from pkgutil import resolve_name

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from core.chat import Buttons, MessageChain, Session
from core.loader.installing import Installer
from core.store import requests
from core.testing import call
from core.web.routes import ROUTES, STATIC
from tests.web.samples import WEATHER, zipped

ROOT = Path(__file__).parents[2]
ROUTE = r"(?:GET|POST|PUT|PATCH|DELETE) /[\w/{}-]*"


def scripts():
    return "\n".join(
        path.read_text("utf-8") for path in STATIC.rglob("*.js") if not path.name.startswith("zh")
    )


def test_the_manual_and_the_pages_name_the_routes_that_there_are():
    manual = (ROOT / "docs/http-api.md").read_text("utf-8")
    assert set(re.findall(rf"(?m)^\| `({ROUTE})`", manual)) == set(ROUTES)
    assert set(re.findall(f'"({ROUTE})"', scripts())) <= set(ROUTES)
    assert all(callable(resolve_name(f"core.web.api.{name}")) for name in ROUTES.values())


def test_every_text_has_its_chinese():
    translations = (STATIC / "zh.js").read_text("utf-8")
    known = {quoted or bare for quoted, bare in re.findall(r'(?m)^  (?:"(.+?)"|(\w+)):', translations)}
    assert set(re.findall(r'\bt\(\s*"([^"]+)"', scripts())) - known == set()


def test_every_setting_of_a_platform_has_a_chinese_label():
    translations = (STATIC / "zh.js").read_text("utf-8").lower()
    known = {quoted or bare for quoted, bare in re.findall(r'(?m)^  (?:"(.+?)"|(\w+)):', translations)}
    tables = json.loads((ROOT / "schemas/config.schema.json").read_bytes())["properties"]["adapters"]
    keys = {key for case in tables["additionalProperties"]["allOf"] for key in case["then"]["properties"]}
    assert {key.replace("_", " ") for key in keys} - known == set()


def test_each_translated_reason_is_still_worded_so():
    ours = (STATIC / "zh-reasons.js").read_text("utf-8").partition("// Not in the source")[0]
    reasons = map(ast.literal_eval, re.findall(r"""(?m)^  ("[^"]+"|'.+?'):""", ours))
    trees = (
        ast.parse(path.read_bytes()) for name in ("adapters", "core") for path in (ROOT / name).rglob("*.py")
    )
    source = "\n".join(str(n.value) for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Constant))
    pieces = {piece.strip(" .:`]") for reason in reasons for piece in reason.split("{}")}
    assert len(pieces) > 100
    texts = set(source.splitlines())
    reworded = {piece: get_close_matches(piece, texts, 1, 0.5) for piece in pieces if piece not in source}
    assert not reworded, f"Give these keys of zh-reasons.js their new wording, or delete them: {reworded}"


@pytest.mark.slow
def test_a_bot_imports_no_page_until_it_is_asked_for():
    code = "import sys, core.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert [name for name in loaded if name.startswith(("core.web.api", "markdown_it"))] == []


async def test_a_turn_shows_each_request_as_the_model_got_it_even_after_a_restart(bot, api):
    await bot.install("weather", WEATHER)
    await bot.private().ask("earlier")
    bot.model.will(call("forecast", city="Oslo"))
    await bot.private().ask("now")
    await bot.restart()
    latest = (await api("GET /api/turns?limit=1"))[0]
    kept = (await api(f"GET /api/turns/{latest['id']}"))["requests"]
    assert [each["messages"] for each in kept] == [each.messages for each in bot.model.requests[-2:]]
    assert [tool["function"] for tool in kept[0]["tools"]] == list(bot.model.last.tools.values())


async def test_requests_are_bounded_and_go_with_an_erased_user(bot, api, monkeypatch):
    async def kept():
        return [
            len((await api(f"GET /api/turns/{t['id']}"))["requests"]) for t in await api("GET /api/turns")
        ]

    monkeypatch.setattr(requests, "KEPT_BYTES", 60_000)
    for user in "abcd":
        await bot.private(user).ask("x" * 30_000)
    assert await kept() == [1, 1, 0, 0]
    await bot.app.host.chats.erase("test:a")
    assert await kept() == [0, 0, 0]


async def test_messages_that_open_the_chat_together_are_each_answered_once(bot, api):
    await asyncio.gather(*(api("POST /api/chat", {"text": f"number-{n}"}) for n in range(5)))
    await bot.settle()
    asked = "\n".join(turn["messages"][0]["content"] for turn in await api("GET /api/turns"))
    assert sorted(asked.split()) == [f"number-{n}" for n in range(5)]
    assert "taking up unanswered" not in bot.log


async def test_the_chat_outlasts_a_new_configuration_and_a_restart(bot, http, api, token):
    await api("POST /api/chat", {"text": "one"})
    await bot.settle()
    await bot.configure("[chat]\nmax_steps = 3")
    await api("POST /api/chat", {"text": "two"})
    await bot.settle()
    await bot.restart()
    async with http.get("/api/chat", headers={"Authorization": f"Bearer {token}"}) as response:
        first = await anext(line async for line in response.content if line.startswith(b"data:"))
    assert [event["text"] for event in json.loads(first[5:])] == ["one", "re: one", "two", "re: two"]


async def test_buttons_outlast_a_restart_and_only_the_owners_messages_can_be_changed(bot, http, api, token):
    await api("POST /api/chat", {"text": "one"})
    await bot.settle()
    question = MessageChain.of("Tea?", Buttons(["Yes"]))
    sent = await bot.app.host.chats.send(Session("dashboard", "dm", "owner"), question)
    await bot.restart()
    async with http.get("/api/chat", headers={"Authorization": f"Bearer {token}"}) as response:
        first = await anext(line async for line in response.content if line.startswith(b"data:"))
    last = json.loads(first[5:])[-1]
    assert (last["id"], last["buttons"]) == (sent.message_id, [{"value": "Yes", "label": "Yes"}])
    for kind, value in [("message_deleted", ""), ("message_edited", "forged"), ("button", "x" * 65)]:
        await api("POST /api/chat/events", {"kind": kind, "id": sent.message_id, "value": value}, status=400)


async def test_paging_visits_every_turn_and_secrets_are_hidden(bot, api, token):
    for text in ("first", f"my token is {token}", "third"):
        await bot.private().ask(text)
    page = await api("GET /api/turns?limit=2")
    page += await api(f"GET /api/turns?limit=2&before={page[-1]['id']}")
    assert [turn["messages"][0]["content"] for turn in page] == ["third", "my token is ********", "first"]
    for route in (f"/api/turns/{page[1]['id']}", "/api/messages", "/api/export?chat=test:dm:alice"):
        assert token not in str(await api(f"GET {route}"))


async def test_bad_input_gets_a_reason(api):
    for route in ("/api/turns?limit=0", "/api/turns/x", f"/api/chats?before={2**64}", "/api/logs?level=loud"):
        assert "expected" in (await api(f"GET {route}", status=400))["error"]
    for route in ("GET /api/turns/1", "GET /api/plugins/none", "POST /api/set-aside/1/retry"):
        assert re.search("no|No", (await api(route, status=404))["error"])
    assert "not JSON" in (await api("POST /api/chat", data=b"{", status=400))["error"]
    assert "git URL" in (await api("POST /api/plugins", {"source": "data"}, status=400))["error"]


async def test_running_a_tool_by_hand_is_the_yes_that_it_needs(bot, api):
    await bot.install("weather", WEATHER)
    await bot.configure('[permissions]\nconfirm = ["forecast"]')
    assert (await api("POST /api/tools/forecast", {"city": "Oslo"}))["result"].startswith("['Oslo', 3")
    refused = await api("POST /api/tools/forecast", {"city": "Oslo", "days": 99})
    assert (refused["ok"], "days" in refused["result"]) == (False, True)


async def test_activity_counts_each_day_apart(bot, api):
    await bot.configure('[bot]\ntimezone = "UTC"\n[providers.scripted]\ninput_price = 10000')
    await bot.private().ask("yesterday")
    bot.clock.advance(86400)
    bot.model.will("fine", RuntimeError("broken"))
    for text in ("today", "again"):
        await bot.private().ask(text)
    days = [
        (d["turns"], d["failed"], d["input_tokens"], d["cost"]) for d in await api("GET /api/activity?days=3")
    ]
    assert days == [(0, 0, 0, 0), (1, 0, 100, 1), (2, 1, 100, 1)]


async def test_a_groups_talk_is_not_counted_as_queued(bot, http, api, token):
    await bot.group().say("lunch is at noon")
    await bot.settle()
    assert (await api("GET /api/overview"))["queued"]["turns"] == 0
    metrics = await http.get("/metrics", headers={"Authorization": f"Bearer {token}"})
    assert 'roost_queued{stage="turns"} 0' in await metrics.text()


async def test_a_providers_test_offers_the_bots_tools_and_warns_when_they_are_ignored(bot, api):
    await bot.private().ask("hi")
    in_a_chat = bot.model.last.tools.keys()
    bot.model.requests.clear()
    bot.model.default = "No idea."
    (warning,) = (await api("POST /api/providers/scripted/check"))["warnings"]
    assert in_a_chat
    assert bot.model.requests[0].tools.keys() > in_a_chat
    assert "ignores" in warning


@pytest.mark.slow
async def test_an_update_that_does_not_load_is_an_error_and_changes_nothing(bot, api, tmp_path):
    (source := tmp_path / "weather").mkdir()
    (source / "main.py").write_text(code := "from core.plugin import BasePlugin\nclass W(BasePlugin): ...\n")
    await Installer(bot.home).install(str(source))
    await bot.sync()
    (source / "main.py").write_text(f"import no_such_module\n{code}")
    assert "no_such_module" in (await api("POST /api/plugins/weather/update", status=400))["error"]
    assert (bot.home / "data/plugins/weather/main.py").read_text() == code
    (source / "main.py").write_text(f"{code}\n# Version 2\n")
    assert await api("POST /api/plugins/weather/update") == {"ids": ["weather"], "warnings": []}
    assert "Version 2" in (bot.home / "data/plugins/weather/main.py").read_text()


@pytest.mark.slow
async def test_an_update_from_a_url_moves_the_origin_and_another_plugin_is_noticed(bot, api):
    def version(command, answer):
        head = "from core.plugin import BasePlugin, register\nclass P(BasePlugin):\n    @register.command\n"
        return {"main.py": f"{head}    async def {command}(self, event): return '{answer}'"}

    async def archive(request):
        return web.Response(body=zipped(served))

    await bot.install("greeter", version("greet", "one"))
    (app := web.Application()).router.add_get("/new.zip", archive)
    async with TestServer(app) as site:
        plain = "POST /api/plugins/greeter/update"
        from_url = f"{plain}?source={site.make_url('/new.zip')}"
        for route, answer in ((from_url, "two"), (plain, "three")):
            served = version("greet", answer)
            assert await api(route) == {"ids": ["greeter"], "warnings": []}
            assert await bot.private().ask("/greet") == answer
        assert "404" in (await api(from_url.replace("new.zip", "gone.zip"), status=400))["error"]
        assert "Expected a git URL" in (await api(f"{plain}?source=a-folder", status=400))["error"]

        served = version("roll", "six") | {"manifest.json": '{"plugin_id": "dice"}'}
        assert "That is dice, and no version of greeter" in (await api(from_url, status=400))["error"]
        assert await bot.private().ask("/greet") == "three"
        served = version("roll", "six")
        (warning,) = (await api(from_url))["warnings"]
        assert "none of its old tools and commands" in warning
