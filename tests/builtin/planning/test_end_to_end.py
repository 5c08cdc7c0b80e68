"""Whole requests, with a scripted model and real execution."""

import re
from pathlib import Path

import pytest

from core.chat import File, Image
from core.testing import call
from tests.builtin.planning.scripts import progress, step, to_user

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[3] / "examples"
ASCII_RENDER = {
    "requirements.txt": "pyfiglet",
    "ascii_render.py": """
        from taskweaver.plugin import Plugin, register_plugin

        @register_plugin
        class Render(Plugin):
            def __call__(self, text):
                import pyfiglet
                return pyfiglet.figlet_format(text, font="isometric1")
    """,
    "ascii_render.yaml": """
        name: ascii_render
        description: Draws a text in large letters.
        parameters: [{name: text, type: str, required: true}]
        returns: [{name: result, type: str}]
    """,
}


@pytest.fixture(autouse=True)
async def planner(bot, enable):
    await enable()
    await bot.configure("[plugins.planner]\nenabled = true")


def quoting_the_result(request):
    result = request.messages[-1]["content"].partition("It succeeded:\n")[2].removesuffix("\n\nDone.")
    return to_user(f"Here it is:\n{result}")


async def test_render_abc_in_ascii_art(bot):
    await bot.install("ascii_render", ASCII_RENDER)
    bot.model.will(*step("Render 'ABC'", 'art = ascii_render("ABC")\nart'), quoting_the_result)
    said = await bot.private("admin").ask("/plan render ABC in ascii art")
    assert "Here it is:\n      ___           ___           ___     \n     /\\  \\         /\\  \\" in said
    assert [list(request.tools) for request in bot.model.requests] == [[], ["run_python"], ["run_python"], []]
    assert "def ascii_render(text: str): ...\n    # Draws a text" in bot.model.requests[1].system


async def test_generate_ten_random_numbers_without_planning(bot):
    await bot.configure("[plugins.planner.settings]\nskip_planning = true")
    bot.model.will(
        call("run_python", code="numbers = np.random.rand(10)\nnumbers"), "Done.", quoting_the_result
    )
    said = await bot.private("admin").ask("/plan generate 10 random numbers")
    assert bot.model.requests[0].question == "Please process this request: generate 10 random numbers"
    assert len(re.findall(r"\d\.\d+", said.partition("array(")[2])) == 10


async def test_from_a_csv_file_to_a_chart(bot):
    await bot.install("outliers", EXAMPLES / "taskweaver")
    chat = bot.private("admin")
    bot.platform.files["ref"] = (EXAMPLES / "planner" / "sales.csv").read_bytes()
    plot = (
        "odd, words = find_outliers(sales, 'units')\n"
        "plt.plot(sales.day, sales.units); plt.scatter(odd.day, odd.units)\n"
        "type(odd).__name__, odd.day.tolist()"
    )
    bot.model.will(
        *step("Load sales.csv", "sales = pd.read_csv('sales.csv'); sales.head(2)"),
        *step("Find and plot the anomalies", plot, step="2. plot"),
        to_user("Days 5 and 9 stand out."),
    )
    await chat.say(
        "/plan find the anomalies and plot them", File.on_platform("test", "ref", name="sales.csv")
    )
    plan, second_step, table, chart, answer = await chat.replies()
    assert (plan.text, second_step.text) == ("Plan:\n1. work\n2. report", "Now: 2. plot")
    assert table.chain[0].name == "outliers.csv"
    assert isinstance(chart.chain[0], Image)
    assert (await chart.chain[0].to_bytes()).startswith(b"\x89PNG")
    assert answer.text == "Days 5 and 9 stand out."
    assert "['sales.csv']" in bot.model.requests[0].system
    assert "('DataFrame', [5, 9])" in bot.model.last.text
    assert f"```python\n{plot}\n```" in progress(bot)


async def test_stop_ends_running_code(bot):
    chat = bot.private("admin")
    bot.model.will(*step("Count for ever", "open('began', 'w').close()\nwhile True: pass")[:2])
    await chat.say("/plan count")
    await bot.until(lambda: any(bot.home.glob("data/plugin_data/interpreter/*/work/began")))
    assert (await chat.ask("/stop")).endswith("Stopped.")
    bot.model.will(*step("Add", "1 + 1"), quoting_the_result)
    assert "Here it is:\n2\n\nNote: this is a new session" in await chat.ask("/plan add")


async def test_plugin_only_offers_the_taskweaver_plugins_that_are_marked_for_it(bot):
    await bot.configure("[plugins.planner.settings]\nplugin_only = true")
    spec = ASCII_RENDER["ascii_render.yaml"]
    for mark, is_offered in (("", False), ("    plugin_only: true", True)):
        await bot.install("ascii_render", ASCII_RENDER | {"ascii_render.yaml": spec + mark})
        assert bot.info("ascii_render").tools == ["ascii_render"]
        bot.model.will(to_user("Hi."))
        await bot.private("admin").ask("/plan hello")
        assert ("- ascii_render:" in bot.model.last.system) == is_offered
        assert "- read_page:" in bot.model.last.system
