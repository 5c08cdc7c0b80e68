from contextlib import AsyncExitStack

import pytest
from aiohttp import web

from adapters.slack import SlackAdapter
from core.adapter import RefusedError, SetupError
from core.chat import At, Buttons, File, Reply, Session
from tests.adapters.fake import Sent
from tests.adapters.fakes.slack import BOT, CHANNEL, NAMES, OPENING, THREAD, USER, FakeSlack
from tests.adapters.harness import Harness
from tests.adapters.standin import serve

GROUP = f"it:gm:{CHANNEL}"


@pytest.fixture
def fake():
    return FakeSlack()


@pytest.fixture
async def harness(fake, stack, request, short_pauses):
    await fake.start(stack, request)
    return await Harness(SlackAdapter, fake, stack).start()


async def test_each_envelope_of_a_mention_has_one_id_and_is_acknowledged_after_its_commit(fake, harness):
    harness.may_commit.clear()
    await fake.say("hello", chat="group", mention=True)
    await fake.redeliver()
    ignored = await fake.push({"type": "reaction_added"})
    await fake.until(lambda: ignored not in fake.unacknowledged)
    assert len(fake.unacknowledged) == len(harness.received) == 3
    assert len({(message.session.sid, message.message_id) for message in harness.received}) == 1
    harness.may_commit.set()
    await fake.until(lambda: not fake.unacknowledged)


async def test_a_retry_whose_original_never_came_is_taken(fake, harness):
    await fake.push(fake.event("late"), retry_attempt=2)
    assert (await harness.message()).chain.plain_text == "late"


async def test_edits_joins_and_odd_events_are_acknowledged_and_ignored(fake, harness):
    await fake.push(fake.event("/reset", subtype="message_changed"))
    await fake.push(fake.event(f"<@{BOT}> /reset", "group", type="app_mention", edited={"user": USER}))
    await fake.push(fake.event("joined", "group", subtype="channel_join"))
    await fake.push({"type": "message"})
    await fake.until(lambda: not fake.unacknowledged)
    assert harness.received == []


async def test_incoming_markup_is_decoded(fake, harness):
    text = f"<@{BOT}> 1 &lt; 2 &amp;lt; <https://e.org/?a=1&amp;b|docs> <http://e.org|e.org>"
    text += " <!here> <@U2> <#C1|owls>"
    await fake.push(fake.event(text, "group"))
    message = await harness.message()
    assert message.chain.render() == "1 < 2 &lt; [docs](https://e.org/?a=1&b) e.org @here [At U2] #owls"
    assert (message.is_mentioned, message.sender.nickname) == (True, "Alice")


async def test_markdown_becomes_mrkdwn_and_pings_nobody(fake, harness):
    await harness.send(
        GROUP, At(USER), At("!here"), " **bold** [a](https://e.org) `**x** <y>` <!channel> & <@U2>"
    )
    expected = (
        f"<@{USER}>@!here *bold* <https://e.org|a> `**x** &lt;y&gt;` &lt;!channel&gt; &amp; &lt;@U2&gt;"
    )
    assert fake.calls.to("chat.postMessage")[0]["text"] == expected


@pytest.mark.parametrize("is_agent", [False, True])
async def test_a_thread_quotes_its_opening_and_shows_a_status(fake, harness, is_agent):
    fake.is_agent = is_agent
    await fake.push(fake.event("a barn owl?", "thread", parent_user_id=BOT))
    message = await harness.message()
    assert (message.session.sid, message.is_mentioned) == (f"{GROUP}/{THREAD}", True)
    assert (message.chain[0].chain.plain_text, message.chain[0].sender_name) == (OPENING, "Alice")
    harness.show(message.session, "started")
    await fake.until(lambda: fake.typing)
    harness.show(message.session, "ended")
    await fake.until(lambda: not fake.typing)
    assert len(fake.calls.to("assistant.threads.setStatus")) == (0 if is_agent else 2)


async def test_a_message_arrives_although_its_senders_name_cannot_be_had(fake, harness):
    fake.calls.answer_next("users.info", web.json_response({"ok": False, "error": "missing_scope"}))
    await fake.say("hello")
    assert (await harness.message()).sender.user_id == USER
    await fake.say("again")
    await harness.message(2)
    assert len(fake.calls.to("users.info")) == 1


async def test_a_name_that_an_outage_hid_is_asked_for_again(fake, harness):
    fake.calls.answer_next("users.info", web.Response(status=503))
    for text in ("one", "two"):
        await fake.say(text)
    assert [(await harness.message(number)).sender.nickname for number in (1, 2)] == [None, "Alice"]


@pytest.mark.parametrize(
    ("command", "text", "expected"),
    [("/roost", "roll 2d6", "/roll 2d6"), ("/roost", "", "/help"), ("/roll", "2d6", "/roll 2d6")],
)
async def test_slash_commands_become_the_bots(fake, harness, command, text, expected):
    payload = {"command": command, "text": text, "user_id": USER, "channel_id": CHANNEL, "trigger_id": "1.2"}
    await fake.envelope("slash_commands", payload)
    assert (await harness.message()).chain.plain_text == expected


async def test_a_rate_limit_is_waited_out_and_a_missing_scope_is_named(fake, harness):
    limited = web.json_response(
        {"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "0"}
    )
    fake.calls.answer_next("chat.postMessage", limited, web.Response(status=503))
    await harness.send(GROUP, "patience")
    lacking = {"ok": False, "error": "missing_scope", "needed": "im:write"}
    fake.calls.answer_next("conversations.open", web.json_response(lacking))
    with pytest.raises(RefusedError, match="im:write"):
        await harness.send(f"it:dm:{USER}", "psst")
    assert [sent.text for sent in fake.sent] == ["patience"]


async def test_a_refresh_brings_a_new_socket_and_turning_socket_mode_off_ends_it(fake, harness):
    await fake.socket.send_json({"type": "disconnect", "reason": "refresh_requested"})
    await fake.until(lambda: fake.connections == 2)
    await fake.socket.send_json({"type": "disconnect", "reason": "link_disabled"})
    await fake.until(lambda: harness.connection.state == "failed")
    assert "Socket Mode is off" in harness.alerts[0]


@pytest.mark.parametrize("key", ["bot_token", "app_token"])
async def test_the_wrong_one_of_the_two_tokens_is_named(harness, key):
    assert await harness.adapter.check() == "Logged in to Birders as roost."
    await harness.start(**{key: "not-the-test-token"})
    assert f"does not accept {key}" in harness.alerts[0]
    with pytest.raises(SetupError, match=key):
        await harness.adapter.check()


async def test_a_file_elsewhere_is_fetched_without_the_token_or_slacks_trust(harness):
    requests = []

    async def note(request):
        requests.append(request)
        return web.Response()

    async with AsyncExitStack() as stack:
        elsewhere = await serve(stack, [web.get("/", note)])
        with pytest.raises(Exception, match="private address"):
            await harness.adapter.download(elsewhere)
    assert requests == []


async def test_a_command_from_a_channel_without_the_bot_is_answered_through_its_address(fake, harness):
    fake.has_bot = False
    payload = {"command": "/roost", "user_id": USER, "channel_id": CHANNEL, "trigger_id": "1.2"}
    await fake.envelope("slash_commands", payload | {"response_url": f"{fake.url}/respond"})
    await harness.message()
    for number in range(5):
        await harness.send(GROUP, f"{number} <!here>")
    assert [response["text"] for response in fake.responses] == [f"{n} &lt;!here&gt;" for n in range(5)]
    with pytest.raises(RefusedError, match="/invite"):
        await harness.send(GROUP, "one too many")


@pytest.mark.parametrize("answer", [{"ok": False, "error": "fatal_error"}, 413])
async def test_a_file_that_fails_or_may_have_arrived_is_not_sent_again(fake, harness, answer):
    response = web.Response(status=answer) if answer == 413 else web.json_response(answer)
    fake.calls.answer_next("files.completeUploadExternal", response)
    with pytest.raises(RefusedError):
        await harness.send(GROUP, File(b"data", "a.txt"))
    assert len(fake.calls.to("files.getUploadURLExternal")) == 1


@pytest.mark.parametrize("emoji", NAMES)
async def test_a_reaction_is_a_character_in_both_directions(fake, harness, emoji):
    await fake.react(Sent("group", "", THREAD), emoji)
    assert (await harness.event("reaction")).occurrence.value == emoji
    await harness.act(GROUP, "react", message_id=THREAD, emoji=emoji)
    assert fake.reactions == [(THREAD, emoji)]


async def test_a_reaction_in_a_thread_belongs_to_its_chat(fake, harness):
    await fake.say("hello", chat="thread")
    said = await harness.message()
    await fake.react(Sent("thread", "", said.message_id), "👍")
    assert (await harness.event("reaction")).session.sid == said.session.sid


async def test_a_links_preview_is_no_edit_and_a_tombstone_is_a_deletion(fake, harness):
    before = fake.event("<https://e.org>", "group", edited={"user": USER})
    await fake.change(before, subtype="message_changed", message=before | {"attachments": [{}]})
    await fake.change(before, subtype="message_changed", message={"subtype": "tombstone", "ts": before["ts"]})
    assert (await harness.message()).occurrence.kind == "message_deleted"


async def test_the_longest_text_fits_above_buttons(fake, harness):
    await harness.send(GROUP, "word " * 790, Buttons({"a": "A" * 200}))
    *sections, _ = fake.calls.to("chat.postMessage")[0]["blocks"]
    assert "".join(section["text"]["text"] for section in sections).split() == ["word"] * 790


async def test_deleting_someone_elses_message_names_the_token_that_it_takes(fake, harness):
    await fake.say("spam", chat="group")
    spam = (await harness.message()).message_id
    with pytest.raises(RefusedError, match="admin_token"):
        await harness.act(GROUP, "delete", message_id=spam)
    await harness.start(admin_token="xoxp-revoked-token")
    with pytest.raises(RefusedError, match="does not accept admin_token"):
        await harness.act(GROUP, "delete", message_id=spam)


async def test_members_have_their_workspace_roles(harness):
    members = await harness.adapter.list_members(Session.parse(f"{GROUP}/{THREAD}"))
    assert {member.user_id: member.role for member in members} == {USER: "admin", BOT: "member"}


async def test_a_text_that_slack_does_not_confirm_is_sent_twice_at_most(fake, harness):
    failures = [web.json_response({"ok": False, "error": "fatal_error"}) for _ in range(5)]
    fake.calls.answer_next("chat.postMessage", *failures)
    with pytest.raises(RefusedError, match="may still arrive"):
        await harness.send(GROUP, "hello")
    assert len(fake.calls.to("chat.postMessage")) == 2


async def test_an_answer_that_quotes_still_takes_the_place_of_its_draft(fake, harness, drafts):
    harness.show(GROUP, "text", "Once")
    draft = await fake.hear("Once")
    await harness.send(GROUP, Reply(THREAD), "Once upon a time")
    assert [(sent.id, sent.text) for sent in fake.sent] == [(draft.id, "Once upon a time")]
