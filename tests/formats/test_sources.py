"""[plugins.ID] with a `source`, and the names of tools."""

import re
import subprocess
import sys

import pytest

from core.formats.worker_plugins import legal_name
from core.tools.function import LEGAL_NAME
from tests.files import commit

pytestmark = pytest.mark.slow

HELLO = """
from core.plugin import BasePlugin

class Hello(BasePlugin):
    pass
"""


async def test_one_folder_serves_under_several_ids(bot):
    await bot.install("hello", HELLO)
    await bot.configure("""
        plugins.one = { source = "data/plugins/hello", settings = { word = "hei" } }
        plugins.two = { source = "data/plugins/hello", settings = { word = "hola" } }
    """)
    assert [bot.plugin(name).plugin_cfg for name in ("one", "two")] == [{"word": "hei"}, {"word": "hola"}]
    assert bot.info("hello") is None
    await bot.configure("plugins.hello.enabled = true")
    assert bot.info("hello").state == "running"


async def test_a_git_source_is_cloned_once(bot, tmp_path):
    url = commit(repository := tmp_path / "hello", {"main.py": HELLO})
    await bot.configure(f"plugins.cloned.source = '{url}'")
    assert type(bot.plugin("cloned")).__name__ == "Hello"
    repository.rename(repository.with_name("gone"))
    await bot.restart()
    assert type(bot.plugin("cloned")).__name__ == "Hello"


async def test_a_source_that_is_not_there_fails_its_plugin(bot, tmp_path):
    await bot.configure(f"plugins.a.source = 'nowhere'\nplugins.b.source = '{(tmp_path / 'none').as_uri()}'")
    assert "neither a folder nor a git URL" in bot.info("a").error
    assert "git clone failed" in bot.info("b").error


def test_tool_names_become_legal_and_stay_distinct():
    assert [legal_name(name) for name in ("shop__order", "lead (t5.small)", "3d")] == [
        "shop__order",
        "lead_t5_small",
        "_3d",
    ]
    names = {legal_name(name) for name in ("天气", "时间", "x" * 80 + "a", "x" * 80 + "b", "", "café")}
    assert len(names) == 6
    assert all(map(LEGAL_NAME.fullmatch, names))


def test_native_plugins_cost_no_import_of_workers_or_other_formats(tmp_path):
    code = f"""
import asyncio, pathlib, sys
from core.testing import TestBot

async def main():
    await (bot := TestBot(pathlib.Path({str(tmp_path)!r}))).start()
    assert (await bot.install("hello", {HELLO!r})).state == "running"
    await bot.private().ask("hi")
    await bot.stop()

before = set(sys.modules)  # The test kit has imports of its own.
asyncio.run(main())
print(*set(sys.modules) - before, file=open({str(tmp_path / "loaded")!r}, "w"))
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    loaded = (tmp_path / "loaded").read_text().split()
    assert "core.formats.native.building" in loaded
    unneeded = r"core\.workers|core\.formats\.(aworld|mcp|skill|taskweaver|workbench|kira\.host)"
    assert [name for name in loaded if re.match(unneeded, name)] == []
