"""The pages say what happened, in Chromium."""

import re

import pytest
from playwright.async_api import expect

from core.adapter import RefusedError
from core.chat import User
from core.llm import LLMResponse, ProviderAPIError
from core.testing import call
from tests.web.browsing import press, row, visit
from tests.web.samples import PNG, WEATHER

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


def incoming(page, text):
    return page.locator(".row.incoming", has_text=text)


async def search(page, text):
    await page.get_by_label("Search").fill(text)
    await page.keyboard.press("Enter")


async def test_chat_is_the_same_after_a_restart(bot, api, page):
    async def say(text, files=()):
        await api("POST /api/chat", {"text": text, "files": list(files)})
        await bot.settle()

    await bot.install("weather", WEATHER)
    await say("before the reset")
    await say("/reset")
    for number in range(22):
        await say(f"number {number}")
    sky, notes = [
        (await api(f"POST /api/media?name={name}", data=data))["name"]
        for name, data in (("sky.png", PNG), ("notes.txt", b"cold"))
    ]
    calls = [*call("forecast", city="Oslo").tool_calls, *call("forecast", city="Rome").tool_calls]
    bot.model.will(LLMResponse(tool_calls=calls), "Both are cold.", RuntimeError("broken"))
    await say("Compare", [sky, notes])
    await say("/help")
    await say("this one fails")
    await visit(page, "Chat")
    lines = page.locator(".lines .bubble, .lines .step")
    await expect(lines.last).to_have_text(bot.app.host.config.text("turn_failed"))
    before = await lines.all_text_contents()

    await bot.restart()
    await page.reload()
    await expect(lines).to_have_text(before)
    await expect(page.locator(".step")).to_have_text([re.compile(f"{c}.*{c}") for c in ("Oslo", "Rome")])
    await expect(page.get_by_alt_text("sky.png")).to_have_js_property("naturalWidth", 1)
    assert {"number 0", "/help"} <= set(before)
    assert not [text for text in before if "data/media" in text or "before the reset" in text]

    await visit(page, "All messages", "Both are cold.")
    await expect(page.locator(".step")).to_have_text([re.compile(f"{c}.*{c}") for c in ("Oslo", "Rome")])


async def test_each_message_says_what_became_of_it_and_can_be_found(bot, page):
    await bot.configure(
        """
        [chat]
        wake_words = ["roost"]
        [chats."test:dm:eager"]
        user_rate_limit = 1
        [adapters.test]
        allow = ["club", "u7", "eager", "keyless", "late", "busy"]
        """
    )
    await bot.group().say("just talking")
    await bot.group().say("roost, wake up", user="bob")
    await bot.private("u7").ask("Привет [1]*?", sender=User("u7", "Émile"))
    await bot.private("u7").ask("/help")
    await bot.private("stranger").ask("knock")
    await bot.settle()
    bot.model.will(ProviderAPIError("HTTP 401: bad key.", "key", status=401))
    await bot.private("keyless").ask("no key")
    await bot.private("eager").ask("first")
    await bot.private("eager").say("too soon")
    await bot.private("eager").next()
    bot.platform.set_online(False)
    await bot.private("late").ask("still here?")
    bot.model.default = ProviderAPIError("HTTP 429: slow down.", status=429)
    await bot.private("busy").ask("crowded")

    await visit(page, "Conversations")
    for text, verdict in {
        "just talking": "not addressed to the bot.*Not answered",
        "roost, wake up": "Answered$",
        "/help": "Command$",
        "stranger": "not allowed",
        "no key": "refused the API key.*bad key",
        "too soon": "rate limit held it back.*Waiting$",
        "still here?": "Not sent yet$",
        "crowded": "tried again when the model is back. The provider's rate limit",
    }.items():
        await expect(incoming(page, text)).to_have_text(re.compile(verdict))
    await expect(page.locator(".row.outgoing", has_text="re: still here?")).to_contain_text("Not sent yet")
    for wanted, found in {
        "привет [1]*": "Привет",
        "éMILE": "Привет",
        "STRANGER": "not allowed",
        "gm:club": "just talking",
    }.items():
        await search(page, wanted)
        await expect(page.locator(".row.incoming").last).to_contain_text(found)
        await expect(row(page, "no key")).to_have_count(0)
    await visit(page, "Turns")
    await search(page, "émile")
    await expect(page.locator(".row")).to_contain_text(["Привет"])
    await expect(page.locator(".row")).to_have_count(1)

    bot.model.default = "Back again."
    bot.platform.set_online(True)
    await bot.private("late").next()
    await bot.app.host.store.flush()
    bot.clock.advance(86400 * (bot.app.host.config.retention.traces + 1))
    await bot.app.host.store.expire(bot.app.host.config)
    lines = await bot.app.host.store.browser.lines("test:gm:club")
    assert [(each.state, each.message.is_mentioned) for each in lines[1:]] == [
        ("expired", True),
        ("expired", False),
    ]


async def test_an_answer_that_never_arrived_is_not_called_answered_later(bot, page):
    def refuse(message):
        raise RefusedError("blocked by the user")

    await bot.configure("[retention]\ntraces = 2\noutbox = 1")
    await bot.private("served").ask("arrives")
    bot.platform.before_send = refuse
    await bot.private("blocker").ask("is refused")
    await bot.settle()
    bot.platform.set_online(False)
    await bot.private("away").ask("waits too long")
    await bot.app.host.store.flush()
    bot.clock.advance(3 * 86400)
    for _ in range(2):
        await bot.app.host.store.expire(bot.app.host.config)
    await visit(page, "Conversations")
    await expect(page.locator(".incoming .badge")).to_have_text(
        ["Not delivered", "Not delivered", "Answered"]
    )
    await expect(incoming(page, "is refused")).to_contain_text("The reason is no longer kept.")


async def test_back_keeps_the_place_and_the_log_and_the_overview_are_exact(bot, page):
    await bot.configure('[bot]\ntimezone = "UTC"\n[retention]\ntraces = 1')
    for number in range(33):
        await bot.private("1").ask(f"filler {number}")
    await bot.private("10").ask("other")
    await visit(page, "Conversations")
    await search(page, "filler")
    await expect(incoming(page, "other")).to_have_count(0)
    await press(page, "Show older")
    target = page.get_by_role("link", name="filler 5", exact=True)
    for go_back in (page.go_back, page.get_by_role("link", name="Back").click):
        await target.click()
        await expect(page.get_by_text("Timeline")).to_be_visible()
        await go_back()
        await expect(target).to_be_in_viewport()
        await expect(page.get_by_label("Search")).to_have_value("filler")

    await visit(page, "Logs")
    for chat, count in (("test:dm:1", 33), ("test:dm:10", 1), ("test", 34)):
        await page.get_by_label("Chat id").fill(chat)
        await expect(page.locator(".log .line", has_text="outcome=")).to_have_count(count)

    await bot.private("1").ask("/reset")
    bot.clock.advance(2 * 86400)
    await bot.app.host.store.expire(bot.app.host.config)
    assert len(await bot.app.host.store.browser.turns()) == 1
    await visit(page, "Overview")
    await page.get_by_text("Exact figures").click()
    await expect(page.locator("tr", has_text="Total").locator("td")).to_contain_text(
        ["34", "0", "3,400", "340"]
    )
    await expect(page.get_by_text("Healthy")).to_be_visible()
    await bot.stop()
    await expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    await expect(page.get_by_text(re.compile("Healthy|Connected"))).to_have_count(0)
