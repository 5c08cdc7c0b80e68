"""What is particular to WhatsApp, and that pywa accepts the stand-in."""

import asyncio
import time

import httpx
import pytest
from aiohttp import web

from adapters.whatsapp import WhatsAppAdapter
from core.adapter import MenuCommand, SetupError
from core.chat import Buttons, Image, MessageChain, Session
from tests.adapters.connecting import connect
from tests.adapters.fake import PICTURE
from tests.adapters.fakes import whatsapp as meta
from tests.adapters.fakes.whatsapp import GROUP, HIDDEN_USER, USER, FakeWhatsApp, refusal
from tests.adapters.harness import Harness
from tests.adapters.standin import serve

PRIVATE = f"it:dm:{USER}"


@pytest.fixture
async def harness(stack, request):
    await (fake := FakeWhatsApp()).start(stack, request)
    return await Harness(WhatsAppAdapter, fake, stack).start()


@pytest.fixture
async def whatsapp(bot, stack, request):
    """With a whole bot behind it."""
    await (fake := FakeWhatsApp()).start(stack, request)
    await connect(bot, fake)
    return fake


async def test_pywa_accepts_the_stand_in(stack, request):
    from pywa_async import WhatsApp, errors, types

    await (fake := FakeWhatsApp()).start(stack, request)
    http = await stack.enter_async_context(httpx.AsyncClient(trust_env=False))
    client = WhatsApp(
        meta.PHONE_ID, meta.TOKEN, session=http, server=None, verify_token="word", app_secret=meta.APP_SECRET
    )
    http.base_url = fake.url
    seen = []

    async def note(_, update):
        seen.append(update)

    for kind in ("message", "edited_message", "deleted_message", "callback_button", "callback_selection"):
        getattr(client, f"on_{kind}")(note)
    client.on_message_status(note)

    async def webhook(call):
        body = await call.read()
        refused = await client.webhook_update_validator(body, call.headers["X-Hub-Signature-256"])
        return web.Response(status=(refused or await client.webhook_update_handler(body))[1])

    fake.webhook = await serve(stack, [web.post("/", webhook)])

    await fake.say("look", attachment=PICTURE)
    message = seen.pop()
    assert (message.from_user.wa_id, message.from_user.name, message.caption) == (USER, "Alice", "look")
    assert await client.get_media_bytes((await client.get_media_url(message.image.id)).url) == PICTURE.data
    await client.indicate_typing(message.id)
    await client.send_reaction(USER, emoji="👍", message_id=message.id)
    await client.send_image(USER, PICTURE.data, mime_type="image/png")
    assert (fake.typing, fake.reactions) == (True, [(message.id, "👍")])
    assert fake.sent[-1].attachments[0].data == PICTURE.data

    rows = types.SectionList("Choose", [types.Section("All", [types.SectionRow("Yes", "y")])])
    for buttons in ([types.Button("Yes", "y")], rows):
        sent = await client.send_message(HIDDEN_USER, "Tea?", buttons=buttons)
        await fake.press(fake.sent[-1], "Yes")
        assert (seen[-1].data, seen[-1].reply_to_message.id) == ("y", sent.id)
    await client.send_message(GROUP, "to all")
    await fake.say("why", chat="group", reply_to=fake.sent[-1])
    assert (seen[-1].chat.id, seen[-1].reply_to_message.id) == (GROUP, fake.sent[-1].id)
    await fake.react(fake.sent[0], "👍", removed=True)
    assert seen[-1].reaction.is_removed
    await fake.edit(message.id, "changed")
    assert seen[-1].message.text == "changed"
    await fake.withdraw(message.id)
    assert seen[-1].original_message_id == message.id
    await fake.fail(fake.sent[0], 131047, "Too late")
    assert isinstance(seen[-1].error, errors.ReEngagementMessage)
    fake.token = "another"
    with pytest.raises(errors.ExpiredAccessToken):
        await client.send_message(USER, "hello")


async def test_the_webhook_is_verified_and_takes_only_what_is_signed_and_its_own(whatsapp, bot):
    for token, status in ((meta.VERIFY_TOKEN, 200), ("é", 403)):
        query = {"hub.mode": "subscribe", "hub.verify_token": token, "hub.challenge": "<1158>"}
        async with whatsapp.http.get(whatsapp.webhook, params=query) as answer:
            assert (answer.status, await answer.text() == "<1158>") == (status, status == 200)
            assert answer.content_type == "text/plain"
    item = {"id": "1", "from": USER, "timestamp": int(time.time()), "type": "text", "text": {"body": "hi"}}
    assert await whatsapp.call_webhook(whatsapp.payload(messages=[item]), "another secret") == 403
    assert "Check app_secret" in bot.log
    assert await whatsapp.call_webhook(b"[1") == 400
    await whatsapp.deliver(whatsapp.payload(phone_id="2", messages=[item]))
    await whatsapp.deliver(whatsapp.payload(statuses=[{}], messages=[{"type": "text"}, item | {"id": "2"}]))
    await bot.settle()
    assert [sent.text for sent in whatsapp.sent] == ["re: hi"]


async def test_the_webhook_is_answered_only_after_the_commit(harness):
    harness.may_commit.clear()
    saying = asyncio.create_task(harness.fake.say("hello"))
    await harness.message()
    assert await harness.fake.call_webhook(harness.fake.payload()) == 200
    assert not saying.done()
    harness.may_commit.set()
    await saying


async def test_after_24_hours_a_message_waits_for_the_user(whatsapp, bot):
    await whatsapp.say("long ago", timestamp=str(int(time.time()) - 25 * 3600))
    await bot.settle()
    assert (await bot.app.host.chats.send(Session.parse(PRIVATE), MessageChain.of("Your reminder"))).queued
    assert not whatsapp.calls.to("text")
    await whatsapp.say("back again")
    await whatsapp.hear("re: back again")
    assert whatsapp.sent[-2].text == "Your reminder"


async def test_the_admins_hear_of_a_message_that_failed_afterwards(whatsapp, bot):
    await whatsapp.say("hello")
    await whatsapp.fail(await whatsapp.hear("re: hello"), 131026, "Message undeliverable.")
    assert "Message undeliverable (code 131026)" in (await bot.private("admin").next()).text


async def test_an_answer_outlasts_a_token_that_expires(whatsapp, bot):
    whatsapp.token = "EAA-the-next-token"
    await whatsapp.say("hello")
    assert "system user's token" in (await bot.private("admin").next()).text
    await connect(bot, whatsapp, token=whatsapp.token)
    await whatsapp.hear("re: hello")


async def test_a_reaction_too_finds_out_that_the_token_has_expired(harness):
    harness.fake.token = "EAA-the-next-token"
    reacting = asyncio.create_task(harness.act(PRIVATE, "react", message_id="1", emoji="👍"))
    await harness.fake.until(lambda: harness.connection.state == "failed")
    reacting.cancel()
    assert "system user's token" in harness.alerts[0]


async def test_the_menu_has_no_emoji(harness):
    await harness.adapter.publish_menu([MenuCommand("roll", "🎲 掷 a die ❤️"), MenuCommand("hi", "👋")])
    [menu] = [call["commands"] for call in harness.fake.calls.to(None) if len(call.get("commands", ())) == 2]
    assert [each["command_description"] for each in menu] == ["掷 a die", "hi"]


async def test_a_user_who_hides_their_number_is_answered(whatsapp):
    await whatsapp.say("hello", hidden=True)
    await whatsapp.hear("re: hello")
    assert whatsapp.calls.to("text")[0]["recipient"] == HIDDEN_USER


async def test_buttons_that_do_not_fit_become_lists_and_in_a_group_text(harness):
    fake, labels = harness.fake, [f"Choice {number}" for number in range(Buttons.MAX_COUNT)]
    await fake.say("hello")
    await fake.say("hello", chat="group")
    await harness.send(PRIVATE, "Which?", Buttons(labels))
    assert [label for sent in fake.sent for label in sent.buttons] == labels
    await harness.send(PRIVATE, "long " * 300, Buttons(["A label that is longer than a row's title"]))
    assert [sent.buttons for sent in fake.sent[-2:]] == [[], ["A label that is longer …"]]
    await harness.send(f"it:gm:{GROUP}", "**Tea?**", Buttons(["Yes", "No"]))
    assert fake.sent[-1].text == "*Tea?*\n• Yes\n• No"


async def test_a_picture_that_is_too_large_to_show_goes_as_a_document(harness, tmp_path):
    (tmp_path / "large.png").write_bytes(PICTURE.data + bytes(5 * 10**6))
    await harness.fake.say("hello")
    await harness.send(PRIVATE, Image(tmp_path / "large.png"))
    assert harness.fake.calls.to("document")[0]["document"]["filename"] == "large.png"


async def test_places_contacts_and_unknown_kinds_become_text(harness):
    await harness.fake.report("location", {"latitude": 59.9, "longitude": 10.7, "name": "Oslo"})
    await harness.fake.report(
        "contacts", [{"name": {"formatted_name": "Desk"}, "phones": [{"phone": "+1 555"}]}]
    )
    await harness.fake.report("unsupported", {"type": "poll_creation"})
    assert [message.chain.plain_text for message in harness.received] == [
        "[Location Oslo, 59.9, 10.7]",
        "[Contact Desk, +1 555]",
        "[A message that cannot be read here: poll_creation]",
    ]


async def test_the_check_names_the_number_or_what_is_wrong(harness):
    await harness.fake.until(lambda: harness.fake.menu)
    await harness.stop()
    assert "Roost, +1 555-010-0000" in await harness.adapter.check()
    harness.fake.calls.answer_next(None, refusal(100, "The object does not exist"))
    with pytest.raises(SetupError, match="phone_number_id"):
        await harness.adapter.check()
