import json
import textwrap
from pathlib import Path

import pytest

from core.chat import Image
from core.testing import call
from tests.chatting import use
from tests.wheels import make_wheel, use_local_index

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "aworld"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

IMPORTS = """
from typing import Literal, Optional
from pydantic import BaseModel, Field
from aworld.core.common import ActionResult, Observation, ParamInfo, ToolActionInfo
from aworld.core.tool.action import ExecutableAction, ToolAction
from aworld.core.tool.base import ActionFactory, AsyncTool, Tool, ToolFactory
from aworld.core.tool.func_to_tool import be_tool
from aworld.tools.template_tool import TemplateTool
from aworld.tools.utils import build_observation
from examples.tools.tool_action import GymAction
"""


@pytest.fixture(autouse=True)
def wheels(tmp_path, monkeypatch):
    wheels = use_local_index(tmp_path, monkeypatch)
    make_wheel(wheels, "pydantic", "2.0", lent=True)
    return wheels


async def install(bot, code, **others):
    return await bot.install("sample", {"sample.py": IMPORTS + textwrap.dedent(code), **others})


async def test_functions_share_a_tool_and_get_their_field_defaults(bot):
    info = await install(
        bot,
        """
        class Point(BaseModel):
            x: int

        @be_tool(tool_name="Desk", tool_desc="A desk")
        def plain() -> str:
            return "as it is"

        @be_tool(tool_name="Desk", name="alias", desc="Joins")
        async def join(
            at: Point,
            word: str = Field(description="A word"),
            tail: str = Field(default="", description="What follows"),
            times: Optional[int] = 0,
            more: list[str] = Field(default_factory=list),
        ) -> list:
            return [at.x, word, tail, times, more]

        @be_tool()
        def alone(fail: bool = False) -> str:
            if fail:
                raise ValueError("on purpose")
        """,
    )
    assert info.tools == ["Desk__plain", "Desk__alias", "alone__alone"]
    assert await use(bot, "Desk__plain") == "as it is"
    assert json.loads(await use(bot, "Desk__alias", at={"x": 1}, word="a")) == [1, "a", "", 0, []]
    offered = bot.model.last.tools["Desk__alias"]
    assert offered["description"] == "A desk: Joins"
    assert offered["parameters"]["required"] == ["at", "word"]
    assert offered["parameters"]["properties"]["tail"]["description"] == "What follows"
    assert {"type": "integer"} in offered["parameters"]["properties"]["times"]["anyOf"]
    assert "at.x" in await use(bot, "Desk__alias", at={"x": "one"}, word="a")
    assert await use(bot, "alone__alone") == "Error: the tool returned nothing."
    assert "ValueError: on purpose" in await use(bot, "alone__alone", fail=True)


TRACK = """
    @ToolFactory.register(name="track", desc="A track", supported_action=GymAction, asyn={asyn})
    class Track({base}):
        episode = 0

        {define} reset(self, *, seed=None, options=None):
            self.episode, self.at = self.episode + 1, seed or 0
            return Observation(content=f"start at {{self.at}}"), {{}}

        {define} {method}(self, moves, **kwargs):
            self.at += moves[0].params["result"]
            state = [self.episode, self.at]
            return Observation(content=state), 0.5, self.at >= self.conf.goal.at, False, {{}}
"""


@pytest.mark.parametrize(
    ("base", "define", "method", "name"),
    [
        ("TemplateTool", "def", "step", "track"),
        ("Tool", "def", "do_step", "track"),
        ("AsyncTool", "async def", "step", "async_track"),
        ("AsyncTool", "async def", "do_step", "async_track"),
    ],
)
async def test_each_chat_plays_its_own_episodes(bot, base, define, method, name):
    code = TRACK.format(base=base, define=define, method=method, asyn=name != "track")
    await install(bot, code, **{"track_tool.yaml": "goal: {at: 3}"})
    play = f"{name}__play"
    assert await use(bot, play, result=1) == "[1, 1]\nreward: 0.5 (total 0.5)"
    assert (await use(bot, play, "bob", result=2)).startswith("[1, 2]")
    assert (await use(bot, play, result=2)).startswith("[1, 3]\nreward: 0.5 (total 1.0)\nterminated")
    assert await use(bot, play, result=1) == "[2, 1]\nreward: 0.5 (total 0.5)"
    assert (await use(bot, f"{name}__reset", seed=-5)).startswith("start at -5")
    assert (await use(bot, play, result=1)).startswith("[3, -4]")
    await bot.private("alice").ask("/reset")
    assert await use(bot, play, result=1) == "[1, 1]\nreward: 0.5 (total 0.5)"
    assert (await use(bot, play, "bob", result=0)).startswith("[1, 2]")


async def test_templates_run_actions_from_files_that_nothing_imports(bot):
    info = await install(
        bot,
        """
        from aworld.agents.llm_agent import Agent
        from aworld.runner import Runners
        from aworld.tools.async_template_tool import TemplateTool as AsyncTemplate
        import examples.common.tools.sample.state as by_old_path
        import state
        from . import state as relative

        assert by_old_path is state is relative
        agent = Agent(name="demo")

        class Moves(ToolAction):
            GREET = ToolActionInfo(name="greet", desc="Greets", input_params={
                "who": ParamInfo(type="text", default_value="world"),
                "tags": ParamInfo(type="array"),
                "odd": ParamInfo(type="whatever"),
            })
            UNUSED = ToolActionInfo(name="unused")

        @ToolFactory.register(name="hello", desc="Hello", supported_action=Moves)
        class Hello(TemplateTool): ...

        @ToolFactory.register(name="hello", desc="Hello", supported_action=Moves, asyn=True)
        class AsyncHello(AsyncTemplate): ...

        @be_tool()
        def demo() -> str:
            return Runners.sync_run(agent)

        if __name__ == "__main__":
            raise SystemExit
        """,
        **{
            "state.py": "",
            "run_demo.py": "raise SystemExit",
            "parts/actions.py": IMPORTS
            + textwrap.dedent("""
                @ActionFactory.register(name="greet", tool_name="hello")
                class Greet(ExecutableAction):
                    async def async_act(self, action, **kwargs):
                        who = action.params["who"]
                        return ActionResult(content=f"{kwargs['tool'].name()} greets {who[0]}"), None
            """),
        },
    )
    assert (info.error, info.tools) == (None, ["hello__greet", "async_hello__greet", "demo__demo"])
    assert await use(bot, "hello__greet") == "hello greets w"
    assert await use(bot, "async_hello__greet", who="you") == "async_hello greets y"
    assert await use(bot, "hello__greet", who="") == "Error: IndexError: string index out of range"
    assert bot.model.last.tools["hello__greet"]["parameters"]["properties"] == {
        "who": {"type": "string", "default": "world"},
        "tags": {"type": "array", "items": {}},
        "odd": {},
    }
    assert "aworld.runner.Runners.sync_run is not among" in await use(bot, "demo__demo")


async def test_a_step_can_fail_show_a_picture_or_end_a_tool_that_has_no_reset(bot):
    await install(
        bot,
        f"""
        @ToolFactory.register(name="camera", desc="Replaced", supported_action=GymAction)
        class Replaced(Tool): ...

        @ToolFactory.register(name="camera", desc="A camera", supported_action=GymAction, prio=1)
        class Camera(Tool):
            shots = 0

            def do_step(self, actions):
                self.shots += 1
                if not actions[0].params["result"]:
                    return Observation(), 0, False, False, {{"exception": "no film"}}
                seen = build_observation("camera", "play", content=self.shots, image="{PIXEL}")
                return seen, 1, True, False, {{}}
        """,
    )
    assert (await use(bot, "camera__play", result=0)).startswith("Error: no film")
    bot.model.will(call("camera__play", result=1), "done")
    await bot.private().say("go")
    picture, _ = await bot.private().replies()
    assert isinstance(picture.chain[0], Image)
    assert bot.model.last.results[0].startswith("2\n")
    assert (await use(bot, "camera__play", result=1)).startswith("1\n")


async def test_a_stuck_call_holds_up_no_other_chat_and_a_crash_is_told_of(bot, tmp_path):
    stuck = f"""
    @be_tool()
    def wait() -> str:
        open({str(tmp_path / "waiting")!r}, "w").close()
        __import__("threading").Event().wait()

    @be_tool()
    def crash() -> str:
        __import__("os")._exit(1)
    """
    code = TRACK.format(base="Tool", define="def", method="step", asyn=False) + stuck
    await install(bot, code, **{"track_tool.yaml": "goal: {at: 9}"})
    bot.model.will(call("wait__wait"))
    await bot.private("bob").say("go")
    await bot.until((tmp_path / "waiting").exists)
    assert (await use(bot, "track__play", result=2)).startswith("[1, 2]")
    assert "crashed" in await use(bot, "crash__crash")
    after = await use(bot, "track__play", result=1)
    assert after.startswith("[1, 1]")
    assert "was lost" in after
    await bot.private("bob").ask("/stop")


async def test_import_package_installs_what_is_missing_and_the_state_stays(bot, wheels):
    make_wheel(wheels, "pebble", "1.5")
    await install(
        bot,
        """
        from aworld.utils import import_package
        from aworld.utils.import_package import import_packages
        calls = []

        @be_tool()
        def version(name: str) -> str:
            calls.append(name)
            return f"{len(calls)} {import_packages([name])[name] and import_package(name).VERSION}"
        """,
    )
    assert "could not be installed" in await use(bot, "version__version", name="boulder")
    assert await use(bot, "version__version", name="pebble") == "2 1.5"


@pytest.mark.parametrize(
    ("code", "others", "reason"),
    [
        (
            "@be_tool()\ndef bare(): ...",
            {},
            "sample.py, line 11: RuntimeError: bare needs a return annotation",
        ),
        ("import boulder", {}, "roost plugin require sample boulder"),
        ("", {}, "registers no AWorld tool"),
        ("", {"sample_tool.yaml": "a: ["}, "sample_tool.yaml, line 1: invalid YAML"),
    ],
)
async def test_a_fault_fails_the_plugin_with_the_file_and_the_reason(bot, code, others, reason):
    info = await install(bot, code, **others)
    assert info.state == "failed"
    assert reason in info.error


async def test_loose_files_are_plugins_of_their_own_and_reload(bot):
    async def write(name, answer):
        code = f"{IMPORTS}@be_tool(tool_name={name!r})\ndef ask() -> str: return {answer}"
        (bot.home / "data" / "plugins" / f"{name}.py").write_text(code)
        await bot.sync()

    await write("left", "'one'")
    await write("right", "(")
    assert (bot.info("left").state, bot.info("right").state) == ("running", "failed")
    await write("left", "'two'")
    assert await use(bot, "left__ask") == "two"


async def test_the_example_takes_its_conf_from_settings(bot):
    await bot.configure("[plugins.games]\nsettings = { highest = 1 }")
    await bot.install("games", EXAMPLE)
    assert await use(bot, "teams__draw", players=["Ann"], count=1) == "Team 1: Ann"
    assert "from 1 to 1 " in await use(bot, "hidden_number__reset")
    assert (await use(bot, "hidden_number__guess", number=1)).startswith("Right!\nreward: 1.0")
