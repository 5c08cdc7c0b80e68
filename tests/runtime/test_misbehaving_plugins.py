import asyncio
import signal
import sys

import pytest

from core.runtime import watchdog

FAULTY = """
import asyncio, re, sys, time
from core.plugin import BasePlugin, on

class Faulty(BasePlugin):
    calls = 0

    @on.im_message()
    async def act(self, event):
        self.calls += 1
        await getattr(self, event.text, self.behave)()

    async def behave(self): ...
    async def exit(self): sys.exit(3)
    async def interrupt(self): raise KeyboardInterrupt
    async def cancel(self): raise asyncio.CancelledError
    async def hang(self): await asyncio.Event().wait()
    async def sleep(self): time.sleep(60)
    async def spin(self): all(True for _ in iter(int, 1))
    async def regex(self): re.match("(a+)+$", "a" * 60 + "b")
    async def task_exit(self): await asyncio.wait([asyncio.create_task(self.exit())])
    async def task_sleep(self): asyncio.create_task(self.sleep())
    async def timer_exit(self): asyncio.get_running_loop().call_later(0, lambda: sys.exit(3))

    async def cling(self):
        for _ in range(2):
            try:
                await self.hang()
            except asyncio.CancelledError:
                pass

    async def swallow(self):
        while True:
            try: time.sleep(60)
            except: pass

    async def poll(self):
        async def for_ever():
            while True:
                time.sleep(0.35)
                await asyncio.sleep(0)
        self.poller = asyncio.create_task(for_ever())
"""

needs_alarm = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="this OS cannot interrupt a plugin")


@pytest.fixture(autouse=True)
async def faulty(bot):
    await bot.install("faulty", FAULTY)
    await bot.configure("[limits]\nhook_timeout = 0.2\nblock_timeout = 0.4\ndrain_timeout = 0.1")


@pytest.mark.parametrize(
    ("act", "line"),
    [
        ("exit", 14),
        ("interrupt", 15),
        ("cancel", 16),
        ("hang", 17),
        ("task_exit", 14),
        ("timer_exit", 23),
        pytest.param("sleep", 18, marks=needs_alarm),
        pytest.param("spin", 19, marks=needs_alarm),
        pytest.param("regex", 20, marks=needs_alarm),
        pytest.param("task_sleep", 18, marks=needs_alarm),
    ],
)
async def test_the_message_is_still_answered_and_the_log_has_the_line(bot, act, line):
    assert await bot.private().ask(act) == f"re: {act}"
    assert await bot.private().ask("hi") == "re: hi"
    errors = [str(r) for r in bot.logs if r["level"] == "error" and r.get("plugin") == "faulty"]
    assert f"main.py, line {line}" in errors[0]


async def test_a_handler_that_swallows_its_cancellation_is_cancelled_again(bot):
    assert await bot.private().ask("cling") == "re: cling"


@needs_alarm
@pytest.mark.skipif(sys.gettrace() is not None, reason="a debugger or coverage has the tracer")
async def test_a_handler_that_swallows_its_interruption_is_interrupted_again(bot):
    assert await bot.private().ask("swallow") == "re: swallow"
    assert sys.gettrace() is None


@needs_alarm
async def test_a_task_that_blocks_most_of_the_time_in_short_spells_is_ended(bot):
    await bot.configure("[limits]\nblock_timeout = 0.8")
    await bot.private().ask("poll")
    await bot.until(bot.plugin("faulty").poller.done)
    assert "a task of the plugin was ended" in bot.log


@needs_alarm
async def test_chats_that_ask_at_once_do_not_each_meet_a_handler_that_is_paused(bot):
    chats = [bot.private(f"user{number}") for number in range(5)]
    assert await asyncio.gather(*(chat.ask("sleep") for chat in chats)) == ["re: sleep"] * 5
    assert bot.plugin("faulty").calls == 2


@needs_alarm
async def test_a_handler_is_watched_from_its_start_although_the_bot_was_idle(bot, monkeypatch):
    monkeypatch.setattr(watchdog, "IDLE_TICK", 1000)
    await bot.restart()
    await bot.until(lambda: bot.app.host.plugins.guard.on_next_call)
    assert await bot.private().ask("spin") == "re: spin"


async def test_other_chats_go_on_while_one_hangs(bot):
    await bot.configure("[limits]\nhook_timeout = 1000\nshutdown_timeout = 0")
    await bot.private().say("hang")
    assert await bot.private("bob").ask("hi") == "re: hi"


@pytest.mark.slow
@pytest.mark.parametrize(("act", "times"), [("hang", 3), pytest.param("sleep", 2, marks=needs_alarm)])
async def test_a_handler_that_keeps_at_it_is_paused_until_it_is_saved(bot, act, times):
    for _ in range(times + 2):
        await bot.private().ask(act)
    assert bot.plugin("faulty").calls == times
    assert "act of plugin faulty keeps blocking or timing out" in (await bot.private("admin").next()).text
    await bot.install("faulty", FAULTY + "# edited")
    await bot.private().ask("hi")
    assert bot.plugin("faulty").calls == 1


@pytest.mark.slow
@pytest.mark.parametrize("how", ["hang", "cling", "exit", pytest.param("sleep", marks=needs_alarm)])
async def test_a_terminate_that_misbehaves_holds_up_no_reload(bot, how):
    await bot.install("faulty", f"{FAULTY}\n    terminate = {how}\n")
    old = bot.plugin("faulty")
    await bot.install("faulty", FAULTY)
    assert bot.plugin("faulty") is not old


@needs_alarm
async def test_a_plugin_that_blocks_as_it_is_imported_fails_alone(bot):
    info = await bot.install("stuck", "while True: pass")
    assert "main.py, line 1: Blocked" in info.error


MEDDLING = """
import asyncio
from core.plugin import BasePlugin, on

class Unprintable(Exception):
    def __str__(self): return self.missing

class Meddling(BasePlugin):
    async def fail(self): raise ValueError("on purpose")

    @on.im_message(priority=-100)
    async def act(self, event):
        {act}
"""


@pytest.mark.parametrize(
    ("act", "answer"),
    [
        ("event.message.chain = [*event.message.chain, '!']", "re: hi!"),
        ("event.message.chain = 'other'", "re: other"),
        ("raise Unprintable", "re: hi"),
    ],
)
async def test_a_handlers_slip_loses_no_message(bot, act, answer):
    await bot.install("meddling", MEDDLING.format(act=act))
    assert await bot.private().ask("hi") == answer


@pytest.mark.parametrize(
    "act",
    [
        "event.message.chain = None",
        "event.message.chain.append(5)",
        "event.message.timestamp = 'noon'",
        "event.session.session_type = 'private'",
    ],
)
async def test_a_message_that_a_handler_has_spoilt_gets_an_apology_and_the_log_a_suspect(bot, act):
    await bot.install("meddling", MEDDLING.format(act=act))
    await bot.private().say("hi")
    assert "something went wrong" in (await bot.private().next()).text
    assert [r["plugins_with_hooks"] for r in bot.logs if r["level"] == "error"] == ["faulty meddling"]
    await bot.remove("meddling")
    assert await bot.private().ask("again") == "re: again"


async def test_a_failed_task_is_logged_if_nobody_awaits_it_although_the_plugin_keeps_it(bot):
    awaited = "await asyncio.gather(self.fail(), return_exceptions=True)"
    await bot.install(
        "meddling", MEDDLING.format(act=f"{awaited}; self.task = asyncio.create_task(self.fail())")
    )
    await bot.private().ask("hi")
    await bot.until(lambda: "a task of the plugin failed" in bot.log)
    (error,) = [r for r in bot.logs if r["level"] == "error"]
    assert error["plugin"] == "meddling"
    assert error["at"].endswith("main.py, line 9")


@pytest.mark.slow
@pytest.mark.parametrize(("hook", "answer"), [("im_message", "re: go"), ("im_batch_message", "")])
async def test_a_handler_that_cancels_the_task_it_runs_in_does_not_stall_its_chat(bot, hook, answer):
    code = f"""
    import asyncio
    from core.plugin import BasePlugin, on

    class Once(BasePlugin):
        done = False

        @on.{hook}()
        async def act(self, event):
            if not self.done:
                self.done = asyncio.current_task().cancel()
                await asyncio.sleep(0)
    """
    await bot.install("once", code)
    assert await bot.private().ask("go") == answer
    await bot.restart()
    await bot.remove("once")
    assert await bot.private().ask("hi") == "re: hi"
