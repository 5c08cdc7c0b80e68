"""What is particular to DingTalk. The contract suite has the rest."""

import pytest
from aiohttp import web

from adapters.dingtalk import DingTalkAdapter, cards
from core.adapter import RefusedError, WindowClosedError
from core.chat import At, Buttons, File, Record, Session
from tests.adapters.fake import Attachment
from tests.adapters.fakes.dingtalk import CLIENT_ID, GROUP, MESSAGES, SECRET, USER, FakeDingTalk, refusal
from tests.adapters.harness import Harness
from tests.adapters.standin import sdk_client

PRIVATE, IN_GROUP = f"dm:{USER}", "gm:cidAb_c+d=="


@pytest.fixture
async def ding(stack, request):
    await (fake := FakeDingTalk()).start(stack, request)
    return fake


@pytest.fixture
async def harness(ding, stack):
    return await Harness(DingTalkAdapter, ding, stack).launch(buttons=True).reaches("up")


@pytest.mark.slow
async def test_the_stand_in_satisfies_the_vendors_sdk(ding):
    async with sdk_client("dingtalk_sdk.py", CLIENT_ID, SECRET, DINGTALK_OPENAPI_ENDPOINT=ding.url) as report:
        await ding.say("look", chat="group", mention=True, attachment=Attachment("", b"pixels", "image/png"))
        await ding.press(question := await ding.hear("Tea?"), "Yes")
        assert await report() == {
            "said": [USER, GROUP, ["look"], True],
            "picture": "pixels",
            "templates": [cards.STREAMING, cards.WITH_BUTTONS],
            "press": [USER, question.id, ["y"]],
        }
        await ding.until(lambda: not ding.unacknowledged)
    assert [sent.text for sent in ding.sent] == ["By webhook", "Once upon a time", "Tea?"]
    assert ding.cards[ding.sent[1].id]["flowStatus"] == cards.FINISHED


async def test_a_message_is_acknowledged_after_its_commit(ding, harness):
    harness.may_commit.clear()
    await ding.say("hello")
    message = await harness.message()
    await harness.deliver(PRIVATE, "a round trip, in which an early acknowledgement would arrive")
    assert ding.unacknowledged
    harness.may_commit.set()
    await ding.until(lambda: not ding.unacknowledged)
    assert "sendBySession" not in str(message.raw_message)


async def test_a_ping_is_echoed_a_malformed_event_skipped_and_a_new_connection_made_when_asked(ding, harness):
    await ding.dispatch(MESSAGES, {"msgtype": "text"})
    await ding.dispatch("ping", {"opaque": "123"}, "SYSTEM")
    await ding.until(lambda: {"opaque": "123"} in ding.acknowledgements)
    await ding.dispatch("disconnect", {"reason": "connection is expired"}, "SYSTEM")
    await ding.until(lambda: ding.connections == 2)
    await ding.say("still there")
    await harness.hear("still there")


async def test_a_slash_in_a_groups_id_makes_no_thread(ding, harness):
    await ding.say("hi", chat="group", mention=True, atUsers=[{"dingtalkId": "other", "staffId": "77"}])
    message = await harness.message()
    assert (message.session_on("it").sid, message.chain[-1].pid) == (f"it:{IN_GROUP}", "77")
    await harness.deliver(IN_GROUP, "one\ntwo")
    assert [(sent.chat, sent.text) for sent in ding.sent] == [("group", "one\ntwo")]


async def test_a_mention_goes_through_the_webhook_while_that_lasts(ding, harness):
    for number, seconds in enumerate([60, -1], 1):
        ding.webhook_seconds = seconds
        await ding.say("hi", chat="group", mention=True)
        await harness.message(number)
        await harness.deliver(IN_GROUP, At(USER), At("@ALL"), "look")
    [reply] = ding.calls.to("webhook")
    assert reply["at"]["atUserIds"] == [USER]
    assert len(ding.sent) == 2


@pytest.mark.parametrize("is_guest", [False, True])
async def test_where_the_bot_may_not_push_it_replies_until_the_window_closes(ding, harness, is_guest):
    ding.may_push, who = is_guest, {"senderStaffId": None} if is_guest else {}
    await ding.say("hi", **who)
    chat = f"dm:{(await harness.message()).sender.user_id}"
    assert not Session.parse(f"it:{chat}").thread
    await harness.deliver(chat, "in time")
    ding.webhook_seconds = -1
    await ding.say("hi", **who)
    await harness.message(2)
    with pytest.raises(WindowClosedError):
        await harness.deliver(chat, "too late")
    assert [sent.text for sent in ding.sent] == ["in time"]


async def test_a_new_token_and_a_rate_limit_lose_nothing(ding, harness, monkeypatch):
    monkeypatch.setattr("adapters.dingtalk.api.PAUSE", 0.01)
    for number, content in enumerate(["first", "second", File(b"a,b", "t.csv")]):
        ding.token = f"the-access-token-{number}"
        ding.calls.answer_next("push", refusal("Forbidden.AccessDenied.QpsLimitForApi", status=403))
        await harness.deliver(PRIVATE, content)
    assert len(ding.sent) == 3


async def test_what_cannot_be_delivered_is_refused_with_the_reason(ding, harness):
    with pytest.raises(RefusedError, match="no user 404"):
        await harness.deliver("dm:404", "hello")
    with pytest.raises(RefusedError, match="no such space"):
        await harness.deliver("dm:404", "Tea?", Buttons(["Yes"]))
    with pytest.raises(RefusedError, match="other people"):
        await harness.act(f"it:{IN_GROUP}", "delete", message_id="msg1", user_id=USER)


@pytest.mark.parametrize("ending", ["answer", "silence", "no permission"])
async def test_no_card_is_left_unfinished(ding, harness, drafts, ending):
    ding.may_use_cards = ending != "no permission"
    harness.show(f"it:{PRIVATE}", "text", "Once")
    await ding.until(lambda: ding.calls.to("create_card"))
    if ending != "silence":
        await harness.deliver(PRIVATE, "Once upon a time", is_answer=True)
    harness.show(f"it:{PRIVATE}", "ended")
    await ding.until(
        lambda: [sent.text for sent in ding.sent] == ["Once upon a time"] * (ending != "silence")
    )
    assert [card["flowStatus"] for card in ding.cards.values()] == [cards.FINISHED] * ding.may_use_cards


async def test_a_voice_message_has_its_words_and_an_odd_quotation_costs_no_message(ding, harness):
    await ding.say("", msgtype="audio", content={"downloadCode": "c", "recognition": "你好"})
    [voice] = (await harness.message()).chain
    assert (type(voice), voice.transcript) == (Record, "你好")
    await ding.dispatch(
        MESSAGES,
        ding._last | {"msgtype": "text", "text": {"content": "this", "repliedMsg": {"content": "?"}}},
    )
    await harness.hear("this")


async def test_a_failure_that_comes_with_http_200_is_a_refusal(ding, harness):
    ding.calls.answer_next("push", web.json_response({"processQueryKey": "1", "filteredStaffIdList": [USER]}))
    with pytest.raises(RefusedError, match="held back"):
        await harness.send(f"it:dm:{USER}", "hello")
    ding.calls.answer_next("react", web.json_response({"success": False}))
    with pytest.raises(RefusedError, match="reaction"):
        await harness.act("it:gm:cidGroup", "react", message_id="1", emoji="👍")
