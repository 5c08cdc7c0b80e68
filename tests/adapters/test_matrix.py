import asyncio
import math
import re
from urllib.parse import quote

import pytest
from aiohttp import web

from adapters.matrix import MatrixAdapter, sync
from core.adapter import Outgoing, RateLimitedError, RefusedError
from core.chat import At, File, MediaError, MessageChain, Reply, Session
from tests.adapters.fakes.matrix import PASSWORD, FakeMatrix
from tests.adapters.harness import Harness
from tests.adapters.standin import serve

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]  # The first run installs the server.


@pytest.fixture
async def matrix(stack, request):
    fake = FakeMatrix()
    await fake.start(stack, request)
    return fake


@pytest.fixture
def start(matrix, stack):
    return lambda **settings: Harness(MatrixAdapter, matrix, stack).launch(**settings)


@pytest.fixture
async def harness(start):
    return await start().reaches("up")


def text(body, **fields):
    return {"msgtype": "m.text", "body": body, **fields}


async def test_what_was_said_before_a_join_a_rejoin_or_a_first_start_is_history(matrix, harness, start):
    room = (await matrix.call("POST", "createRoom", {"name": "Old"}))["room_id"]

    async def invite_and_say(body):
        await matrix.call("POST", f"rooms/{quote(room)}/invite", {"user_id": matrix.bot_id})
        await matrix.until(lambda: room in matrix.joined)
        await matrix.put(room, text(body))
        await harness.hear(body)

    await matrix.put(room, text("/before the join"))
    await invite_and_say("first")
    await matrix.call("POST", f"rooms/{quote(room)}/kick", {"user_id": matrix.bot_id})
    await matrix.until(lambda: room not in matrix.joined)
    await matrix.put(room, text("/before the rejoin"))
    await invite_and_say("second")
    assert harness.texts == ["first", "second"]

    await harness.stop()
    await matrix.put(room, text("/before the start"))
    restarted = await start().reaches("up")
    await matrix.put(room, text("third"))
    await restarted.hear("third")
    assert restarted.texts == ["third"]


async def test_all_that_was_said_during_an_outage_arrives_in_order(matrix, harness, monkeypatch):
    monkeypatch.setattr(sync, "PAGE", 2)
    await matrix.say("0")
    await harness.hear("0")
    matrix.relay.is_open = False
    await matrix.cut()
    for number in range(1, 7):
        await matrix.say(str(number))
    # A new name is a "join" too, and must not make history of what came before it.
    profile = {"membership": "join", "displayname": "Renamed"}
    own_state = f"rooms/{quote(await matrix.room('private'))}/state/m.room.member/{matrix.bot_id}"
    await matrix.call("PUT", own_state, profile, token=matrix.bot_token)
    matrix.relay.is_open = True
    await harness.hear("6")
    assert harness.texts == list("0123456")


async def test_a_send_whose_answer_was_lost_is_not_doubled(matrix, harness):
    room = await matrix.room("group")
    await matrix.say("hello", chat="group")
    await harness.hear("hello")
    matrix.relay.passes = lambda data, to_bot: not to_bot
    sending = asyncio.create_task(harness.deliver(f"gm:{room}", "once"))
    first = await matrix.hear("once")
    del matrix.relay.passes
    await matrix.cut()
    assert await sending == [first.id]
    attempts = re.findall(rb"PUT (\S+/send/\S+)", matrix.relay.requests)
    assert attempts[0] == attempts[1]


async def test_a_restart_goes_on_from_the_last_commit_within_max_age(matrix, harness, monkeypatch):
    monkeypatch.setattr(sync, "PAGE", 2)
    room = await matrix.room("group")
    await matrix.put(room, text("committed"))
    await harness.hear("committed")
    await asyncio.sleep(0)  # Its commit runs.
    harness.may_commit = asyncio.Event()
    await matrix.put(room, text("0"))
    await harness.hear("0")
    await harness.stop()
    for number in range(1, 6):
        await matrix.put(room, text(str(number)))
    saved = dict(harness.state)
    harness.may_commit.set()
    harness.received.clear()
    await harness.start()
    assert harness.texts == list("012345")
    assert harness.received[-1].session.session_title == "Kitchen"

    await harness.stop()
    await matrix.leave()
    harness.state.update(saved)
    harness.received.clear()
    harness.oldest = math.inf
    await harness.start()
    assert harness.received == []


async def test_a_saved_token_that_the_homeserver_refuses_is_left_behind(matrix, harness):
    await harness.stop()
    await harness.state.set(f"sync {matrix.bot_id}", {"since": "another server's", "inviters": {}})
    await harness.start()
    await matrix.say("hello")
    await harness.hear("hello")


async def test_a_file_over_the_homeservers_limit_is_refused_without_an_upload(matrix, harness):
    room = await matrix.room("group")
    with pytest.raises(RefusedError, match=r"big\.bin is larger"):
        await harness.deliver(f"gm:{room}", File(bytes(2**20 + 1), "big.bin"))
    assert b"/media/v3/upload" not in matrix.relay.requests


async def test_an_edit_of_someone_elses_message_is_neither_taken_nor_made(matrix, harness):
    room = await matrix.room("group")
    [own] = await harness.deliver(f"gm:{room}", "mine")
    await matrix.edit(own, "forged")
    theirs = await matrix.put(room, text("done"))
    await harness.hear("done")
    assert harness.texts == ["done"]
    with pytest.raises(RefusedError, match="only its own"):
        await harness.act(f"it:gm:{room}", "edit", message_id=theirs, chain=MessageChain.of("forged"))


async def test_events_in_a_thread_belong_to_its_chat_also_after_a_restart(matrix, harness, start):
    await matrix.say("in a thread", chat="thread")
    said = await harness.hear("in a thread")
    await harness.stop()
    harness = await start().reaches("up")
    await matrix.edit(said.message_id, "changed")
    edit = await harness.event("message_edited")
    await matrix.withdraw(said.message_id)
    assert (await harness.event("message_deleted")).session.sid == edit.session.sid == said.session.sid


async def test_roles_follow_power_levels_and_a_new_name_is_no_arrival(matrix, harness):
    room = await matrix.room("group")
    await matrix.promote()
    own_state = f"rooms/{quote(room)}/state/m.room.member/{matrix.user_id}"
    await matrix.call("PUT", own_state, {"membership": "join", "displayname": "Al"})
    await matrix.say("hello", chat="group")
    said = await harness.hear("hello")
    assert (harness.received, said.sender.extra) == ([said], {"role": "member"})
    members = {member.user_id: member.role for member in await harness.adapter.list_members(said.session)}
    assert (members.pop(matrix.user_id), list(members.values())) == ("member", ["owner", "owner"])
    founder = next(user for user in members if user != matrix.bot_id)
    with pytest.raises(RefusedError, match="higher power level"):
        await harness.act(said.session.sid, "kick", user_id=founder)


async def test_a_mute_silences_and_two_at_once_both_hold(matrix, harness):
    room = await matrix.room("group")
    await matrix.promote()
    users = [matrix.user_id, "@other:localhost"]
    await asyncio.gather(*(harness.act(f"it:gm:{room}", "mute", user_id=user) for user in users))
    with pytest.raises(AssertionError, match="M_FORBIDDEN"):
        await matrix.put(room, text("muted"))
    levels = await matrix.call("GET", f"rooms/{quote(room)}/state/m.room.power_levels")
    assert [levels["users"][user] for user in users] == [-1, -1]
    await harness.act(f"it:gm:{room}", "unmute", user_id=matrix.user_id)
    await matrix.put(room, text("back"))


async def test_quoted_lines_and_edits_are_not_new_text(matrix, harness):
    room = await matrix.room("group")
    original = await matrix.put(room, text("/reset"))
    reply = {"m.relates_to": {"m.in_reply_to": {"event_id": original}}}
    await matrix.put(room, text(f"> <{matrix.bot_id}> /reset\n> /stop\n\n/help", **reply))
    edit = {"m.relates_to": {"rel_type": "m.replace", "event_id": original}, "m.new_content": text("/stop")}
    await matrix.put(room, text("* /stop", **edit))
    await matrix.put(room, text("> a quotation that was typed"))
    await harness.hear("typed")
    assert harness.texts == ["/reset", "/help", "/stop", "> a quotation that was typed"]
    assert [message.is_notice for message in harness.received] == [False, False, True, False]
    assert harness.received[1].chain[0].sender_id == matrix.user_id
    assert harness.received[1].chain[0].message_content == "/reset"
    assert not harness.received[1].is_mentioned


async def test_what_addresses_the_bot(matrix, harness):
    room, name = await matrix.room("group"), matrix.bot_id[1:].partition(":")[0]
    pill = f'ask <a href="https://matrix.to/#/{quote(matrix.bot_id)}">it</a>'
    for content in [
        text(f"{name}: /a"),
        text(f"{matrix.bot_id} /b"),
        text("ask it", formatted_body=pill),
        text(f"{matrix.bot_id}.org is somebody else"),
        text("@room", **{"m.mentions": {"room": True}}),
        text("odd", msgtype="m.image", url=7, info=[], **{"m.relates_to": {"m.in_reply_to": 7}}),
        text("a notice", msgtype="m.notice"),
    ]:
        await matrix.put(room, content)
    assert (await harness.hear("a notice")).sender.is_bot
    assert harness.texts[:2] == ["/a", "/b"]
    assert [message.is_mentioned for message in harness.received] == [True] * 3 + [False] * 4


async def test_markdown_is_html_and_only_an_at_pings(matrix, harness):
    room = await matrix.room("group")
    question = await matrix.put(room, text("hello"))
    await harness.deliver(f"gm:{room}", Reply(question), At(matrix.user_id, "Alice"), " **1** <b> @room")
    await matrix.hear("@room")
    profile = f"https://matrix.to/#/{matrix.user_id}"
    assert matrix.events[-1]["content"] == {
        "msgtype": "m.text",
        "body": "@Alice 1 <b> @room",
        "format": "org.matrix.custom.html",
        "formatted_body": f'<a href="{profile}">@Alice</a> <b>1</b> &lt;b&gt; @room',
        "m.mentions": {"user_ids": [matrix.user_id]},
        "m.relates_to": {"m.in_reply_to": {"event_id": question}},
    }


async def test_the_longest_part_fits_an_edit(matrix, harness):
    room = await matrix.room("group")
    [draft] = await harness.deliver(f"gm:{room}", "draft")
    piece = next(harness.adapter.text_format.pieces("<" + '字"' * 20_000))
    await harness.adapter.edit(Session("it", "gm", room), draft, piece)
    await matrix.hear(piece.text)


async def test_a_private_room_is_opened_once_and_never_shared_with_a_third(matrix, harness):
    await asyncio.gather(*(harness.deliver(f"dm:{matrix.user_id}", word) for word in ("one", "two")))
    await matrix.until(lambda: len(matrix.sent) == 2)
    [first_room] = matrix.joined
    third, _ = await matrix.register("bob")
    await matrix.call("POST", f"rooms/{quote(first_room)}/invite", {"user_id": third})
    await matrix.put(first_room, text("now a group"))
    assert (await harness.hear("now a group")).session.is_group
    await harness.deliver(f"dm:{matrix.user_id}", "secret")
    await matrix.hear("secret")
    assert len(matrix.joined) == 2


async def test_a_strangers_invitation_waits_until_they_are_allowed(matrix, harness):
    stranger, token = await matrix.register("mallory")
    harness.strangers.add(stranger)
    room = (await matrix.call("POST", "createRoom", {"invite": [matrix.bot_id]}, token=token))["room_id"]
    await matrix.say("hello")
    await harness.hear("hello")
    joined = await matrix.call("GET", "joined_rooms", token=matrix.bot_token)
    assert joined["joined_rooms"] == [await matrix.room("private")]

    await harness.start()
    harness.strangers.clear()
    for word in ("wakes the sync", "follows the join"):
        await matrix.say(word)
        await harness.hear(word)
    assert room in (await matrix.call("GET", "joined_rooms", token=matrix.bot_token))["joined_rooms"]


async def test_a_stranger_can_claim_a_bot_that_has_no_admin(matrix, bot):
    table = "".join(f'{key} = "{value}"\n' for key, value in matrix.settings.items())
    await bot.configure(f"[adapters.mx]\n{table}")
    group = await matrix.call("POST", "createRoom", {"name": "Kitchen", "invite": [matrix.bot_id]})
    await matrix.say("hello")
    [code] = [each.code for each in bot.app.host.claims.codes() if each.adapter == "mx"]
    await matrix.say(f"/claim {code}")
    await matrix.hear("You are now an admin")
    assert f"mx:{matrix.user_id}" in (bot.home / "config.toml").read_text()
    assert (len(matrix.sent), group["room_id"] in matrix.joined) == (1, False)


async def test_a_password_login_joins_the_configured_rooms(matrix, start):
    name = matrix.user_id[1:].partition(":")[0]
    room = await matrix.call("POST", "createRoom", {"preset": "public_chat", "room_alias_name": name})
    rooms = ["#missing:localhost", f"#{name}:localhost"]
    harness = start(access_token=None, user=matrix.bot_id, password=PASSWORD, rooms=rooms)
    await matrix.until(lambda: room["room_id"] in matrix.joined)
    [token] = harness.secrets
    assert f"Bearer {token}".encode() in matrix.relay.requests
    wrong = start(access_token=None, user=matrix.bot_id, password="wrong")
    await wrong.running
    assert "Check user and password" in wrong.alerts[0]


async def test_a_room_that_the_bot_is_not_in_refuses_for_good(matrix, harness):
    room = await matrix.call("POST", "createRoom", {})
    with pytest.raises(RefusedError, match="M_FORBIDDEN"):
        await harness.deliver(f"gm:{room['room_id']}", "hello")


@pytest.mark.parametrize("ref", ["mxc://../../v3/sync", "mxc://localhost/a?b", "file:///etc/passwd"])
async def test_the_token_goes_to_media_addresses_alone(ref):
    settings = MatrixAdapter.Settings(type="matrix", homeserver="http://127.0.0.1", access_token="token")
    with pytest.raises(MediaError):
        await MatrixAdapter("test", settings, host=None).download(ref)


async def test_a_rate_limit_says_how_long_to_wait(stack):
    async def homeserver(request):
        if request.method == "PUT":
            return web.json_response({"errcode": "M_LIMIT_EXCEEDED", "retry_after_ms": 2500}, status=429)
        if request.path.endswith("/state"):
            return web.json_response([])
        if "since" in request.query:
            await asyncio.Event().wait()
        return web.json_response({"user_id": "@roost:localhost", "next_batch": "1"})

    fake = FakeMatrix()
    fake.settings = {
        "type": "matrix",
        "homeserver": await serve(stack, [web.route("*", "/{_:.*}", homeserver)]),
    }
    adapter = (await Harness(MatrixAdapter, fake, stack).launch(access_token="token").reaches("up")).adapter
    [part] = adapter.split(MessageChain.of("hello"))
    with pytest.raises(RateLimitedError) as limit:
        await adapter.send(Outgoing(Session("it", "gm", "!room"), part, "key"))
    assert limit.value.retry_after == 2.5
