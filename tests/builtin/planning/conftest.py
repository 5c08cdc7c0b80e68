import asyncio
import os
import shutil
import sys

import pytest
from filelock import FileLock

from core.builtin.interpreter.environment import prepare_python
from tests.adapters.servers import installed, unpack


@pytest.fixture(scope="session")
def environments(tmp_path_factory):
    """The real packages, installed once for all tests and all of xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    home = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "interpreter"
    with FileLock(f"{home}.lock"):
        home.mkdir(exist_ok=True)
        asyncio.run(prepare_python(home, []))
    return home / "data" / "envs"


@pytest.fixture
def bubblewrap(monkeypatch):
    if sys.platform == "linux" and not shutil.which("bwrap"):
        root = installed("bubblewrap", lambda folder: unpack(folder, "bubblewrap"))
        monkeypatch.setenv("PATH", f"{root / 'usr/bin'}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def enable(environments, bot):
    """Turns the interpreter on, with these lines as its settings."""
    (bot.home / "data" / "envs").symlink_to(environments)

    async def enable(settings=""):
        await bot.configure(
            f"[plugins.interpreter]\nenabled = true\n[plugins.interpreter.settings]\n{settings}"
        )
        if "there is no sandbox" in (error := bot.info("interpreter").error or ""):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(error)
        assert not error

    return enable
