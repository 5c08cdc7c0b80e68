import pytest

from core.chat import Image
from core.llm import LLMResponse
from core.testing import call

TOOLS = '''
import asyncio
from typing import Literal
from core.chat import Image
from core.llm import BaseTool, ToolResult
from core.plugin import BasePlugin, on, register

class ForOneTurn(BaseTool):
    name = "whose"

    async def execute(self, event):
        return event.sid

class Tools(BasePlugin):
    runs = 0

    @register.tool("greet", "Greet", {
        "type": "object",
        "properties": {"name": {"type": "string"}, "times": {"type": "integer", "minimum": 1}},
        "required": ["name"],
    })
    async def greet(self, event, name, times=1):
        self.runs += 1
        return f"hi {name}" * times

    @register.tool
    async def forecast(self, event: "NeverImported", city: str, json: Literal["c", "f"] = "c") -> str:
        """Tell the weather.

        Args:
            city: Where.
        """
        self.runs += 1
        return f"{city} {json} for {event.sid}"

    @register.tool("sloppy", "Not a valid schema", {"properties": {"n": {"type": "int", "required": True}}})
    async def sloppy(self, *_, n):
        return {"n": n}

    @register.tool(timeout=0.05)
    async def misbehave(self, how: str):
        if how == "hang":
            await asyncio.Event().wait()
        if how == "exit":
            raise SystemExit(3)
        if how == "picture":
            return ToolResult("drawn", [Image(b"GIF89a picture")])
        secret = self.plugin_cfg.get("api_key")
        return {"huge": "x" * 500_000, "surrogate": "a\\ud83db", "secret": secret}[how]

    @on.llm_request()
    async def offer(self, event, request):
        request.tool_set.add(ForOneTurn)
'''


@pytest.fixture
async def run(bot):
    await bot.install("tools", TOOLS)

    async def run(answer):
        bot.model.will(answer, "done")
        assert await bot.private().ask("go") == "done"
        return bot.model.last.results[0]

    return run


async def test_a_bare_tool_is_described_by_its_hints_and_docstring(bot, run):
    assert await run(call("forecast", city="Oslo")) == "Oslo c for test:dm:alice"
    assert bot.model.last.tools["forecast"] == {
        "name": "forecast",
        "description": "Tell the weather.",
        "parameters": {
            "type": "object",
            "properties": {
                "city": {"type": "string", "description": "Where."},
                "json": {"type": "string", "enum": ["c", "f"], "default": "c"},
            },
            "required": ["city"],
        },
    }


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (call("greet"), "'name' is a required property"),
        (call("greet", name=3), "name: 3 is not of type 'string'"),
        (call("greet", name="a", times=0), "times: 0 is less than the minimum of 1"),
        (call("greet", name="a", colour="red"), "unexpected keyword argument 'colour'"),
        (call("greet", '{"name": "cut of'), "not valid JSON"),
        (call("greet", "[1]"), "must be a JSON object"),
        (call("forecast", ""), "city: Field required"),
        (call("forecast", city="Oslo", json="k"), "json: Input should be 'c' or 'f'"),
        (call("gret"), 'there is no tool "gret". Did you mean "greet"?'),
    ],
)
async def test_a_bad_call_runs_nothing_and_the_model_is_told_why(bot, run, answer, told):
    result = await run(answer)
    assert result.startswith("Error: ")
    assert told in result
    assert bot.plugin("tools").runs == 0


async def test_what_models_and_authors_really_write_still_works(run):
    assert await run(call("greet", name="Bo", times=None)) == "hi Bo"
    assert await run(call("forecast", city="Oslo", json=None)) == "Oslo c for test:dm:alice"
    assert await run(call("sloppy", n=2)) == '{"n":2}'
    assert await run(call("whose", "")) == "test:dm:alice"


async def test_a_failing_tool_costs_only_its_call(run):
    assert await run(call("misbehave", how="hang")) == "Error: misbehave failed: it timed out after 0.05 s"
    assert await run(call("misbehave", how="exit")) == "Error: misbehave failed: SystemExit: 3"
    assert await run(call("misbehave", how="other")) == "Error: misbehave failed: KeyError: 'other'"


async def test_results_are_bounded_whole_and_free_of_secrets(bot, run):
    await bot.configure('[plugins.tools]\nsettings = { api_key = "sk-very-secret" }')
    assert await run(call("misbehave", how="secret")) == "********"
    assert await run(call("misbehave", how="surrogate")) == "a\ufffdb"
    huge = await run(call("misbehave", how="huge"))
    assert "470000 characters truncated" in huge
    assert len(huge) < 31_000


async def test_the_model_can_send_a_tools_attachment(bot, run):
    path = (await run(call("misbehave", how="picture"))).splitlines()[-1]
    bot.model.will(f"<msg><file>{path}</file></msg>")
    await bot.private().ask("send it")
    (picture,) = bot.platform.sent[-1].chain
    assert isinstance(picture, Image)
    assert await picture.to_bytes() == b"GIF89a picture"


async def test_endless_tool_calls_end_in_an_explanation_and_the_count_starts_again(bot, run):
    await bot.configure("[chat]\nmax_steps = 3")
    bot.model.default = lambda _: call("greet", name="Bo")
    for turns in (1, 2):
        assert "3 rounds" in await bot.private().ask("go")
        assert bot.plugin("tools").runs == 3 * turns
    assert bot.model.last.tool_choice == "none"


async def test_text_beside_a_tool_call_is_sent(bot, run):
    bot.model.will(LLMResponse("one moment", tool_calls=call("greet", name="Bo").tool_calls))
    assert await bot.private().ask("go") == "one moment\nre: hi Bo"


async def test_a_small_model_gets_only_dropped_in_tools_and_no_clock(bot, run):
    await bot.configure("[providers.scripted]\nsmall = true")
    await bot.private().ask("hi")
    assert set(bot.model.last.tools) == {"greet", "forecast", "sloppy", "misbehave", "whose"}
    assert bot.model.last.messages[-1]["content"] == "hi"


async def test_slips_in_a_schema_are_corrected_before_a_provider_refuses_them(bot):
    await bot.install(
        "slips",
        """
        from core.plugin import BasePlugin, register

        class Slips(BasePlugin):
            @register.tool("slips", "Slips", {"properties": {
                "a": {"type": "str", "required": True},
                "b": {"type": int, "enum": {2, 1}, "required": False},
                "c": {"type": "list"},
                "type": {"type": "whatever", "description": "Any"},
            }})
            async def slips(self, event, **arguments): ...
        """,
    )
    await bot.private().ask("hi")
    assert bot.model.last.tools["slips"]["parameters"] == {
        "type": "object",
        "properties": {
            "a": {"type": "string"},
            "b": {"type": "integer", "enum": [1, 2]},
            "c": {"type": "array", "items": {}},
            "type": {"description": "Any"},
        },
        "required": ["a"],
    }
