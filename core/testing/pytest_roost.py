"""The `roost` fixture, which pytest loads by itself wherever Roost is installed.

So this imports nothing of Roost's until a test asks for the fixture. The wheel has it as the top-level
module `pytest_roost`, because the project under test may have a `core` package of its own.
"""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from core.testing import TestBot

_FINISH = pytest.StashKey[Callable[[], list[str]]]()


@pytest.fixture
def roost_plugin(request: pytest.FixtureRequest) -> Path | None:
    """The folder of the plugin that `roost` runs: the test's own, or the one that its tests/ is in."""
    within = request.path.parents[:3]
    if any((within[0] / name).exists() for name in ("main.py", "manifest.json")):
        return within[0]  # Even if it, or a folder above it, is called "test".
    return next((folder.parent for folder in within if folder.name in ("test", "tests")), within[0])


try:
    import pytest_asyncio
except ImportError:

    @pytest.fixture(name="roost")
    def _without_the_extra() -> None:
        pytest.fail("The roost fixture needs Roost's `test` extra: pip install pytest-asyncio", pytrace=False)

else:

    @pytest_asyncio.fixture(loop_scope="function")
    async def roost(
        request: pytest.FixtureRequest,
        roost_plugin: Path | None,
        tmp_path: Path,
        monkeypatch: pytest.MonkeyPatch,
    ) -> AsyncIterator[TestBot]:
        """A bot with the plugin under test. An unread message or a leaked task fails the test."""
        from core.testing import TestBot
        from core.testing.checks import faults_at_the_end, faults_in_loading

        bot, loop = TestBot(tmp_path / "home"), asyncio.get_running_loop()
        monkeypatch.chdir(bot.home)
        try:
            if roost_plugin:
                _fail_for(await faults_in_loading(bot, roost_plugin))
            else:
                await bot.start()
            request.node.stash[_FINISH] = lambda: loop.run_until_complete(faults_at_the_end(bot))
            yield bot
        finally:
            await bot.stop()
            print(bot.log)  # pytest shows it under a failure.

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(collector: pytest.Class | pytest.Module, name: str, obj: object) -> None:
        """A test with the fixture needs neither a mark nor `asyncio_mode`."""
        is_async_test = collector.funcnamefilter(name) and inspect.iscoroutinefunction(obj)
        if is_async_test and callable(obj) and "roost" in inspect.signature(obj).parameters:
            pytest.mark.asyncio(obj)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """In the fixture's teardown, a fault would count as an error beside a test that passed."""
    yield
    if finish := item.stash.get(_FINISH, None):
        _fail_for(finish())


def _fail_for(faults: list[str]) -> None:
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
