"""The form that adds a platform, in Chromium."""

import re
import tomllib
from contextlib import AsyncExitStack
from functools import partial

import pytest
from playwright.async_api import expect

from core.base.secrets import is_secret_name
from core.loader.adapter_types import bundled_types
from tests.adapters.fakes.dingtalk import FakeDingTalk
from tests.adapters.fakes.feishu import FakeFeishu
from tests.adapters.fakes.qq import FakeQQ
from tests.adapters.fakes.satori import FakeSatori
from tests.adapters.fakes.slack import FakeSlack
from tests.adapters.fakes.wecom import FakeWeCom
from tests.adapters.fakes.whatsapp import FakeWhatsApp
from tests.web.browsing import open_at, press, row, save

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


def field(page, key):
    return page.get_by_role("dialog").get_by_label(re.compile(rf"^{key.replace('_', ' ')}( \*)?$", re.I))


async def test_each_type_has_a_title_hides_its_secrets_and_asks_for_what_it_needs(api, page):
    await open_at(page, "settings/platforms")
    await press(page, "Add a platform")
    for kind in bundled_types():
        await field(page, "type").select_option(kind)
        await expect(page.locator("option:checked")).not_to_have_text(kind)
        schema = await api(f"GET /api/adapter-types/{kind}")
        for key in filter(is_secret_name, schema["properties"]):
            await expect(field(page, key)).to_have_attribute("type", "password")
        for key in schema["required"]:
            await expect(field(page, key)).to_have_attribute("required", "")


async def test_platforms_are_set_up_from_their_forms_and_tested_in_chinese(bot, page, request):
    names = []
    await open_at(page, "settings/platforms")
    async with AsyncExitStack() as stack:
        for kind in (FakeQQ, FakeFeishu, FakeDingTalk, FakeWeCom, FakeWhatsApp, FakeSatori, FakeSlack):
            await (fake := kind()).start(stack, request)
            typed = dict(fake.settings)
            names.append(name := typed.pop("type"))
            await press(page, "Add a platform")
            await field(page, "type").select_option(name)
            await page.get_by_text("Advanced").click()
            for key, value in typed.items():
                await field(page, key).fill(value)
            await save(page)
            await bot.until(partial(bot.app.host.platforms.running.is_up, name))
            assert bot.app.host.config.adapters[name] == fake.settings
            written = tomllib.loads((bot.home / "config.toml").read_text())["adapters"][name]
            in_env = {key for key, value in written.items() if value.startswith("${")}
            assert in_env == {key for key in typed if key.endswith(("secret", "token"))}

        await press(page, "中文")
        for name in names:
            await press(row(page, name), "测试")
            result = row(page, name).locator(".good, .warn")
            await expect(result).to_contain_text(re.compile("[一-龥]"))
            await expect(result).not_to_contain_text(re.compile("[a-z]+ [a-z]+"))
        await bot.stop()
