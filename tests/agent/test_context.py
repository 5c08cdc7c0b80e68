from hypothesis import given
from hypothesis import strategies as st

from core.agent.fitting import fit
from core.llm import ProviderAPIError
from core.testing import call
from core.testing.model import objection_to

BULK = """
from core.plugin import BasePlugin, register

class Bulk(BasePlugin):
    @register.tool
    async def bulk(self):
        return "x" * 20_000
"""


async def test_the_prompt_starts_the_same_each_turn_and_ends_with_the_clock(bot):
    await bot.configure('[chat]\npersona = "You are a heron."\n[chats."test:dm:alice"]\nprompt = "Be terse."')
    await bot.private().ask("one")
    bot.clock.advance(3600)
    await bot.private().ask("two")
    first, second = bot.model.requests
    assert first.messages[0] == second.messages[0]
    assert first.system.startswith("You are a heron.\nBe terse.")
    assert second.messages[1] == {"role": "user", "content": "one"}
    assert "[It is " in second.messages[-1]["content"]


async def test_history_is_cut_to_its_number_of_turns(bot):
    await bot.configure("[chat]\nhistory_turns = 2")
    for word in ("one", "two", "three", "four"):
        await bot.private().ask(word)
    assert [m["content"] for m in bot.model.last.messages[1:-1]] == ["two", "re: two", "three", "re: three"]


async def test_a_long_tool_loop_keeps_the_question_and_fits(bot):
    await bot.configure("[providers.scripted]\ncontext_size = 6000")
    await bot.install("bulk", BULK)
    await bot.private().ask("old " * 2000)
    bot.model.will(*[call("bulk") for _ in range(5)], "done")
    assert await bot.private().ask("the question") == "done"
    assert bot.model.last.question == "the question"
    assert len(bot.model.last.results) == 5
    assert len(bot.model.last.text) < 6000 * 3


async def test_a_prompt_refused_as_too_long_is_tried_with_less(bot):
    for _ in range(6):
        await bot.private().ask("word " * 200)
    too_long = ProviderAPIError("too long", "too_long")
    bot.model.default = lambda request: too_long if len(request.text) > 3500 else "fits"
    assert await bot.private().ask("short") == "fits"
    assert "too long" in await bot.private().ask("long " * 1000)
    bot.model.requests.clear()
    assert await bot.private().ask("short again") == "fits"
    assert "long long" not in bot.model.requests[0].text


async def test_what_a_provider_refuses_does_not_fail_its_chat_for_good(bot):
    refusal, chat = ProviderAPIError("filtered", "refused"), bot.private()
    await bot.install("bulk", BULK)
    await bot.configure("[chat]\nhistory_turns = 2")
    bot.model.default = lambda request: refusal if "xxx" in request.text else "fine"
    bot.model.will(call("bulk"))
    assert await chat.ask("in a tool's result") != "fine"
    assert await chat.ask("hi") == "fine"
    bot.model.will("xxx")
    await chat.ask("in the model's own answer")
    assert [await chat.ask("hi") == "fine" for _ in range(4)] == [False, True, True, True]
    assert len(bot.model.last.messages) == 6


async def test_a_chat_can_have_its_own_model(bot):
    await bot.configure('[chats."test:dm:bob"]\nmodel = "scripted:other"')
    await bot.private("bob").ask("hi")
    await bot.private().ask("hi")
    assert [request.model for request in bot.model.requests] == ["other", "model"]


async def test_with_no_model_the_chat_is_told_what_to_do(bot):
    await bot.configure("[models]\ndefault = []")
    assert "under [models] in config.toml" in await bot.private().ask("hi")


ids = st.sampled_from("abc")
texts = st.text("xy", max_size=300)
messages = st.one_of(
    st.builds(
        lambda role, text: {"role": role, "content": text}, st.sampled_from(["user", "assistant"]), texts
    ),
    st.builds(lambda key, text: {"role": "tool", "tool_call_id": key, "content": text}, ids, texts),
    st.builds(
        lambda found: {"role": "assistant", "content": None, "tool_calls": [{"id": key} for key in found]},
        st.lists(ids, min_size=1, unique=True),
    ),
)


@given(st.lists(messages, max_size=12), st.integers(0, 600))
def test_any_history_is_made_valid_at_any_size(history, budget):
    question = {"role": "user", "content": "now"}
    fitted = fit(history, [question], budget)
    assert objection_to(fitted) is None
    assert fitted[-1] == question
