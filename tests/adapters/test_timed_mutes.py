"""A mute on the platforms where it has no duration of its own, through a whole bot."""

import pytest

from tests.adapters.connecting import connect

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]  # The first run installs the servers.

PLUGIN = """
    from core.plugin import BasePlugin, register

    class Host(BasePlugin):
        @register.command(help="Mute.")
        async def hush(self, event):
            await self.ctx.members.mute(event.session, event.message.sender, 1)
"""


@pytest.mark.parametrize("platform", ["irc", "matrix"], indirect=True)
async def test_a_mute_ends_by_itself(platform, bot):
    await bot.install("host", PLUGIN)
    await connect(bot, platform)
    await platform.promote()
    await platform.say("/hush", chat="group", mention=True)
    await platform.until(lambda: platform.is_muted)
    await platform.until(lambda: not platform.is_muted)
