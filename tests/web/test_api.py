import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from core.chat import Buttons, MessageChain, Session
from core.loader.installing import Installer
from core.store import requests
from core.testing import call
from tests.web.samples import WEATHER, zipped

ROOT = Path(__file__).parents[2]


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


async def remembered_events(http, token):
    async with http.get("/api/chat", headers={"Authorization": f"Bearer {token}"}) as response:
        return json.loads(
            await anext(line[5:] async for line in response.content if line.startswith(b"data:"))
        )


async def test_the_chat_outlasts_a_new_configuration_and_a_restart(bot, http, api, token):
    await api("POST /api/chat", {"text": "one"})
    await bot.settle()
    await bot.configure("[chat]\nmax_steps = 3")
    await api("POST /api/chat", {"text": "two"})
    await bot.settle()
    await bot.restart()
    events = await remembered_events(http, token)
    assert [event["text"] for event in events] == ["one", "re: one", "two", "re: two"]


async def test_buttons_outlast_a_restart_and_only_the_owners_messages_can_be_changed(bot, http, api, token):
    await api("POST /api/chat", {"text": "one"})
    await bot.settle()
    question = MessageChain.of("Tea?", Buttons(["Yes"]))
    sent = await bot.app.host.chats.send(Session("dashboard", "dm", "owner"), question)
    await bot.restart()
    events = await remembered_events(http, token)
    last = events[-1]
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


@pytest.mark.slow
@pytest.mark.parametrize("switch", ["enable", "disable"])
async def test_a_zip_of_another_plugin_is_noticed_without_tools_or_commands(bot, api, switch):
    def plugin(name):
        return {"main.py": f"from core.plugin import BasePlugin\nclass {name}(BasePlugin): ..."}

    async def warnings_for(name):
        options = {"data": zipped(plugin(name)), "headers": {"Content-Type": "application/zip"}}
        return " ".join((await api("POST /api/plugins/filter/update", **options))["warnings"])

    await bot.install("filter", plugin("Filter"))
    await api(f"POST /api/plugins/filter/{switch}")
    assert "another plugin" not in await warnings_for("Filter")
    assert "was the class Filter, and is now Dice. If that is another plugin" in await warnings_for("Dice")
