"""Hooks, tools and the context's ways to the model."""

import json

from core.chat import Image
from core.testing import call
from tests.files import PNG

HOOKS = """
seen = ()

@filter.event_message_type(filter.EventMessageType.ALL)
async def hear(self, event):
    event.set_extra("mood", "calm")

@filter.on_llm_request()
async def request(self, event, req):
    if req.prompt == "forbidden":
        event.set_result("not that")
        return event.stop_event()
    req.system_prompt += f"\\nBe {event.get_extra('mood')}."
    req.prompt += "!"
    req.contexts.insert(0, {"role": "user", "content": [{"type": "text", "text": "an example"}]})
    req.extra_user_content_parts += [TextPart(text="passing").mark_as_temp()]
    req.func_tool.remove_tool(req.func_tool.names()[0]) if req.func_tool else None

@filter.on_llm_response()
async def response(self, event, resp):
    resp.completion_text = resp.completion_text.replace("[tag]", "")

@filter.on_decorating_result()
async def decorate(self, event):
    result = event.get_result()
    if result.get_plain_text() == "secret":
        event.clear_result()
    elif result.is_llm_result():
        result.chain.append(Plain("~"))

@filter.after_message_sent()
async def sent(self, event):
    self.seen = (*self.seen, event.get_result().get_plain_text())
"""


async def test_hooks_share_one_event_and_run_once_however_many_plugins_there_are(bot, star):
    await star("@filter.on_llm_request()\nasync def other(self, event, req): ...", "a")
    probe, chat = await star(HOOKS, top="from astrbot.core.agent.message import TextPart"), bot.private()
    bot.model.will("[tag]Hello", "secret", "Again")
    assert await chat.ask("hi") == "Hello~"
    first = bot.model.last
    assert first.system.startswith("You are Roost")
    assert first.system.count("Be calm.") == 1
    assert first.messages[1]["content"] == "an example"
    assert first.messages[-1]["content"].endswith("hi!\npassing")
    assert await chat.ask("forbidden") == "not that"
    assert await chat.ask("two") == ""
    assert [each["content"] for each in bot.model.last.messages[1:4]] == ["an example", "hi!", "[tag]Hello"]
    assert probe.seen[:2] == ("Hello ~", "not that")


async def test_a_plugin_without_such_hooks_leaves_streaming_on_and_none_remain_after_it(bot, star):
    registry = bot.app.host.plugins.registry
    before = {hook: len(handlers) for hook, handlers in registry.live.hooks.items()}
    await star("pass")
    assert registry.live.allows_streaming
    await star(HOOKS)
    assert not registry.live.allows_streaming
    await bot.remove("probe")
    await bot.until(lambda: bot.info("probe") is None)
    assert {hook: len(handlers) for hook, handlers in registry.live.hooks.items()} == before


TOOLS = '''
async def initialize(self):
    self.context.add_llm_tools(Shout(), Old())

@filter.llm_tool(name="weather")
async def get(self, event, city: str, days=None):
    """Looks at the sky.

    Args:
        city(string): Where
        days(list[int]): When
    """
    if city == "Oslo":
        return f"rain for {event.get_sender_id()}"
    return event.plain_result("I tell you myself")

@filter.on_using_llm_tool()
async def before(self, event, tool, args):
    args.update({"city": "Oslo"} if args.get("city") == "Christiania" else {})

@filter.on_llm_tool_respond()
async def after(self, event, tool, args, result):
    self.last = tool.name, result.content[0].text
'''
CLASSES = """
import dataclasses, pydantic

@pydantic.dataclasses.dataclass
class Shout(FunctionTool[object]):
    name: str = "shout"
    description: str = "Shouts."
    parameters: dict = pydantic.Field(default_factory=lambda: {"type": "object", "properties": {}})

    async def call(self, context, **kwargs):
        return context.context.event.message_str.upper()

@dataclasses.dataclass
class Old(FunctionTool):
    name: str = "old"
    description: str = "Runs."
    parameters: dict = dataclasses.field(default_factory=dict)

    async def run(self, event):
        yield "first"
        yield "last"
"""


async def test_tools_of_every_kind(bot, star):
    probe, chat = await star(TOOLS, top=CLASSES), bot.private()
    for made, answer in [
        (call("weather", city="Christiania"), "re: rain for alice"),
        (call("weather", city="Bergen"), "I tell you myself"),
        (call("shout"), "re: GO"),
        (call("old"), "re: last"),
    ]:
        bot.model.will(made)
        assert await chat.ask("go") == answer
    assert probe.last == ("old", "last")
    weather = bot.model.last.tools["weather"]
    assert weather["description"] == "Looks at the sky."
    assert weather["parameters"]["properties"]["days"] == {
        "type": "array",
        "items": {"type": "number"},
        "description": "When",
    }
    probe.context.deactivate_llm_tool("shout")
    probe.context.unregister_llm_tool("old")
    await chat.ask("go")
    assert {"weather", "shout", "old"} & bot.model.last.tools.keys() == {"weather"}


ASKING = """
@filter.command("ask")
async def ask(self, event, keep: int):
    manager, umo = self.context.conversation_manager, event.unified_msg_origin
    conversation = await manager.get_conversation(umo, await manager.get_curr_conversation_id(umo))
    yield event.request_llm(f"own {keep}", system_prompt="Rhyme.", conversation=keep and conversation)
    yield event.plain_result("after")

@filter.on_llm_response()
async def response(self, event, resp):
    resp.completion_text += "."

@filter.command("loop")
async def loop(self, event):
    async def double(event, n):
        return str(2 * n)

    tools = ToolSet([FunctionTool("double", "Doubles.", {"type": "object"}, double)])
    model = await self.context.get_current_chat_provider_id(event.unified_msg_origin)
    done = await self.context.tool_loop_agent(event=event, chat_provider_id=model, prompt="go", tools=tools)
    yield event.plain_result(done.completion_text)

@filter.command("look")
async def look(self, event):
    urls = [part.file for part in event.get_messages() if isinstance(part, Image)]
    seen = await self.context.get_using_provider().text_chat("what is it", image_urls=urls)
    yield event.chain_result([Plain(seen.completion_text), Image.fromFileSystem(urls[0])])
"""


async def test_the_tool_manager_serves_as_the_tools_of_a_request(bot, star):
    context = (await star("pass")).context
    bot.model.will(call("remember", fact="a"))
    answer = await context.get_using_provider().text_chat("hi", func_tool=context.get_llm_tool_manager())
    assert "remember" in bot.model.last.tools
    assert (answer.tools_call_name, answer.tools_call_args) == (["remember"], [{"fact": "a"}])


async def test_a_handler_asks_the_model_itself(bot, star):
    await star(ASKING)
    chat = bot.private()
    assert await chat.ask("ask 0") == "re: own 0.\nafter"
    assert bot.model.last.system == "Rhyme."
    assert await chat.ask("ask 1") == "re: own 1.\nafter"
    await chat.ask("hello")
    assert [each["content"] for each in bot.model.last.messages[1:3]] == ["own 1", "re: own 1"]
    bot.model.will(call("double", n=4))
    assert await chat.ask("loop") == "re: 8"
    bot.platform.files["ref"] = PNG
    await chat.say("look", Image.on_platform("test", "ref"))
    [sent] = await chat.replies()
    assert bot.model.last.messages[0]["images"]
    assert await sent.chain[1].to_bytes() == PNG


async def test_providers_conversations_and_personas(bot, star):
    await bot.configure('[chats."test:dm:bob"]\nmodel = "scripted:org/big"\nplugins.personas.default = "owl"')
    context, umo = (await star("pass")).context, "test:FriendMessage:bob"
    assert context.get_using_provider(umo).meta().id == "scripted/org/big"
    for spelling in ("scripted/model", "scripted:model", "scripted"):
        assert context.get_provider_by_id(spelling).get_model() == "model"
    assert context.get_provider_by_id("scriptedx") is context.get_provider_by_id("") is None
    assert context.get_config().admins_id == ["admin"]

    await context.persona_manager.create_persona("Owl", "You hoot.")
    await context.persona_manager.update_persona("Owl", "You hoot twice.")
    assert (await context.persona_manager.get_persona("owl")).system_prompt == "You hoot twice."

    manager = context.conversation_manager
    await bot.private("bob").ask("one")
    history = json.loads((await manager.get_conversation(umo, umo)).history)
    assert history == [{"role": "user", "content": "one"}, {"role": "assistant", "content": "re: one"}]
    pair = [{"role": "user", "content": "two"}, {"role": "assistant", "content": "deux"}]
    for new in ([*history, *pair], pair):
        await manager.update_conversation(umo, umo, history=new)
        assert json.loads((await manager.get_conversation(umo, umo)).history) == new
    assert not hasattr(context, "get_db")


async def test_an_answer_that_is_cleared_is_not_reported_as_sent(bot, star):
    probe = await star("""
        sent = []

        @filter.on_decorating_result()
        async def drop(self, event):
            if event.message_str == "hush":
                event.clear_result()

        @filter.after_message_sent()
        async def note(self, event):
            self.sent.append(event.get_result().get_plain_text())
    """)
    await (chat := bot.private()).say("hush")
    assert await chat.replies() == []
    await chat.ask("speak")
    assert probe.sent == ["re: speak"]
