import asyncio
import base64

import pytest
from pydantic import ValidationError

from adapters.irc import IrcAdapter
from core.adapter import RefusedError, UnavailableError
from core.chat import At, Image, Session
from tests.adapters import servers
from tests.adapters.fake import Fake
from tests.adapters.fakes.irc import FakeIrc
from tests.adapters.harness import Harness

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]  # The first run installs the server.


@pytest.fixture
async def irc(stack, request):
    fake = FakeIrc()
    await fake.start(stack, request)
    return fake


@pytest.fixture
def start(irc, stack):
    return lambda **settings: Harness(IrcAdapter, irc, stack).launch(**settings)


@pytest.fixture
async def harness(start):
    return await start().reaches("up")


async def test_no_line_is_too_long_and_no_text_is_a_command(irc, harness):
    chinese = "".join(chr(0x4E00 + number) for number in range(600))
    await harness.deliver(f"gm:{irc.channel}", f"{chinese}\n\none\r\nQUIT :bye\r\x01VERSION\x01\n:two\0\nend")
    await irc.hear("end")
    *pieces, one, quit_, version, two, _ = (sent.text for sent in irc.sent)
    assert "".join(pieces) == chinese
    assert (one, quit_, version, two) == ("one", "QUIT :bye", "VERSION", ":two")
    assert max(map(len, irc.lines)) <= 512


async def test_markdown_mentions_and_files_become_what_irc_has(irc, harness):
    pictures = Image("https://example.com/a_b_c.png"), Image(b"png", name="cat.png")
    await harness.deliver(f"dm:{irc.user_id}", At("~bob"), " **look**", *pictures)
    await irc.hear("cat.png")
    expected = ["bob \x02look\x02", "https://example.com/a_b_c.png", "[Image cat.png]"]
    assert [sent.text for sent in irc.sent] == expected


@pytest.mark.parametrize("chat", ["dm:nobody", "gm:#a b", "gm:#a\r\nQUIT"])
async def test_a_message_that_cannot_arrive_is_refused(irc, harness, chat):
    with pytest.raises(RefusedError):
        await harness.deliver(chat, "hello")
    await harness.deliver(f"dm:{irc.user_id}", "next")
    await irc.hear("next")


async def test_what_addresses_the_bot(irc, harness):
    nick = irc.settings["nick"]
    lines = [f"{nick.upper()}, /help", f"ask \x02\x034,1{nick}\x0f!", f"{nick}_: no", "\x01VERSION\x01"]
    for line in [*lines, "\x01ACTION waves\x01"]:
        await irc.say(line, chat="group")
    await harness.hear("waves")
    assert harness.texts == ["/help", f"ask {nick}!", f"{nick}_: no", f"* {irc.user_id} waves"]
    assert [message.is_mentioned for message in harness.received] == [True, True, False, False]


async def test_a_channel_or_an_address_with_the_bots_name_does_not_call_it(irc, harness):
    nick = irc.settings["nick"]
    for line in (f"welcome to #{nick}", f"see example.org/{nick} or {nick}.org", f"thanks {nick}."):
        await irc.say(line, chat="group")
    await harness.hear("thanks")
    assert [message.is_mentioned for message in harness.received] == [False, False, True]


async def test_after_a_reconnect_the_bot_goes_by_the_nick_that_it_got(irc, harness):
    nick = await irc.until(lambda: irc.bot_nick)
    irc.relay.is_open = False
    irc.relay.cut()
    await irc.until(lambda: not irc.bot_nick)
    _, holder = await irc.connect(nick)
    await irc.connect(f"{nick}_")
    holder.write(f"JOIN {irc.channel}\r\n".encode())
    await irc.until(lambda: irc.bot_nick == nick)
    irc.relay.is_open = True
    await irc.until(lambda: irc.bot_nick == f"{nick}__")

    holder.write(f"PRIVMSG {irc.channel} :{nick}: this is not the bot\r\n".encode())
    assert not (await harness.hear("not the bot")).is_mentioned
    await irc.say("hello", chat="group", mention=True)
    hello = await harness.hear("hello")
    assert (hello.is_mentioned, hello.self_id) == (True, f"{nick}__")

    holder.close()
    await irc.until(lambda: any(line.endswith(f" NICK :{nick}\r\n".encode()) for line in irc.lines))
    await irc.say("again", chat="group", mention=True)
    assert (await harness.hear("again")).is_mentioned


async def test_a_line_that_a_silent_connection_swallowed_is_sent_again(irc, start):
    harness = await start(heartbeat=0.5).reaches("up")
    irc.relay.freeze()
    await harness.deliver(f"dm:{irc.user_id}", "hello")
    await irc.hear("hello")


async def test_an_invitation_undoes_a_kick(irc, harness):
    nick = await irc.until(lambda: irc.bot_nick)
    irc.bot_nick = None
    irc.write(f"KICK {irc.channel} {nick}\r\nINVITE {nick} {irc.channel}")
    await irc.until(lambda: irc.bot_nick)


async def test_roles_follow_modes_and_nick_changes(irc, harness):
    await irc.say("as an operator", chat="group")
    assert (await harness.hear("as an operator")).sender.extra == {"role": "admin"}
    irc.write(f"MODE {irc.channel} +lv-o 99 {irc.user_id} {irc.user_id}\r\nNICK {irc.user_id}x")
    await irc.say("with voice", chat="group")
    sender = (await harness.hear("with voice")).sender
    assert (sender.user_id, sender.extra) == (f"{irc.user_id}x", {"role": "member"})


async def test_the_end_of_a_mute_lifts_no_ban_and_a_wildcard_is_no_user(irc, harness):
    await irc.promote()
    for kind in ("mute", "ban", "unmute"):
        await harness.act(f"it:gm:{irc.channel}", kind, user_id=irc.user_id)
    irc.lines.clear()
    await irc.until(lambda: any(b" 474 " in line for line in irc.lines))
    with pytest.raises(RefusedError, match="neither a nick"):
        await harness.act(f"it:gm:{irc.channel}", "ban", user_id="*")


async def test_a_moderated_channel_refuses_with_its_reason(irc, harness):
    await irc.until(lambda: irc.bot_nick)
    irc.write(f"MODE {irc.channel} +m")
    await irc.until(lambda: any(b"+m" in line and b"MODE #" in line for line in irc.lines))
    with pytest.raises(RefusedError, match="Cannot send to channel"):
        await harness.deliver(f"gm:{irc.channel}", "hello")


async def test_tls_verifies_the_server(irc, start):
    secure = {"server": f"127.0.0.1:{irc.ircd.tls_port}", "tls": True}
    with pytest.raises(UnavailableError, match="not trusted"):
        await start(**secure).adapter.check()
    harness = start(**secure, ca_file=str(irc.ircd.ca_file))
    await irc.say("secret")
    await harness.hear("secret")


async def test_plain_text_to_a_tls_port_says_what_to_change(irc, start):
    with pytest.raises(UnavailableError, match="tls = true"):
        await start(server=f"127.0.0.1:{irc.ircd.tls_port}").adapter.check()


async def test_tls_goes_through_a_proxy(irc, start, stack):
    requests = []

    async def carry(reader, writer):
        while data := await reader.read(2**16):
            writer.write(data)
        writer.close()

    async def tunnel(reader, writer):
        requests.append(await reader.readuntil(b"\r\n\r\n"))
        from_server, to_server = await asyncio.open_connection("127.0.0.1", irc.ircd.tls_port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(carry(reader, to_server), carry(from_server, writer), return_exceptions=True)

    proxy = await asyncio.start_server(tunnel, "127.0.0.1", 0)
    stack.callback(proxy.close)
    address, server = (
        f"http://me:pw@127.0.0.1:{proxy.sockets[0].getsockname()[1]}",
        f"127.0.0.1:{irc.ircd.tls_port}",
    )
    await start(server=server, tls=True, ca_file=str(irc.ircd.ca_file), proxy=address).reaches("up")
    assert requests[0].startswith(f"CONNECT {server} ".encode())
    assert b"Proxy-Authorization: Basic " + base64.b64encode(b"me:pw") in requests[0]


async def test_a_wrong_server_password_stops_the_adapter(start, tmp_path):
    with servers.ngircd(tmp_path, password="sesame") as guarded:
        await start(server=f"127.0.0.1:{guarded.port}", password="sesame").reaches("up")
        harness = start(server=f"127.0.0.1:{guarded.port}", password="wrong", nick="other")
        await harness.running
    assert "Set password" in harness.alerts[0]


async def test_a_server_without_sasl_is_not_used_unauthenticated(start):
    harness = start(sasl_password="sesame")
    await harness.running
    assert "does not offer SASL" in harness.alerts[0]


class ModernServer(Fake):
    """SASL and tags, which ngIRCd lacks."""

    password = "x" * 288  # With the account's name, its base64 fills one chunk exactly.

    async def start(self, stack, request):
        server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        stack.callback(server.close)
        self.settings = {
            "type": "irc",
            "server": f"127.0.0.1:{server.sockets[0].getsockname()[1]}",
            "tls": False,
        }
        self.heard = []

    async def say(self, text):
        self._writer.write(f"{text}\r\n".encode())

    async def _serve(self, reader, writer):
        self._writer, login = writer, ""
        async for raw in reader:
            self.heard.append(line := raw.decode().rstrip())
            match line.split(" ", 2):
                case ["CAP", "LS", _]:
                    await self.say(
                        ":s CAP * LS * :account-tag sasl=PLAIN\r\n:s CAP * LS :server-time chghost"
                    )
                case ["CAP", "REQ", wanted]:
                    await self.say(f":s CAP * ACK {wanted}")
                case ["AUTHENTICATE", "PLAIN"]:
                    await self.say("AUTHENTICATE +")
                case ["AUTHENTICATE", chunk] if len(chunk) == 400:
                    login += chunk
                case ["AUTHENTICATE", chunk]:
                    given = base64.b64decode(login + (chunk if chunk != "+" else "")).decode()
                    await self.say(
                        f":s {903 if given == f'roost{chr(0)}' * 2 + self.password else 904} * :SASL"
                    )
                case ["CAP", "END"]:
                    await self.say(":s 001 roost :Welcome")
                case ["PING", token]:
                    await self.say(f":s PONG s :{token}")
        writer.close()


@pytest.fixture
async def modern(stack, request):
    server = ModernServer()
    await server.start(stack, request)
    return server


async def test_a_wrong_sasl_password_stops_the_adapter(modern, stack):
    harness = Harness(IrcAdapter, modern, stack).launch(sasl_password="wrong")
    await harness.running
    assert "sasl_password" in harness.alerts[0]


async def test_a_nick_does_not_pass_for_an_account(modern, stack):
    harness = await Harness(IrcAdapter, modern, stack).launch(sasl_password=modern.password).reaches("up")
    await modern.say("@account=alice;msgid=m1;time=2026-01-01T00:00:00.000Z :away!u@h PRIVMSG roost :real")
    await modern.say("@bot :alice!u@h PRIVMSG roost :impostor")
    real, impostor = await harness.hear("real"), await harness.hear("impostor")
    assert (real.sender.user_id, real.message_id, real.timestamp) == ("alice", "m1", 1767225600)
    assert (impostor.sender.user_id, impostor.sender.is_bot) == ("~alice", True)
    await harness.deliver("dm:alice", "for you")
    assert "PRIVMSG away :for you" in modern.heard


@pytest.mark.parametrize(
    ("features", "mute"),
    [
        ("CHANMODES=eIbq,k,flj,imnt EXTBAN=$,ajrxz", "+q $a:alice"),
        ("EXTBAN=~,aqT", "+b ~q:~a:alice"),
        ("EXTBAN=,Rm ACCOUNTEXTBAN=account,R", "+b m:account:alice"),
    ],
)
async def test_members_are_accounts_and_a_mute_is_the_servers_own_kind(modern, stack, features, mute):
    harness = await Harness(IrcAdapter, modern, stack).launch(sasl_password=modern.password).reaches("up")
    await modern.say(f":s 005 roost WHOX {features} :are supported\r\n:roost!u@h JOIN #a")
    await modern.say(":s 353 roost = #a :@roost away alice\r\n:s 354 roost #a away alice")
    await modern.say("@account=bob :b!u@h JOIN #a\r\n:b!u@h ACCOUNT *\r\n:b!u@h QUIT :bye")
    assert (await harness.event("member_joined")).sender.user_id == "bob"
    assert (await harness.event("member_left")).sender.user_id == "~b"
    members = await harness.adapter.list_members(Session("it", "gm", "#a"))
    assert [member.user_id for member in members] == ["~roost", "alice", "~alice"]
    for kind in ("mute", "kick"):
        await harness.act("it:gm:#a", kind, user_id="alice")
    assert {"WHO #a %cna", f"MODE #a {mute}", "KICK #a away away"} <= set(modern.heard)


@pytest.mark.parametrize(
    "settings",
    [{"nick": "two words"}, {"channels": ["roost"]}, {"password": "a\r\nQUIT"}, {"sasl_username": "a"}],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValidationError, match=next(iter(settings))):
        IrcAdapter.Settings(type="irc", server="127.0.0.1:6697", **settings)
