"""A save is what it says it is, and loses nothing, in Chromium."""

import re
import socket

import pytest
from playwright.async_api import expect

from tests.web.browsing import open_at, press, redrawing, row, save, toast, visit
from tests.web.samples import PNG, WEATHER

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


async def offered(page, label):
    await (field := page.get_by_label(label, exact=True)).focus()
    options = page.locator(f"#{await field.get_attribute('list')} option")
    await expect(options.first).to_be_attached()
    return await options.evaluate_all("all => all.map((each) => each.value)")


async def test_a_value_that_can_never_work_is_not_called_applied(bot, page):
    dialog = page.get_by_role("dialog")
    await bot.install("weather", WEATHER)
    await bot.group().ask("hi")
    await visit(page, "Settings")
    assert await offered(page, "Default 1") == ["scripted:model"]
    await visit(page, "Roles")
    assert await offered(page, "Admins 1") == ["test:admin", "test:alice"]
    await page.get_by_label("Admins 1").fill("tset:admin")
    await press(page, "Save")
    await expect(page.get_by_role("alert")).to_contain_text('There is no adapter "tset"')
    await press(page, "Discard changes")
    await expect(page.get_by_label("Admins 1")).to_have_value("test:admin")

    await press(page, "Add a role")
    assert "tool:forecast" in await offered(page, "Deny 1")
    assert await offered(page, "Chats 1") == ["test:gm:club"]
    for typed, words in (
        ({"Name": "Everyone", "Deny 1": "tool:forecast"}, 'Did you mean "everyone"?'),
        ({"Name": "staff", "Deny 1": "", "Allow 1": "tool:forecast"}, "nobody has this role"),
        ({"Users 1": "test:alice"}, "open to every user already"),
        ({"Deny 1": "tool:forcast"}, 'Did you mean "forecast"?'),
    ):
        for label, text in typed.items():
            await dialog.get_by_label(label).fill(text)
        await press(dialog, "Save")
        await expect(dialog.get_by_role("alert")).to_contain_text(words)
    assert not bot.app.host.config.roles
    await press(dialog, "Save anyway")
    await expect(page.locator(".toast.warn")).to_contain_text("Saved, but:")
    await expect(row(page, "staff")).to_be_visible()

    await visit(page, "Platforms")
    await press(page, "Add a platform")
    await dialog.get_by_label("Type").select_option("http")
    await dialog.get_by_label("Name").fill("dashboard")
    await press(dialog, "Save")
    await expect(dialog.get_by_role("alert")).to_contain_text("own chat needs this name")
    await press(dialog, "Cancel")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        await press(page, "Add a platform")
        await dialog.get_by_label("Type").select_option("onebot")
        await dialog.get_by_label("Name").fill("qq")
        await dialog.get_by_label("Listen").fill(f"127.0.0.1:{taken.getsockname()[1]}")
        await dialog.get_by_label("Allow 1").fill("qq:501")
        await press(dialog.get_by_role("group", name="Allow"), "Add")
        await dialog.get_by_label("Allow 2").fill("502 ")
        await save(page)
        await expect(page.locator(".toast.warn")).to_contain_text("cannot listen")
        await press(row(page, "qq"), "Test")
        await expect(row(page, "qq").locator(".bad")).to_contain_text("cannot listen")
    platform = bot.app.host.platforms.running["qq"]
    assert [platform.allows(user, None) for user in ("501", "502", "503")] == [True, True, False]
    await bot.until(lambda: "cannot listen" not in platform.connection.error)


async def test_a_stale_tab_undoes_nothing(bot, api, page, url, browser):
    await bot.configure("""
        bot.admins = ["test:1", "test:2"]
        providers.spare = { type = "scripted", base_url = "http://127.0.0.1/old", api_key = "old-key" }
        chats."test:gm:club".model = "spare:own"
    """)
    await api("PUT /api/personas/owl", {"text": "You are an owl."})
    other = await browser.new_page(locale="en-GB", storage_state=await page.context.storage_state())
    await other.goto(url)
    dialog = other.get_by_role("dialog")

    async def both_at(address):
        for each in (page, other):
            await open_at(each, address)

    async def is_refused(within, words):
        await press(within, "Save")
        await expect(within.get_by_role("alert")).to_contain_text(words)
        async with redrawing(other):
            await press(within, "Discard mine and reload")

    await both_at("settings/roles")
    await page.get_by_role("button", name="Remove").nth(1).click()
    await save(page, page)
    await press(other, "Add")
    await other.get_by_label("Admins 3").fill("test:3")
    await is_refused(other, 'It is now:\n["test:1"]')
    await press(other, "Add")
    await other.get_by_label("Admins 2").fill("test:3")
    await save(other, other)
    assert bot.app.host.config.admins == {"test:1", "test:3"}

    await both_at("settings/personas")
    await page.get_by_label("Prompt").fill("Half a thou")
    for each, text in ((page, "You are a wise owl."), (other, "You are a crow.")):
        await press(row(each, "owl"), "Edit")
        await each.get_by_role("dialog").get_by_label("Text").fill(text)
    await page.keyboard.press("Escape")
    await save(page)
    await is_refused(dialog, "You are a wise owl.")
    await expect(page.get_by_label("Prompt")).to_have_value("Half a thou")
    for text in ("See https://example.org/?key=of-a-link", "Now see https://example.org/?key=******** first"):
        await page.get_by_label("Prompt").fill(text)
        await save(page, page)
    assert bot.app.host.config.chat.prompt == "Now see https://example.org/?key=of-a-link first"
    await page.get_by_label("Prompt").fill("See https://example.com/?key=********")
    await press(page, "Save")
    await expect(page.get_by_role("alert")).to_contain_text("Type the whole value")
    await press(page, "Discard changes")

    await both_at("settings/models")
    for each in (page, other):
        await press(row(each, "spare"), "Edit")
    await page.get_by_label("API key 1").fill("key-for-the-old-address")
    await save(page)
    await other.get_by_label("Base URL").fill("http://127.0.0.1/new")
    await is_refused(dialog, "providers.spare has been changed elsewhere")
    assert "key-for-the-old-address" in (bot.home / ".env").read_text()
    await press(row(other, "spare"), "Edit")
    await other.get_by_label("Base URL").fill("http://127.0.0.1/new")
    file = bot.home / "config.toml"
    file.write_text(re.sub(r"(?m)^\[adapters", "# Where it chats.\n\\g<0>", file.read_text()))
    await press(row(page, "spare"), "Remove")
    await press(page.get_by_role("dialog"), "Remove")
    await expect(row(page, "spare")).to_be_hidden()
    await is_refused(dialog, "has been removed elsewhere")
    assert [*bot.app.host.config.providers] == ["scripted"]
    assert "key-for" not in (bot.home / ".env").read_text()
    assert "# Where it chats.\n[adapters" in file.read_text()


async def test_chat_keeps_what_is_unsent_and_takes_files_as_people_name_them(bot, page):
    names = ["Screenshot at 9.41.00\u202fAM.png", "图片\u3000一 09:41.png"]

    async def attach(names):
        files = [{"name": name, "mimeType": "image/png", "buffer": PNG} for name in names]
        await page.locator("[type=file]").set_input_files(files)

    await visit(page, "Chat")
    await attach(names)
    await page.get_by_label("Message").fill("half a")
    await expect(page.locator(".composer .chip")).to_have_count(2)
    await visit(page, "Logs", "Chat")
    await expect(page.get_by_label("Message")).to_have_value("half a")
    await press(page, "Send")
    await expect(page.locator(".lines img")).to_have_count(2)
    await expect(page.locator(".lines .bubble")).to_have_count(2)
    await press(page, "New chat")
    await press(page.get_by_role("dialog"), "Cancel")
    await page.reload()
    await expect(page.locator(".lines .bubble")).to_have_count(2)
    await expect(page.get_by_label("Message")).to_have_value("")

    await attach([f"{number}.png" for number in range(11)])
    await expect(page.locator(".composer .chip")).to_have_count(11)
    await press(page, "Send")
    await expect(toast(page)).to_have_text("A message takes at most 10 files. Send the rest in another.")
