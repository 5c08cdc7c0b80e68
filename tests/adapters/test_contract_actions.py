"""What an adapter must do for each event and action that it `supports`, in the group of its fake."""

import pytest

from core.adapter import RefusedError
from core.chat import Buttons, MessageChain, Reply
from core.loader.adapter_types import adapter_class
from tests.adapters.contract import on_fakes
from tests.adapters.harness import Harness

pytestmark = pytest.mark.timeout(600)  # The first run installs the servers.


class Room:
    """The group, in which the user has said one thing."""

    def __init__(self, harness) -> None:
        self.harness, self.fake, self.adapter = harness, harness.fake, harness.adapter

    async def open(self):
        self.said = await self.say("first words")
        self.session = self.said.session_on("it")
        return self

    async def say(self, text, **how):
        await self.fake.say(text, chat=self.fake.room, mention=not self.fake.hears_all, **how)
        return await self.fake.until(
            lambda: next((m for m in self.harness.received if text in m.chain.plain_text), None)
        )

    async def post(self, text, *more):
        await self.harness.send(self.session.sid, text, *more, is_answer=False, key=text)
        return await self.fake.hear(text)

    async def act(self, kind, **fields):
        await self.harness.act(self.session.sid, kind, **fields)

    async def event(self, kind, number=1):
        event = await self.harness.event(kind, number)
        assert event.is_notice
        assert event.session_on("it").sid == self.session.sid
        return event


@pytest.fixture
async def room_with(platform, stack, tmp_path):
    """Gives the room, or skips the test if the adapter lacks one of the capabilities."""

    async def room_with(*capabilities, promoted=True):
        harness = Harness(await adapter_class(tmp_path, "it", platform.settings["type"]), platform, stack)
        await harness.start(**platform.opt_in)
        if missing := set(capabilities) - set(harness.adapter.supports):
            pytest.skip(f"no {', '.join(missing)}")
        room = await Room(harness).open()
        if promoted:
            await platform.promote()
        return room

    return room_with


in_groups = on_fakes("groups")


@in_groups
async def test_leaving_and_joining_are_reported_with_a_name(room_with):
    room = await room_with("member_left", "member_joined")
    await room.fake.leave()
    assert (await room.event("member_left")).sender.user_id == room.fake.user_id
    await room.fake.join()
    newcomer = (await room.event("member_joined")).sender
    assert newcomer.user_id == room.fake.user_id
    assert room.fake.user_name.lower() in newcomer.nickname.lower()


@in_groups
async def test_each_edit_is_reported_and_is_no_new_message(room_with):
    room = await room_with("message_edited")
    for number, text in enumerate(["second thoughts", "third thoughts"], 1):
        await room.fake.edit(room.said.message_id, text)
        event = await room.event("message_edited", number)
        assert (event.message_id, event.sender.user_id) == (room.said.message_id, room.fake.user_id)
        assert event.chain.plain_text == text
    first = await room.event("message_edited")
    assert not event.occurrence.id or event.occurrence.id != first.occurrence.id
    assert [m for m in room.harness.received if not m.is_notice and "thoughts" in m.chain.plain_text] == []


@in_groups
async def test_a_deletion_is_reported(room_with):
    room = await room_with("message_deleted")
    await room.fake.withdraw(room.said.message_id)
    assert (await room.event("message_deleted")).message_id == room.said.message_id


@in_groups
async def test_a_reaction_and_its_removal_are_reported(room_with):
    room = await room_with("reaction")
    sent = await room.post("vote here")
    for number, removed in enumerate([False, True], 1):
        await room.fake.react(sent, "👍", removed=removed)
        event = await room.event("reaction", number)
        assert (event.message_id, event.sender.user_id) == (sent.id, room.fake.user_id)
        assert (event.occurrence.value, event.occurrence.removed) == ("👍", removed)


@in_groups
async def test_a_press_is_reported_and_acknowledged_also_after_a_restart(room_with):
    room = await room_with("button")
    longest = "是" * 21 + "!"
    sent = await room.post("Tea?", Buttons({longest: "Yes <please>", "no": "No"}))
    assert (sent.text, sent.buttons) == ("Tea?", ["Yes <please>", "No"])
    await room.harness.start(**room.fake.opt_in)
    await room.fake.press(sent, "Yes <please>")
    event = await room.event("button")
    assert (event.message_id, event.sender.user_id) == (sent.id, room.fake.user_id)
    assert event.occurrence.value == longest
    await room.fake.until(lambda: not room.fake.unacknowledged_presses)


@in_groups
async def test_the_most_buttons_fit_and_an_edit_takes_them_away(room_with):
    room = await room_with("button", "edit")
    labels = [f"Choice {number}" for number in range(Buttons.MAX_COUNT)]
    sent = await room.post("Which?", Buttons(labels))
    assert sent.buttons == labels
    await room.act("edit", message_id=sent.id, chain=MessageChain.of("Chosen"))
    assert (await room.fake.hear("Chosen")).buttons == []


@in_groups
async def test_the_bot_edits_its_message(room_with):
    room = await room_with("edit")
    sent = await room.post("Score: 0")
    for _ in range(2):
        await room.act("edit", message_id=sent.id, chain=MessageChain.of("Score: 1 < 2"))
    await room.fake.until(lambda: [each.text for each in room.fake.sent] == ["Score: 1 < 2"])
    with pytest.raises(RefusedError, match="one message"):
        await room.act("edit", message_id=sent.id, chain=MessageChain.of("long " * 20_000))


@in_groups
async def test_the_bot_deletes_a_message_and_doing_so_again_is_no_error(room_with):
    room = await room_with("delete")
    sent = await room.post("Oops")
    for _ in range(2):
        await room.act("delete", message_id=sent.id)
    await room.fake.until(lambda: not room.fake.sent)
    if room.fake.deletes_others:
        for _ in range(2):
            await room.act("delete", message_id=room.said.message_id, user_id=room.fake.user_id)
        await room.fake.until(lambda: room.said.message_id in room.fake.deleted)


@in_groups
async def test_the_bot_reacts_and_doing_so_again_is_no_error(room_with):
    room = await room_with("react")
    for _ in range(2):
        await room.act("react", message_id=room.said.message_id, user_id=room.fake.user_id, emoji="👍")
    await room.fake.until(lambda: (room.said.message_id, "👍") in room.fake.reactions)


@in_groups
async def test_the_bot_mutes_and_unmutes(room_with):
    room = await room_with("mute", "unmute")
    await room.act("mute", user_id=room.fake.user_id, seconds=600)
    await room.fake.until(lambda: room.fake.is_muted)
    await room.act("unmute", user_id=room.fake.user_id)
    await room.fake.until(lambda: not room.fake.is_muted)


@in_groups
async def test_a_kick_is_no_ban(room_with):
    room = await room_with("kick")
    await room.act("kick", user_id=room.fake.user_id, reason="spam\nand 更多")
    await room.fake.until(lambda: not room.fake.is_in_group and not room.fake.is_banned)


@in_groups
async def test_the_bot_bans_and_unbans(room_with):
    room = await room_with("ban")
    await room.act("ban", user_id=room.fake.user_id, reason="spam")
    await room.fake.until(lambda: room.fake.is_banned and not room.fake.is_in_group)
    if "unban" in room.adapter.supports:
        await room.act("unban", user_id=room.fake.user_id)
        await room.fake.until(lambda: not room.fake.is_banned)


@on_fakes("groups", "rights")
@pytest.mark.parametrize("kind", ["delete", "mute", "kick", "ban"])
async def test_without_the_right_the_refusal_says_what_the_bot_needs(room_with, kind):
    room = await room_with(kind, promoted=False)
    with pytest.raises(RefusedError, match=r"(?i)admin|permission|operator|power level|scope"):
        await room.act(kind, message_id=room.said.message_id, user_id=room.fake.user_id, seconds=600)
    assert (room.fake.is_in_group, room.fake.is_muted, room.fake.deleted) == (True, False, [])


@in_groups
async def test_a_member_is_looked_up(room_with):
    room = await room_with("members")
    member = await room.adapter.get_member(room.session, room.fake.user_id)
    assert member.user_id == room.fake.user_id
    assert room.fake.user_name.lower() in member.nickname.lower()
    assert await room.adapter.get_member(room.session, room.fake.stranger_id) is None


@in_groups
async def test_the_members_are_listed_unless_the_platform_hides_them(room_with):
    room = await room_with("members")
    if "member_list" not in room.fake.features:
        with pytest.raises(RefusedError, match="list"):
            await room.adapter.list_members(room.session)
        return
    members = await room.adapter.list_members(room.session)
    assert room.fake.user_id in [member.user_id for member in members]


@on_fakes("groups", "replies")
async def test_a_quotation_names_its_author(room_with):
    room = await room_with("members")
    answer = await room.say("are you sure", reply_to=await room.post("Noon it is"))
    [quotation] = [element for element in answer.chain if isinstance(element, Reply)]
    assert quotation.sender_id == room.adapter.self_id
