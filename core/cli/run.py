"""Running the bot as this process's one job."""

from __future__ import annotations

import asyncio
import gc
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

from core import __version__
from core.app import Bot
from core.base.logs import Logs, Record, as_json, as_text, log, to_stderr
from core.base.secrets import Secrets
from core.config import Config

EXIT_SECONDS = 3


def run(home: Path) -> None:
    secrets = Secrets()
    bot = Bot(home, secrets=secrets)
    loop = _new_loop()
    asyncio.set_event_loop(loop)

    def render(record: Record) -> str:
        return (as_json if bot.config.log.format == "json" else as_text)(record)

    logs = Logs(secrets, to_stderr(render))
    if any(table.get("type") == "console" for table in bot.config.adapters.values()):
        from core.cli.console import prepare_console

        bot = prepare_console(bot, logs, render, loop)

    def follow(config: Config) -> None:
        logs.set_level(config.log.level)

    follow(bot.config)
    bot.on_reconfigure.append(follow)
    serving = loop.create_task(_serve(bot))
    try:
        while not serving.done():
            try:
                loop.run_until_complete(serving)
            except SystemExit as error:  # From a callback that no guard stands around.
                log.error("something called sys.exit(); the bot goes on", exc_info=error)
        serving.result()
    finally:
        _end_despite_threads(0 if serving.done() and not serving.exception() else 1)


async def _serve(bot: Bot) -> None:
    loop = asyncio.get_running_loop()

    def on_signal(*_: object) -> None:
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))  # A second Ctrl-C does not wait.
        loop.call_soon_threadsafe(bot.stop)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    gc.freeze()  # What the imports made stays for good, so no collection need look at it again.
    async with bot:
        log.info("Roost is running", version=__version__, home=bot.home)
        await bot.wait()
        log.info("stopping")


def _new_loop() -> asyncio.AbstractEventLoop:
    with suppress(ImportError):
        import uvloop

        return uvloop.new_event_loop()
    return asyncio.new_event_loop()


def _end_despite_threads(status: int) -> None:
    """All is saved by now. A thread that a plugin left behind must not keep the process alive."""

    def end() -> None:
        sys.stdout.flush()
        os._exit(status)

    timer = threading.Timer(EXIT_SECONDS, end)
    timer.daemon = True
    timer.start()
