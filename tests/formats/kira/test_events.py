import pytest

from core.chat import KiraCustomEvent

LISTENER = """
import asyncio
from core.plugin import BasePlugin, on, register

class Listener(BasePlugin):
    async def initialize(self):
        self.heard = asyncio.Queue()
        for name in ("session_memory_updated", "session_memory_written", "session_deleted", "own"):
            self.ctx.event_bus.subscribe(name, self.hear)

    async def hear(self, event):
        self.heard.put_nowait((event.event_type, event.payload))
        await asyncio.Event().wait()  # No turn waits for it.

    @register.command
    async def deaf(self, event):
        self.ctx.event_bus.unsubscribe("own", self.hear)

    @on.custom_event()
    async def custom(self, event):
        self.heard.put_nowait((event.event_name, event.payload))
"""
TURN = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "re: hi"}]


@pytest.fixture
async def listener(bot):
    await bot.install("listener", LISTENER)
    return bot.plugin("listener")


async def test_changes_to_a_history_are_published(bot, listener):
    chat, heard, sessions = bot.private(), listener.heard, listener.ctx.session_mgr
    about = {"session": chat.sid}
    await chat.ask("hi")
    assert await heard.get() == ("session_memory_updated", {**about, "new_chunk": TURN})
    sessions.write_memory(chat.sid, [])
    assert await heard.get() == ("session_memory_written", {**about, "old_memory": [TURN], "new_memory": []})
    sessions.update_memory(chat.sid, TURN)
    assert await heard.get() == ("session_memory_updated", {**about, "new_chunk": TURN})
    sessions.delete_session(chat.sid)
    assert await heard.get() == ("session_deleted", {**about, "old_memory": []})
    await chat.ask("/reset")
    assert await heard.get() == ("session_deleted", {**about, "old_memory": []})
    assert heard.empty()


async def test_plugins_publish_to_each_other_until_they_unsubscribe(bot, listener, ctx):
    from core.event_bus import SystemEvent

    await ctx.event_bus.publish(SystemEvent("own", 1, "probe"))
    assert await listener.heard.get() == ("own", 1)
    await bot.private().ask("/deaf")
    await ctx.event_bus.publish(SystemEvent("own", 2, "probe"))
    await ctx.event_bus.publish(SystemEvent("session_deleted", 3, "probe"))
    assert await listener.heard.get() == ("session_deleted", 3)
    await ctx.event_bus.publish(KiraCustomEvent("custom", "probe", 4))
    assert await listener.heard.get() == ("custom", 4)


async def test_a_subscription_ends_with_its_plugin(bot, listener):
    await bot.install("listener", f"{LISTENER}\n# edited")
    await bot.private().ask("hi")
    await bot.plugin("listener").heard.get()
    assert listener.heard.empty()
