"""Each page's main task, in Chromium."""

import asyncio
import json
import sqlite3
import subprocess
from contextlib import closing, suppress

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from playwright.async_api import expect

from core.chat import Action, Buttons, MessageChain, Session
from core.plugin import PageMenu, PluginPage, register
from core.testing import call
from tests.web.browsing import press, row, save, visit
from tests.web.samples import PNG, WEATHER, zipped
from tests.wheels import make_wheel, use_local_index

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]  # The first may have to fetch the browser.


async def test_the_overview_shows_the_claim_code_and_renews_it(bot, page):
    await bot.configure("[bot]\nadmins = []")
    code = page.get_by_text("/claim ")
    old = await code.inner_text()
    await press(page, "New code")
    await expect(code).not_to_have_text(old)
    assert await bot.private("ada").ask(old) == ""
    assert "now an admin" in await bot.private("ada").ask(await code.inner_text())
    await expect(code).to_be_hidden()


async def test_the_overview_shows_health_and_activity_and_retries_what_was_set_aside(bot, page):
    await bot.private().ask("deadly")
    await bot.private("bob").ask("harmless")
    with closing(sqlite3.connect(bot.home / "data/roost.db")) as db, db:
        db.execute("UPDATE inbox SET state = 'set_aside', turn_id = NULL WHERE sid = 'test:dm:alice'")
    await page.reload()
    assert "code" not in page.url
    await expect(row(page, "Connected")).to_contain_text("test")
    await expect(row(page, "Healthy")).to_contain_text("scripted")
    await expect(page.locator("figure", has_text="Tokens").locator(".figure")).to_have_text("220")
    await press(row(page, "deadly"), "Try again")
    assert (await bot.private().next()).text == "re: deadly"


async def test_chat_has_buttons_reactions_edits_and_deletions(bot, page, monkeypatch):
    await visit(page, "Chat")
    await page.get_by_label("Message").fill("helo")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("re: helo")).to_be_visible()
    platform, session = bot.app.host.platforms.running["dashboard"], Session("dashboard", "dm", "owner")
    events = asyncio.Queue()
    monkeypatch.setattr(platform, "receive", events.put)
    sent = await bot.app.host.chats.send(
        session, MessageChain.of("Tea?", Buttons({"y": "<b>Yes", "n": "No"}))
    )
    own, question = page.locator(".entry:has(.own)"), page.locator(".entry", has_text="Tea")

    await press(question, "<b>Yes")
    pressed = await events.get()
    assert (pressed.message_id, pressed.occurrence.value) == (sent.message_id, "y")
    await question.hover()
    await press(question, "🎉")
    assert (await events.get()).occurrence.value == "🎉"
    await own.hover()
    await press(own, "Edit")
    await page.get_by_role("dialog").get_by_label("Message").fill("hello")
    await press(page.get_by_role("dialog"), "Save")
    edit = await events.get()
    assert (edit.occurrence.kind, edit.chain.plain_text) == ("message_edited", "hello")
    await platform.adapter.act(session, Action("react", edit.message_id, emoji="👀"), "1")
    await page.reload()
    await expect(own).to_contain_text("helloedited👀")
    await question.hover()

    await press(question.locator(".reactions"), "🎉")
    assert (await events.get()).occurrence.removed
    await platform.adapter.act(
        session, Action("edit", sent.message_id, chain=MessageChain.of("Tea it is")), "2"
    )
    await expect(question).to_contain_text("Tea it is")
    await expect(question.locator(".choices button, .reactions button")).to_have_count(0)
    await platform.adapter.act(session, Action("delete", sent.message_id), "3")
    await own.hover()
    await press(own, "Delete")
    assert (await events.get()).occurrence.kind == "message_deleted"
    await expect(page.locator(".lines .bubble")).to_have_count(1)


async def test_chat_shows_uploads_tools_progress_and_streamed_markdown(bot, page):
    await bot.install("weather", WEATHER)
    finish, session = asyncio.Event(), Session("dashboard", "dm", "owner")
    answer = bot.model.answer

    async def stream_slowly(chat):
        if len(bot.model.requests) == 1:
            bot.app.host.chats.progress(session, "1. Check the sky")
            chat.on_text("It is **cold**")
            await finish.wait()
        return await answer(chat)

    bot.model.answer = stream_slowly
    bot.model.will(call("forecast", city="Oslo"), "It is **cold**:\n\n- take a coat")
    await visit(page, "Chat")
    await page.locator("[type=file]").set_input_files(
        {"name": "sky.png", "mimeType": "image/png", "buffer": PNG}
    )
    await page.get_by_label("Message").fill("What is this?")
    await page.keyboard.press("Enter")
    await expect(page.locator(".draft strong")).to_have_text("cold")
    await expect(page.get_by_text("1. Check the sky")).to_be_visible()
    await expect(page.locator("details.step")).to_contain_text("['Oslo', 3,")
    finish.set()
    await expect(page.get_by_role("listitem")).to_have_text("take a coat")
    await expect(page.locator(".draft")).to_be_hidden()
    await expect(page.get_by_alt_text("sky.png")).to_have_js_property("naturalWidth", 1)
    assert len(bot.model.last.messages[1]["images"]) == 1


async def test_a_new_chat_starts_with_an_empty_transcript(page):
    await visit(page, "Chat")
    await page.get_by_label("Message").fill("owls")
    await page.keyboard.press("Enter")
    await expect(page.locator(".lines .bubble")).to_have_count(2)
    await page.get_by_role("button", name="New chat").click()
    await press(page, "Forget and start anew")
    await expect(page.locator(".lines .bubble")).to_have_text(["I have forgotten this chat so far."])
    await page.reload()
    await expect(page.locator(".lines .bubble")).to_have_text(["I have forgotten this chat so far."])


async def test_a_plugin_is_dropped_in_set_up_switched_off_and_removed(bot, page):
    await visit(page, "Plugins")
    dropped = await page.evaluate_handle(
        """bytes => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "weather.zip"));
            return transfer;
        }""",
        list(zipped(WEATHER)),
    )
    await page.get_by_role("heading", name="Yours").dispatch_event("drop", {"dataTransfer": dropped})

    @register.page("/map", menu=PageMenu("Map"))
    def own_page():
        return PluginPage.from_html("A map")

    await bot.until(lambda: (info := bot.info("weather")) and info.state == "running")
    bot.plugin("weather").ctx.attach(own_page)
    await visit(page, "weather")
    async with page.context.expect_page() as opened:
        await page.get_by_role("link", name="Map").click()
    await expect((await opened.value).get_by_text("A map")).to_be_visible()
    await page.bring_to_front()
    await expect(page.locator(".hook li:not(.muted)")).to_contain_text("weather locate")
    await visit(page, "README")
    await expect(page.get_by_role("heading", name="Forecasts")).to_be_visible()
    await page.locator(".tabs").get_by_text("Settings").click()
    await page.get_by_label("Home city").fill("Bergen")
    await save(page, page)
    await bot.sync()
    await bot.private().ask("hi")
    assert "Home is Bergen." in bot.model.last.text

    first = bot.plugin("weather")
    await press(page, "Reload")
    await bot.until(lambda: bot.app.host.plugins.instance("weather") not in (None, first))
    await page.get_by_role("switch", name="Enable weather").click()
    await expect(page.locator(".heading .badge")).to_have_text("Off")
    assert bot.info("weather").state == "disabled"
    await press(page, "Remove")
    await press(page.get_by_role("dialog"), "Remove")
    await expect(page.get_by_text("No plugins of your own yet")).to_be_visible()
    assert not (bot.home / "data/plugins/weather").exists()


async def test_a_plugin_from_git_shows_its_error_with_the_line(bot, page, tmp_path):
    (repository := tmp_path / "faulty").mkdir()
    (repository / "main.py").write_text("from core.plugin import BasePlugin\nraise ValueError('no luck')\n")
    for command in ("init", "add .", "-c user.name=a -c user.email=a@a.test commit -m start"):
        await asyncio.to_thread(subprocess.check_output, ["git", *command.split()], cwd=repository)
    await visit(page, "Plugins")
    await page.get_by_label("Git URL").fill(repository.as_uri())
    await press(page, "Install")
    await expect(row(page, "faulty")).to_contain_text("line 2: ValueError: no luck")


async def test_a_tool_is_run_through_its_form_and_its_log_is_filtered_live(bot, page):
    await bot.install("weather", WEATHER)
    await visit(page, "Tools")
    await page.get_by_role("link", name="forecast").click()
    await expect(page.locator("[aria-busy]")).to_have_count(0)
    await page.get_by_label("city").fill("Oslo")
    await page.get_by_label("days").fill("15")
    await expect(page.locator("input:invalid")).to_have_value("15")
    await page.get_by_label("days").fill("14")
    await page.get_by_label("unit").select_option("F")
    await page.get_by_label("hourly").check()
    await page.get_by_label("margin").fill("1.25")
    await page.get_by_label("extras 1").fill("wind")
    await press(page, "Add")
    await page.keyboard.type("rain")
    await press(page, "Run")
    await expect(page.locator("pre")).to_have_text("['Oslo', 14, 'F', True, 1.25, ['wind', 'rain']]")

    await visit(page, "Logs")
    lines = page.locator(".log .line strong")
    await page.get_by_label("Plugin", exact=True).fill("weather")
    await expect(lines).to_have_text(["plugin loaded", "looking up Oslo"])
    await page.get_by_label("Level").select_option("warning")
    await expect(lines).to_have_text(["looking up Oslo"])
    await page.get_by_label("Chat id").fill("test:dm:bob")
    await expect(lines).to_have_count(0)
    for user in ("alice", "bob"):
        bot.model.will(call("forecast", city=f"{user}'s town"), "done")
        await bot.private(user).ask("go")
    await expect(lines).to_have_text(["looking up bob's town"])


async def test_summarizers_are_compared_by_a_metric(bot, page, tmp_path, monkeypatch):
    wheels = use_local_index(tmp_path, monkeypatch)
    make_wheel(wheels, "pydantic", "2.0", lent=True)
    make_wheel(wheels, "pip", "1.0")
    for name, kind, method in (
        (
            "head",
            "summarizer",
            "summarize(self, batch, ratio): return [t[: int(len(t) * ratio)] for t in batch]",
        ),
        ("whole", "summarizer", "summarize(self, batch, ratio): return batch"),
        ("share", "metric", "evaluate(self, batch): return [len(a) / len(b) for a, b in batch]"),
    ):
        config = f'version: "1.0"\nname: {name}\nmetadata: {{ homepage: "the {name} page" }}'
        code = f"class {kind.title()}Plugin:\n    def {method}"
        await bot.install(name, {"sw-plugin-config.yaml": config, f"{kind}.py": code})
    await visit(page, "Tools")
    await page.get_by_role("link", name="share share").click()
    await expect(page.locator(".facts")).to_contain_text("the share page")
    await page.get_by_label("batch 1 1").fill("a")
    await page.get_by_label("batch 1 2").fill("abcd")
    await press(page, "Run")
    await expect(page.locator("pre")).to_have_text("[0.25]")
    await visit(page, "Compare summarizers")
    await page.get_by_label("Text").fill("abcdefghij")
    await page.get_by_label("Ratio").fill("0.5")
    await press(page, "Compare")
    await expect(page.locator("tbody td")).to_have_text(["0.500", "abcde", "1.000", "abcdefghij"])
    await expect(page.locator(".highest")).to_have_text("1.000")


async def test_conversations_are_searched_traced_explained_and_exported(bot, page):
    await bot.install("weather", WEATHER)
    bot.model.will(call("forecast", city="Oslo"), "Snow.")
    await bot.private().ask("Will it snow?")
    for number in range(31):
        await bot.private().ask(f"filler {number}")
    await bot.group().say("just talking")
    await visit(page, "Conversations", "Turns")
    await press(page, "Show older")
    await expect(page.locator(".row")).to_have_count(32)
    await page.get_by_label("Search").fill("SNOW?")
    await page.keyboard.press("Enter")
    await expect(page.locator(".row")).to_have_count(1)
    await visit(page, "Will it snow?")
    await expect(page.locator(".span")).to_contain_text(
        ["hook llm_request", "model", "tool forecast", "model"]
    )
    await page.get_by_text("Request 1").click()
    assert (
        json.loads(await page.locator("details[open] pre").inner_text())["messages"]
        == bot.model.requests[0].messages
    )

    await visit(page, "test:dm:alice")
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Export").click()
    assert len(json.loads((await (await download.value).path()).read_bytes())["turns"]) == 32
    await visit(page, "All chats")
    await expect(row(page, "just talking")).to_contain_text("It was not addressed to the bot")


async def test_a_provider_and_a_platform_are_added_and_tested_and_a_stranger_admitted(bot, page):
    await bot.configure("[adapters.test]\nallow = []")
    assert await bot.private("carol").ask("hi") == ""
    keys = []

    async def complete(request):
        keys.append(request.headers["Authorization"])
        return web.json_response({"choices": [{"message": {"content": "Hello"}, "finish_reason": "stop"}]})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    async with TestServer(app) as server:
        await visit(page, "Settings")
        await press(page, "Add a provider")
        dialog = page.get_by_role("dialog")
        await dialog.get_by_label("Base URL").fill(str(server.make_url("/v1")))
        await dialog.get_by_label("API key 1").fill("sk-typed-in")
        await save(page)
        await expect(dialog.get_by_role("alert")).to_contain_text("HTTP 404")  # It has no list of models.
        await dialog.get_by_role("textbox", name="Model", exact=True).fill("tiny")
        await save(page)
        await press(row(page, "main"), "Edit")
        await dialog.get_by_text("Advanced").click()
        await dialog.get_by_label("Stream").uncheck()
        await save(page)
        await press(row(page, "main"), "Test")
        await expect(row(page, "main")).to_contain_text("main:tiny answered")
        assert keys == ["Bearer sk-typed-in"]

        await visit(page, "Platforms")
        await press(page, "Add a platform")
        await dialog.get_by_label("Type").select_option("http")
        await dialog.get_by_label("Name").fill("api")
        await dialog.get_by_label("Path").fill("no slash")
        await press(dialog, "Save")
        await expect(dialog.get_by_role("alert")).to_contain_text("adapters.api.path")
        await dialog.get_by_label("Path").fill("/own")
        await save(page)
        await press(row(page, "api"), "Test")
        await expect(row(page, "api").locator(".good")).to_contain_text("/own")
        await press(row(page, "carol"), "Admit")
        await expect(page.get_by_text("Nobody is waiting")).to_be_visible()
        assert await bot.private("carol").ask("hi") == "Hello"


async def test_a_long_id_keeps_every_digit(bot, page):
    known, typed = 1234567890123456789, 2234567890123456789
    schema = {"channel": {"type": "integer"}, "extra": {"type": "json"}}
    await bot.install("weather", WEATHER | {"schema.json": json.dumps(schema)})
    await bot.configure(f'[adapters.api]\ntype = "http"\nallow = [{known}]')
    await visit(page, "Settings", "Platforms")
    await press(row(page, "api"), "Edit")
    await press(page.get_by_role("group", name="Allow"), "Add")
    await page.get_by_label("Allow 2").fill("ann")
    await save(page)
    await visit(page, "Plugins", "weather")
    await page.locator("main").get_by_role("link", name="Settings").click()
    await page.get_by_label("Channel").fill(str(typed))
    await page.get_by_label("Extra").fill(f"[{typed}]")
    await save(page, page)
    assert bot.app.host.config.adapters["api"]["allow"] == [known, "ann"]
    assert bot.app.host.config.plugins["weather"].settings == {"channel": typed, "extra": [typed]}


async def test_personas_roles_and_budgets_apply_at_once(bot, page):
    await bot.install("weather", WEATHER)
    dialog, alice = page.get_by_role("dialog"), bot.private()
    await visit(page, "Settings", "Personas")
    await press(page, "Add a persona")
    await dialog.get_by_label("Name").fill("owl")
    await dialog.get_by_label("Text").fill("You are an owl.")
    await save(page)
    await press(page, "Add a persona")
    await dialog.get_by_label("Name").fill("Owl")
    await dialog.get_by_label("Text").fill("This would replace the first.")
    await press(dialog, "Save")
    await expect(dialog.get_by_role("alert")).to_contain_text("one called owl")
    await press(dialog, "Cancel")
    await visit(page, "Roles")
    await press(page, "Add a role")
    await dialog.get_by_label("Name").fill("everyone")
    await dialog.get_by_label("Deny 1").fill("tool:forecast")
    await save(page)
    await visit(page, "Budgets")
    await page.get_by_role("group", name="The whole bot").get_by_label("Daily tokens").fill("50")
    await save(page, page)
    await alice.ask("/persona owl")
    assert await alice.ask("one") == "re: one"
    assert ("You are an owl." in bot.model.last.system, "forecast" in bot.model.last.tools) == (True, False)
    assert await alice.ask("two") == bot.app.host.config.text("over_budget")


async def test_markup_in_anybodys_text_is_shown_as_text(bot, page):
    markup = "<img src=x onerror=alert(1)>"
    manifest = json.dumps({"display_name": markup, "description": markup})
    await bot.install(
        "weather", WEATHER | {"manifest.json": manifest, "README.md": f"{markup} [a](javascript:b)"}
    )
    await bot.configure('[adapters.test]\nallow = ["alice"]')
    await bot.private(markup).ask("hi")
    bot.model.will(call("forecast", city=markup), markup)
    await bot.private().ask(markup)
    await visit(page, "Chat")
    await page.get_by_label("Message").fill(markup)
    await press(page, "Send")
    await expect(page.locator(".markdown")).to_have_text(f"re: {markup}")
    tours = ("Plugins",), (markup, "README"), ("Conversations",), ("Turns",), (markup,), ("Logs",)
    for links in (*tours, ("Settings", "Platforms"), ("Chat",)):
        await visit(page, *links)
        await expect(page.locator("main")).to_contain_text(markup)
        await expect(page.locator("main img, a[href^=javascript]")).to_have_count(0)


async def test_on_a_phone_in_chinese_behind_a_proxy_that_adds_a_prefix(bot, url, token, browser):
    async def relay(request):
        target, body = f"{url}{request.raw_path.removeprefix('/roost')}", await request.read()
        headers = {name: value for name, value in request.headers.items() if name != "Host"}
        async with aiohttp.request(request.method, target, headers=headers, data=body) as answer:
            response = web.StreamResponse(status=answer.status, headers=answer.headers)
            with suppress(ConnectionError, aiohttp.ClientError):
                await response.prepare(request)
                async for chunk in answer.content.iter_any():
                    await response.write(chunk)
            return response

    app = web.Application()
    app.router.add_route("*", "/roost/{rest:.*}", relay)
    async with TestServer(app) as proxy:
        await bot.configure(f'[web]\npublic_url = "{(public := proxy.make_url("/roost/"))}"')
        page, asked = await browser.new_page(locale="zh-CN", viewport={"width": 360, "height": 740}), []
        page.on("request", lambda request: asked.append(request.url))
        await page.goto(f"{public}?api=//other.test&next=//other.test#///other.test")
        await page.get_by_label("令牌").fill(token)
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("heading", name="概览")).to_be_visible()
        for name in ("聊天", "插件", "工具", "对话记录", "设置", "日志"):
            await page.get_by_role("link", name=name, exact=True).press("Enter")
            await expect(page.get_by_role("heading", name=name, exact=True, level=1)).to_be_visible()
            assert await page.evaluate("document.documentElement.scrollWidth") == 360
        await bot.private().ask("hi")
        await expect(page.get_by_role("log")).to_contain_text("outcome=answered")
        await press(page, "退出登录")
        await expect(page.get_by_label("令牌")).to_be_visible()
        assert all(address.startswith(str(public)) for address in asked)
        await page.close()
