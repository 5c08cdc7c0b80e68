import pytest

from core.testing import call
from tests.builtin.planning.scripts import to_interpreter, to_user

MANY = """
from core.llm import BaseTool
from core.plugin import BasePlugin, on, register

TOOLS = {
    "getForecast": "The weather in a city for the coming days.",
    "send_mail": "Write to somebody by e-mail.",
    "kuaidi": "查询快递的物流进度。",
    "fanyi": "把一段文字翻译成英文。",
    **{f"report_{n}": f"Get report number {n} from the archive. 查询报告。" for n in range(300)},
}

class Extra(BaseTool):
    name = "extra"

class Many(BasePlugin):
    async def initialize(self):
        for name, description in TOOLS.items():
            self.offer(name, description)
        self.offer("always", "Nothing in particular.", pinned=True)
        self.offer("launch", "Launch the rocket.", admin=True)

    def offer(self, name, description, **options):
        async def run(event):
            return f"ran {name}"
        self.ctx.attach(register.tool(name, description, {}, **options)(run))

    @on.llm_request()
    async def add(self, event, request):
        request.tool_set.add(Extra)
"""


@pytest.fixture(autouse=True)
async def many(bot):
    await bot.install("many", MANY)


@pytest.mark.parametrize(
    ("question", "tool"),
    [
        ("What are the forecasts for Oslo?", "getForecast"),
        ("我的快递到哪了", "kuaidi"),
        ("请用report_217", "report_217"),
    ],
)
async def test_a_request_carries_what_fits_and_what_must_stay(bot, question, tool):
    await bot.private().ask(question)
    assert {tool, "always", "extra", "search_tools"} <= bot.model.last.tools.keys()
    assert "send_mail" not in bot.model.last.tools
    assert len(bot.model.last.tools) <= 15


async def test_a_found_tool_is_called_in_the_same_turn_and_stays_for_the_next(bot):
    bot.model.will(call("search_tools", query="翻译 translate"), call("fanyi"))
    assert await bot.private().ask("hmm") == "re: ran fanyi"
    assert ["fanyi" in request.tools for request in bot.model.requests] == [False, True, True]
    await bot.private().ask("again")
    assert "fanyi" in bot.model.last.tools
    await bot.private("bob").ask("again")
    assert "fanyi" not in bot.model.last.tools


@pytest.mark.parametrize(("user", "result"), [("alice", "No tool matches"), ("admin", "- launch: Launch")])
async def test_a_search_finds_only_what_the_user_may_use(bot, user, result):
    bot.model.will(call("search_tools", query="rocket"))
    assert result in await bot.private(user).ask("hmm")


async def test_below_the_count_nothing_changes(bot):
    await bot.configure("[plugins.tool_search]\nsettings = { max_tools = 400 }")
    await bot.private().ask("hello")
    assert set(bot.info("many").tools) - bot.model.last.tools.keys() == {"launch"}
    assert "search_tools" not in bot.model.last.tools


async def test_the_count_bounds_the_request(bot):
    await bot.configure("[plugins.tool_search]\nsettings = { max_tools = 5 }")
    await bot.private().ask("a report")
    assert len(bot.model.last.tools) == 5


async def test_a_tool_that_was_left_out_runs_by_name_if_the_user_may_use_it(bot):
    bot.model.will(call("send_mail"), call("launch"), "done")
    await bot.private().ask("hmm")
    assert "send_mail" not in bot.model.requests[0].tools
    sent, launched = bot.model.last.results
    assert sent == "ran send_mail"
    assert launched.startswith("Error")


async def test_a_planners_step_gets_the_tools_that_fit(bot):
    await bot.configure("[plugins.planner]\nenabled = true\nsettings = { plugin_only = true }")
    bot.model.will(to_interpreter("Get report_299"), "Done.", to_user("Here."))
    await bot.private("admin").ask("/plan get it")
    tools = bot.model.requests[1].tools
    assert (len(tools), {"report_299", "always"} - tools.keys()) == (64, set())
