import pytest

from core.llm import LLMResponse
from core.testing import call

HEAD = """
from core.chat import *
from core.llm import *
from core.plugin import *

class Probe(BasePlugin):
    seen = []
"""

EVERY_HOOK = (
    HEAD
    + "".join(
        f"""
    @on.{hook}()
    async def {hook}(self, {arguments}):
        self.seen.append("{hook}")
        if self.plugin_cfg.get("stop_at") == "{hook}":
            event.stop()
"""
        for hook, arguments in {
            "im_message": "event",
            "im_batch_message": "event",
            "llm_request": "event, request, tags",
            "llm_response": "event, response",
            "tool_result": "event, result",
            "after_xml_parse": "event, messages",
            "message_sent": "event, chain, result",
            "step_result": "event, step",
            "final_result": "event, result",
        }.items()
    )
    + """
    @register.tool
    async def look(self):
        return "seen"
"""
)


async def test_a_turn_meets_the_hooks_in_order(bot):
    await bot.install("probe", EVERY_HOOK)
    bot.model.will(call("look"), "done")
    assert await bot.private().ask("hi") == "done"
    assert bot.plugin("probe").seen == [
        *("im_message", "im_batch_message", "llm_request"),
        *("llm_response", "tool_result", "step_result"),
        *("llm_response", "after_xml_parse", "message_sent", "step_result"),
        "final_result",
    ]


@pytest.mark.parametrize(
    ("hook", "requests", "sent", "remembered"),
    [
        ("im_message", 0, "", []),
        ("im_batch_message", 0, "", []),
        ("llm_request", 0, "", []),
        ("llm_response", 1, "", ["user"]),
        ("after_xml_parse", 1, "", ["user", "assistant"]),
        ("message_sent", 1, "one", ["user", "assistant"]),
    ],
)
async def test_stop_ends_the_work_where_it_is_called(bot, hook, requests, sent, remembered):
    await bot.configure(f'[plugins.probe]\nsettings = {{ stop_at = "{hook}" }}')
    await bot.install("probe", EVERY_HOOK)
    bot.model.default = "<msg>one</msg><msg>two</msg>"
    chat = bot.private()
    assert await chat.ask("hi") == sent
    assert len(bot.model.requests) == requests
    await bot.remove("probe")
    await bot.restart()
    assert await chat.ask("again") == "one\ntwo"
    assert [message["role"] for message in bot.model.last.messages[1:-1]] == remembered


async def test_a_stopped_tool_result_leaves_a_valid_history(bot):
    await bot.configure('[plugins.probe]\nsettings = { stop_at = "tool_result" }')
    await bot.install("probe", EVERY_HOOK)
    bot.model.will(call("look"))
    assert await bot.private().ask("hi") == ""
    assert await bot.private().ask("again") == "re: again"


async def test_handlers_run_by_priority_then_as_written(bot):
    handlers = {"d": "Priority.LOW", "z": "", "b": "Priority.HIGH + 1", "a": ""}
    code = HEAD + "".join(
        f"""
    @on.im_message({priority})
    async def {name}(self, event):
        self.seen.append(("{name}", event.process_strategy))
"""
        for name, priority in handlers.items()
    )
    await bot.install("probe", code)
    await bot.private().ask("hi")
    assert bot.plugin("probe").seen == [("b", "discard"), ("z", "flush"), ("a", "flush"), ("d", "flush")]


async def test_a_forced_route_cannot_be_changed(bot):
    code = """
    @on.im_message(priority=99)
    async def drop(self, event):
        self.seen += [event.discard(force=True), event.flush()]
"""
    await bot.install("probe", HEAD + code)
    assert await bot.private().ask("/help") == ""
    assert bot.plugin("probe").seen == [True, False]


async def test_trigger_takes_one_message_and_flush_takes_the_buffer(bot):
    code = """
    @on.im_message()
    async def route(self, event):
        getattr(event, event.text.split()[0])()

    @on.im_batch_message()
    async def batch(self, event):
        self.seen.append([message.message_str for message in event.messages])

    @on.message_buffered()
    async def buffered(self, sid):
        self.seen.append(sid)
"""
    await bot.configure("[plugins.default-chat]\nenabled = false")
    await bot.install("probe", HEAD + code)
    for text in ("buffer 1", "trigger 2", "discard 3", "flush 4"):
        await bot.private().ask(text)
    assert bot.plugin("probe").seen == ["test:dm:alice", ["trigger 2"], ["buffer 1", "flush 4"]]


async def test_handlers_edit_the_request_the_answer_and_what_is_remembered(bot):
    code = """
    @on.llm_request()
    async def ask(self, event, request):
        request.section("tools").content += "Use {{ braces }} freely."
        request.user_prompt.append(Prompt("just once", persist=False))

    @on.llm_response()
    async def shout(self, event, response):
        response.text_response = response.text_response.upper()

    @on.step_result()
    async def remember(self, event, step):
        step.raw_output = f"sent as {step.message_results[0].message_id}"
"""
    await bot.install("probe", HEAD + code)
    bot.model.will("hello")
    assert await bot.private().ask("hi") == "HELLO"
    assert "Use {{ braces }} freely." in bot.model.last.system
    await bot.private().ask("again")
    assert [message["content"] for message in bot.model.last.messages[1:3]] == ["hi", "sent as sent-1"]
    assert bot.model.last.text.count("just once") == 1


async def test_a_handler_that_raises_is_reported_and_the_rest_run(bot):
    code = """
    @on.im_message(priority=1)
    async def fail(self, event):
        raise ValueError("on purpose")

    @on.exception()
    async def note(self, event, error):
        self.seen.append((event.text, error.name, error.stage, error.comp_id))
        raise KeyError("and again")
"""
    await bot.install("probe", HEAD + code)
    for _ in range(12):
        assert await bot.private().ask("hi") == "re: hi"
    assert bot.plugin("probe").seen == [("hi", "ValueError", "on_im_message", "probe")] * 12
    failure = next(record for record in bot.logs if record["event"] == "fail failed")
    assert (failure["plugin"], failure["chat"]) == ("probe", "test:dm:alice")
    assert "main.py, line 11: ValueError: on purpose" in failure["error"]


async def test_lifecycle_and_custom_events(bot):
    code = """
    async def init(self):
        await self.ctx.emit_custom_event("early")

    @on.loaded()
    async def loaded(self):
        await self.ctx.emit_custom_event("other")
        await self.ctx.emit_custom_event("mine", 7)

    @on.custom_event(event_name="mine")
    async def mine(self, event):
        self.seen.append((event.source_plugin, event.payload))

    @on.shutdown()
    async def shutdown(self):
        self.seen.append("shutdown")

    async def terminate(self):
        self.seen.append("terminate")
"""
    await bot.install("probe", HEAD + code)
    seen = bot.plugin("probe").seen
    await bot.until(lambda: seen)
    await bot.stop()
    assert seen == [("probe", 7), "shutdown", "terminate"]


@pytest.mark.parametrize(("streaming", "shown"), [(False, []), (True, ["hel", "hello!"])])
async def test_an_answer_streams_only_when_no_handler_may_change_it(bot, streaming, shown):
    code = f"""
    @on.llm_response(streaming={streaming})
    async def look(self, event, response): ...
"""
    await bot.install("probe", HEAD + code)
    bot.model.will(LLMResponse("hello!"))
    await bot.private().ask("hi")
    assert [activity.text for _, activity in bot.platform.activities if activity.kind == "text"] == shown
