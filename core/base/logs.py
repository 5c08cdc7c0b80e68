"""Logging: structlog events and the standard library's records, as one stream without secrets."""

import logging
import sys
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, NoReturn, TextIO

from core.base import fastjson
from core.base.owner import current_owner
from core.base.secrets import Secrets
from core.base.text import fix_surrogates, shorten

# structlog imports these wherever they are installed, for features that we do not use. They cost 8 MB.
_hidden = {"greenlet", "rich"} - sys.modules.keys()
sys.modules.update(dict.fromkeys(_hidden))  # type: ignore[arg-type]
import structlog  # noqa: E402

for _name in _hidden:
    del sys.modules[_name]

LONGEST_FIELD = 8000
_NOT_FIELDS = {"time", "level", "event", "exception"}

Record = dict[str, Any]
"""`time` (epoch seconds), `level` and `event`, then `chat`, `plugin` and other fields where they apply."""

Sink = Callable[[Record], None]

current_chat: ContextVar[str | None] = ContextVar("current_chat", default=None)

# Bound once, which saves a lookup of the configuration for each line. `Logs` changes this list in place.
_processors = structlog.get_config()["processors"]
log: structlog.typing.FilteringBoundLogger = structlog.get_logger().bind()


def as_json(record: Record) -> str:
    return fastjson.as_text(record)


def as_text(record: Record) -> str:
    line = f"{_moment(int(record['time']))} {record['level'].ljust(7)} {record['event']}"
    for key, value in record.items():
        if key not in _NOT_FIELDS:
            text = f"{value}"
            line += f" {key}={text}" if text.isprintable() and " " not in text else f" {key}={text!r}"
    if traceback := record.get("exception"):
        line += f"\n{traceback}"
    # Indented, so that nobody's text can pass for a log line of its own.
    return line.rstrip().replace("\n", "\n    ")


@lru_cache(maxsize=1)
def _moment(second: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(second))


def to_stderr(render: Callable[[Record], str]) -> Sink:
    def write(record: Record) -> None:
        sys.stderr.write(render(record) + "\n")

    return write


class Redacted:
    """A standard stream without secrets, for what plugins and libraries write to it past the log."""

    def __init__(self, stream: TextIO, secrets: Secrets) -> None:
        self._stream = stream
        self._secrets = secrets

    def write(self, text: str) -> int:
        self._stream.write(self._secrets.redact(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class Logs:
    """The process's log. Each record goes to every one of `sinks`, which may be called from any thread."""

    def __init__(self, secrets: Secrets, *sinks: Sink, level: str = "info") -> None:
        self.sinks = list(sinks)
        self._secrets = secrets
        _processors[:] = [self._emit]
        structlog.configure(processors=_processors)
        logging.basicConfig(handlers=[_Bridge()], level=logging.WARNING, force=True)
        self.set_level(level)

    def set_level(self, level: str) -> None:
        self._threshold = _LEVELS[level]
        # Libraries stay at "warning": below it, some log whole requests with their credentials.
        logging.getLogger("roost").setLevel(self._threshold)

    def _emit(self, _logger: object, level: str, event: structlog.typing.EventDict) -> NoReturn:
        if _LEVELS[level] < self._threshold:
            raise structlog.DropEvent
        if "exc_info" in event:
            event = structlog.processors.format_exc_info(None, level, event)
        record: Record = {"time": time.time(), "level": level, "event": ""}
        if chat := current_chat.get():
            record["chat"] = chat
        if owner := current_owner.get():
            record["plugin"] = owner.plugin_id
        for key, value in event.items():
            plain = value is None or isinstance(value, (int, float))
            record[key] = (
                value if plain else shorten(fix_surrogates(self._secrets.redact(str(value))), LONGEST_FIELD)
            )
        for sink in self.sinks:
            try:
                sink(record)
            except (OSError, ValueError):
                continue  # A full disk or a closed pipe must not fail the work that is being logged.
        raise structlog.DropEvent  # The sinks have it, so structlog must not print it too.


_LEVELS = {name.lower(): number for name, number in logging.getLevelNamesMapping().items()}


class _Bridge(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            message = record.getMessage()
        except (TypeError, ValueError):
            message = f"{record.msg} {record.args}"
        fields: Record = {} if record.name == "roost" else {"logger": record.name.removeprefix("roost.")}
        if record.exc_info:
            fields["exc_info"] = record.exc_info
        log.log(min(max(record.levelno // 10 * 10, logging.DEBUG), logging.CRITICAL), message, **fields)
