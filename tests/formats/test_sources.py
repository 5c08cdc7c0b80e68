"""[plugins.ID] with a `source`."""

import pytest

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
