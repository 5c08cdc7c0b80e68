"""What the host keeps for an adapter."""

from core.adapter import (
    Adapter,
)
from core.app import Bot


async def test_state_and_recent_chats_outlast_a_restart(bot):
    host = bot.platform.adapters["test"].host
    await host.state.set("cursor", {"at": 1})
    await host.state.set("gone", 1)
    await host.state.delete("gone")
    await bot.private().ask("one")
    now = int(bot.clock.now())
    last = await bot.private().say("two", timestamp=now - 5)
    talk = await bot.group().say("three", timestamp=now)
    await bot.settle()
    await bot.restart()
    host = bot.platform.adapters["test"].host
    assert (await host.state.get("cursor"), await host.state.get("gone", "none")) == ({"at": 1}, "none")
    assert [(chat.session.sid, chat.message_id, chat.time) for chat in await host.recent_chats()] == [
        ("test:gm:club", talk, now),
        ("test:dm:alice", last, now - 5),
    ]


async def test_a_check_needs_no_store(tmp_path):
    class Checked(Adapter):
        platform = "checked"
        run = send = None

        async def check(self):
            await self.host.state.set("token", "kept")
            return f"{await self.host.state.get('token')} {await self.host.recent_chats()}"

    (tmp_path / "config.toml").write_text("")
    bot = Bot(tmp_path, adapter_types={"checked": Checked})
    assert await bot.host.platforms.check("it", {"type": "checked"}) == "kept []"
    assert not bot.host.store.exists


async def test_an_adapter_that_fails_to_update_its_menu_is_told_of_the_next_change_too(bot):
    menus = []

    def commands_changed():
        menus.append({command.name for command in adapter.host.commands()})
        raise ValueError("on purpose")

    adapter = bot.platform.adapters["test"]
    adapter.commands_changed = commands_changed
    for name in ("first", "second"):
        code = f"""
        from core.plugin import BasePlugin, register

        class Plugin(BasePlugin):
            @register.command
            async def {name}(self, event): ...
        """
        await bot.install(name, code)
    await bot.until(lambda: {"first", "second"} <= menus[-1])
    assert "failed to update its menu" in bot.log
