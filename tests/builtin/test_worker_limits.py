"""Limits such as `timeout` in the table of a bundled plugin, which runs in no worker."""

import pytest


@pytest.mark.parametrize(
    ("table", "timeout"), [("timeout = 7", 7), ("timeout = 7\nsettings = { timeout = 9 }", 9)]
)
async def test_a_limit_stands_for_the_plugins_setting_of_that_name(bot, table, timeout):
    await bot.configure(f"[plugins.web]\n{table}")
    assert bot.plugin("web").settings.timeout == timeout


async def test_a_limit_that_has_no_effect_gets_a_warning(bot):
    await bot.configure("[plugins.web]\nmemory_mb = 512")
    assert "plugins.web.memory_mb has no effect" in bot.log
    assert bot.info("web").state == "running"
