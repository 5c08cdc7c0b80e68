"""Connecting the `bot` fixture to a platform's fake."""

import tomlkit


async def configure(bot, fake, name="it", **changes):
    """Give the bot an adapter for the fake, which allows everyone and sends without pauses."""
    table = {**fake.settings, "allow": ["*"], "send_rate_limit": 0, **changes}
    await bot.configure(tomlkit.dumps({**fake.config, "adapters": {name: table}}))


async def connect(bot, fake, name="it", **changes):
    """The same, and wait until it is connected."""
    await configure(bot, fake, name, **changes)
    await bot.until(lambda: connection(bot, name).state == "up")


def connection(bot, name="it"):
    return bot.app.host.platforms.running[name].connection
