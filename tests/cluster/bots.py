"""Several bots in this process, on the real PostgreSQL."""

import asyncio
import itertools
from contextlib import suppress
from urllib.parse import urlsplit

from core.chat import Session
from core.testing import TestBot, TestChat

TOKEN = "one-token-for-all-0123456789"
CONFIG = """
[store]
url = "{url}"
[cluster]
name = "{name}"
timeout = {timeout}
[web]
enabled = true
listen = "127.0.0.1:0"
token = "{token}"
"""


class Cable:
    """Between one bot and the database. It can be cut, and it can go silent as a network does."""

    def __init__(self, url):
        self._target = urlsplit(url)
        self._writers = []
        self._tasks, self._deaf = set(), set()
        self.is_plugged = True
        self.carries = asyncio.Event()
        self.carries.set()
        self.cut_after = None
        """The next message that holds these bytes reaches the database, and its answer is lost."""
        self.lingers = False
        """The database is not told when the bot's end of a connection closes."""

    async def open(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        return self._target._replace(
            netloc=f"roost@127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        ).geturl()

    def cut(self):
        self.is_plugged = False
        for writer in self._writers:
            writer.close()

    async def close(self):
        self.cut()
        self.carries.set()
        self._server.close()
        await asyncio.gather(*self._tasks)

    async def _serve(self, reader, writer):
        self._tasks.add(asyncio.current_task())
        if not self.is_plugged:
            writer.close()
            return
        try:
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target.port)
        except OSError:
            writer.close()
            return
        self._writers += [writer, far_writer]
        await asyncio.gather(self._carry(reader, far_writer, writer), self._carry(far_reader, writer, None))

    async def _carry(self, reader, writer, back):
        with suppress(OSError):
            while data := await reader.read(2**16):
                await self.carries.wait()
                if back and self.cut_after and self.cut_after in data:
                    self.cut_after = None
                    self._deaf.add(back)
                if writer in self._deaf:
                    break
                writer.write(data)
        await self.carries.wait()
        if not (back and self.lingers):
            writer.close()


class Bots:
    """Each has a home of its own, as on a machine of its own. They share a platform, a model and a clock."""

    def __init__(self, folder, url):
        self._folder, self.url = folder, url
        self.all = []
        self._message_ids = itertools.count(1)

    async def make(self, toml="", plugin=None, timeout=3):
        bot = TestBot(self._folder / (name := f"bot{len(self.all)}"))
        bot.cable, bot._message_ids = Cable(self.url), self._message_ids
        for first in self.all[:1]:
            bot.platform, bot.model, bot.clock = first.platform, first.model, first.clock
        self.all.append(bot)
        await bot.configure(
            CONFIG.format(url=await bot.cable.open(), name=name, timeout=timeout, token=TOKEN)
        )
        await bot.configure(toml)
        if plugin:
            await bot.install("probe", plugin)
        return bot

    async def start(self, count=2, *args, **options):
        """One after another, so the first holds the adapter "test" and the jobs."""
        for bot in (bots := [await self.make(*args, **options) for _ in range(count)]):
            await bot.start()
        await bots[0].until(lambda: all(len(bot.app.host.peers.processes()) >= count for bot in bots))
        return bots


def held(bot):
    return bot.app.host.chats.served()


def chat_on(bot, adapter, user="alice"):
    return TestChat(bot, Session(adapter, "dm", user, user), user)
