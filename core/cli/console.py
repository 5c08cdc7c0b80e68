"""What the command line adds around a console adapter: the banner, and a log that keeps out of the chat."""

import asyncio
import logging
import sys
from collections.abc import Callable
from logging.handlers import RotatingFileHandler
from pathlib import Path

from adapters.console.adapter import ConsoleAdapter, on_terminal
from adapters.console.view import printable
from core import __version__
from core.app import Bot
from core.base.errors import RoostError
from core.base.logs import Logs, Record, Sink
from core.config import Config

LOG_FILE = "data/logs/roost.log"
LOG_FILE_BYTES = 5 * 2**20


def prepare_console(
    bot: Bot, logs: Logs, render: Callable[[Record], str], loop: asyncio.AbstractEventLoop
) -> Bot:
    """Get ready to chat, and return the bot to run: a new one after the first run's question."""
    kinds = _adapter_types(bot.host.config)
    if "console" not in kinds or not (on_terminal() or kinds == {"console"}):
        return bot  # A service, whose log belongs on stderr.
    if should_ask_for_model(bot.host.config):
        from core.cli.setup.first_run import ask_once

        ask_once(bot.host.home)
        bot = Bot(bot.host.home, secrets=bot.host.secrets)
    if not on_terminal():
        sys.stdout = sys.stderr  # What plugins print is no answer.
    logs.sinks = [_to_log_file(bot.host.home, render), _to_console(bot, loop)]
    print(_banner(bot.host.config), file=sys.stderr)
    return bot


def should_ask_for_model(config: Config) -> bool:
    return on_terminal() and "console" in _adapter_types(config) and _uses_demo_model(config)


def _adapter_types(config: Config) -> set[object]:
    return {table.get("type") for table in config.adapters.values() if table.get("enabled") is not False}


def _uses_demo_model(config: Config) -> bool:
    provider, _, model = next(iter(config.models.default), "").partition(":")
    return model.startswith("smollm2-") and config.providers[provider].type == "local"


def _banner(config: Config) -> str:
    lines = [f"Roost {__version__}, with {', '.join(config.models.default) or 'no model'}. Log: {LOG_FILE}"]
    if _uses_demo_model(config):
        lines.append("This is a small, demo-grade model: expect mistakes. To switch, run `roost init`")
        lines.append("(or `scripts/run init`), or change [models] in config.toml.")
    if on_terminal():
        lines.append(f"{config.chat.command_prefix}help lists the commands. Ctrl-C quits.\n")
    return "\n".join(lines)


def _to_log_file(home: Path, render: Callable[[Record], str]) -> Sink:
    try:
        (home / LOG_FILE).parent.mkdir(parents=True, exist_ok=True)
        file = RotatingFileHandler(home / LOG_FILE, maxBytes=LOG_FILE_BYTES, backupCount=2, encoding="utf-8")
    except OSError as error:
        raise RoostError(f"{home / LOG_FILE}: {error.strerror}. Check that Roost may write there.") from None

    def write(record: Record) -> None:
        file.handle(logging.makeLogRecord({"msg": render(record)}))

    return write


def _to_console(bot: Bot, loop: asyncio.AbstractEventLoop) -> Sink:
    """Show warnings in a line each, the dashboard's link, and records with a `percent` as a progress bar."""
    last_cause, last_time = "", 0.0

    def show(record: Record) -> None:
        nonlocal last_cause, last_time
        adapters = (platform.adapter for platform in bot.host.platforms.running.values())
        console = next((adapter for adapter in adapters if isinstance(adapter, ConsoleAdapter)), None)
        if isinstance(percent := record.get("percent"), int):
            if console:
                console.show_progress(record["event"], percent)
            return
        if link := record.get("dashboard"):
            if console and on_terminal():
                console.announce(f"Dashboard: {link}")
            return
        # One failure is logged by each layer that it passes through.
        cause = record.get("error") or record["event"]
        if cause == last_cause and record["time"] - last_time < 1:
            return
        last_cause, last_time = cause, record["time"]
        if console:
            console.announce(_in_brief(record))
        else:
            print(printable(f"* {_in_brief(record)}"), file=sys.stderr)

    def write(record: Record) -> None:
        is_shown = record["level"] not in ("debug", "info") or "percent" in record or "dashboard" in record
        if is_shown and not loop.is_closed():
            loop.call_soon_threadsafe(show, record)

    return write


def _in_brief(record: Record) -> str:
    last_line = str(record.get("exception", "")).strip().rpartition("\n")[2]
    parts = (record["level"], record.get("plugin"), record["event"], record.get("error") or last_line)
    return ": ".join(str(part) for part in parts if part)
