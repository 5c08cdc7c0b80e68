"""What is particular to Feishu. The contract suite has the rest."""

import pytest

from adapters.feishu import FeishuAdapter
from core.adapter import RefusedError, UnavailableError
from core.chat import At, Buttons, File, Image, Reply, Session
from core.chat.elements import Verbatim
from tests.adapters.fake import Attachment
from tests.adapters.fakes.feishu import APP_ID, BOT, GROUP, SECRET, TOPIC, USER, FakeFeishu, refusal
from tests.adapters.harness import Harness
from tests.adapters.standin import sdk_client

PRIVATE, IN_GROUP = f"dm:{USER}", f"gm:{GROUP}"


@pytest.fixture
async def feishu(stack, request):
    await (fake := FakeFeishu()).start(stack, request)
    return fake


@pytest.fixture
async def harness(feishu, stack):
    return await Harness(FeishuAdapter, feishu, stack).launch().reaches("up")


@pytest.mark.slow
async def test_the_stand_in_satisfies_the_vendors_sdk(feishu):
    async with sdk_client("feishu_sdk.py", feishu.url, APP_ID, SECRET, GROUP) as report:
        await feishu.promote()
        picture = Attachment("dot.png", b"pixels", "image/png")
        await feishu.say("长" * 1000, chat="group", mention=True, attachment=picture)
        [(said, _)] = await feishu.until(lambda: feishu.reactions)
        question = await feishu.hear("Tea?")
        await feishu.press(question, "Yes")
        await feishu.react(question, "👍")
        await feishu.join()
        await feishu.withdraw(said)
        assert await report() == {
            "sender": USER,
            "mention": BOT,
            "length": 1000,
            "author": APP_ID,
            "press": [{"value": "y"}, True],
            "events": ["THUMBSUP", "Alice", GROUP],
            "owner": "ou_owner",
            "member": "Alice",
        }
        await feishu.until(lambda: feishu.pings and not feishu.unacknowledged)
    assert [sent.attachments for sent in feishu.sent] == [
        [Attachment("", b"pixels")],
        [Attachment("t.csv", b"a,b")],
    ]
    assert not feishu.is_in_group


async def test_an_event_is_acknowledged_after_its_commit_and_a_malformed_one_is_skipped(feishu, harness):
    harness.may_commit.clear()
    await feishu.say("长" * 1000)
    await feishu.dispatch("im.message.receive_v1", {"message": None})
    await feishu.until(lambda: len(feishu.unacknowledged) == 1)
    assert harness.texts == ["长" * 1000]
    assert next(iter(feishu.unacknowledged.values()))["event"]["message"]
    harness.may_commit.set()
    await feishu.until(lambda: not feishu.unacknowledged)


async def test_a_repeated_send_arrives_once_through_a_new_token_and_a_rate_limit(feishu, harness):
    feishu.token = "t-the-second-access-token"
    feishu.calls.answer_next("create", refusal(99991400, status=400, **{"x-ogw-ratelimit-reset": "1"}))
    for _ in range(2):
        await harness.send(f"it:{PRIVATE}", "once", key="7")
    assert [sent.text for sent in feishu.sent] == ["once"]
    assert feishu.token in harness.secrets


@pytest.mark.parametrize("text", ["<at id=all></at>", "`<at id=all></at>`", "```\n<at id=all></at>\n```"])
async def test_only_an_at_element_mentions(feishu, harness, text):
    await harness.deliver(IN_GROUP, text)
    await harness.deliver(IN_GROUP, Verbatim(text), At(USER), At("all></at><at id=all"))
    assert not any(sent.pings_everyone for sent in feishu.sent)
    assert "<at id=all>" in feishu.sent[0].text.replace("\u200b", "")
    assert feishu.sent[1].text.startswith(f"{text}@Alice")


async def test_the_longest_text_fits_a_card_with_the_most_buttons(feishu, harness):
    await harness.deliver(IN_GROUP, '"' * 7480, Buttons({f"{n:064}": "长" * 200 for n in range(25)}))
    assert "".join(sent.text for sent in feishu.sent) == '"' * 7480


async def test_a_press_finds_its_private_chat_or_topic_after_a_restart(feishu, harness):
    chats = [PRIVATE, f"{IN_GROUP}/{TOPIC}"]
    for chat in chats:
        await harness.deliver(chat, "Tea?", Buttons(["Yes"]))
    await harness.start()
    for number, chat in enumerate(chats):
        await feishu.press(feishu.sent[number], "Yes")
        press = await harness.event("button", number + 1)
        assert press.session.sid == f"it:{chat}"
        assert "token" not in press.raw_message


async def test_a_reply_to_a_withdrawn_message_still_arrives(feishu, harness):
    await feishu.say("oops", chat="group")
    await feishu.withdraw(said := (await harness.hear("oops")).message_id)
    await harness.deliver(IN_GROUP, Reply(said), "I saw that")
    assert feishu.sent[0].chat == "group"


async def test_rich_text_is_read_and_a_failed_look_up_loses_no_message(feishu, harness):
    feishu.calls.answer_next("user", refusal(99991672, "Access denied"))
    feishu.calls.answer_next("get", refusal(1, status=500))
    line = [{"tag": "a", "text": "docs", "href": "https://example.org"}, {"tag": "at", "user_id": "@_user_1"}]
    mentions = [{"key": "@_user_1", "id": {"open_id": "ou_other"}, "name": "Other"}]
    content = {"title": "Title", "content": [line, [{"tag": "img", "image_key": "k"}]]}
    await feishu.write("post", content, "group", mentions=mentions, parent_id=TOPIC)
    message = await harness.message()
    quotation, text, mention, _, picture = message.chain
    assert (quotation.message_id, text.text, mention.pid) == (
        TOPIC,
        "Title\n[docs](https://example.org)",
        "ou_other",
    )
    assert isinstance(picture, Image)
    assert not message.is_mentioned
    await feishu.write("merge_forward", "Merged and Forwarded Message")
    await harness.hear("[merge_forward]")


async def test_what_feishu_cannot_take_is_refused_with_the_reason(feishu, harness):
    with pytest.raises(RefusedError, match="30 MiB"):
        await harness.deliver(PRIVATE, File(bytes(30 * 2**20 + 1), "big.zip"))
    with pytest.raises(RefusedError, match="Add the bot to the group"):
        await harness.deliver("gm:oc_other", "hello")
    with pytest.raises(RefusedError, match="no reaction"):
        await harness.act(f"it:{IN_GROUP}", "react", message_id=TOPIC, emoji="🐔")
    assert not feishu.calls.to("upload")


async def test_members_have_their_roles(feishu, harness):
    members = await harness.adapter.list_members(Session.parse(f"it:{IN_GROUP}"))
    assert [(each.user_id, each.role) for each in members] == [("ou_owner", "owner"), (USER, "member")]


async def test_the_check_takes_no_events(feishu, harness):
    socket = feishu.socket
    assert "Roost" in await FeishuAdapter("it", harness.adapter.settings, harness).check()
    assert feishu.socket is socket


async def test_an_unlisted_address_is_explained(feishu, harness):
    feishu.calls.answer_next("bot", refusal(99991401, "ip is denied by app setting"))
    with pytest.raises(UnavailableError, match=r"IP allowlist in the app's security settings\.$"):
        await harness.adapter.check()
