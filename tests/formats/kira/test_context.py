import copy

import pytest

from core.chat import Image, KiraIMMessage, KiraMessageEvent, MessageChain, Text, User
from core.llm import OpenAIMessage, ProviderAPIError
from core.testing import call
from tests.files import PNG


def turn(question, answer):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


async def test_a_missing_member_is_named_and_probes_see_it_as_missing(ctx):
    assert not hasattr(ctx, "register_adapter")
    with pytest.raises(AttributeError, match=r"ctx\.register_adapter\. See .*docs/kiraai\.md"):
        ctx.register_adapter()
    with pytest.raises(AttributeError, match=r"ctx\.config\.save_config\. See docs/kiraai\.md"):
        ctx.config.save_config()


async def test_wrapping_a_method_that_roost_never_calls_is_not_silent(bot, ctx):
    ctx.adapter_mgr.get_adapter("test").send_group_message = print
    assert "adapter.send_group_message has been replaced" in bot.log


async def test_sending_through_the_processor_and_the_adapter(bot, ctx):
    result = await ctx.message_processor.send_message_chain(
        session="test:dm:al", chain=MessageChain([Text("a")])
    )
    await ctx.adapter_mgr.get_adapter("test").send_group_message(group_id=7, send_message_obj=[Text("b")])
    assert (result.ok, result.message_id) == (True, "sent-1")
    assert [(sent.sid, sent.text) for sent in bot.platform.sent] == [("test:dm:al", "a"), ("test:gm:7", "b")]
    assert ctx.adapter_mgr.get_adapter("other") is None
    assert ctx.session_mgr.fetch_memory("test:dm:al") == []


async def test_config_follows_config_toml(bot, ctx):
    config = ctx.config
    await bot.configure("[chat]\nhistory_turns = 3")
    assert config["bot_config"].get("bot")["max_memory_length"] == 3
    assert config.get_config("models.default_llm") == "scripted:model"
    assert config.get_config("models.nothing.here", 7) == 7
    assert copy.deepcopy(config) == config


async def test_history_is_read_without_awaiting_and_sees_its_own_writes(bot, ctx):
    chat, sessions = bot.private(), ctx.session_mgr
    await chat.ask("one")
    assert sessions.read_memory(chat.sid) == [turn("one", "re: one")]
    assert [(each.sid, each.session_title) for each in sessions.get_session_info()] == [(chat.sid, "alice")]
    sessions.write_memory(chat.sid, [turn("a", "b")])
    sessions.update_memory(chat.sid, [OpenAIMessage(**message) for message in turn("c", "d")])
    assert sessions.fetch_memory(chat.sid) == turn("a", "b") + turn("c", "d")
    await chat.ask("two")
    assert bot.model.last.messages[1:5] == turn("a", "b") + turn("c", "d")
    sessions.delete_session(chat.sid)
    assert (sessions.get_memory_count(chat.sid), sessions.get_session_info()) == (0, [])


@pytest.mark.parametrize("message", [{"role": "bot"}, {"role": "assistant", "tool_calls": [{"id": "a"}]}])
async def test_a_message_that_would_fail_every_turn_is_not_written(bot, ctx, message):
    chat = bot.private()
    with pytest.raises(ValueError, match=r"role|tool call"):
        ctx.session_mgr.write_memory(chat.sid, [[message]])
    assert await chat.ask("one") == "re: one"


async def test_history_rewritten_from_a_thread_during_a_turn_comes_before_that_turn(bot):
    await bot.install(
        "squeeze",
        """
        import asyncio
        from core.plugin import BasePlugin, on

        class Squeeze(BasePlugin):
            @on.llm_request()
            async def squeeze(self, event, req, *_):
                if event.messages[0].message_str == "two":
                    summary = [{"role": "user", "content": "summary"}, {"role": "assistant", "content": "ok"}]
                    await asyncio.to_thread(self.ctx.session_mgr.write_memory, event.sid, [summary])
        """,
    )
    for text in ("one", "two"):
        await bot.private().ask(text)
    await bot.restart()
    await bot.private().ask("three")
    assert bot.model.last.messages[1:5] == turn("summary", "ok") + turn("two", "re: two")


async def test_a_plugin_replaces_the_chat_policy(bot):
    await bot.install(
        "policy",
        """
        from core.plugin import BasePlugin, on

        class Policy(BasePlugin):
            async def initialize(self):
                await self.ctx.plugin_mgr.set_plugin_enabled("default-chat", False)

            @on.im_message()
            async def keep_two(self, event):
                buffer = self.ctx.get_buffer(str(event.session))
                buffer.pop(count=max(buffer.get_length() - 1, 0))
                event.buffer()
        """,
    )
    await bot.sync()
    chat, ctx = bot.private(), bot.plugin("policy").ctx
    for text in ("alpha", "beta", "gamma"):
        assert await chat.ask(text) == ""
    assert not ctx.plugin_mgr.is_plugin_enabled("default-chat")
    assert [event.message_repr for event in ctx.get_buffer(chat.sid).buffer] == ["beta", "gamma"]
    assert await ctx.message_processor.flush_session_messages(chat.sid)
    await chat.replies()
    assert bot.model.last.text.endswith("]\nbeta\ngamma")
    assert ctx.message_processor.get_session_buffer_length(chat.sid) == 0


async def test_a_hand_built_event_with_no_self_id_keeps_its_forced_route(bot, ctx):
    adapter = ctx.adapter_mgr.get_adapter("test")
    message = KiraIMMessage(
        "system_message", None, MessageChain([Text("due")]), int(bot.clock.now()), User("al"), is_notice=True
    )
    event = KiraMessageEvent(adapter.message_types, message.timestamp, message, adapter.info)
    event.flush(force=True)
    await ctx.event_bus.publish(event)
    assert (await bot.private("al").next()).text == "re: due"


async def test_a_published_batch_is_the_turns_event_and_passes_no_message_hook(bot):
    await bot.install(
        "holder",
        """
        from core.chat import KiraMessageBatchEvent
        from core.plugin import BasePlugin, on

        class Holder(BasePlugin):
            held = []

            @on.im_message()
            async def hold(self, event):
                event.discard(force=True)
                self.held.append(event.message)
                if len(self.held) == 2:
                    await self.ctx.event_bus.publish(KiraMessageBatchEvent(
                        event.message_types, event.timestamp, event.adapter, event.session, self.held[:],
                        extra={"k": 1},
                    ))

            @on.llm_request()
            async def note(self, event, req, *_):
                self.extra = event.extra
        """,
    )
    assert [await bot.private().ask(text) for text in ("a", "b")] == ["", "re: b"]
    assert (len(bot.model.requests), bot.plugin("holder").extra) == (1, {"k": 1})
    assert bot.model.last.text.endswith("a\nb")


async def test_model_clients(bot, ctx):
    from core.utils.common_utils import desc_img

    assert ctx.get_llm_client("nobody:model") is ctx.get_llm_client("") is None
    assert ctx.provider_mgr.get_model_client("scripted", "other").model.model_id == "other"
    assert ctx.get_default_fast_llm_client() is ctx.get_default_llm_client()
    with pytest.raises(ValueError, match="no embedding model"):
        ctx.get_default_embedding_client()
    bot.model.will("a cat", ProviderAPIError("down", "refused"))
    assert [await desc_img(ctx.get_default_llm_client(), Image(PNG)) for _ in "12"] == ["a cat", ""]
    assert bot.model.last.messages[0]["content"][0]["image_url"]["url"].startswith("data:image/png;base64,")


async def test_personas(bot, ctx):
    from core.persona.model import PersonaInfo

    personas = ctx.persona_mgr
    assert "You are Roost" in (await personas.get_persona()).content
    assert await personas.create_persona(PersonaInfo("Cat", content="You are a cat."))
    assert not await personas.create_persona(PersonaInfo("cat"))
    assert await personas.set_active_persona("Cat")
    await bot.sync()
    await bot.private().ask("hi")
    assert "You are a cat." in bot.model.last.system
    assert [(each.id, each.is_active) for each in await personas.list_personas()] == [
        ("default", False),
        ("cat", True),
    ]


async def test_a_text_that_a_plugin_saves_names_no_variable(bot, ctx):
    from core.persona.model import PersonaInfo

    (bot.home / ".env").write_text("MY_KEY=sk-from-the-env-file\n")
    text = "Say ${MY_KEY}, for ${price}."
    assert await ctx.persona_mgr.update_persona(PersonaInfo("Default", content=text))
    await ctx.plugin_mgr.update_plugin_config("announce", {"chats": ("${MY_KEY}",)})
    await bot.sync()
    await bot.private().ask("hi")
    assert text in bot.model.last.system
    assert bot.plugin("announce").settings.chats == ["${MY_KEY}"]


async def test_what_goes_into_the_registries_goes_with_its_plugin(bot):
    await bot.install(
        "late",
        """
        from core.chat import Text
        from core.plugin import BasePlugin
        from core.tag import BaseTag, tag_registry

        class Loud(BaseTag):
            name = "loud"
            async def handle(self, value, **attrs):
                return [Text(value.upper())]

        class Late(BasePlugin):
            async def initialize(self):
                async def ping(event, to):
                    return f"pong {to}"
                self.ctx.tool_mgr.register_tool("ping", "Ping.", {"properties": {"to": {}}}, ping)
                self.ctx.tool_mgr.register_tool("gone", "Gone.", {}, ping)
                self.ctx.tool_mgr.unregister_tool("gone")
                tag_registry.register(Loud)
        """,
    )
    bot.model.will(call("ping", to="me"), lambda request: f"<msg><loud>{request.results[0]}</loud></msg>")
    assert await bot.private().ask("hi") == "PONG ME"
    assert "gone" not in bot.model.last.tools
    await bot.remove("late")
    await bot.private().ask("hi")
    assert "ping" not in bot.model.last.tools
    assert "<loud>:" not in bot.model.last.system


async def test_a_plugin_drives_an_agent_of_its_own(bot):
    await bot.install(
        "sub",
        """
        from core.agent.agent_executor import AgentExecutionContext, AgentExecutor
        from core.plugin import BasePlugin, register
        from core.provider import LLMRequest

        class Sub(BasePlugin):
            @register.tool("twice", "Double.", {"properties": {"n": {}}})
            async def twice(self, event, n):
                return n * 2

            @register.command
            async def sub(self, event):
                tools = self.ctx.tool_mgr.build_tool_set()
                request = LLMRequest(messages=[{"role": "user", "content": "go"}], tool_set=tools)
                run = AgentExecutionContext(event, request, [], [self.ctx.get_default_llm_client()])
                steps = [step async for step in AgentExecutor(self.ctx.tool_mgr, tools).run(run, max_steps=5)]
                return f"{len(steps)} steps, {steps[-1].llm_response.text_response}"
        """,
    )
    bot.model.will(call("twice", n=21))
    assert await bot.private().ask("/sub") == "2 steps, re: 42"


async def test_other_plugins(bot, ctx):
    plugins, probe = ctx.plugin_mgr, bot.plugin("probe")
    assert (ctx.get_plugin_inst("probe"), ctx.get_plugin_inst("absent")) == (probe, None)
    assert plugins.get_plugin_id_for_module(type(probe).__module__) == "probe"
    assert plugins.is_plugin_enabled("kira_plugin_simple_memory")
    await plugins.set_plugin_enabled("kira_plugin_simple_memory", False)
    await bot.sync()
    assert bot.info("memory").state == "disabled"


async def test_stickers_keep_their_names_and_extras(bot, ctx):
    added = await ctx.sticker_manager.add_sticker(
        file_bytes=PNG, original_filename="../own_1.png", desc="new"
    )
    assert ctx.sticker_manager.set_sticker_extra(added["id"], "source", "me")
    await ctx.sticker_manager.update_sticker_desc(added["id"], "a cat")
    await bot.restart()
    stickers = bot.plugin("probe").ctx.sticker_manager
    assert stickers.sticker_dict == {
        "1": {"id": "1", "desc": "a cat", "path": "own_1.png", "extra": {"source": "me"}}
    }
    await stickers.delete_sticker("1", delete_file=True)
    assert (stickers.sticker_dict, list((bot.home / "data/sticker").iterdir())) == ({}, [])


async def test_captions_are_shared_with_the_bundled_plugin(bot, ctx):
    md5 = await Image(PNG).hash_image()
    assert await ctx.db.get_image_desc_cache(md5) is None
    await ctx.db.add_image_desc_cache(md5, "a dog", count=1, last_seen=0)
    assert (await ctx.db.get_image_desc_cache(md5))["description"] == "a dog"
    assert await bot.app.host.tasks.spawn(bot.plugin("senses").describe(Image(PNG))) == "a dog"


async def test_a_plugin_edits_its_pending_tools_as_it_starts(bot):
    await bot.install(
        "shy",
        """
        from core.plugin import BasePlugin, register_tool
        from core.plugin.plugin_registry import _plugin_components

        class Shy(BasePlugin):
            async def initialize(self):
                own = _plugin_components.get(self.ctx.plugin_mgr.get_plugin_id_for_module(__name__))
                own.tools.pop("hidden")
                own.tools["shown"]["description"] = "Reworded."

            @register_tool("hidden", "Hidden.", {})
            async def hidden(self, event): ...

            @register_tool("shown", "Shown.", {})
            async def other_name(self, event):
                return "ran"
        """,
    )
    bot.model.will(call("shown"))
    assert await bot.private().ask("hi") == "re: ran"
    assert (bot.info("shy").tools, bot.model.last.tools["shown"]["description"]) == (["shown"], "Reworded.")


async def test_providers_and_their_models_are_listed(ctx):
    providers = ctx.provider_mgr
    infos = [info for name in providers.get_all_providers() for info in providers.get_model_infos(name)]
    assert [(info.provider_id, info.model_id, info.model_type.value) for info in infos] == [
        ("scripted", "model", "llm")
    ]
