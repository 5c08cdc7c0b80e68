"""What is particular to QQ's official bots, and that Tencent's own SDK accepts the stand-in."""

import asyncio
import base64
import math
import os
from unittest.mock import Mock

import aiohttp
import httpx
import pytest

from adapters.qq import QQAdapter, uploads
from core.adapter import RefusedError, SetupError, WindowClosedError, heartbeats
from core.chat import At, Buttons, Emoji, File, Record, Reply
from core.chat.elements import Verbatim
from core.config import ConfigError
from tests.adapters.connecting import connect
from tests.adapters.fake import PICTURE
from tests.adapters.fakes.qq import APP_ID, BOT_IN_GROUP, GROUP, SECRET, USER, FakeQQ, refusal
from tests.adapters.harness import Harness

PRIVATE, IN_GROUP = f"it:dm:{USER}", f"it:gm:{GROUP}"


@pytest.fixture
async def harness(stack, request, short_pauses):
    await (fake := FakeQQ()).start(stack, request)
    return await Harness(QQAdapter, fake, stack).start(buttons=True)


@pytest.fixture
def qq(harness):
    return harness.fake


@pytest.fixture
async def asked(harness, qq):
    await qq.say("hello")
    return await harness.message()


def texts(qq):
    return [sent.text for sent in qq.sent]


async def test_tencents_sdk_accepts_the_stand_in(stack, request, monkeypatch, tmp_path):
    from qqbot_agent_sdk import api_client, dto, websocket
    from qqbot_agent_sdk.event_parser import EventParser
    from qqbot_agent_sdk.media_loader import ChunkedUploader

    await (qq := FakeQQ()).start(stack, request)
    qq.heartbeat_interval = 50
    monkeypatch.setattr(api_client, "API_BASE", qq.settings["api_url"])
    monkeypatch.setattr(api_client, "TOKEN_URL", qq.settings["token_url"])
    monkeypatch.setattr(websocket, "RECONNECT_BACKOFF", [0])
    for name in ("WSS_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)
    api = api_client.QQApiClient(APP_ID, SECRET)
    api.setup(http := await stack.enter_async_context(httpx.AsyncClient(trust_env=False)))
    events, session = asyncio.Queue(), [None, None]
    callbacks = Mock(
        on_message_event=lambda kind, event: events.put(EventParser.parse(kind, event)),
        on_interaction_event=lambda _, event: events.put(dto.parse_interaction_event(event)),
        get_token=api.ensure_token_sync,
        get_gateway_url=api.get_gateway_url_sync,
        get_session=lambda: session,
        set_session=lambda *both: session.__setitem__(slice(None), both),
    )
    socket = websocket.QQWebSocket(callbacks)
    await socket.open(await api.get_gateway_url(), await stack.enter_async_context(aiohttp.ClientSession()))
    socket.start_listeners()
    stack.push_async_callback(socket.stop)

    await qq.say("look", attachment=PICTURE)
    seen = await events.get()
    assert (seen.chat_scope, seen.user_id, seen.content) == ("c2c", USER, "look")
    assert seen.attachments[0].content_type == "image/png"
    await api.send_text("c2c", USER, "a dot", reply_to=seen.message_id, retries=1)
    (picture := tmp_path / "dot.png").write_bytes(PICTURE.data)
    uploaded = await ChunkedUploader(api, http).upload("c2c", USER, str(picture), 1, picture.name)
    media = dto.MediaInfo(uploaded.file_info)
    await api.post_c2c_message(USER, dto.MessageToCreate(msg_type=7, msg_id=seen.message_id, media=media))
    assert (qq.sent[0].text, qq.sent[1].attachments[0].data) == ("a dot", PICTURE.data)
    await qq.until(lambda: qq.heartbeats)

    await qq.cut(4009)
    await qq.say("sure?", chat="group", mention=True, reply_to=qq.sent[0])
    seen = await events.get()
    assert (seen.chat_id, seen.user_id, seen.content) == (GROUP, USER, "sure?")
    assert (seen.message_type, seen.msg_elements[0].content) == (dto.MSG_TYPE_QUOTE, "a dot")
    assert qq.logins[-1]["session_id"] == qq.session
    button = dto.KeyboardButton(
        "1", dto.KeyboardButtonRenderData("Yes", "Yes"), dto.KeyboardButtonAction(1, "y")
    )
    keyboard = dto.InlineKeyboard(dto.KeyboardContent([dto.KeyboardRow([button])]))
    await api.post_group_message(GROUP, api.build_text_body("Tea?", seen.message_id), keyboard=keyboard)
    await qq.press(qq.sent[-1], "Yes")
    press = await events.get()
    assert (press.chat_id, press.operator_openid, press.data.resolved.button_data) == (GROUP, USER, "y")
    await api.acknowledge_interaction(press.id)
    assert not qq.unacknowledged_presses


async def test_an_answer_with_no_replies_left_goes_on_at_the_next_message(bot, stack, request):
    await (qq := FakeQQ()).start(stack, request)
    await connect(bot, qq)
    parts = [f"part {number}" for number in range(6)]
    bot.model.will("".join(f"<msg><text>{part}</text></msg>" for part in parts))
    await qq.say("talk")
    assert "wait until someone writes" in (await bot.private("admin").next()).text
    assert texts(qq) == parts[:4]
    await qq.say("go on")
    await qq.hear("re: go on")
    assert texts(qq) == [*parts, "re: go on"]
    assert qq.token not in bot.app.host.secrets.redact(qq.token)


async def test_the_host_replies_to_a_message_that_it_has_refused(bot, stack, request):
    await (qq := FakeQQ()).start(stack, request)
    await bot.configure("[limits]\nmessage_chars = 100")
    await connect(bot, qq)
    await qq.say("long " * 100)
    await qq.hear("100")


async def test_a_table_that_is_meant_for_onebot_is_told_so(bot):
    with pytest.raises(ConfigError, match='type = "onebot"'):
        await bot.app.host.platforms.check("qq", {"type": "qq", "url": "ws://127.0.0.1:1/"})


async def test_a_late_answer_is_pushed_where_qq_allows_that(harness, qq, asked):
    del qq.replies[asked.message_id]
    with pytest.raises(WindowClosedError):
        await harness.send(PRIVATE, "late")
    qq.may_push = True
    await harness.send(PRIVATE, "late")
    assert texts(qq) == ["late"]


async def test_a_repeated_send_is_dropped_also_after_a_restart(harness, qq, asked):
    await harness.send(PRIVATE, "once", key="7")
    await harness.start(buttons=True)
    await harness.send(PRIVATE, "once", key="7")
    assert texts(qq) == ["once"]


async def test_replies_whose_keys_give_the_same_number_all_arrive(harness, qq, asked, monkeypatch):
    monkeypatch.setattr("adapters.qq.api.SEQUENCES", 3)
    for text in ("1", "8", "13", "8"):
        await harness.send(PRIVATE, text, key=text)
    assert texts(qq) == ["1", "8", "13"]


async def test_a_large_file_goes_in_parts_and_waits_for_a_slow_one(harness, qq, asked, monkeypatch):
    monkeypatch.setattr(uploads, "PART_PAUSE", 0)
    qq.calls.answer_next("upload_part_finish", None, refusal(40093001, "try again"))
    data = os.urandom(11 * 2**20)
    await harness.send(PRIVATE, File(data, "large.bin"))
    assert [(file.name, file.data == data) for file in qq.sent[0].attachments] == [("large.bin", True)]
    assert [part["part_index"] for part in qq.calls.to("upload_part_finish")] == [1, 2, 2, 3]


async def test_a_press_is_answered_under_its_event(harness, qq, asked):
    await harness.send(PRIVATE, "Tea?", Buttons(["Yes"]))
    del qq.replies[asked.message_id]
    await qq.press(qq.sent[0], "Yes")
    await harness.event("button")
    await harness.send(PRIVATE, "Here it is")
    assert texts(qq)[-1] == "Here it is"


async def test_what_was_not_committed_or_came_meanwhile_is_replayed_after_a_restart(harness, qq, asked):
    harness.may_commit.clear()
    await qq.say("uncommitted")
    await harness.message(2)
    await harness.stop()
    await qq.say("meanwhile")
    harness.may_commit.set()
    await harness.start(buttons=True)
    heard = [message.chain.plain_text for message in harness.received]
    assert heard[-3:] == ["uncommitted", "uncommitted", "meanwhile"]


async def test_a_lost_session_and_a_stale_token_are_replaced(harness, qq, asked):
    qq.token = "the-second-access-token"
    await harness.send(PRIVATE, "with the new token")
    qq.token, qq.session = "the-third-access-token", None
    await qq.cut()
    await qq.say("again")
    assert (await harness.message(2)).chain.plain_text == "again"


async def test_heartbeats_carry_the_last_event_and_a_reconnection_is_no_outage(
    harness, qq, asked, monkeypatch
):
    monkeypatch.setattr(harness.connection, "disconnected", lost := Mock())
    monkeypatch.setattr(heartbeats, "SILENT_BEATS", math.inf)  # A busy machine is not silence.
    qq.heartbeat_interval = 20
    await qq.socket.send_json({"op": 7})
    await qq.until(lambda: qq.heartbeats)
    assert qq.heartbeats[0] == qq.events[-1]["s"]
    lost.assert_not_called()


async def test_an_unpublished_bot_and_an_unlisted_address_are_explained(harness, qq):
    await qq.cut(4914)
    await qq.until(lambda: harness.connection.state == "failed")
    assert "sandbox" in harness.alerts[0]
    assert await harness.adapter.check() == "QQ knows this bot as Roost."
    qq.calls.answer_next("@me", refusal(11298, "接口访问源IP不在白名单", 401), refusal(11298, status=401))
    with pytest.raises(SetupError, match="IP whitelist"):
        await harness.adapter.check()


async def test_mentions_faces_and_voices_are_read_and_a_broken_event_is_skipped(harness, qq):
    await qq.until(lambda: qq.session)
    await qq.dispatch("C2C_MESSAGE_CREATE", {"id": "no author"})
    await qq.dispatch("INTERACTION_CREATE", {})
    face = base64.b64encode('{"text": "[微笑]"}'.encode()).decode()
    await qq.say(
        f'<@{BOT_IN_GROUP}> hi <faceType=1,faceId="14",ext="{face}">',
        chat="group",
        mentions=[{"id": BOT_IN_GROUP, "is_you": True}],
        attachments=[{"content_type": "voice", "url": "//qq.invalid/a", "asr_refer_text": "你好"}],
    )
    message = await harness.message()
    at, _, emoji, voice = message.chain
    assert (message.is_mentioned, at.pid) == (True, message.self_id)
    assert (type(emoji), emoji.emoji_desc) == (Emoji, "微笑")
    assert (type(voice), voice.transcript, voice.file) == (Record, "你好", "https://qq.invalid/a")
    assert "a-token-of-the-scene" not in str(message.raw_message)


async def test_only_an_at_becomes_a_mention_and_only_in_a_group(harness, qq, asked):
    await qq.say("hello", chat="group", mention=True)
    said = await harness.message(2)
    await harness.send(IN_GROUP, Reply(said.message_id), At(USER), ' <qqbot-cmd-enter text="x" />')
    await harness.send(PRIVATE, At(USER, "Alice"))
    assert texts(qq) == [f'<qqbot-at-user id="{USER}" /> <\u200bqqbot-cmd-enter text="x" />', "@Alice"]
    await harness.send(IN_GROUP, Verbatim(f'<qqbot-at-user id="{USER}" />'))
    assert "<qqbot" not in texts(qq)[-1]
    assert qq.calls.to("messages")[0]["message_reference"]["message_id"].startswith("REFIDX_")


async def test_without_markdown_the_text_is_plain_and_a_refusal_is_passed_on(harness, qq, asked):
    await harness.start(markdown=False)
    await harness.send(PRIVATE, "**bold**")
    assert qq.calls.to("messages")[0]["content"] == "bold"
    qq.calls.answer_next("messages", refusal(40054010, "不允许发送URL"))
    with pytest.raises(RefusedError, match="不允许发送URL"):
        await harness.send(PRIVATE, "https://example.org")


async def test_a_stream_only_grows_whatever_markdown_it_holds(harness, qq, asked, drafts):
    answer = (
        "# Plan\n\nUse **this**:\n\n- one\n- two\n\n```py\nx = 1\n```\n\n| a | b |\n|---|---|\n| long | 2 |"
    )
    harness.show(PRIVATE, "started")
    for end, shown in [("# Pl", "Pl"), ("**th", "th"), ("one\n-", "one"), ("x = 1", "x = 1")]:
        harness.show(PRIVATE, "text", answer[: answer.index(end) + len(end)])
        await qq.until(lambda shown=shown: qq.sent and qq.sent[0].text.endswith(shown))
    await harness.send(PRIVATE, answer)
    [sent] = qq.sent
    assert ("long" in sent.text, qq.streams[sent.id]) == (True, 10)
    assert not qq.calls.to("messages")


@pytest.mark.parametrize("answer", ["Something else", None])
async def test_a_stream_that_is_not_the_answer_is_deleted(harness, qq, asked, drafts, answer):
    harness.show(PRIVATE, "started")
    harness.show(PRIVATE, "text", "Once upon")
    await qq.hear("Once upon")
    if answer:
        await harness.send(PRIVATE, answer)
    harness.show(PRIVATE, "ended")
    await qq.until(lambda: texts(qq) == ([answer] if answer else []))


async def test_a_stream_that_fails_to_start_is_not_tried_again(harness, qq, asked, drafts):
    qq.calls.answer_next("stream_messages", refusal(1, status=500))
    harness.show(PRIVATE, "started")
    harness.show(PRIVATE, "text", "Once")
    await qq.until(lambda: qq.calls.to("stream_messages"))
    harness.show(PRIVATE, "text", "Once upon")
    await harness.send(PRIVATE, "Meanwhile", is_answer=False)
    await harness.send(PRIVATE, "Once upon a time")
    assert (texts(qq), len(qq.calls.to("stream_messages"))) == (["Meanwhile", "Once upon a time"], 1)
