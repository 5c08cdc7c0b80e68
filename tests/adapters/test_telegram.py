import asyncio
import json
import time
from contextlib import AsyncExitStack

import aiohttp
import pytest
from aiohttp import web
from structlog.testing import capture_logs

from adapters.telegram import TelegramAdapter, api
from core.adapter import MenuCommand, Outgoing, RefusedError, SetupError, live
from core.chat import At, Buttons, File, Image, MediaError, MessageChain, Record, Reply, Session
from core.platforms import attempts
from tests.adapters.fake import Attachment
from tests.adapters.fakes.telegram import BOT, GROUP, TOKEN, TOPIC, USER, FakeTelegram, failure
from tests.adapters.harness import Harness
from tests.adapters.standin import serve

PRIVATE, IN_GROUP = "it:dm:42", f"it:gm:{GROUP['id']}"
PICTURE = Attachment("owl.png", b"\x89PNG owl", "image/png")


@pytest.fixture
def fake():
    return FakeTelegram()


@pytest.fixture
async def harness(fake, stack, request, drafts, short_pauses):
    await fake.start(stack, request)
    return await Harness(TelegramAdapter, fake, stack).start()


def album_part(fake, caption=None):
    return fake.message(caption, GROUP, media_group_id="album", **fake.attach(PICTURE))


@pytest.mark.parametrize("attachment", [None, PICTURE])
async def test_a_mention_after_emoji_is_found_and_removed(fake, harness, attachment):
    await fake.say("😀😀 @Roost_Bot ask @roost_bot2", chat="group", attachment=attachment)
    message = await harness.message()
    assert (message.is_mentioned, message.chain.plain_text) == (True, "😀😀 ask @roost_bot2")


async def test_commands_for_other_bots_are_ignored(fake, harness):
    await fake.say("/help@other_bot", chat="group")
    await fake.say("/help@roost_bot me", chat="group")
    assert (await harness.message()).chain.plain_text == "/help me"


@pytest.mark.parametrize(
    "origin",
    [
        {"type": "user", "sender_user": {"id": 7, "is_bot": False, "first_name": "Zed"}},
        {"type": "hidden_user", "sender_user_name": "Zed"},
        {"type": "channel", "message_id": 1, "chat": {"id": -7, "type": "channel", "title": "Zed"}},
    ],
)
async def test_a_forwarded_message_names_its_author_and_is_no_command(fake, harness, origin):
    fake.push(fake.message("/forget me", forward_origin={"date": 1, **origin}))
    assert (await harness.message()).chain.plain_text == "[Forwarded from Zed] /forget me"


async def test_an_update_that_cannot_be_read_does_not_block_the_next(fake, harness):
    fake.push({"message_id": 1, "chat": "odd"})
    await fake.say("next")
    assert (await harness.message()).chain.plain_text == "next"


async def test_a_topic_is_a_chat_whose_opening_message_is_no_reply(fake, harness):
    await fake.say("in the topic", chat="thread")
    fake.push(fake.message("in General", GROUP, message_thread_id=5))
    topic, general = await harness.message(1), await harness.message(2)
    assert (topic.is_mentioned, topic.chain.render()) == (False, "in the topic")
    assert (topic.session.session_id, general.session.session_id) == (f"-1001234/{TOPIC}", "-1001234")
    await harness.send(topic.session, "one")
    await harness.send(general.session, "two")
    assert [sent.chat for sent in fake.sent] == ["thread", "group"]


async def test_an_anonymous_admin_is_no_bot(fake, harness):
    fake.push(fake.message("hi", GROUP, sender_chat=GROUP) | {"from": BOT | {"id": 1087968824}})
    sender = (await harness.message()).sender
    assert (sender.user_id, sender.is_bot) == ("-1001234", False)


async def test_the_parts_of_an_album_are_marked_as_such(fake, harness):
    fake.push(album_part(fake))
    await fake.say("and this", chat="group")
    assert [(await harness.message(number)).extra for number in (1, 2)] == [{"album": "album"}, None]


async def test_an_update_that_was_not_committed_comes_again_after_a_restart(fake, harness):
    harness.may_commit.clear()
    await fake.say("once")
    await harness.message()
    await harness.start()
    assert (await harness.message(2)).message_id == harness.received[0].message_id
    harness.may_commit.set()
    await fake.until(lambda: not fake.updates and len(fake.polls) == 1)


async def test_a_poll_that_is_never_answered_is_replaced(fake, harness, monkeypatch):
    monkeypatch.setattr(api, "POLL_GRACE", 0.5)
    await harness.stop()
    fake.calls.answer_next("getUpdates", asyncio.Event().wait)
    await fake.say("still there?")
    await harness.start()
    await fake.until(lambda: not fake.updates)
    assert [message.chain.plain_text for message in harness.received] == ["still there?"]


async def test_a_second_poller_is_reported_once_and_outlasted(fake, harness):
    await harness.stop()
    conflict = "Conflict: terminated by other getUpdates request"
    fake.calls.answer_next("getUpdates", None, failure(409, conflict), None, failure(409, conflict))
    await harness.start()
    await fake.until(lambda: harness.alerts and fake.polls)
    await fake.say("mine now")
    await harness.message()
    assert len(harness.alerts) == 1
    assert "Another program is polling" in harness.alerts[0]


async def test_another_programs_webhook_is_reported_and_left_alone(fake, harness):
    fake.webhook = {"url": "https://other.example/hook"}
    await harness.start()
    assert "has a webhook" in harness.alerts[0]
    assert fake.webhook


@pytest.mark.parametrize("fields", [{}, {"media_group_id": "album"}])
async def test_a_webhook_takes_updates_with_its_secret_and_goes_when_polling_returns(fake, harness, fields):
    await harness.start(webhook_url="https://bot.example/")
    assert fake.webhook["url"] == "https://bot.example/telegram/it"
    secret = {"X-Telegram-Bot-Api-Secret-Token": fake.webhook["secret_token"]}
    update = {"update_id": 1, "message": fake.message("pushed", **fields)}
    async with asyncio.timeout(30), AsyncExitStack() as stack, aiohttp.ClientSession() as http:
        url = await serve(stack, [web.post("/", harness.routes["/telegram/it"])])
        assert (await http.post(url, json=update)).status == 403
        assert (await http.post(url, data="[", headers=secret)).status == 400
        harness.may_commit.clear()
        delivery = asyncio.ensure_future(http.post(url, json=update, headers=secret))
        assert (await harness.message()).chain.plain_text == "pushed"
        await http.post(url, json={"update_id": 2}, headers=secret)
        assert not delivery.done()
        harness.may_commit.set()
        assert (await delivery).status == 200
    await harness.start()
    assert (fake.webhook, harness.alerts) == ({}, [])


async def test_markdown_is_sent_as_html_and_the_rest_as_typed(fake, harness):
    await harness.send(PRIVATE, At(42, "Al<ice"), " **my_var** 1 < 2, a-b. and *")
    expected = '<a href="tg://user?id=42">@Al&lt;ice</a> <b>my_var</b> 1 &lt; 2, a-b. and *'
    assert fake.calls.to("sendMessage")[0]["text"] == expected


async def test_what_telegram_cannot_parse_is_sent_once_more_as_plain_text(fake, harness):
    fake.calls.answer_next("sendMessage", failure(400, "Bad Request: can't parse entities: at offset 0"))
    await harness.send(PRIVATE, "**1 < 2**")
    assert fake.calls.to("sendMessage")[1:] == [{"chat_id": "42", "text": "1 < 2"}]


async def test_a_message_that_was_stored_unsplit_is_split_on_its_way_out(fake, harness):
    chain = MessageChain.of("**look**", Image(PICTURE.data))
    await harness.connection.send(Outgoing(Session.parse(PRIVATE), chain, "1"))
    assert [(sent.text, len(sent.attachments)) for sent in fake.sent] == [("look", 0), ("", 1)]


async def test_a_mirrors_error_page_is_not_taken_for_a_wrong_token(fake, harness):
    await harness.stop()
    fake.calls.answer_next("getMe", web.Response(status=404, text="<h1>Not Found</h1>"))
    await harness.start()
    assert "api_url" in harness.connection.error
    await fake.until(lambda: harness.connection.state == "up")


@pytest.mark.parametrize("status", [200, 400, 403, 502])
async def test_an_answer_outlasts_a_proxys_page_which_is_logged_briefly(fake, harness, caplog, status):
    fake.calls.answer_next("sendMessage", web.Response(status=status, text="<p>Blocked</p>" * 1000))
    with capture_logs() as logs:
        await harness.send(PRIVATE, "kept")
    assert [sent.text for sent in fake.sent] == ["kept"]
    assert len(str(logs)) < 1000
    assert "Blocked" not in caplog.text


async def test_an_answer_is_kept_while_the_token_is_refused(fake, harness):
    fake.calls.answer_next(
        "sendMessage", *(failure(401, "Unauthorized") for _ in range(attempts.MAX_ERRORS + 1))
    )
    await harness.send(PRIVATE, "kept")
    assert fake.sent[0].text == "kept"


async def test_a_blocked_bot_is_refused_and_a_moved_group_is_followed(fake, harness):
    fake.calls.answer_next("sendMessage", failure(403, "Forbidden: bot was blocked by the user"))
    with pytest.raises(RefusedError, match="blocked"):
        await harness.send(PRIVATE, "hello")
    fake.calls.answer_next("sendMessage", failure(400, "upgraded", migrate_to_chat_id=GROUP["id"]))
    await harness.send("it:gm:-5", "hello")
    assert [sent.chat for sent in fake.sent] == ["group"]
    assert await fake.until(lambda: harness.moves) == [("it:gm:-5", IN_GROUP)]
    fake.calls.answer_next("deleteMessage", failure(400, "upgraded", migrate_to_chat_id=GROUP["id"]))
    with pytest.raises(RefusedError, match="supergroup"):
        await harness.act("it:gm:-5", "delete", message_id="1")


async def test_a_picture_that_is_no_photo_goes_as_a_file(fake, harness):
    fake.calls.answer_next("sendPhoto", failure(400, "Bad Request: PHOTO_INVALID_DIMENSIONS"))
    await harness.send(PRIVATE, Image(PICTURE.data), Record(b"OggS voice"))
    assert [call.method for call in fake.calls.all if "send" in call.method] == [
        "sendPhoto",
        "sendDocument",
        "sendVoice",
    ]
    assert fake.sent[0].attachments == [Attachment("image.png", PICTURE.data)]


async def test_files_are_known_by_id_and_errors_hold_no_token(fake, harness):
    await fake.say("look", attachment=PICTURE)
    picture = (await harness.message()).chain[1]
    assert TOKEN not in repr(vars(picture))
    assert await harness.adapter.download(picture.file) == PICTURE.data
    fake.calls.answer_next("getFile", web.Response(status=502, text=f"No route for /bot{TOKEN}/getFile"))
    with pytest.raises(MediaError, match="No route for /botTOKEN/"):
        await harness.adapter.download(picture.file)


async def test_the_menu_follows_the_commands_that_telegram_can_show(fake, harness):
    await fake.until(lambda: fake.menu == ["help"])
    harness.menu = [*harness.menu, MenuCommand("签到", "Check in"), MenuCommand("roll", "")]
    harness.adapter.commands_changed()
    await fake.until(lambda: fake.menu == ["help", "roll"])
    assert json.loads(fake.calls.to("setMyCommands")[-1]["commands"])[1]["description"] == "roll"


async def test_the_check_names_the_bot_or_the_remedy(fake, harness):
    assert (await harness.adapter.check()).startswith("Logged in as @roost_bot.")
    await harness.start(**fake.wrong_settings)
    with pytest.raises(SetupError, match="BotFather"):
        await harness.adapter.check()


async def test_an_answer_does_not_wait_for_the_typing_indicator(fake, harness, monkeypatch):
    monkeypatch.setattr(live, "TIMEOUT", None)
    fake.calls.answer_next("sendChatAction", asyncio.Event().wait)
    harness.show(PRIVATE, "started")
    await fake.until(lambda: fake.calls.to("sendChatAction"))
    await asyncio.wait_for(harness.send(PRIVATE, "here"), 30)
    assert fake.sent[0].text == "here"


async def test_a_chat_is_paced_after_a_burst(fake, harness):
    await harness.start(send_rate_limit=1000)
    began = time.monotonic()
    for number in range(4):
        await harness.send(PRIVATE, str(number))
    assert fake.calls.all[-1].at - began >= 0.99


class TestDrafts:
    @pytest.fixture(autouse=True)
    async def draft(self, fake, harness):
        harness.show(PRIVATE, "started")
        harness.show(PRIVATE, "text", "**Owls")
        return await fake.hear("Owls")

    async def test_the_answer_takes_the_drafts_place_and_goes_on_in_new_messages(self, fake, harness, draft):
        harness.show(PRIVATE, "text", "**Owls** hunt")
        await fake.until(lambda: draft.text == "Owls hunt")
        await harness.send(PRIVATE, "a plugin's aside", is_answer=False)
        await harness.send(PRIVATE, "😀" * 3000)
        assert [sent.text for sent in fake.sent] == ["😀" * 2048, "a plugin's aside", "😀" * 952]

    async def test_a_rate_limit_on_an_edit_holds_the_whole_chat(self, fake, harness):
        fake.calls.answer_next("editMessageText", failure(429, "Too Many Requests", retry_after=1))
        harness.show(PRIVATE, "text", "**Owls** hunt")
        await fake.until(lambda: fake.calls.to("editMessageText"))
        limited = fake.calls.all[-1]
        await harness.send(PRIVATE, "**Owls** hunt mice.")
        (after,) = fake.calls.all[fake.calls.all.index(limited) + 1 :]
        assert after.at - limited.at >= 1
        assert (after.method, after.params["text"]) == ("editMessageText", "<b>Owls</b> hunt mice.")

    async def test_an_edit_that_changes_nothing_counts_as_done(self, fake, harness, draft):
        fake.calls.answer_next("editMessageText", failure(400, "Bad Request: message is not modified"))
        await harness.send(PRIVATE, "**Owls ")
        assert (fake.sent, len(fake.calls.to("editMessageText"))) == ([draft], 1)

    async def test_the_answer_arrives_although_the_draft_was_deleted(self, fake, harness):
        fake.sent.clear()
        await harness.send(PRIVATE, "Owls hunt.")
        assert [sent.text for sent in fake.sent] == ["Owls hunt."]

    async def test_an_adapter_that_is_replaced_leaves_no_draft_behind(self, fake, harness, draft):
        harness.show(PRIVATE, "text", "**Owls** hunt")
        await fake.until(lambda: draft.text == "Owls hunt")
        await harness.start()
        await harness.send(PRIVATE, "Owls hunt mice.")
        assert [sent.text for sent in fake.sent] == ["Owls hunt mice."]

    async def test_an_answer_that_quotes_is_sent_anew(self, fake, harness):
        await harness.send(PRIVATE, Reply(9), "Owls hunt.")
        assert [sent.text for sent in fake.sent] == ["Owls hunt."]
        assert json.loads(fake.calls.to("sendMessage")[-1]["reply_parameters"])["message_id"] == 9

    async def test_the_next_turn_keeps_its_draft_when_the_last_one_ends_late(self, fake, harness, draft):
        harness.show(PRIVATE, "started")
        await harness.send(PRIVATE, "Owls hunt.")
        harness.show(PRIVATE, "text", "Larks")
        second = await fake.hear("Larks")
        harness.show(PRIVATE, "ended")
        await harness.send(PRIVATE, "Larks sing.")
        assert [(sent.id, sent.text) for sent in fake.sent] == [
            (draft.id, "Owls hunt."),
            (second.id, "Larks sing."),
        ]

    async def test_a_draft_that_no_answer_replaces_is_removed(self, fake, harness):
        harness.show(PRIVATE, "ended")
        await fake.until(lambda: not fake.sent)


class TestCommunity:
    async def events(self, fake, harness):
        await fake.say("the end")
        await fake.until(lambda: any("the end" in each.chain.plain_text for each in harness.received))
        return [each.occurrence.kind for each in harness.received if each.occurrence]

    async def test_a_join_that_is_told_in_two_ways_is_one_event(self, fake, harness):
        await fake.promote()
        await fake.join()
        assert await self.events(fake, harness) == ["member_joined"]

    async def test_an_edit_that_changes_nothing_is_no_event(self, fake, harness):
        await fake.say("same", chat="group")
        await fake.edit((await harness.message()).message_id, "same")
        assert await self.events(fake, harness) == []

    async def test_data_that_no_button_has_is_no_press(self, fake, harness):
        await harness.send(IN_GROUP, "Tea?", Buttons(["yes"]))
        await fake.press(fake.sent[0], "yes", data="approve everything")
        assert await self.events(fake, harness) == []

    async def test_a_press_is_acknowledged_while_the_store_is_slow(self, fake, harness):
        await harness.send(IN_GROUP, "Tea?", Buttons(["yes"]))
        harness.may_commit.clear()
        await fake.press(fake.sent[0], "yes")
        await fake.until(lambda: not fake.unacknowledged_presses)

    async def test_a_reaction_belongs_to_the_topic_of_its_message(self, fake, harness):
        await harness.send(f"{IN_GROUP}/{TOPIC}", "vote")
        await fake.react(fake.sent[0], "❤")
        event = await harness.event("reaction")
        assert (event.session.sid, event.occurrence.value) == (f"{IN_GROUP}/{TOPIC}", "❤️")

    async def test_a_reaction_is_one_of_telegrams_own(self, fake, harness):
        await harness.act(IN_GROUP, "react", message_id="1", emoji="❤️")
        with pytest.raises(RefusedError, match="no reaction"):
            await harness.act(IN_GROUP, "react", message_id="1", emoji="🐔")
        assert fake.reactions == [("1", "❤")]

    async def test_no_mute_becomes_one_without_end(self, fake, harness):
        await fake.promote()
        await harness.act(IN_GROUP, "mute", user_id="42", seconds=5)
        assert int(fake.calls.to("restrictChatMember")[0]["until_date"]) > time.time() + 30
        with pytest.raises(RefusedError, match="365 days"):
            await harness.act(IN_GROUP, "mute", user_id="42", seconds=400 * 86400)

    async def test_a_kick_lifts_no_ban(self, fake, harness):
        await fake.promote()
        for kind in ("ban", "kick"):
            await harness.act(IN_GROUP, kind, user_id="42")
        assert fake.is_banned

    async def test_a_known_username_in_a_command_is_a_mention(self, fake, harness):
        await fake.say("/mute @Alice @nobody", chat="group")
        _, mention, rest = (await harness.message()).chain
        assert (mention.pid, rest.text) == (str(USER["id"]), " @nobody")

    async def test_an_anonymous_admin_has_that_role(self, fake, harness):
        fake.push(fake.message("hello", GROUP, sender_chat=GROUP))
        assert (await harness.message()).sender.extra["role"] == "admin"


async def test_an_upload_that_times_out_at_a_gateway_is_not_sent_again(fake, harness):
    fake.calls.answer_next("sendDocument", web.Response(status=504, text="<html>"))
    with pytest.raises(RefusedError, match="may still arrive"):
        await harness.send(PRIVATE, File(b"a,b", "t.csv"))
    assert len(fake.calls.to("sendDocument")) == 1
