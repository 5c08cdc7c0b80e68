"""[plugins.ID] with a `source`, and the names of tools."""

import subprocess

import pytest

from core.formats.hosted import legal_name
from core.tools.function import LEGAL_NAME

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


@pytest.fixture
def repository(tmp_path):
    (folder := tmp_path / "hello").mkdir()
    (folder / "main.py").write_text(HELLO)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)
    return folder


async def test_a_git_source_is_cloned_once(bot, repository):
    await bot.configure(f"plugins.cloned.source = '{repository.as_uri()}'")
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
