"""One chat's IPython."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import copy_context
from importlib import import_module
from typing import Any, Callable

from ....workers.child.host import Host, HostError
from ....workers.child.values import is_frame, to_frame
from ....workers.child.wire import map_tables
from .files import Files
from .libraries import Libraries
from .output import Clipped, Output


class ToolError(Exception):
    """One of the bot's tools failed, or was refused."""


class TimeLimit(BaseException):
    """Not an Exception, which the code might catch."""


class Program:
    def __init__(self, host: Host, output_chars: int) -> None:
        self._host = host
        self._limit = output_chars
        self._files = Files()
        self._functions: dict[str, Any] = {}
        self._traceback = ""
        self._shell = self._new_shell()
        self._libraries = Libraries(self._files.folder, self._shell.user_ns)
        self._output = Output(output_chars)

    def receive(self, name: str, data: bytes) -> None:
        self._files.receive(name, data)

    def prepare(self, code: str) -> None:
        """A call of its own, so that loading a library does not count as the code's time."""
        self._libraries.load_for(code)

    def run(self, code: str, functions: list[dict[str, Any]], timeout: float) -> dict[str, Any]:
        os.chdir(self._files.folder)
        self._output.attach()
        self._offer(functions)
        self._context = copy_context()  # It tells the host which call is asking, and a new thread lacks it.
        self._traceback, value, error, pid = "", "", None, os.getpid()
        try:
            with _time_limit(timeout):
                outcome = self._shell.run_cell(code, store_history=True)
                if os.getpid() != pid:  # The code forked, and only one of the two may answer.
                    os._exit(0)
                error = outcome.error_before_exec or outcome.error_in_exec
                self._libraries.save_figures()
                value = self._describe(outcome.result)
        except (Exception, TimeLimit) as late:
            error = late
        failure = self._traceback or f"{type(error).__name__}: {error}" if error else ""
        return {
            "output": self._output.take(),
            "value": str(Clipped(self._limit, value)),
            "error": str(Clipped(self._limit, failure)),
            "files": self._files.made(),
        }

    def _new_shell(self) -> Any:
        config = import_module("traitlets.config").Config()
        config.HistoryManager.enabled = False
        config.InteractiveShell.update(colors="nocolor", xmode="Plain", cache_size=0)
        shell = import_module("IPython").InteractiveShell.instance(config=config)
        shell.system = shell.system_raw
        shell.ask_exit = sys.exit
        shell.enable_matplotlib = lambda gui=None: (None, "agg")  # For "%matplotlib inline".
        shell._tee = lambda channel: nullcontext()  # It would keep a copy of all output, without bound.
        shell._showtraceback = self._keep_traceback
        shell.displayhook.write_output_prompt = lambda: None
        shell.displayhook.compute_format_data = lambda value: ({}, {})
        return shell

    def _keep_traceback(self, kind: object, error: object, lines: list[str]) -> None:
        """Without the frames of this file, which say nothing about the code."""
        self._traceback = "\n".join(line.rstrip() for line in lines if "child/program.py" not in line)

    def _describe(self, value: Any) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        formatter = self._shell.display_formatter.formatters["text/plain"]
        return str(formatter(value))

    def _offer(self, specs: list[dict[str, Any]]) -> None:
        """Each caller has their own tools. A name that the code has taken for itself stays the code's."""
        names = self._shell.user_ns
        names.setdefault("ToolError", ToolError)
        for name, function in self._functions.items():
            if names.get(name) is function:
                del names[name]
        self._functions = {spec["name"]: self._function(spec) for spec in specs}
        for name, function in self._functions.items():
            names.setdefault(name, function)

    def _function(self, spec: dict[str, Any]) -> Callable[..., Any]:
        keys = spec["parameters"]

        def function(*args: Any, **kwargs: Any) -> Any:
            arguments = dict(zip(keys.values(), args))
            named = {keys.get(name, name): value for name, value in kwargs.items()}
            if len(args) > len(keys) or arguments.keys() & named.keys():
                raise TypeError(f"the arguments do not fit {spec['signature']}")
            arguments.update(named)
            for key in spec["lists"]:
                if is_frame(arguments.get(key)):
                    arguments[key] = arguments[key].to_dict("records")
                elif hasattr(arguments.get(key), "tolist"):
                    arguments[key] = arguments[key].tolist()
            request = {
                "name": spec["tool"],
                "arguments": arguments,
                "named": self._files.named_in(arguments.values()),
            }
            try:
                reply = self._context.copy().run(self._host.ask, "tool", **request).result()
            except HostError as error:
                raise ToolError(str(error)) from None
            if reply.get("output"):
                print(reply["output"])
            for name, data in reply["files"].items():
                self._files.put(name, data)
            return map_tables(reply["value"], to_frame)

        function.__name__ = function.__qualname__ = spec["name"]
        function.__doc__ = f"{spec['signature']}\n\n{spec['doc']}"
        return function


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """An interruption keeps the variables. If the code does not heed it, the host ends the process."""

    def interrupt(number: int, frame: object) -> None:
        raise TimeLimit(f"the code timed out after {seconds:g} s")

    if sys.platform == "win32":
        yield
        return
    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
