"""The planner's own behaviour. A dropped-in run_python takes the interpreter's place."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest

from core.builtin.planner.posts import MalformedError, parse_reply
from core.llm import ProviderAPIError
from core.testing import call
from tests.builtin.planning.scripts import fields, progress, step, to_interpreter, to_user

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[3] / "examples" / "planner" / "planner_examples"
TOOLS = """
from core.plugin import BasePlugin, register

class Tools(BasePlugin):
    @register.tool(admin=True)
    async def run_python(self, code: str):
        return str(eval(code))

    @register.tool
    async def shout(self, text: str, loud: bool):
        return text.upper() if loud else text
"""
PLAN = "Plan:\n1. work\n2. report"


@pytest.fixture
async def chat(bot):
    await bot.install("tools", TOOLS)
    await bot.configure("[plugins.planner]\nenabled = true")
    return bot.private("admin")


async def settings(bot, lines):
    await bot.configure(f"[plugins.planner.settings]\n{lines}")


async def hang(request):
    await asyncio.Event().wait()


async def test_a_planned_turn_is_answered_traced_and_remembered(bot, chat):
    bot.model.will(*step("Add", "40 + 2"), *step("Double", "84", plan="1. double"), to_user("It is 84."))
    assert await chat.ask("/plan add, then double") == f"{PLAN}\nPlan:\n1. double\nIt is 84."
    assert bot.model.requests[0].question == "User: add, then double"
    assert "It succeeded:\n42" in bot.model.requests[3].messages[-1]["content"]
    assert "[init_plan]\n1. work\n2. report <interactively depends on 1>" in progress(bot)[1]
    (turn,) = [line for line in bot.logs if line["event"] == "turn"]
    assert (turn["outcome"], turn["tokens"]) == ("answered", 7 * 110)
    assert await chat.ask("thanks") == "re: thanks"
    assert "It is 84." in bot.model.last.text


async def test_it_knows_what_was_said_in_the_chat_before(bot, chat):
    await chat.ask("my numbers are 3 and 4")
    bot.model.will(to_user("7"), to_user("14"))
    await chat.ask("/plan add them")
    assert "user: my numbers are 3 and 4" in bot.model.last.text
    await chat.ask("/plan double it")
    assert bot.model.last.text.count("add them") == 1


async def test_a_platform_that_shows_progress_gets_no_brief_messages(bot, chat):
    bot.platform.adapters["test"].shows_progress = True
    bot.model.will(*step("Add", "40 + 2"), to_user("42"))
    assert await chat.ask("/plan add") == "42"
    assert "It succeeded:\n42" in progress(bot)


async def test_it_is_for_admins_unless_the_owner_names_others(bot, chat):
    await settings(bot, "always = true")
    bob = bot.private("bob")
    assert "Only an admin" in await bob.ask("/plan add")
    assert await bob.ask("hello") == "re: hello"
    await bot.configure('[roles.analysts]\nusers = ["test:bob"]\nallow = ["plugin:planner"]')
    assert "needs the interpreter" in await bob.ask("/plan add")
    await bot.configure('[roles.analysts]\nallow = ["plugin:planner", "tool:run_python"]')
    bot.model.will(to_user("Hi."))
    assert await bob.ask("hello") == "Hi."


async def test_a_chats_mode_outlasts_a_restart(bot, chat):
    await chat.ask("/plan on")
    await bot.restart()
    bot.model.will(to_user("Planned."))
    assert await chat.ask("hello") == "Planned."
    await chat.ask("/plan off")
    assert await chat.ask("hello") == "re: hello"


@pytest.mark.parametrize("question", [to_user("Which column?"), to_user("Name one.", stop="Clarification")])
async def test_it_goes_on_from_the_reply_of_the_user_it_asked(bot, chat, question):
    group = bot.group()
    bot.model.will(question)
    await group.ask("/plan plot it", user="admin")
    await bot.restart()
    assert (await group.ask("hello", user="bob")).endswith("hello")
    bot.model.will(to_user("Plotted. Anything else?", stop="Completed"))
    await group.say("price", user="admin")
    assert [sent.text for sent in await group.replies()] == ["Plotted. Anything else?"]
    assert [m["role"] for m in bot.model.last.messages] == ["system", "user", "assistant", "user"]
    assert bot.model.last.question == "User: price"
    assert (await group.ask("thanks", user="admin")).startswith("re: ")


@pytest.mark.parametrize("command", ["/stop", "/reset"])
async def test_a_question_can_be_withdrawn(bot, chat, command):
    bot.model.will(to_user("Which column?"))
    await chat.ask("/plan plot it")
    assert "nothing" not in await chat.ask(command)
    assert await chat.ask("hello") == "re: hello"


@pytest.mark.parametrize(
    "text",
    [
        to_user("a\nb"),
        to_user("a\nb").replace("\\n", "\n"),
        "Here {is} the plan:\n```json\n" + to_user("a\nb") + "\n```",
        json.dumps({"response": fields("user", "a\nb", plan=["1. work", "2. report"], plan_reasoning="")}),
        json.dumps({"response": [{"type": k, "content": v} for k, v in fields("User", "a\nb").items()]}),
    ],
)
def test_each_shape_of_reply_is_understood(text):
    post = parse_reply(text)
    assert (post.send_to, post.message, post.plan) == ("User", "a\nb", "1. work\n2. report")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("Sure!", "not a JSON object"),
        ('{"a":' * 5000, "not a JSON object"),
        ('{"send_to": "User", "message": "x"}', "lacks init_plan, plan, current_plan_step"),
        (json.dumps(fields("Planner", "x")), "send_to must be"),
        (to_user(" "), "message is empty"),
    ],
    ids=["prose", "nested", "fields", "recipient", "empty"],
)
def test_a_malformed_reply_is_named(text, problem):
    with pytest.raises(MalformedError, match=problem):
        parse_reply(text)


async def test_a_malformed_reply_is_sent_back_a_bounded_number_of_times(bot, chat):
    bot.model.will("", to_user("Corrected."))
    assert await chat.ask("/plan a") == "Corrected."
    assert "not a JSON object" in bot.model.last.question
    bot.model.default = "No."
    assert "usable plan" in await chat.ask("/plan b")
    assert len(bot.model.requests) == 2 + 4


async def test_failed_code_is_retried_with_its_error_and_then_reported(bot, chat):
    await settings(bot, "max_retry_count = 1")
    failing = call("run_python", code="1 / 0")
    bot.model.will(to_interpreter("Divide"), failing, call("run_python", code="1 / 2"), "", to_user("0.5"))
    await chat.ask("/plan divide")
    assert "ZeroDivisionError" in bot.model.requests[2].results[0]
    assert "ZeroDivisionError" not in bot.model.last.text
    bot.model.will(to_interpreter("Divide"), failing, failing, to_user("It cannot be done."))
    assert (await chat.ask("/plan again")).endswith("It cannot be done.")
    assert "ZeroDivisionError" in bot.model.last.text
    assert bot.model.last.question == "I gave up after 2 failed attempts."


async def test_steps_are_bounded(bot, chat):
    await settings(bot, "max_steps = 2")
    bot.model.default = lambda request: "Hm." if request.tools else to_interpreter("Again")
    assert "I stopped after 2 steps" in await chat.ask("/plan loop")
    assert len(bot.model.requests) == 5
    assert "No further step" in bot.model.last.question


async def test_plugin_only_offers_the_tools_and_no_code(bot, chat):
    await settings(bot, "plugin_only = true")
    calls = call("run_python", code="6 * 7"), call("shout", text="hi", loud=True)
    bot.model.will(to_interpreter("Shout"), *calls, "Done.", to_user("HI"))
    await chat.ask("/plan shout")
    coder = bot.model.requests[3]
    assert "shout" in coder.tools
    assert "run_python" not in coder.tools
    assert coder.results == ['Error: there is no tool "run_python".', "HI"]


async def test_examples_come_before_the_conversation(bot, chat):
    await settings(bot, 'example_base_path = "shown"')
    assert "shown is not a folder" in bot.info("planner").error
    folder = shutil.copytree(EXAMPLES, bot.home / "examples")
    text = (folder / "busiest-day.yaml").read_text().replace("shop.csv", "unwanted.csv")
    (folder / "off.yaml").write_text(text.replace("enabled: true", "enabled: False"))
    (folder / "other-role.yaml").write_text(text.replace("CodeInterpreter", "Echo"))
    (folder / "broken.yaml").write_text("rounds: 3")
    await settings(bot, 'example_base_path = "examples"')
    bot.model.will(to_user("Hi."))
    await chat.ask("/plan hello")
    _, request, plan, _, _, real = bot.model.last.messages
    assert request["content"].endswith("User: which day in shop.csv was the best?")
    assert "<sequentially depends on 1>" in json.loads(plan["content"])["init_plan"]
    assert real["content"].endswith("User: hello")
    assert "broken.yaml is left out" in bot.log


async def test_old_rounds_are_folded_into_a_summary(bot, chat):
    await settings(bot, "prompt_compression = true")
    bot.model.default = to_user("Fine.")
    for number in range(4):
        await chat.ask(f"/plan task{number}")
    bot.model.will(ProviderAPIError("no", "refused"))
    await chat.ask("/plan task4")
    assert "task0" in bot.model.last.text
    bot.model.will("The gist.")
    await chat.ask("/plan task5")
    assert "task2" in bot.model.requests[-2].text
    assert "The gist." in bot.model.last.text
    assert [f"task{n}" in bot.model.last.text for n in range(6)] == [False] * 3 + [True] * 3


async def test_a_prompt_that_is_too_long_loses_old_rounds(bot, chat):
    bot.model.will(to_user("a"), ProviderAPIError("long", "too_long"), to_user("b"))
    await chat.ask("/plan earlier")
    assert await chat.ask("/plan second") == "b"
    assert "User: earlier" not in bot.model.last.text


async def test_a_failing_model_is_not_met_with_silence(bot, chat):
    bot.model.will(ProviderAPIError("secret detail", "refused"))
    assert (await chat.ask("/plan a")).startswith("The model could not be reached")


async def test_after_a_restart_it_says_so_and_repeats_no_finished_step(bot, chat):
    await bot.configure("[limits]\nshutdown_timeout = 0")
    bot.model.will(*step("Add", "40 + 2"), hang)
    await chat.say("/plan add")
    await bot.until(lambda: len(bot.model.requests) == 4)
    await bot.stop()
    bot.model.will(to_user("It is 42."))
    await bot.start()
    said = [sent.text for sent in await chat.replies()]
    assert said[-2:] == ["I was restarted, and am going on with the plan.", "It is 42."]
    assert bot.model.last.messages == bot.model.requests[3].messages


async def test_a_reload_that_cuts_a_plan_short_says_so(bot, chat):
    await bot.configure("[limits]\ndrain_timeout = 0.05")
    bot.model.will(hang)
    await chat.say("/plan add")
    await bot.until(lambda: bot.model.requests)
    await settings(bot, "max_steps = 3")
    assert (await chat.next()).text.startswith("The plan was interrupted")


async def test_an_earlier_tool_call_may_have_no_content(bot, chat):
    (asked,) = call("shout", text="hi", loud=True).tool_calls
    turn = [
        {"role": "user", "content": "say hi"},
        {"role": "assistant", "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": asked["id"], "content": "HI"},
    ]
    await bot.plugin("planner").ctx.history.append(chat.sid, turn)
    bot.model.will(to_user("Done."))
    assert await chat.ask("/plan again") == "Done."
