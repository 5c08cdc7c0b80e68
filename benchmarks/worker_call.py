"""What a worker costs: a warm call, a start, and memory. Run it with `python -m benchmarks.worker_call`."""

import asyncio
import statistics
from collections.abc import Awaitable, Callable
from functools import partial
from time import perf_counter

import psutil

from benchmarks.harness import temporary_bot
from core.chat import BatchEvent
from core.testing import TestBot, call

CALLS = 2000

NATIVE = """
    from core.plugin import BasePlugin, register

    class Echo(BasePlugin):
        @register.tool("NAME", "Echo", {"properties": {"text": {"type": "string"}}})
        async def echo(self, event, text):
            self.event = event
            return text
"""
TASKWEAVER = {
    "taskweaver_echo.yaml": "name: taskweaver_echo\ndescription: Echo\nparameters: [{name: text, type: str}]",
    "taskweaver_echo.py": """
        from taskweaver.plugin import register_plugin

        @register_plugin
        def echo(text):
            return text
    """,
}


async def milliseconds(work: Callable[[], Awaitable[object]]) -> float:
    began = perf_counter()
    await work()
    return (perf_counter() - began) * 1000


async def report(label: str, work: Callable[[], Awaitable[object]]) -> None:
    await work()
    times = [await milliseconds(work) for _ in range(CALLS)]
    median, p99 = statistics.median(times), statistics.quantiles(times, n=100)[98]
    print(f"{label:<36} median {median:.3f} ms, p99 {p99:.3f} ms")


async def an_event(bot: TestBot) -> BatchEvent:
    bot.model.will(call("in_process", text="hello"))
    await bot.private().ask("hello")
    event: BatchEvent = bot.plugin("in_process").event
    return event


async def main(bot: TestBot) -> None:
    await bot.install("in_process", NATIVE.replace("NAME", "in_process"))
    isolated = {"main.py": NATIVE.replace("NAME", "isolated"), "manifest.json": '{"isolation": "process"}'}
    await bot.install("isolated", isolated)
    await bot.install("taskweaver_echo", TASKWEAVER)
    event, plugin = await an_event(bot), bot.plugin("taskweaver_echo")

    async def use(tool: str) -> None:
        assert (await plugin.ctx.tools.call(event, tool, {"text": "hello"})).text == "hello"

    for tool in ("in_process", "taskweaver_echo", "isolated"):
        await report(f"a whole tool call: {tool}", partial(use, tool))
    for child in psutil.Process().children():
        if program := next((word for word in child.cmdline() if word.startswith("core.")), None):
            print(f"{program}: {child.memory_info().rss / 2**20:.0f} MB")
    plugin.runner.worker.stop()
    await plugin.runner.worker.wait_stopped()
    print(f"the first call after a stop: {await milliseconds(partial(use, 'taskweaver_echo')):.0f} ms")


async def run() -> None:
    async with temporary_bot() as bot:
        await bot.app.host.tasks.spawn(main(bot))


if __name__ == "__main__":
    asyncio.run(run())
