"""A TaskWeaver plugin in its worker."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from core.base.fastjson import Json
from core.base.logs import log
from core.formats.contract import Build, BuildRequest, subclass_of
from core.formats.requirements import advice_for, requirements_of
from core.formats.scanning import imported_packages
from core.formats.taskweaver.spec import Spec
from core.formats.worker_plugins import PooledPlugin, WorkerTool, closing_on_failure, launch_of
from core.workers import CallError, Environment, Pool, Worker, WorkerError, WorkFolder, ensure_environment

PROVIDED = {"numpy": ["numpy"], "pandas": ["pandas", "pyarrow"]}
"""Modules that plugins take for granted, because TaskWeaver has them, and what is installed for each."""


class Runner:
    """A plugin's worker, whose environment gains what TaskWeaver provides when that is first needed."""

    worker: Worker
    pool: Pool

    def __init__(self, request: BuildRequest) -> None:
        self.spec = Spec.model_validate(request.manifest.fields)
        self._request = request
        self._requirements = requirements_of(request)
        self._provided = imported_packages(request.source.files.values()) & PROVIDED.keys()
        lists_pandas = any(re.match(r"pandas\b", line, re.I) for line in self._requirements)
        if lists_pandas or self.spec.as_tool().tables:
            self._provided.add("pandas")

    async def start(self) -> None:
        """Raises RoostError."""
        request, spec = self._request, self.spec
        setup = {
            "name": spec.name,
            "path": str(request.folder / spec.code_file),
            "parameters": [parameter.name for parameter in spec.parameters],
            "tables": spec.as_tool().tables,
            "returns": [value.name for value in spec.returns],
        }
        environment = await self._environment(request.progress)
        self.worker = Worker(
            launch_of(request, environment, "core.formats.taskweaver.child.program", setup=setup)
        )
        self.pool = Pool(self.worker)
        with closing_on_failure(request, self.worker):
            await self.with_missing_packages(self.worker.start, request.progress)

    async def with_missing_packages(
        self, work: Callable[[], Awaitable[Any]], progress: Callable[[str], None] = log.info
    ) -> Any:
        """Do some work, and again if it failed for want of a module that can be provided."""
        while True:
            try:
                return await work()
            except CallError as error:
                if error.missing not in PROVIDED.keys() - self._provided:
                    raise
                environment = await self._environment(progress, error.missing)
                self._provided.add(error.missing)
                for worker in self.pool.workers:
                    worker.launch = replace(worker.launch, python=environment.python)
                    worker.stop(f"the worker was restarted with {error.missing}")

    async def _environment(self, progress: Callable[[str], None], *more: str) -> Environment:
        packages = [package for module in sorted({*self._provided, *more}) for package in PROVIDED[module]]
        lines = list(dict.fromkeys([*self._requirements, *packages]))
        return await ensure_environment(self._request.home, lines, progress, folder=self._request.folder)


class TaskWeaverPlugin(PooledPlugin):
    runner: Runner

    async def call(self, chat: str, tool: WorkerTool, arguments: dict[str, Any], losses: list[str]) -> Json:
        payload = {
            "chat": chat,
            "arguments": arguments,
            "config": self.ctx.settings_for(chat),
            "folder": str(WorkFolder(self.ctx.home, chat).path),
            "resets": self.resets[chat],
        }
        reply: Json = await self.runner.with_missing_packages(
            lambda: self.pool.call("call", payload, chat, losses.append)
        )
        if not reply["keeps_state"]:
            self.pool.forget(chat)
        return reply


async def build_plugin(request: BuildRequest) -> Build:
    runner = Runner(request)
    await runner.start()
    spec, pool = runner.spec, runner.pool
    kind = subclass_of(TaskWeaverPlugin, request=request, tools=[spec.as_tool()], pool=pool, runner=runner)
    return Build(kind, pool.close, metadata={"plugin_only": spec.plugin_only})


async def run_tests(request: BuildRequest) -> list[tuple[str, str | None]]:
    """Run the plugin's `@test_plugin` functions. Returns the name of each, and why it failed if it did."""
    runner = Runner(request)
    await runner.start()
    config = request.manifest.defaults | request.entry.settings

    async def failure_of(index: int) -> str | None:
        try:
            await runner.with_missing_packages(
                lambda: runner.worker.call("run_test", {"index": index, "config": config}), request.progress
            )
        except WorkerError as error:
            return f"{error}{advice_for(request.plugin_id, getattr(error, 'missing', None))}"
        return None

    try:
        return [
            (name, await failure_of(index)) for index, name in enumerate(await runner.worker.call("tests"))
        ]
    finally:
        runner.worker.close()
        await runner.worker.wait_stopped()
