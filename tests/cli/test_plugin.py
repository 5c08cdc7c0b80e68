import json

import pytest

pytestmark = pytest.mark.slow

HELLO = """
    from core.plugin import BasePlugin, on, register

    class Hello(BasePlugin):
        async def initialize(self):
            (self.ctx.folder / "was_here").touch()

        @on.im_message()
        async def look(self, event): ...

        @register.tool
        async def greet(self): ...

        @register.command
        async def hi(self, event): ...
"""
BROKEN = {"main.py": "from core.plugin import BasePlugin\nimport no_such_module\n"}
DOUBLE = {
    "double.yaml": """
        name: double
        enabled: false
        description: Double a number.
        parameters: [{name: n, type: int, description: The number.}]
        returns: [{name: twice, type: int, description: Twice that.}]
    """,
    "double.py": """
        from taskweaver.plugin import Plugin, register_plugin, test_plugin

        @register_plugin
        class Double(Plugin):
            def __call__(self, n):
                return n * n

        @test_plugin(name="two")
        def two(double):
            assert double(2) == 4

        @test_plugin(name="three")
        def three(double):
            assert double(3) == 6, "nine is not six"
    """,
}


def test_the_life_of_a_plugin(roost, write, tmp_path):
    def states():
        infos = json.loads(roost("plugin", "list", "--json").stdout)
        return {info["plugin_id"]: info["state"] for info in infos if not info["bundled"]}

    write(tmp_path / "hello", {"main.py": HELLO})
    assert roost("plugin", "install", "hello").stdout == "Installed hello.\nhello loads, with greet, /hi.\n"
    write(tmp_path / "hello", {"main.py": HELLO.replace("greet", "wave")})
    assert roost("plugin", "update").stdout == "Updated hello.\nhello loads, with wave, /hi.\n"
    write(tmp_path / "hello", {"main.py": HELLO + "    import no_such_module\n"})
    refused = roost("plugin", "update")
    assert (refused.returncode, "no_such_module" in refused.stderr) == (1, True)
    roost("plugin", "disable", "hello")
    assert states() == {"hello": "disabled"}
    roost("plugin", "enable", "hello")
    assert states() == {"hello": "running"}
    assert roost("plugin", "remove", "hello").stdout == "Removed hello.\n"
    assert states() == {}


def test_a_plugin_that_fails_is_reported_and_can_be_removed(roost, write, tmp_path):
    write(tmp_path / "broken", BROKEN)
    assert "no_such_module" in roost("plugin", "install", "broken").stderr
    listing = roost("plugin", "list").stdout
    assert "broken failed native" in " ".join(listing.split())
    assert "main.py, line 2" in listing
    assert roost("plugin", "remove", "broken").returncode == 0


def test_check_reports_and_leaves_the_folder_alone(roost, write, tmp_path):
    write(tmp_path / "hello", {"main.py": HELLO})
    done = roost("plugin", "check", "hello")
    assert done.stdout == "hello: running (native)\n  hooks: im_message\n  tools: greet\n  commands: /hi\n"
    assert done.returncode == 0
    assert [path.name for path in (tmp_path / "hello").iterdir()] == ["main.py"]


def test_check_takes_the_name_of_an_installed_plugin(roost, write, home):
    write(home / "data/plugins/hello", {"main.py": HELLO})
    assert roost("plugin", "check", "hello").stdout.startswith("hello: running")


def test_check_fails_with_the_place_of_the_fault(roost, write, tmp_path):
    write(tmp_path / "broken", BROKEN)
    write(tmp_path / "hello", {"main.py": HELLO})
    done = roost("plugin", "check", "broken", "hello")
    assert f"error: {tmp_path / 'broken' / 'main.py'}, line 2" in done.stdout
    assert "hello: running" in done.stdout
    assert done.returncode == 1


def test_check_says_what_roost_lacks_before_any_of_the_plugin_runs(roost, write, tmp_path):
    main = f"""
        from typing import TYPE_CHECKING
        open({str(tmp_path / "ran")!r}, "w").close()
        from astrbot.api.star import Star
        if TYPE_CHECKING:
            from astrbot.core.db.po import OnlyForTypes

        class Main(Star):
            def later(self):
                return self.context.kb_manager
    """
    write(tmp_path / "kb", {"main.py": main, "metadata.yaml": "name: kb"})
    write(tmp_path / "hello", {"main.py": HELLO})
    done = roost("plugin", "check", "kb")
    lacking, verdict = done.stdout.splitlines()
    assert lacking.startswith("kb: Roost lacks context.kb_manager (main.py, line 10).")
    assert "--load" in verdict
    assert (done.returncode, (tmp_path / "ran").exists()) == (1, False)
    done = roost("plugin", "check", "--no-load", "hello")
    assert (done.returncode, done.stdout) == (0, "hello: not loaded, and none of its code has run.\n")
    done = roost("plugin", "check", "--load", "kb")
    assert done.stdout.startswith(f"{lacking}\nkb: running")
    assert (done.returncode, (tmp_path / "ran").exists()) == (0, True)


def test_check_runs_a_taskweaver_plugins_tests(roost, write, tmp_path):
    write(tmp_path / "double", DOUBLE)
    done = roost("plugin", "check", "double")
    assert "\n  test two: passed\n  FAILED test three:" in done.stdout
    assert "nine is not six" in done.stdout
    assert done.returncode == 1
