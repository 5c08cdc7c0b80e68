"""Encrypted rooms on the real Synapse. The user's client is matrix-nio, which the adapter does not use."""

import base64
import hmac
import io
import os
import shutil
import subprocess
import sys
from functools import partial, reduce
from operator import xor
from pathlib import Path
from urllib.parse import quote

import nio
import pytest
from Crypto.Cipher import AES
from Crypto.Hash import SHA256
from Crypto.Protocol.KDF import HKDF
from Crypto.PublicKey import ECC
from Crypto.Signature import eddsa
from nio.crypto import GroupSessionStore, decrypt_attachment
from structlog.testing import capture_logs
from vodozemac import Account

from adapters.matrix import MatrixAdapter, sync
from adapters.matrix.homeserver import Homeserver
from core.adapter import RefusedError
from core.chat import File, MediaError, Session
from tests.adapters.fakes.matrix import PASSWORD, FakeMatrix
from tests.adapters.harness import Harness

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]  # The first run installs the server.

ENCRYPTION = {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}


class Person:
    """One device of a user's."""

    def __init__(self, matrix, client):
        self.matrix, self.client = matrix, client

    async def open_room(self, *others):
        invite = [self.matrix.bot_id, *others]
        created = await self.client.room_create(
            is_direct=not others, invite=invite, initial_state=[ENCRYPTION]
        )
        await self.matrix.until(lambda: created.room_id in self.matrix.joined)
        return created.room_id

    async def sync(self):
        # Synapse would answer the same request from its cache.
        await self.client.sync(sync_filter={"presence": {"not_types": [os.urandom(8).hex()]}})

    async def say(self, room, body, **fields):
        await self.sync()
        content = {"msgtype": "m.text", "body": body, **fields}
        sent = await self.client.room_send(room, "m.room.message", content, ignore_unverified_devices=True)
        return sent.event_id

    async def read(self, room, event_id):
        """The content of an event that was encrypted on the homeserver, or None without its key."""
        await self.sync()
        event = await self.matrix.call("GET", f"rooms/{quote(room)}/event/{quote(event_id)}")
        assert event["type"] == "m.room.encrypted"
        try:
            return self.client.decrypt_event(nio.MegolmEvent.from_dict(event)).source["content"]
        except nio.EncryptionError:
            return None


@pytest.fixture
async def matrix(stack, request):
    fake = FakeMatrix()
    await fake.start(stack, request)
    return fake


@pytest.fixture
def start(matrix, stack):
    return lambda **settings: Harness(MatrixAdapter, matrix, stack).launch(**settings)


@pytest.fixture
def log_in(matrix, stack, synapse_port, tmp_path):
    async def log_in(user_id):
        client = nio.AsyncClient(f"http://127.0.0.1:{synapse_port}", user_id, store_path=str(tmp_path))
        stack.push_async_callback(client.close)
        await client.login(PASSWORD)
        await client.keys_upload()
        return Person(matrix, client)

    return log_in


@pytest.fixture
async def alice(matrix, log_in):
    return await log_in(matrix.user_id)


def roost(home, *arguments):
    main = Path(__file__).parents[2] / "main.py"
    subprocess.run([sys.executable, main, "--home", home, *arguments], check=True)


@pytest.mark.both_databases
async def test_a_stranger_claims_the_bot_in_an_encrypted_chat_that_a_backup_keeps(
    matrix, alice, bot, store_url
):
    async def answer(number):
        def answers():
            return [event for event in matrix.events if event["type"] == "m.room.encrypted"][number - 1 :]

        return (await alice.read(room, (await matrix.until(answers))[0]["event_id"]))["body"]

    table = "".join(f'{key} = "{value}"\n' for key, value in matrix.settings.items())
    await bot.configure(f"[adapters.mx]\n{table}")
    room = await alice.open_room()
    [code] = [each.code for each in bot.app.host.claims.codes() if each.adapter == "mx"]
    await alice.say(room, f"/claim {code}")
    assert "You are now an admin" in await answer(1)

    await bot.stop()
    if not store_url:
        roost(bot.home, "backup", bot.home.parent / "all.zip")
        shutil.rmtree(bot.home / "data")
        roost(bot.home, "restore", bot.home.parent / "all.zip")
    await alice.say(room, "/help")
    await bot.start()
    assert "/reset" in await answer(2)
    assert matrix.sent == []


async def test_texts_quotations_edits_and_files_go_both_ways(matrix, alice, start):
    harness = await start().reaches("up")
    room, chat = await alice.open_room(), f"dm:{matrix.user_id}"
    question = await alice.say(room, "秘密 one")
    assert (await harness.hear("秘密 one")).session.sid == f"it:{chat}"
    [answer] = await harness.deliver(chat, "classified")
    assert (await alice.read(room, answer))["body"] == "classified"

    await alice.say(room, "why?", **{"m.relates_to": {"m.in_reply_to": {"event_id": answer}}})
    assert (await harness.hear("why?")).chain[0].message_content == "classified"
    replace = {"rel_type": "m.replace", "event_id": question}
    await alice.say(room, "* two", **{"m.relates_to": replace, "m.new_content": {"body": "two"}})
    assert (await harness.event("message_edited")).chain.plain_text == "two"
    await alice.client.room_redact(room, question)
    assert (await harness.event("message_deleted")).message_id == question

    longest = next(harness.adapter.text_format.pieces("<" + '字"' * 20_000))
    await harness.adapter.edit(Session.parse(f"it:{chat}"), answer, longest)
    await matrix.until(lambda: "m.relates_to" in matrix.events[-1]["content"])
    edit = await alice.read(room, matrix.events[-1]["event_id"])
    assert edit["m.new_content"]["body"] == longest.text

    upload, keys = await alice.client.upload(io.BytesIO(b"hers"), encrypt=True, filesize=4)
    await alice.say(room, "hers.txt", msgtype="m.file", file=keys | {"url": upload.content_uri})
    ref = (await harness.hear("hers.txt")).chain[0].origin[1]
    assert await harness.adapter.download(ref) == b"hers"

    [sent] = await harness.deliver(chat, File(b"classified bytes", "classified.txt"))
    file = (await alice.read(room, sent))["file"]
    stored = (await alice.client.download(file["url"])).body
    assert decrypt_attachment(stored, file["key"]["k"], file["hashes"]["sha256"], file["iv"]) == (
        b"classified bytes"
    )
    assert b"classified" not in matrix.relay.requests
    with pytest.raises(MediaError, match="not the one that was sent"):
        await harness.adapter.download(ref.replace(upload.content_uri, file["url"]))


async def test_a_new_device_reads_on_and_a_member_who_has_left_does_not(matrix, alice, log_in, start):
    harness = await start().reaches("up")
    bob = await log_in((await matrix.register("bob"))[0])
    room = await alice.open_room(bob.client.user_id)
    await bob.client.join(room)
    await harness.event("member_joined")
    [first] = await harness.deliver(f"gm:{room}", "to both")
    assert (await bob.read(room, first))["body"] == "to both"

    phone = await log_in(matrix.user_id)
    await phone.say(room, "from the phone")
    await harness.hear("from the phone")
    [second] = await harness.deliver(f"gm:{room}", "to the phone too")
    assert (await phone.read(room, second))["body"] == "to the phone too"
    assert await phone.read(room, first) is None

    await bob.client.room_leave(room)
    await harness.event("member_left")
    [third] = await harness.deliver(f"gm:{room}", "without bob")
    assert (await alice.read(room, third))["body"] == "without bob"
    assert await bob.read(room, third) is None


async def test_a_device_with_broken_keys_is_left_out(matrix, alice, start):
    harness = await start().reaches("up")
    bob, token = await matrix.register("bob")
    name = (await matrix.call("GET", "account/whoami", token=token))["device_id"]
    broken = {
        "user_id": bob,
        "device_id": name,
        "algorithms": [],
        "keys": {f"{kind}:{name}": encode(bytes(33)) for kind in ("ed25519", "curve25519")},
        "signatures": {bob: {f"ed25519:{name}": encode(bytes(64))}},
    }
    await matrix.call("POST", "keys/upload", {"device_keys": broken}, token=token)
    room = await alice.open_room(bob)
    contents = [{}, {"sender_key": "x", "ciphertext": []}]
    for number, content in enumerate(contents):
        messages = {matrix.bot_id: {"*": content}}
        await matrix.call("PUT", f"sendToDevice/m.room.encrypted/{number}", {"messages": messages})
    assert (await alice.read(room, *await harness.deliver(f"gm:{room}", "hello")))["body"] == "hello"


async def test_a_message_waits_for_a_late_key_and_one_without_a_key_gets_a_notice(
    matrix, alice, start, monkeypatch
):
    harness = await start().reaches("up")
    room = await alice.open_room()
    await alice.say(room, "first")
    olm = alice.client.olm
    olm.rotate_outbound_group_session(room)
    _, keys = olm.share_group_session(room, [matrix.bot_id], ignore_unverified_devices=True)
    olm.outbound_group_sessions[room].shared = True
    late = await alice.say(room, "late")
    await matrix.put(room, {"msgtype": "m.text", "body": "plain"})
    await harness.hear("plain")
    await matrix.call("PUT", "sendToDevice/m.room.encrypted/1", keys)
    await harness.hear("late")
    assert matrix.sent == []

    monkeypatch.setattr(sync, "KEY_WAIT", 0)
    await harness.start()  # What has been decrypted once is still known.
    repeated = (await matrix.call("GET", f"rooms/{quote(room)}/event/{quote(late)}"))["content"]
    for content in (repeated, repeated | {"session_id": "lost"}, {"ciphertext": 7, "session_id": []}):
        await matrix.put(room, content, "m.room.encrypted")
    await matrix.hear("could not decrypt")
    await matrix.say("done")
    await harness.hear("done")
    by_id = {message.message_id: message.chain.plain_text for message in harness.received}
    assert (list(by_id.values()), len(matrix.sent)) == (["first", "plain", "late", "done"], 1)


async def test_a_key_counts_only_if_its_payload_names_the_right_devices(matrix, alice, start, monkeypatch):
    harness = await start().reaches("up")
    room, olm, other = await alice.open_room(), alice.client.olm, encode(bytes(32))
    await alice.say(room, "first")
    own = (await matrix.call("POST", "keys/query", {"device_keys": {matrix.user_id: []}}))["device_keys"]
    own = own[matrix.user_id][alice.client.device_id]
    cases = {
        "sender": {"sender": matrix.bot_id},
        "recipient": {"recipient": matrix.user_id},
        "recipient's key": {"recipient_keys": {"ed25519": other}},
        "sender's key": {"keys": {"ed25519": other}},
        "unsigned device": {"sender_device_keys": own | {"signatures": {}}},
        "signed device": {"sender_device_keys": own},
    }
    to_json = nio.Api.to_json
    for name, change in cases.items():

        def changed(value, change=change):
            return to_json(value | change if value.get("type") == "m.room_key" else value)

        monkeypatch.setattr(nio.Api, "to_json", changed)
        olm.rotate_outbound_group_session(room)
        await alice.say(room, name)
    await harness.hear("signed device")
    assert harness.texts == ["first", "signed device"]


async def test_the_fallback_key_serves_when_the_one_time_keys_have_run_out(matrix, alice, start):
    harness = await start().reaches("up")
    room = await alice.open_room()
    await matrix.say("joined")
    await harness.hear("joined")
    await harness.stop()
    fallback = await use_up_one_time_keys(matrix)
    await alice.say(room, "meanwhile")
    await harness.start()
    await harness.hear("meanwhile")
    await harness.stop()
    assert (await use_up_one_time_keys(matrix))["key"] != fallback["key"]


async def test_after_a_restore_both_sides_agree_on_a_new_session(matrix, alice, log_in, start):
    harness = await start().reaches("up")
    room, chat = await alice.open_room(), f"dm:{matrix.user_id}"
    backup = dict(harness.state)
    await alice.say(room, "one")
    await harness.hear("one")
    await alice.read(room, *await harness.deliver(chat, "two"))
    await harness.stop()

    restored = start()
    restored.state.update(backup)
    await restored.reaches("up")
    assert (await alice.read(room, *await restored.deliver(chat, "three")))["body"] == "three"
    alice.client.invalidate_outbound_session(room)
    await alice.say(room, "four")
    await restored.hear("four")


async def test_a_repeated_first_message_does_not_reset_its_session(matrix, alice, start, monkeypatch):
    """A fallback key can open it again and again, unlike a one-time key."""
    harness = await start().reaches("up")
    room, olm = await alice.open_room(), alice.client.olm
    await matrix.say("joined")
    await harness.hear("joined")
    await harness.stop()
    await use_up_one_time_keys(matrix)
    sent, encrypt = [], olm._olm_encrypt
    monkeypatch.setattr(olm, "_olm_encrypt", lambda *given: sent.append(encrypt(*given)) or sent[-1])
    await alice.say(room, "one")
    await harness.start()
    await harness.hear("one")
    await matrix.call("PUT", "sendToDevice/m.room.encrypted/1", {"messages": {matrix.bot_id: {"*": sent[0]}}})
    await alice.say(room, "two")
    await harness.hear("two")
    [sessions] = [await harness.state.get(key) for key in harness.state if key.startswith("olm ")]
    assert len(sessions) == 1


async def test_a_device_that_has_lost_its_session_gets_the_rooms_key_again(matrix, alice, start):
    harness = await start().reaches("up")
    room, chat, olm = await alice.open_room(), f"dm:{matrix.user_id}", alice.client.olm
    await alice.say(room, "hello")
    await harness.hear("hello")
    [first] = await harness.deliver(chat, "one")
    assert await alice.read(room, first)
    olm.inbound_group_store = GroupSessionStore()

    [device] = olm.device_store.active_user_devices(matrix.bot_id)
    dummy = olm._olm_encrypt(olm.session_store.get(device.curve25519), device, "m.dummy", {})
    await matrix.call("PUT", "sendToDevice/m.room.encrypted/1", {"messages": {matrix.bot_id: {"*": dummy}}})
    await alice.say(room, "again")
    await harness.hear("again")
    assert (await alice.read(room, *await harness.deliver(chat, "two")))["body"] == "two"


async def test_a_device_that_lists_someone_elses_key_does_not_spoil_their_session(matrix, alice, start):
    harness = await start().reaches("up")
    bob, token = await matrix.register("bob")
    name, account = (await matrix.call("GET", "account/whoami", token=token))["device_id"], Account()
    account.generate_one_time_keys(1)

    def signed(value):
        return value | {"signatures": {bob: {f"ed25519:{name}": account.sign(canonical(value)).to_base64()}}}

    keys = {
        f"curve25519:{name}": alice.client.olm.account.identity_keys["curve25519"],
        f"ed25519:{name}": account.ed25519_key.to_base64(),
    }
    [one_time_key] = account.one_time_keys.values()
    upload = {
        "device_keys": signed({"user_id": bob, "device_id": name, "algorithms": [], "keys": keys}),
        "one_time_keys": {"signed_curve25519:1": signed({"key": one_time_key.to_base64()})},
    }
    await matrix.call("POST", "keys/upload", upload, token=token)
    settings = {"invite": [matrix.bot_id], "initial_state": [ENCRYPTION]}
    await matrix.call("POST", "createRoom", settings, token=token)
    room = await alice.open_room()
    await matrix.put(room, {"msgtype": "m.text", "body": "joined"})
    await harness.hear("joined")
    await harness.deliver(f"dm:{bob}", "to bob")
    assert (await alice.read(room, *await harness.deliver(f"dm:{matrix.user_id}", "hi")))["body"] == "hi"


async def test_a_visit_between_two_messages_changes_the_rooms_key(matrix, alice, start):
    async def session_id():
        [sent] = await harness.deliver(f"gm:{room}", "hello")
        return (await matrix.call("GET", f"rooms/{quote(room)}/event/{quote(sent)}"))["content"]["session_id"]

    harness = await start().reaches("up")
    room, (visitor, _) = await alice.open_room(), await matrix.register("bob")
    before = await session_id()
    assert await session_id() == before
    await alice.client.room_invite(room, visitor)
    await alice.client.room_kick(room, visitor)
    await alice.say(room, "gone")
    await harness.hear("gone")
    assert await session_id() != before


async def test_a_relation_counts_only_outside_the_ciphertext(matrix, alice, start):
    harness = await start().reaches("up")
    room = await alice.open_room()
    relation = {"rel_type": "m.thread", "event_id": await alice.say(room, "first")}
    content = {"msgtype": "m.text", "body": "second", "m.relates_to": relation}
    _, encrypted = alice.client.encrypt(room, "m.room.message", content)
    del encrypted["m.relates_to"]
    await matrix.put(room, encrypted, "m.room.encrypted")
    assert not (await harness.hear("second")).session.thread


async def test_keys_are_uploaded_where_a_sync_leaves_out_a_count_of_none(matrix, start, monkeypatch):
    async def without_counts(*arguments, **options):
        answer = await request(*arguments, **options)
        answer.pop("device_one_time_keys_count", None)
        return answer

    request = Homeserver.request
    monkeypatch.setattr(Homeserver, "request", without_counts)
    await start().reaches("up")
    assert "fallback" not in await claim_key(matrix)


async def test_a_home_without_the_keys_never_replaces_them(matrix, start):
    async def devices():
        return (await published(matrix))["device_keys"][matrix.bot_id]

    login = {"access_token": None, "user": matrix.bot_id, "password": PASSWORD}
    for settings in (login, {}):
        await (await start(**settings).reaches("up")).stop()
    before = await devices()
    with capture_logs() as logs:
        await (await start().reaches("up")).stop()
    assert "another client or home" in next(e["reason"] for e in logs if e["event"] == "encryption is off")
    await start(**login).reaches("up")
    after = await devices()
    [new] = after.keys() - before.keys()
    assert (new[:6], {name: after[name] for name in before}) == ("ROOST-", before)


async def test_without_the_extra_an_encrypted_room_is_told_once(matrix, alice, start, monkeypatch):
    monkeypatch.setitem(sys.modules, "vodozemac", None)
    with capture_logs() as logs:
        harness = await start().reaches("up")
    assert any("Install the matrix extra" in entry.get("reason", "") for entry in logs)
    assert 'install "cryptography' in await harness.adapter.check()
    room = await alice.open_room()
    await alice.say(room, "hello")
    await matrix.hear("encryption turned off")
    await matrix.say("plain")
    await harness.hear("plain")
    await harness.start()
    for word in ("one", "two"):
        await alice.say(room, word)
        await matrix.say(word)
        await harness.hear(word)
    await harness.deliver(f"dm:{matrix.user_id}", "answer")
    assert (await matrix.hear("answer")).chat == "private"
    for content in ("classified", File(b"classified", "a.txt")):
        with pytest.raises(RefusedError, match="Install the matrix extra"):
            await harness.deliver(f"gm:{room}", content)
    assert b"classified" not in matrix.relay.requests
    assert matrix.relay.requests.count(b"/send/m.room.message/") == 2


def encode(data):
    return base64.b64encode(data).decode().rstrip("=")


def canonical(value):
    covered = {key: item for key, item in value.items() if key not in ("signatures", "unsigned")}
    return nio.Api.to_canonical_json(covered).encode()


async def published(matrix):
    return await matrix.call("POST", "keys/query", {"device_keys": {matrix.bot_id: []}})


async def claim_key(matrix):
    [device] = (await published(matrix))["device_keys"][matrix.bot_id]
    request = {"one_time_keys": {matrix.bot_id: {device: "signed_curve25519"}}}
    claimed = (await matrix.call("POST", "keys/claim", request))["one_time_keys"]
    return next(iter(claimed[matrix.bot_id][device].values()))


async def use_up_one_time_keys(matrix):
    """Gives the fallback key."""
    while not (key := await claim_key(matrix)).get("fallback"):
        pass
    return key


async def signed_devices(matrix):
    """Those with a chain of signatures from the account's master key, as another user sees them."""

    def is_signed(value, key):
        [(name, public)] = key["keys"].items()
        if signature := value["signatures"][matrix.bot_id].get(name):
            verifier = eddsa.new(eddsa.import_public_key(base64.b64decode(public + "=")), "rfc8032")
            verifier.verify(canonical(value), base64.b64decode(signature + "=="))
        return bool(signature)

    keys = await published(matrix)
    self_signing = keys["self_signing_keys"][matrix.bot_id]
    assert is_signed(self_signing, keys["master_keys"][matrix.bot_id])
    return [
        name for name, each in keys["device_keys"][matrix.bot_id].items() if is_signed(each, self_signing)
    ]


async def test_a_new_account_gets_an_identity_that_signs_the_device(matrix, start):
    harness = await start(access_token=None, user=matrix.bot_id, password=PASSWORD).reaches("up")
    assert await signed_devices(matrix) == ["ROOST"]
    await harness.start()  # The token's device is another.
    assert len(await signed_devices(matrix)) == 2


async def set_up_as_element_does(matrix):
    """An identity, with its self-signing key in secret storage. Gives the recovery key."""
    user, call = matrix.bot_id, partial(matrix.call, token=matrix.bot_token)
    private = {usage: ECC.generate(curve="ed25519") for usage in ("master", "self_signing")}
    public = {usage: encode(key.public_key().export_key(format="raw")) for usage, key in private.items()}
    keys = {
        f"{usage}_key": {"user_id": user, "usage": [usage], "keys": {f"ed25519:{key}": key}}
        for usage, key in public.items()
    }
    signature = eddsa.new(private["master"], "rfc8032").sign(canonical(keys["self_signing_key"]))
    keys["self_signing_key"]["signatures"] = {user: {f"ed25519:{public['master']}": encode(signature)}}
    await call("POST", "keys/device_signing/upload", keys)

    name, secret, iv = "m.cross_signing.self_signing", os.urandom(32), os.urandom(8)
    aes_key, mac_key = HKDF(secret, 32, bytes(32), SHA256, 2, name.encode())
    ciphertext = AES.new(aes_key, AES.MODE_CTR, nonce=iv).encrypt(
        encode(private["self_signing"].seed).encode()
    )
    stored = {
        "iv": iv + bytes(8),
        "ciphertext": ciphertext,
        "mac": hmac.digest(mac_key, ciphertext, "sha256"),
    }
    encrypted = {"key-id": {field: base64.b64encode(data).decode() for field, data in stored.items()}}
    await call("PUT", f"user/{user}/account_data/{name}", {"encrypted": encrypted})
    return recovery_key_of(secret)


def recovery_key_of(secret):
    data = b"\x8b\x01" + secret
    number = int.from_bytes(data + bytes([reduce(xor, data)]))
    alphabet = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
    digits = "".join(alphabet[number // 58**place % 58] for place in reversed(range(48)))
    return " ".join(digits[start : start + 4] for start in range(0, 48, 4))


async def test_an_identity_from_another_client_is_kept_and_signs_with_its_recovery_key(matrix, start):
    recovery_key = await set_up_as_element_does(matrix)
    identity, harness = (await published(matrix))["master_keys"], start()
    for given, advice in [
        (None, "Set recovery_key"),
        (recovery_key[:-4], "mistyped"),
        (recovery_key_of(bytes(32)), "does not open"),
    ]:
        with capture_logs() as logs:
            await harness.start(recovery_key=given)
        assert advice in next(entry["reason"] for entry in logs if "cross-signed" in entry["event"])
    assert await signed_devices(matrix) == []
    await harness.start(recovery_key=recovery_key)
    assert len(await signed_devices(matrix)) == 1
    assert (await published(matrix))["master_keys"] == identity
