import pytest
from discord.http import Route

from adapters.discord import DiscordAdapter, gateway
from core.adapter import RefusedError, SetupError
from core.chat import At, File, Reply, Session
from tests.adapters.fakes.discord import BOT_ROLE, CHANNELS, GUILD, MEMBER, PLACES, USER, FakeDiscord, reply
from tests.adapters.harness import Harness

CHANNEL = f"it:gm:{CHANNELS['group']}"
POST = "POST channels/ID/messages"


@pytest.fixture
def fake():
    return FakeDiscord()


@pytest.fixture
async def harness(fake, stack, request, monkeypatch, short_pauses):
    monkeypatch.setattr(gateway, "IDENTIFY_INTERVAL", 0)
    await fake.start(stack, request)
    return await Harness(DiscordAdapter, fake, stack).start()


async def test_only_a_mention_on_purpose_pings(fake, harness):
    await harness.send(CHANNEL, Reply(5), At(USER["id"]), At("all"), " @everyone <@&1> <@2>")
    (posted,) = fake.calls.to(POST)
    assert posted["content"] == f"<@{USER['id']}>@all @everyone <@&1> <@2>"
    assert posted["allowed_mentions"] == {"parse": [], "users": [int(USER["id"])]}


async def test_everyone_does_not_address_the_bot_and_its_own_role_does(fake, harness):
    await fake.push("MESSAGE_CREATE", fake.message("@everyone lunch", "group", mention_everyone=True))
    text = f"<@&{BOT_ROLE}> ask <@{USER['id']}> <:owl:12>"
    await fake.push("MESSAGE_CREATE", fake.message(text, "group", mention_roles=[BOT_ROLE], mentions=[USER]))
    everyone, role = await harness.message(1), await harness.message(2)
    assert (everyone.is_mentioned, role.is_mentioned) == (False, True)
    assert role.chain.render() == f"ask [At {USER['id']}(nickname: alice)] [Emoji owl]"


async def test_a_long_code_block_is_closed_and_reopened(fake, harness):
    lines = [f"print(my_var_{number})" for number in range(300)]
    await harness.send(CHANNEL, "```py\n" + "\n".join(lines) + "\n```")
    pieces = [sent.text.split("\n") for sent in fake.sent]
    assert [(piece[0], piece[-1]) for piece in pieces] == [("```py", "```")] * 3
    assert [line for piece in pieces for line in piece[1:-1]] == lines


async def test_markdown_passes_as_it_is(fake, harness):
    text = r"**a** *b* ~~c~~ `d` [e](https://e.org/a_b) my_var \*f\*" + "\n> g"
    await harness.send(CHANNEL, text)
    assert fake.sent[0].text == text


async def test_a_message_that_is_sent_again_shows_once(fake, harness):
    for _ in range(2):
        await harness.send(CHANNEL, "once", key="a key that is longer than a nonce may be")
    assert (len(fake.calls.to(POST)), len(fake.sent)) == (2, 1)


async def test_a_rate_limit_is_waited_out_and_a_missing_permission_is_refused(fake, harness):
    fake.calls.answer_next(POST, reply({"retry_after": 0.01, "global": False}, 429, Via="1.1 google"))
    await harness.send(CHANNEL, "patience")
    fake.calls.answer_next(POST, reply({"message": "Missing Permissions", "code": 50013}, 403))
    with pytest.raises(RefusedError, match="Missing Permissions"):
        await harness.send(CHANNEL, "not here")
    assert [sent.text for sent in fake.sent] == ["patience"]


async def test_the_bot_can_open_a_private_chat(fake, harness):
    await harness.send(f"it:dm:{USER['id']}", "psst")
    assert fake.sent[0].chat == "private"


@pytest.mark.parametrize(
    ("chat", "sid"),
    [("private", f"it:dm:{USER['id']}"), ("group", CHANNEL), ("thread", f"{CHANNEL}/{CHANNELS['thread']}")],
)
async def test_a_slash_command_is_a_message_that_is_acknowledged(fake, harness, chat, sid):
    await fake.use_command("roll", "2d6", chat)
    message = await harness.message()
    assert (message.chain.plain_text, message.session.sid) == ("/roll 2d6", sid)
    await fake.until(lambda: fake.calls.to("POST interactions/ID/interaction-token/callback"))


async def test_a_missing_intent_is_named_and_can_be_done_without(fake, harness):
    fake.grants_message_content = False
    with pytest.raises(SetupError, match="Message Content intent"):
        await harness.adapter.check()
    await harness.start()
    assert harness.connection.state == "failed"
    assert "Message Content intent" in harness.alerts[0]
    await harness.start(message_content=False)
    assert harness.connection.state == "up"
    assert await harness.adapter.check() == "Logged in as roost."


async def test_a_resume_brings_what_was_missed(fake, harness):
    await fake.cut()
    await fake.say("while you were away", chat="thread")
    assert (await harness.message()).session.sid == f"{CHANNEL}/{CHANNELS['thread']}"
    assert fake.logins == ["identify", "resume"]


async def test_heartbeats_that_are_not_acknowledged_end_the_connection(fake, harness):
    fake.heartbeat_ms, fake.acknowledges_heartbeats = 50, False
    await harness.start()
    await fake.until(lambda: "resume" in fake.logins)


async def test_after_failed_resumes_a_new_session_begins(fake, harness):
    fake.accepts_resumes = False
    await fake.cut()
    await fake.until(lambda: fake.logins.count("identify") == 2 and harness.connection.state == "up")
    assert fake.logins == ["identify", "resume", "resume", "resume", "identify"]


async def test_api_url_leaves_other_adapters_their_own(harness):
    assert Route("GET", "/users/@me").url == "https://discord.com/api/v10/users/@me"


async def test_the_members_intent_is_asked_for_only_on_request(fake, harness):
    fake.grants_members = False
    await harness.start()
    assert (harness.connection.state, "member_joined" in harness.adapter.supports) == ("up", False)
    assert (await harness.adapter.get_member(Session.parse(CHANNEL), USER["id"])).nickname == "alice"
    with pytest.raises(RefusedError, match="members = true"):
        await harness.adapter.list_members(Session.parse(CHANNEL))
    await harness.start(members=True)
    assert "Server Members intent" in harness.alerts[0]
    with pytest.raises(SetupError, match="members = false"):
        await harness.adapter.check()


@pytest.mark.parametrize(("chosen", "channel"), [([], "8"), ([CHANNELS["group"]], CHANNELS["group"])])
async def test_a_newcomer_is_reported_in_one_channel(fake, harness, chosen, channel):
    fake.server = {"channels": [PLACES["group"], PLACES["group"] | {"id": "8"}], "system_channel_id": "8"}
    await harness.start(members=True, member_channels=chosen)
    await fake.join()
    await fake.say("the end")
    await harness.message(2)
    assert [each.session.sid for each in harness.received if each.occurrence] == [f"it:gm:{channel}"]


@pytest.mark.parametrize(
    ("owner", "permissions", "role"), [(USER["id"], 0, "owner"), ("1", 8, "admin"), ("1", 2048, "member")]
)
async def test_a_message_has_its_senders_role(fake, harness, owner, permissions, role):
    fake.server = {"owner_id": owner, "roles": [{"id": "5", "name": "Some", "permissions": str(permissions)}]}
    await harness.start()
    await fake.push("MESSAGE_CREATE", fake.message("hello", "group", member=MEMBER | {"roles": ["5"]}))
    assert (await harness.message()).sender.extra["role"] == role


async def test_a_preview_is_no_edit_and_a_purge_deletes_each_message(fake, harness):
    await fake.say("https://example.org", chat="group")
    said = (await harness.message()).message_id
    await fake.push("MESSAGE_UPDATE", fake.message("https://example.org", "group", id=said))
    await fake.push(
        "MESSAGE_DELETE_BULK", {"ids": [said, "7"], "channel_id": CHANNELS["group"], "guild_id": GUILD}
    )
    await harness.message(3)
    assert [
        (each.occurrence.kind, each.message_id, each.sender.user_id) for each in harness.received[1:]
    ] == [
        ("message_deleted", "7", "unknown"),
        ("message_deleted", said, USER["id"]),
    ]


async def test_a_user_in_a_slash_command_is_a_mention(fake, harness):
    await fake.use_command("mute", f"<@{USER['id']}> 5m")
    assert (await harness.message()).chain.render() == f"/mute [At {USER['id']}] 5m"


async def test_a_file_over_the_servers_limit_is_refused_before_it_is_sent(fake, harness):
    file = File(bytes(11 * 2**20), "big.zip")
    with pytest.raises(RefusedError, match=r"big\.zip is larger .* 10 MiB"):
        await harness.send(CHANNEL, file)
    assert fake.calls.to(POST) == []
    fake.server = {"premium_tier": 2}
    await harness.start()
    await fake.say("the server is known by now")
    await harness.message()
    await harness.send(CHANNEL, file)
    assert fake.sent[0].attachments[0].name == "big.zip"
