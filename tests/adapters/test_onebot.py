import asyncio
import base64
import time

import aiohttp
import pytest
from aiohttp import web
from pydantic import ValidationError

from adapters.onebot import OneBotAdapter, uploads
from core.adapter import RefusedError, SetupError, UnavailableError
from core.base.net import DownloadError
from core.chat import At, Emoji, File, Forward, Image, MediaError, MessageChain, Poke, Record, Reply, Session
from tests.adapters.fake import free_port
from tests.adapters.fakes.onebot import BOT, GROUP, TOKEN, USER, FakeOneBot, RefusalError, segment
from tests.adapters.harness import Harness
from tests.adapters.relay import Relay
from tests.adapters.standin import serve

PRIVATE, IN_GROUP = f"dm:{USER}", f"gm:{GROUP}"
THE_GROUP = Session("it", "gm", str(GROUP))


@pytest.fixture
async def qq(stack, request):
    fake = FakeOneBot()
    await fake.start(stack, request)
    return fake


@pytest.fixture
def start(qq, stack):
    return lambda **settings: Harness(OneBotAdapter, qq, stack).launch(**settings)


@pytest.fixture
async def harness(start):
    return await start().reaches("up")


def gives(data):
    async def action(params):
        return data

    return action


async def refuses(params):
    raise RefusalError("QQ says no")


async def never(params):
    await asyncio.Event().wait()


async def settle(qq, harness):
    """Wait until the adapter has taken every event so far. It takes them in order."""
    count = len(harness.received)
    await qq.say(f"after {count}")
    await harness.hear(f"after {count}")


class TestIncoming:
    @pytest.mark.parametrize(
        "message",
        [
            f"[CQ:at,qq={BOT}] a&#91;1&#93;",
            [segment("at", qq=BOT), segment("text", text=" a[1]")],
            [segment("at", qq=str(BOT)), segment("text", text=" a[1]")],
        ],
    )
    async def test_every_form_of_a_mention_is_the_same(self, qq, harness, message):
        await qq.post(message, group=GROUP)
        received = await harness.hear()
        assert received.chain.render() == f"[At {BOT}] a[1]"
        assert received.is_mentioned
        assert (received.sender.user_id, received.group.group_id) == (str(USER), str(GROUP))

    @pytest.mark.parametrize("message", ["&#91;CQ:at,qq=all&#93;", [segment("text", text="[CQ:at,qq=all]")]])
    async def test_a_typed_code_stays_text(self, qq, harness, message):
        await qq.post(message, group=GROUP)
        assert (await harness.hear()).chain.plain_text == "[CQ:at,qq=all]"

    async def test_an_escape_is_undone_once(self, qq, harness):
        await qq.post("&amp;#91;[CQ:image,file=a.png,url=https://example.com/?a=1&#44;2&amp;b=3]")
        text, image = (await harness.hear()).chain
        assert (text.text, image.file) == ("&#91;", "https://example.com/?a=1,2&b=3")

    async def test_a_mention_of_everyone_is_not_one_of_the_bot(self, qq, harness):
        await qq.post([segment("at", qq="all")], group=GROUP)
        assert not (await harness.hear()).is_mentioned

    async def test_a_plain_message_costs_no_call(self, qq, harness):
        await qq.say("hello", chat="group", mention=True)
        await harness.hear()
        await harness.deliver(IN_GROUP, "hi")
        assert [call["action"] for call in qq.calls] == ["send_group_msg"]

    async def test_bad_frames_do_not_cost_the_connection(self, qq, harness):
        for frame in ["not json", "[]", "7", '{"post_type": "message"}', '{"echo": {"a": 1}}']:
            await qq.socket.send_str(frame)
        await qq.say("half \ud83d a pair")
        assert (await harness.hear()).chain.plain_text == "half \ufffd a pair"
        assert qq.connections == 1

    async def test_faces_cards_and_unknown_segments_are_readable(self, qq, harness):
        face = segment("face", id=14, raw={"faceText": "/微笑"})
        await qq.post([face, segment("json", data='{"a": 1}'), segment("location", title="Oslo")])
        smile, card, place = (await harness.hear()).chain
        assert (smile.emoji_id, smile.emoji_desc, card.data) == ("14", "微笑", {"a": 1})
        assert "Oslo" in place.repr

    @pytest.mark.parametrize(("author", "is_mentioned"), [(BOT, True), (555, False)])
    async def test_a_reply_has_the_quoted_text(self, qq, harness, author, is_mentioned):
        qq.messages[-70] = {"sender": {"user_id": author, "nickname": "Bo"}, "message": "lunch is at noon"}
        await qq.post([segment("reply", id="-70"), segment("text", text="sure?")], group=GROUP)
        received = await harness.hear()
        assert (
            received.chain.render()
            == f"[Reply ID: -70 from: Bo (id {author}) content: lunch is at noon]sure?"
        )
        assert received.is_mentioned is is_mentioned

    async def test_a_reply_to_the_bot_counts_although_the_quotation_is_gone(self, qq, harness):
        await harness.deliver(IN_GROUP, "hello")
        qq.messages.clear()
        await qq.say("what?", chat="group", reply_to=qq.sent[0])
        assert (await harness.hear("what?")).is_mentioned

    @pytest.mark.parametrize(
        ("where", "group"),
        [
            ({"message_type": "private"}, GROUP),
            ({"message_type": "group", "group_id": 987}, GROUP),
            ({"message_type": "group", "group_id": GROUP}, None),
            ({"message_type": "private"}, None),
        ],
    )
    async def test_a_message_of_another_chat_is_not_quoted(self, qq, harness, where, group):
        qq.messages[-70] = {**where, "sender": {"user_id": 4242}, "message": [segment("text", text="my pin")]}
        await qq.post([segment("reply", id="-70"), segment("text", text="sure?")], group=group)
        assert (await harness.hear("sure?")).chain.render() == "[Reply ID: -70]sure?"

    async def test_a_look_up_holds_up_its_own_chat_alone(self, qq, harness):
        may_answer = asyncio.Event()
        qq.actions["get_msg"] = lambda params: may_answer.wait()
        await qq.post([segment("reply", id="1"), segment("text", text="first")], group=GROUP)
        await qq.post("second", group=GROUP)
        await qq.post("elsewhere")
        await harness.hear("elsewhere")
        may_answer.set()
        await harness.hear("second")
        assert harness.texts == ["elsewhere", "first", "second"]

    @pytest.mark.parametrize("ending", ["cut", "stop"])
    async def test_messages_behind_a_look_up_outlive_the_connection(self, qq, harness, ending):
        qq.actions["get_msg"] = never
        await qq.post([segment("reply", id="1"), segment("text", text="first")], group=GROUP)
        await qq.post("second", group=GROUP)
        await settle(qq, harness)
        await (qq.cut() if ending == "cut" else harness.stop())
        await harness.hear("second")
        assert harness.texts[1:] == ["first", "second"]

    @pytest.mark.parametrize(
        "found",
        [
            {"messages": [{"sender": {"nickname": "Bo"}, "message": [segment("text", text="psst")]}]},
            {"message": [segment("node", user_id="5", nickname="Bo", content="psst")]},
        ],
    )
    async def test_a_forward_is_unfolded(self, qq, harness, found):
        qq.actions["get_forward_msg"] = gives(found)
        await qq.post([segment("forward", id="abc")])
        assert (await harness.hear()).chain.render() == "[Forward Bo: psst]"

    async def test_only_a_poke_at_the_bot_is_addressed_to_it(self, qq, harness):
        notice = {"post_type": "notice", "group_id": GROUP, "user_id": USER}
        await qq.push({**notice, "notice_type": "notify", "sub_type": "poke", "target_id": 555})
        await qq.push({**notice, "notice_type": "group_recall", "message_id": 9})
        await qq.push({**notice, "notice_type": "notify", "sub_type": "poke", "target_id": BOT})
        await harness.hear("poked you")
        notices = [message for message in harness.received if not message.occurrence]
        assert [(m.is_notice, m.is_mentioned, bool(m.chain)) for m in notices] == [
            (True, False, False),
            (True, False, False),
            (True, True, True),
        ]
        assert notices[1].raw_message["notice_type"] == "group_recall"
        assert len({message.message_id for message in notices}) == 3


class TestAttachments:
    async def content(self, qq, harness, attachment, **where):
        await qq.post([attachment], **where)
        return await harness.adapter.download((await harness.hear()).chain[0].origin[1])

    async def test_a_recording_is_asked_for_as_mp3(self, qq, harness):
        qq.actions["get_record"] = gives({"file": "/app/a.mp3", "base64": base64.b64encode(b"ID3").decode()})
        assert (
            await self.content(qq, harness, segment("record", file="a.amr", url=qq.link("a.amr"))) == b"ID3"
        )
        assert qq.params_of("get_record") == [{"file": "a.amr", "out_format": "mp3"}]

    async def test_a_recording_that_is_not_converted_comes_from_its_link(self, qq, harness):
        qq.files["a.amr"] = b"#!AMR"
        assert await self.content(qq, harness, segment("record", file="a", url=qq.link("a.amr"))) == b"#!AMR"

    async def test_a_file_without_a_link_is_looked_up(self, qq, harness):
        qq.files["x"] = b"a,b"
        qq.actions["get_group_file_url"] = gives({"url": qq.link("x")})
        file = segment("file", file="table.csv", file_id="/f1", file_size="3")
        assert await self.content(qq, harness, file, group=GROUP) == b"a,b"
        assert (harness.received[0].chain[0].name, harness.received[0].chain[0].size) == ("table.csv", 3)
        assert qq.params_of("get_group_file_url") == [{"file_id": "/f1", "group_id": GROUP, "busid": 0}]

    @pytest.mark.parametrize("scheme", ["", "file://"])
    async def test_a_path_is_never_opened(self, qq, harness, tmp_path, scheme):
        (tmp_path / "secret").write_text("secret")
        path = f"{scheme}{tmp_path / 'secret'}"
        qq.actions["get_image"] = gives({"file": path, "url": path})
        with pytest.raises(MediaError):
            await self.content(qq, harness, segment("image", file=path, url=path))
        assert harness.received[0].chain[0].path is None

    async def test_another_private_address_is_not_fetched(self, qq, harness, stack):
        visits = []
        try:
            other = await asyncio.start_server(lambda *streams: visits.append(streams), "127.0.0.2", 0)
        except OSError:
            pytest.skip("this system has one loopback address")
        stack.callback(other.close)
        url = f"http://127.0.0.2:{other.sockets[0].getsockname()[1]}/a.png"
        with pytest.raises(DownloadError, match="private address"):
            await self.content(qq, harness, segment("image", url=url))
        assert not visits


class TestOutgoing:
    async def test_ids_are_strings_and_a_code_stays_text(self, qq, harness):
        await harness.deliver(IN_GROUP, Reply(7), At(USER), "[CQ:at,qq=all]", Emoji(14), is_answer=True)
        assert qq.params_of("send_group_msg") == [
            {
                "group_id": GROUP,
                "message": [
                    segment("reply", id="7"),
                    segment("at", qq=str(USER)),
                    segment("text", text="[CQ:at,qq=all]"),
                    segment("face", id="14"),
                ],
            }
        ]

    async def test_a_plugin_may_mention_everyone_and_the_model_may_not(self, qq, harness):
        await harness.deliver(IN_GROUP, At("all"), "one")
        await harness.deliver(IN_GROUP, At("all"), "two", is_answer=True)
        assert [sent.pings_everyone for sent in qq.sent] == [True, False]

    @pytest.mark.parametrize("times", [1, 300])
    async def test_text_goes_as_it_was_written(self, qq, harness, times):
        text = "**2*3*4** __init__\n\n- item\n```py\nx = 1\n```\n" * times
        await harness.deliver(PRIVATE, text, is_answer=True)
        assert "".join(sent.text for sent in qq.sent) == text

    async def test_a_long_code_block_survives_the_stripping_of_markdown(self, qq, start):
        harness = await start(strip_markdown=True).reaches("up")
        await harness.deliver(PRIVATE, "```\n" + "# **x**\n" * 1000 + "```", is_answer=True)
        assert "\n".join(sent.text for sent in qq.sent) == "\n".join(["# **x**"] * 1000)

    async def test_markdown_is_stripped_from_the_models_text_on_request(self, qq, start):
        harness = await start(strip_markdown=True).reaches("up")
        await harness.deliver(PRIVATE, "**bold** \\(^o^)/")
        await harness.deliver(PRIVATE, "**bold** [site](https://example.com)", is_answer=True)
        assert [sent.text for sent in qq.sent] == ["**bold** \\(^o^)/", "bold site (https://example.com)"]

    async def test_markdown_is_stripped_inside_a_folded_answer(self, qq, start):
        harness = await start(strip_markdown=True).reaches("up")
        await harness.deliver(IN_GROUP, Forward([MessageChain.of("**bold**")]), is_answer=True)
        [node] = qq.calls[-1]["params"]["messages"]
        assert node["data"]["content"] == [{"type": "text", "data": {"text": "bold"}}]

    async def test_what_qq_cannot_mix_is_sent_apart(self, qq, harness):
        forward = Forward([MessageChain.of("inner")])
        content = ["a", Image(b"png"), Record(b"mp3"), File(b"csv", "t.csv"), Poke(USER), forward, "b"]
        await harness.deliver(IN_GROUP, Reply(7), *content)
        actions = ["send_group_msg"] * 2 + ["upload_group_file", "group_poke", "send_group_forward_msg"]
        assert [call["action"] for call in qq.calls] == [*actions, "send_group_msg"]
        assert [file.data for sent in qq.sent for file in sent.attachments] == [b"png", b"mp3", b"csv"]
        assert qq.params_of("group_poke") == [{"user_id": USER, "group_id": GROUP}]
        [node] = qq.params_of("send_group_forward_msg")[0]["messages"]
        assert node["data"]["content"] == [segment("text", text="inner")]

    async def test_a_picture_that_is_gone_does_not_take_the_text_with_it(self, qq, harness, tmp_path):
        (path := tmp_path / "a.png").write_bytes(b"png")
        image = Image(path)
        path.unlink()
        await harness.deliver(PRIVATE, "look ", image)
        assert qq.sent[0].text == "look [Image]"

    async def test_a_refusal_is_final_and_gives_the_reason(self, qq, harness):
        qq.actions["send_private_msg"] = refuses
        with pytest.raises(RefusedError, match="QQ says no"):
            await harness.deliver(PRIVATE, "hello")
        assert len(qq.params_of("send_private_msg")) == 1

    async def test_a_plugin_calls_any_action(self, qq, harness):
        client = harness.adapter.get_client()
        qq.actions |= {"get_group_member_list": gives([{"user_id": 5}]), "slow": never}
        response = await client.send_action("get_group_member_list", params={"group_id": GROUP})
        assert (response["status"], response["data"]) == ("ok", [{"user_id": 5}])
        assert (await client.send_action("unknown", {}))["status"] == "failed"
        with pytest.raises(TimeoutError, match="slow"):
            await client.send_action("slow", {}, timeout=0.01)


class TestUploads:
    async def test_a_file_that_no_frame_holds_is_refused_before_it_is_sent(self, qq, harness):
        with pytest.raises(RefusedError, match=r"big\.zip is larger .* 37 MiB"):
            await harness.deliver(PRIVATE, File(bytes(40 * 2**20), "big.zip"))
        assert (qq.calls, qq.connections) == ([], 1)

    async def test_pictures_that_fit_only_apart_are_sent_apart(self, qq, start):
        harness = await start(frame_mb=2).reaches("up")
        pictures = [Image(bytes(900_000)) for _ in range(2)]
        for picture in pictures:
            picture.size = 900_000
        await harness.deliver(PRIVATE, *pictures)
        assert [len(sent.attachments) for sent in qq.sent] == [1, 1]
        with pytest.raises(RefusedError, match="2 MiB"):
            await harness.deliver(PRIVATE, Forward([MessageChain(pictures)]))

    async def test_an_upload_gets_longer_than_napcat_gives_it(self, harness, monkeypatch):
        client, timeouts = harness.adapter.get_client(), []

        async def send_action(action, params, timeout):
            timeouts.append(timeout)
            return {}

        monkeypatch.setattr(client, "send_action", send_action)
        await harness.deliver(PRIVATE, File(bytes(30 * 2**20), "big.zip"))
        assert timeouts[0] > 10 + 30 * 1024 / 256

    @pytest.mark.parametrize("order", ["nm", "mn", "n", "m", "nmnm", "nn", "n-m"])
    async def test_a_group_file_is_seen_once_however_it_is_reported(self, qq, harness, monkeypatch, order):
        monkeypatch.setattr(uploads, "NOTICE_WAIT", 60 if "nm" in order else 0)
        for report in order:
            if report == "n":
                await qq.notify("group_upload", file={"id": "long", "name": "t.csv", "size": 3, "busid": 102})
            elif report == "m":
                await qq.post([segment("file", file="t.csv", file_id="/f", file_size="3")], group=GROUP)
            else:
                await harness.hear("t.csv")
        await qq.say("the end", chat="group")
        await harness.hear("the end")
        files = [element for each in harness.received for element in each.chain if isinstance(element, File)]
        assert len(files) == max(order.count("n"), order.count("m"))
        assert sum(each.is_notice for each in harness.received) == order.count("n")


class TestCommunity:
    async def test_the_notice_of_a_newcomer_has_their_name_too(self, qq, harness):
        await qq.join()
        assert (await harness.hear("joined the group")).sender.nickname == "Alice"

    async def test_a_face_is_reported_as_the_emoji_that_it_looks_like(self, qq, harness):
        await qq.notify("group_msg_emoji_like", message_id=1, likes=[{"emoji_id": "76", "count": 1}])
        assert (await harness.event("reaction")).occurrence.value == "👍"

    async def test_an_admin_cannot_kick_another(self, qq, harness):
        qq.roles = {BOT: "admin", USER: "admin"}
        await settle(qq, harness)
        with pytest.raises(RefusedError, match="only the owner"):
            await harness.act(THE_GROUP.sid, "kick", user_id=str(USER))

    @pytest.mark.parametrize(
        ("chat", "kind", "fields", "reason"),
        [
            (PRIVATE, "react", {"emoji": "👍"}, "only in groups"),
            (IN_GROUP, "react", {"emoji": "👨‍👩‍👧"}, "no reaction"),
            (IN_GROUP, "mute", {"seconds": 31 * 86400}, "30 days"),
            (PRIVATE, "mute", {"seconds": 60}, "Only a group"),
        ],
    )
    async def test_what_qq_cannot_do_is_refused(self, qq, harness, chat, kind, fields, reason):
        with pytest.raises(RefusedError, match=reason):
            await harness.act(f"it:{chat}", kind, message_id="1", user_id=str(USER), **fields)
        assert qq.calls == []


class TestAccountState:
    @pytest.mark.parametrize(
        "sign",
        [
            {"post_type": "meta_event", "meta_event_type": "heartbeat", "status": {"online": False}},
            {"post_type": "notice", "notice_type": "bot_offline", "user_id": BOT},
        ],
    )
    async def test_a_logout_is_told_once_and_sends_wait_for_the_login(self, qq, harness, sign):
        await qq.push(sign)
        await qq.push(sign)
        await harness.reaches("down")
        sending = asyncio.create_task(harness.deliver(PRIVATE, "hello"))
        await settle(qq, harness)
        assert not sending.done()
        await qq.push({"post_type": "meta_event", "meta_event_type": "heartbeat", "status": {"online": True}})
        await sending
        assert [sent.text for sent in qq.sent] == ["hello"]
        assert ["logged out" in alert for alert in harness.alerts] == [True]

    @pytest.mark.slow
    async def test_a_logout_without_events_is_found_by_a_send_that_fails(self, qq, start):
        harness = await start(heartbeat=1).reaches("up")
        qq.actions |= {"send_private_msg": refuses, "get_status": gives({"online": False})}
        sending = asyncio.create_task(harness.deliver(PRIVATE, "hello"))
        await harness.reaches("down")
        qq.actions.clear()
        await sending
        assert [sent.text for sent in qq.sent] == ["hello"]
        assert "logged out" in harness.alerts[0]

    async def ban(self, qq, harness, sub_type, user, duration=600):
        notice = {"post_type": "notice", "notice_type": "group_ban", "group_id": GROUP, "operator_id": 5}
        await qq.push({**notice, "sub_type": sub_type, "user_id": user, "duration": duration})
        await settle(qq, harness)
        return harness.adapter.can_speak(THE_GROUP)

    @pytest.mark.parametrize("muted", [BOT, 0])
    async def test_a_mute_of_the_bot_or_of_everyone_lasts_until_it_is_lifted(self, qq, harness, muted):
        assert await self.ban(qq, harness, "ban", USER)
        assert not await self.ban(qq, harness, "ban", muted)
        assert harness.adapter.can_speak(Session("it", "gm", "777"))
        assert await self.ban(qq, harness, "lift_ban", muted, 0)

    async def test_a_mute_runs_out(self, qq, harness, monkeypatch):
        assert not await self.ban(qq, harness, "ban", BOT)
        later = time.time() + 601
        monkeypatch.setattr(time, "time", lambda: later)
        assert harness.adapter.can_speak(THE_GROUP)

    async def test_an_admin_speaks_in_a_silenced_group(self, qq, harness):
        qq.actions["get_group_member_info"] = gives({"role": "admin"})
        await self.ban(qq, harness, "ban", 0, -1)
        await harness.deliver(PRIVATE, "answered after the look-up")
        assert harness.adapter.can_speak(THE_GROUP)

    @pytest.mark.parametrize(
        ("member", "group"),
        [({"shut_up_timestamp": 2**33}, {}), ({"role": "member"}, {"group_all_shut": -1})],
    )
    async def test_a_mute_from_before_the_connection_is_found_by_a_refusal(self, qq, harness, member, group):
        qq.actions |= {"get_group_member_info": gives(member), "get_group_info": gives(group)}
        qq.actions["send_group_msg"] = refuses
        with pytest.raises(RefusedError):
            await harness.deliver(IN_GROUP, "hello")
        assert not harness.adapter.can_speak(THE_GROUP)


class TestForwardConnection:
    @pytest.mark.slow
    async def test_a_silent_socket_is_replaced_and_the_send_repeated(self, qq, start, stack):
        relay = await stack.enter_async_context(Relay(qq.port))
        harness = await start(url=f"ws://127.0.0.1:{relay.port}/", heartbeat=1).reaches("up")
        relay.freeze()
        await harness.deliver(PRIVATE, "hello")
        assert [sent.text for sent in qq.sent] == ["hello"]

    async def test_a_token_that_is_refused_after_the_handshake_stops_the_adapter(self, start, stack):
        async def as_napcat(request):
            await (socket := web.WebSocketResponse()).prepare(request)
            await socket.send_json({"status": "failed", "retcode": 1403, "data": None, "echo": None})
            await socket.close()
            return socket

        url = await serve(stack, [web.get("/", as_napcat)])
        harness = start(url=url.replace("http", "ws"))
        await harness.running
        assert "access_token" in harness.alerts[0]
        with pytest.raises(SetupError, match="access_token"):
            await harness.adapter.check()

    async def test_the_check_finds_a_logout(self, qq, harness):
        assert await harness.adapter.check() == f"Logged in as Roost ({BOT})."
        qq.actions["get_status"] = gives({"online": False})
        with pytest.raises(UnavailableError, match="logged out"):
            await harness.adapter.check()


class TestReverseConnection:
    @pytest.fixture
    async def listen(self, start, stack):
        http = await stack.enter_async_context(aiohttp.ClientSession())

        def listen(**settings):
            port = free_port()
            harness = start(url=None, listen=f"127.0.0.1:{port}", **settings)

            async def dial(query=f"?access_token={TOKEN}", **headers):
                url = f"ws://127.0.0.1:{port}/onebot/v11/ws{query}"
                while not harness.running.done():
                    try:
                        return await http.ws_connect(url, headers={"X-Self-ID": str(BOT), **headers})
                    except aiohttp.ClientConnectorError:
                        await asyncio.sleep(0.01)
                raise AssertionError("the adapter has ended")

            return harness, dial

        return listen

    async def test_a_new_socket_takes_over_from_one_that_is_half_open(self, qq, listen):
        harness, dial = listen()
        old = await dial()
        await harness.reaches("up")
        waiting = asyncio.create_task(harness.adapter.get_client().send_action("get_status", {}, timeout=100))
        await old.receive_json()
        qq.spawn(qq.serve(await dial("", Authorization=f"Bearer {TOKEN}")))
        with pytest.raises(UnavailableError):
            await waiting
        await old.close()
        await qq.say("still there?")
        await harness.hear("still there?")
        await harness.deliver(PRIVATE, "yes")
        assert [sent.text for sent in qq.sent] == ["yes"]

    async def test_an_older_socket_serves_again_when_the_newer_one_closes(self, qq, listen):
        harness, dial = listen()
        qq.spawn(qq.serve(await dial()))
        newer = await dial()
        await newer.send_json({"post_type": "message", "message_id": 0, "user_id": USER, "message": "hello"})
        await harness.hear("hello")
        await newer.close()
        await harness.deliver(PRIVATE, "hi")
        assert [sent.text for sent in qq.sent] == ["hi"]

    async def test_a_socket_that_misses_its_ping_is_given_up(self, listen):
        harness, dial = listen(heartbeat=0.2)
        unread = await dial()
        await harness.reaches("down")
        await unread.close()

    async def test_events_and_actions_may_have_a_socket_each(self, qq, listen):
        harness, dial = listen()
        qq.spawn(qq.serve(await dial(**{"X-Client-Role": "API"})))
        events = await dial(**{"X-Client-Role": "Event"})
        await events.send_json({"post_type": "message", "message_id": 1, "user_id": USER, "message": "hello"})
        await harness.hear("hello")
        await harness.deliver(PRIVATE, "hi")
        assert [sent.text for sent in qq.sent] == ["hi"]

    @pytest.mark.parametrize(
        ("token", "query", "headers"),
        [
            (TOKEN, "", {}),
            (TOKEN, "?access_token=wröng", {}),
            (TOKEN, "", {"Authorization": "Bearer wrong"}),
            ("", "", {"Origin": "https://example.com"}),
        ],
    )
    async def test_a_stranger_or_a_web_page_is_refused(self, listen, token, query, headers):
        _, dial = listen(access_token=token)
        with pytest.raises(aiohttp.WSServerHandshakeError) as refusal:
            await dial(query, **headers)
        assert refusal.value.status == 401

    async def test_a_second_account_is_refused(self, qq, listen):
        harness, dial = listen()
        qq.spawn(qq.serve(await dial()))
        await harness.reaches("up")
        with pytest.raises(aiohttp.WSServerHandshakeError) as refusal:
            await dial(**{"X-Self-ID": "999"})
        assert refusal.value.status == 409


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({}, "either url"),
        ({"url": "ws://127.0.0.1:1/", "listen": "127.0.0.1:2"}, "either url"),
        ({"url": "127.0.0.1:3001"}, "WebSocket address"),
        ({"listen": "0.0.0.0:6199"}, "Set access_token"),
    ],
)
def test_bad_settings_are_explained(settings, advice):
    with pytest.raises(ValidationError, match=advice):
        OneBotAdapter.Settings(type="onebot", **settings)
