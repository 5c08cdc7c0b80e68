"""What is particular to WeCom's AI bot. The contract suite has the rest."""

import asyncio
import os

import pytest

from adapters.wecom import WeComAdapter
from core.adapter import RecentChat, RefusedError, WindowClosedError
from core.chat import Buttons, File, Session
from tests.adapters.fake import Attachment
from tests.adapters.fakes.wecom import BOT_ID, GROUP, SECRET, USER, FakeWeCom
from tests.adapters.harness import Harness
from tests.adapters.standin import sdk_client

PRIVATE, IN_GROUP = f"dm:{USER}", f"gm:{GROUP}"


@pytest.fixture
async def wecom(stack, request):
    await (fake := FakeWeCom()).start(stack, request)
    return fake


@pytest.fixture
async def harness(wecom, stack, short_pauses):
    """The user has written in private."""
    harness = await Harness(WeComAdapter, wecom, stack).launch(bot_name="Roost Bot").reaches("up")
    await wecom.say("hello")
    await harness.message()
    return harness


@pytest.mark.slow
async def test_the_stand_in_satisfies_the_vendors_sdk(wecom):
    async with sdk_client("wecom_sdk.py", wecom.settings["url"], BOT_ID, SECRET) as report:
        await wecom.say("look", chat="group", mention=True, attachment=Attachment("", b"pixels", "image/png"))
        await wecom.press(await wecom.hear("Tea?"), "Yes")
        assert await report() == ["@Roost look", "pixels", {"task_id": "task-1", "event_key": "y"}]
        await wecom.until(lambda: len(wecom.calls.to("ping")) > 3)  # It gives up after two unanswered ones.
    assert [sent.text for sent in wecom.sent] == ["Once upon a time", "Pushed", "Tea?"]
    assert len(wecom.calls.to("subscribe")) == 1


async def test_a_repeated_reply_arrives_once_and_a_late_one_is_pushed(wecom, harness):
    for _ in range(2):
        await harness.send(f"it:{PRIVATE}", "once <@all>", key="7")
    wecom.requests.clear()
    await harness.deliver(PRIVATE, "late")
    assert [(sent.text, sent.pings_everyone) for sent in wecom.sent] == [
        ("once <@all>", False),
        ("late", False),
    ]
    assert [push["chat_type"] for push in wecom.calls.to("send_msg")] == [1]


async def test_a_push_waits_for_the_first_message_but_only_pauses_at_the_rate_limit(
    wecom, harness, monkeypatch
):
    with pytest.raises(WindowClosedError):
        await harness.deliver(IN_GROUP, "nobody has written here")
    monkeypatch.setattr("adapters.wecom.adapter.PAUSE", 0.01)
    harness.chats = [RecentChat(Session.parse(f"it:{PRIVATE}"), "1", 0)]
    wecom.calls.answer_next("respond_msg", 846607, 846605, 846605)
    wecom.calls.answer_next("send_msg", 846607)
    await harness.deliver(PRIVATE, "at last")
    assert [sent.text for sent in wecom.sent] == ["at last"]


@pytest.mark.parametrize(
    ("ending", "texts"), [("answer", ["The end"]), ("silence", ["…"]), ("expiry", ["Once", "The end"])]
)
async def test_a_stream_is_finished_and_its_expiry_loses_no_answer(wecom, harness, drafts, ending, texts):
    harness.show(f"it:{PRIVATE}", "started")
    harness.show(f"it:{PRIVATE}", "text", "Once")
    draft = await wecom.hear("Once")
    wecom.calls.answer_next("respond_msg", *[846608] * 3 * (ending == "expiry"))
    if ending != "silence":
        await harness.deliver(PRIVATE, "The end", is_answer=True)
    harness.show(f"it:{PRIVATE}", "ended")
    await wecom.until(lambda: [sent.text for sent in wecom.sent] == texts)
    assert wecom.streams[draft.id] == (ending != "expiry")


async def test_replies_to_one_message_take_turns_and_outlive_a_break(wecom, harness):
    async def break_the_connection():
        await wecom.cut()

    wecom.calls.answer_next("respond_msg", 0, 40008)
    results = await asyncio.gather(
        *(harness.deliver(PRIVATE, text) for text in "abc"), return_exceptions=True
    )
    assert [isinstance(result, RefusedError) for result in results] == [False, True, False]
    wecom.calls.answer_next("respond_msg", break_the_connection)
    await harness.deliver(PRIVATE, "after the break")
    assert wecom.sent[-1].text == "after the break"


async def test_a_long_question_and_many_buttons_take_several_cards(wecom, harness):
    labels = [f"Choice {number}" for number in range(8)]
    await harness.deliver(PRIVATE, "长" * 200, Buttons(labels))
    assert [(sent.text, sent.buttons) for sent in wecom.sent] == [
        ("长" * 200, []),
        ("…", labels[:6]),
        ("…", labels[6:]),
    ]


async def test_a_large_file_goes_in_chunks_and_a_wrong_key_is_named(wecom, harness):
    await harness.deliver(PRIVATE, File(data := os.urandom(2**20 + 1), "报告.pdf"))
    assert wecom.sent[0].attachments == [Attachment("报告.pdf", data)]
    await wecom.say("", attachment=Attachment("t.csv", b"a,b"))
    [file] = (await harness.message(2)).chain
    with pytest.raises(RefusedError, match="decrypted"):
        await harness.adapter.download(file.origin[1][:-9])


async def test_the_mention_is_taken_out_and_odd_events_are_skipped(wecom, harness):
    await wecom.dispatch("aibot_event_callback", "private", {"event": {"eventtype": "enter_chat"}})
    await wecom.dispatch("aibot_msg_callback", "private", {"from": None})
    await wecom.say("/help @Other", chat="group", mention=True, name="Roost Bot")
    message = await harness.message(2)
    assert message.chain.plain_text == "/help @Other"
    assert "response_code" not in str(message.raw_message)


async def test_the_check_throws_nobody_out_and_a_second_program_is_not_fought(wecom, harness, stack):
    assert "reached" in await WeComAdapter("it", harness.adapter.settings, harness).check()
    assert len(wecom.calls.to("subscribe")) == 1
    await Harness(WeComAdapter, wecom, stack).launch().reaches("up")
    await harness.reaches("failed")
    assert "Another program" in harness.alerts[0]


async def test_a_quiet_connection_is_kept_up_by_pings(wecom, stack, monkeypatch):
    monkeypatch.setattr("adapters.wecom.connection.PING_INTERVAL", 0.02)
    await Harness(WeComAdapter, wecom, stack).launch().reaches("up")
    await wecom.until(lambda: len(wecom.calls.to("ping")) > 3)


async def test_a_press_is_also_read_in_the_shape_that_the_node_sdk_gives(wecom, harness):
    event = {"eventtype": "template_card_event", "task_id": "card", "event_key": "y"}
    await wecom.dispatch("aibot_event_callback", "private", {"msgtype": "event", "event": event})
    press = await harness.event("button")
    assert (press.message_id, press.occurrence.value) == ("card", "y")
