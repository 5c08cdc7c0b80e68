"""What every adapter must do: a real bot, one unchanged plugin, and each platform's fake.

test_contract_actions.py has events, actions, members and buttons.
"""

import hashlib

import pytest

from core.llm import LLMResponse
from core.loader.adapter_types import bundled_types
from core.testing import call
from tests.adapters.connecting import configure, connect, connection
from tests.adapters.contract import FAKES, on_fakes
from tests.adapters.fake import PICTURE, Attachment

pytestmark = pytest.mark.timeout(600)  # The first run installs the servers.

TABLE = Attachment("table.csv", b"a,b\n1,2\n", "text/csv")

PLUGIN = '''
    import hashlib
    from pathlib import Path

    from core.chat import File, Image, Media
    from core.plugin import BasePlugin, on, register


    class Everywhere(BasePlugin):
        async def initialize(self):
            self.seen = []

        @on.im_message
        async def see(self, event):
            self.seen.append(event)

        @register.command(help="Add two numbers.")
        async def add(self, event, a: int, b: int):
            return f"The sum is {a + b} for {event.message.sender.user_id}"

        @register.command(help="Send a file.")
        async def show(self, event, name: str):
            await event.reply((Image if name.endswith(".png") else File)(Path(__file__).with_name(name)))

        @register.tool
        async def digest(self, event) -> str:
            """The hash of the attachment."""
            [media] = [e for message in event.messages for e in message.chain if isinstance(e, Media)]
            return f"{type(media).__name__} {hashlib.sha256(await media.to_bytes()).hexdigest()}"

        @register.tool
        async def double(self, number: int) -> str:
            """Double a number."""
            return f"Twice that is {2 * number}"
'''


@pytest.fixture
async def fake(platform, bot):
    """The fake, with the bot connected to it as "it" and running the plugin."""
    await bot.install("everywhere", PLUGIN)
    await connect(bot, platform)
    return platform


def test_every_platform_has_a_fake():
    assert set(FAKES) == set(bundled_types()) - {"console"}


@on_fakes()
async def test_the_plugins_command_hook_and_tool_work(fake, bot):
    await fake.say("/add 2 3")
    assert (await fake.hear(f"The sum is 5 for {fake.user_id}")).chat == "private"
    bot.model.will(call("double", number=21))
    await fake.say("1 < 2 & 你好 🐔")
    await fake.hear("re: Twice that is 42")
    assert "1 < 2 & 你好 🐔" in bot.model.last.text
    seen = bot.plugin("everywhere").seen
    assert [event.message.chain.plain_text for event in seen] == ["/add 2 3", "1 < 2 & 你好 🐔"]
    assert {(event.session.session_type, event.is_mentioned) for event in seen} == {("dm", True)}


@on_fakes()
async def test_a_long_answer_arrives_whole_and_in_order(fake, bot):
    text = "".join(chr(0x4E00 + number) for number in range(fake.long_text))
    bot.model.will(text)
    await fake.say("Tell me everything")
    await fake.hear(text[-1])
    assert "".join(sent.text for sent in fake.sent) == text


@on_fakes()
async def test_awkward_text_stays_readable(fake, bot):
    bot.model.will("my_var: 1 < 2 && <b>a-b.</b> half \ud83d pair")
    await fake.say("hello")
    assert (await fake.hear("pair")).text.replace("\\", "") == "my_var: 1 < 2 && <b>a-b.</b> half \ufffd pair"


# IRC carries bytes, and neither Synapse nor OpenAI's client lets such a text through.
@pytest.mark.parametrize(
    "platform",
    ["dingtalk", "wecom", "discord", "feishu", "onebot", "qq", "slack", "telegram", "whatsapp"],
    indirect=True,
)
async def test_a_message_with_half_a_surrogate_pair_is_answered(fake):
    await fake.say("half \ud83d pair")
    assert (await fake.hear("pair")).text == "re: half \ufffd pair"


@on_fakes("groups")
async def test_in_a_group_the_bot_speaks_when_it_is_addressed(fake, bot):
    await fake.say("lunch is at noon", chat="group")
    assert (await fake.ask("when is lunch", chat="group", mention=True)).chat == "group"
    await fake.say("/add 2 3", chat="group", mention=True)
    assert (await fake.hear("The sum is 5")).chat == "group"
    [request] = bot.model.requests
    assert ("lunch is at noon" in request.text) == fake.hears_all
    assert len(fake.sent) == 2


@on_fakes("groups")
async def test_no_text_pings_everyone(fake, bot):
    bot.model.will(
        "@everyone @here @room <!channel> [CQ:at,qq=all] one", "<msg><at>all</at><text>two</text></msg>"
    )
    for word in ("one", "two"):
        await fake.say("call them", chat="group", mention=True)
        await fake.hear(word)
    assert not any(sent.pings_everyone for sent in fake.sent)


@on_fakes("threads")
async def test_a_thread_is_a_chat_of_its_own(fake, bot):
    await fake.ask("said outside", chat="group", mention=True)
    assert (await fake.ask("said inside", chat="thread", mention=True)).chat == "thread"
    assert "said outside" not in bot.model.last.text


@on_fakes("groups", "replies")
async def test_a_reply_to_the_bot_addresses_it_and_has_the_quotation(fake, bot):
    bot.model.will("Noon it is")
    await fake.say("when is lunch", chat="group", mention=True)
    await fake.ask("are you sure", chat="group", reply_to=await fake.hear("Noon it is"))
    assert "Noon it is" in bot.plugin("everywhere").seen[-1].message.chain.render()


async def receives(fake, bot, attachment, kind):
    bot.model.will(call("digest"))
    await fake.say("look at this", attachment=attachment)
    assert (await fake.hear("re: ")).text == f"re: {kind} {hashlib.sha256(attachment.data).hexdigest()}"
    assert ("look at this" in bot.model.last.text) == (kind == "Image" or fake.captions_files)


@on_fakes("images_in")
async def test_a_picture_comes_in(fake, bot):
    await receives(fake, bot, PICTURE, "Image")


@on_fakes("files_in")
async def test_a_file_comes_in(fake, bot):
    await receives(fake, bot, TABLE, "File")


async def sends(fake, bot, attachment):
    (bot.home / "data/plugins/everywhere" / attachment.name).write_bytes(attachment.data)
    await fake.say(f"/show {attachment.name}")
    [arrived] = await fake.until(lambda: [file for sent in fake.sent for file in sent.attachments])
    assert arrived.data == attachment.data
    return arrived


@on_fakes("images_out")
async def test_a_local_picture_goes_out_as_its_content(fake, bot):
    await sends(fake, bot, PICTURE)


@on_fakes("files_out")
async def test_a_file_goes_out_under_its_name(fake, bot):
    assert (await sends(fake, bot, TABLE)).name == TABLE.name


@on_fakes("typing")
async def test_the_bot_types_while_the_model_thinks(fake, bot):
    async def answer(request):
        await fake.until(lambda: fake.typing)
        return "Thought it over"

    bot.model.will(answer)
    await fake.say("think")
    await fake.hear("Thought it over")


@on_fakes("streaming")
async def test_an_answer_streams_into_one_message(fake, bot, drafts):
    async def answer(chat):
        chat.on_text("Once upon")
        await fake.hear("Once upon")
        return LLMResponse("Once upon a time")

    bot.model.answer = answer
    await fake.say("a story")
    await fake.hear("a time")
    await bot.settle()
    assert [sent.text for sent in fake.sent] == ["Once upon a time"]


@on_fakes("menu")
async def test_the_plugins_command_is_in_the_menu(fake):
    await fake.until(lambda: {"add", "help"} <= set(fake.menu))


@on_fakes("redelivery")
async def test_a_message_that_comes_twice_is_answered_once(fake, bot):
    await fake.ask("first")
    await fake.redeliver()
    await fake.ask("second")
    assert [event.message.chain.plain_text for event in bot.plugin("everywhere").seen] == ["first", "second"]
    assert len(fake.sent) == 2


@on_fakes("outages")
async def test_an_answer_outlives_a_broken_connection(fake, bot):
    await fake.ask("before")
    await bot.settle()

    async def answer(request):
        await fake.cut()
        return "Written during the outage"

    bot.model.will(answer)
    await fake.say("during")
    await fake.hear("Written during the outage")
    await fake.ask("afterwards")


@on_fakes("pushes")
async def test_what_waits_in_the_outbox_is_sent_after_a_restart(fake, bot):
    await fake.ask("hello")
    await bot.settle()
    plugin = bot.plugin("everywhere")
    connection(bot).disconnected("an outage")
    result = await plugin.ctx.send(plugin.seen[0].session.sid, "**1 < 2** was kept")
    assert result.queued
    await bot.restart()
    assert "1 < 2" in (await fake.hear("was kept")).text


@on_fakes("history")
async def test_what_was_said_while_the_bot_was_down_is_answered_once_and_in_order(fake, bot):
    chats = ["private", "group", *["thread"] * ("threads" in fake.features)]
    for chat in chats:
        await fake.ask(f"before in {chat}", chat=chat, mention=chat != "private")
    await bot.settle()
    await bot.stop()
    missed = [f"missed {number} in {chat}" for chat in chats for number in (1, 2)]
    for text in missed:
        await fake.say_while_away(text, chat=text.split()[-1])
    fake.sent.clear()
    await bot.start()
    await fake.ask("afterwards in private")
    for chat in chats:
        assert (await fake.hear(f"in {chat}")).chat == chat
    await bot.until(lambda: len(bot.plugin("everywhere").seen) > len(missed))
    seen = [event.message.chain.plain_text.strip() for event in bot.plugin("everywhere").seen]
    assert sorted(seen) == sorted([*missed, "afterwards in private"])
    assert [text for text in seen if "private" in text] == [*missed[:2], "afterwards in private"]


@on_fakes("credentials")
async def test_a_wrong_token_stops_that_adapter_alone_and_says_what_to_do(platform, bot):
    await configure(bot, platform, **platform.wrong_settings)
    await bot.until(lambda: connection(bot).state == "failed")
    alert = (await bot.private("admin").next()).text
    for key, secret in platform.wrong_settings.items():
        assert key in alert
        assert secret not in alert + bot.log
    assert "still there" in await bot.private().ask("still there")

    await connect(bot, platform)
    await platform.ask("fixed")


@on_fakes("groups")
async def test_a_command_for_another_bot_is_not_run(fake):
    await fake.say("/add@other_bot 1 1", chat="group")
    await fake.say("/add 2 3", chat="group", mention=True)
    await fake.hear("The sum is 5")
    assert len(fake.sent) == 1
