"""Which handlers get a message, and when the model then answers."""

import asyncio

import pytest

from core.chat import At, Member, User

COMMANDS = '''
@filter.command("add", alias={"plus"})
async def add(self, event, a: int, b=1.5):
    """Adds two numbers."""
    yield event.plain_result(f"sum {a + b}")

@filter.command("Kinds")
async def kinds(self, event, a: str = None, flag=False, rest: "GreedyStr" = GreedyStr):
    return event.plain_result(repr((a, flag, rest)))

@filter.command("quiet")
async def quiet(self, event):
    yield "a string is not sent"

@filter.command("mute")
async def mute(self, event):
    event.should_call_llm(True)

@filter.command("crash")
async def crash(self, event):
    raise KeyError("private")

@filter.permission_type(filter.PermissionType.ADMIN)
@filter.command("wipe")
async def wipe(self, event):
    yield event.plain_result("wiped")

@filter.command_group("note", alias={"n"})
def note(self): ...

@note.command("show")
async def show(self, event, title: str):
    """Shows a note."""
    yield event.plain_result(f"note {title}")

@filter.permission_type(filter.PermissionType.ADMIN)
@note.group("all")
def every(self): ...

@every.command("burn")
async def burn(self, event):
    yield event.plain_result("burnt")
'''
GREEDY = "from astrbot.core.star.filter.command import GreedyStr"


async def test_commands_match_and_take_arguments_as_on_astrbot(bot, star):
    await star(COMMANDS, top=GREEDY)
    chat = bot.private()
    for said, answer in {
        "/add 1": "sum 2.5",
        "plus   1 2 surplus": "sum 3.0",
        "/add": "a is missing.\nUsage: /add <a> [b]",
        "/add x": '"x" does not fit a: int.\nUsage: /add <a> [b]',
        "/Kinds 12 YES a  b": "(12, True, 'a b')",
        "/Kinds": "(None, False, '')",
        "/n show x": "note x",
        "/note": "/note show, /n show <title> - Shows a note.",
        "/mute": "",
        "/crash": "/crash failed; the bot's log says why.",
    }.items():
        assert await chat.ask(said) == answer
    assert not bot.model.requests
    for said in ("/kinds", "/added", "/note nothing", "/quiet"):
        assert await chat.ask(said) == f"re: {said}"


async def test_a_group_must_address_the_bot(bot, star):
    await star(COMMANDS, top=GREEDY)
    group = bot.group()
    for unaddressed in (["add 1"], [At("bob"), "/add 1"], ["/unknown command"]):
        await group.say(*unaddressed)
    assert await group.replies() == []
    await group.say("/add 1")
    await group.say(At("bot"), " add 2", mention=True)
    await group.say("/quiet")
    assert [sent.text[:7] for sent in await group.replies()] == ["sum 2.5", "sum 3.5", "re: ali"]


async def test_commands_are_in_help_and_obey_the_rules(bot, star):
    await star(COMMANDS, top=GREEDY)
    alice, admin = bot.private(), bot.private("admin")
    listed = await alice.ask("/help")
    assert "/add, /plus <a> [b] - Adds two numbers." in listed
    assert "/Kinds" in listed
    assert "Kinds" in bot.info("probe").commands
    assert "/wipe" not in listed
    for command, answer in (("/wipe", "wiped"), ("/note all burn", "burnt")):
        assert "Only an admin" in await alice.ask(command)
        assert await admin.ask(command) == answer
    await bot.configure("""
        [roles.helpers]
        users = ["test:alice"]
        allow = ["command:wipe"]
        deny = ["command:add"]
        [chats."test:dm:bob"]
        deny = ["plugin:probe"]
    """)
    assert await alice.ask("wipe") == "wiped"
    assert "Only an admin" in await alice.ask("plus 1")
    assert await bot.private("bob").ask("add 1") == "re: add 1"
    assert "matches no" not in bot.log


async def test_handlers_run_by_priority_across_plugins_until_one_stops(bot, star):
    listener = """
    @filter.regex("^go", priority={})
    async def hear(self, event):
        if event.message_str == "go " + self.name:
            event.stop_event()
        yield event.plain_result(self.name)
        yield event.plain_result("more")
    """
    await star(listener.format(1), "a")
    await star(listener.format(2**63 - 1), "b")
    assert await bot.private().ask("go") == "b_star\nmore\na_star\nmore"
    assert await bot.private().ask("go b_star") == "b_star"


async def test_a_listener_summons_the_model_and_its_failure_silences_nothing(bot, star):
    await star(
        """
        @filter.custom_filter(Says & Short)
        @filter.event_message_type(filter.EventMessageType.GROUP_MESSAGE)
        async def summon(self, event):
            event.is_at_or_wake_command, event.message_str = True, "rewritten"

        @filter.platform_adapter_type(filter.PlatformAdapterType.ALL)
        async def broken(self, event):
            raise ValueError

        @filter.platform_adapter_type(filter.PlatformAdapterType.TELEGRAM | filter.PlatformAdapterType.SLACK)
        async def elsewhere(self, event):
            yield event.plain_result("wrong platform")

        @filter.on_plugin_error()
        async def failed(self, event, plugin, handler, error, text):
            self.heard = plugin, handler, type(error)
        """,
        top="""
        class Says(filter.CustomFilter):
            def filter(self, event, cfg):
                return "owl" in event.message_str
        class Short(filter.CustomFilter):
            def filter(self, event, cfg):
                return len(event.message_str) < 9
        """,
    )
    group = bot.group()
    await group.say("an owl, at length")
    await group.say("an owl")
    assert [sent.text.endswith(": rewritten") for sent in await group.replies()] == [True]
    assert await bot.private().ask("hello") == "re: hello"
    assert "/help" in await bot.private().ask("/help")
    assert bot.plugin("probe").metadata.star_cls.heard == ("probe_star", "broken", ValueError)


SLOW = """
release = None

@filter.command("slow")
async def slow(self, event):
    self.release = asyncio.Event()
    yield event.plain_result("begun")
    await self.release.wait()
    yield event.plain_result("done")
"""


@pytest.mark.slow
async def test_a_slow_handler_holds_up_nothing_and_outlasts_another_plugins_reload(bot, star):
    await bot.configure("[limits]\nhook_timeout = 0.2\ndrain_timeout = 0.1")
    await star("pass", "a")
    slow, chat = await star(SLOW), bot.private()
    await chat.say("/slow")
    await chat.say("hello")
    assert [(await chat.next()).text for _ in range(2)] == ["begun", "re: hello"]
    await star("edited = True", "a")
    slow.release.set()
    assert (await chat.next()).text == "done"
    await chat.say("/slow")
    assert await chat.ask("/stop") == "begun\nStopped."
    assert len(bot.model.requests) == 1


async def test_no_command_is_missed_during_a_reload(bot, star, plugin_files):
    answering = """
    @filter.command("which")
    async def which(self, event):
        yield event.plain_result("{}")

    async def terminate(self):
        self.ending.set()
        await self.may_end.wait()
    """
    await star("pass", "a")
    old = await star(answering.format("old"))
    old.ending, old.may_end = asyncio.Event(), asyncio.Event()
    reloading = asyncio.create_task(bot.install("probe", plugin_files("probe", answering.format("new"))))
    await old.ending.wait()
    await (chat := bot.private()).say("which")
    old.may_end.set()
    await reloading
    assert (await chat.next()).text == "new"


GAME = """
@filter.command("game")
async def game(self, event):
    @session_waiter(timeout=30, record_history_chains=True)
    async def guess(controller, reply):
        if reply.message_str == "seven":
            self.guesses = len(controller.get_history_chains())
            controller.stop()
        else:
            controller.keep(60, reset_timeout=True)
            await reply.send(reply.plain_result("no"))

    yield event.plain_result("guess")
    try:
        await guess(event)
        yield event.plain_result(f"won in {self.guesses}")
    except TimeoutError:
        yield event.plain_result("too late")
"""


async def test_a_waiter_takes_its_chats_messages_until_it_ends(bot, star):
    await star(GAME, top="from astrbot.core.utils.session_waiter import session_waiter")
    chat = bot.private()
    assert await chat.ask("/game") == "guess"
    assert await chat.ask("/game") == "no"
    await bot.clock.elapse(45)
    assert await bot.private("bob").ask("seven") == "re: seven"
    assert await chat.ask("seven") == "won in 2"
    await chat.ask("/game")
    await bot.clock.elapse(31)
    assert (await chat.next()).text == "too late"
    await chat.ask("/game")
    assert await chat.ask("/stop") == "Stopped."
    assert await chat.ask("seven") == "re: seven"


async def test_a_reload_ends_a_wait_at_once(bot, star):
    await bot.configure("[limits]\ndrain_timeout = 600")
    await star(GAME, top="from astrbot.core.utils.session_waiter import session_waiter")
    await (chat := bot.private()).ask("/game")
    await star("pass")
    assert await chat.ask("seven") == "too late\nre: seven"


async def test_a_notice_of_roosts_own_runs_no_command(bot, star):
    await star(COMMANDS, top=GREEDY)
    chat = bot.private("admin")
    await bot.plugin("probe").ctx.chats.prompt(chat.session, User("admin"), "/wipe", "key")
    assert [sent.text for sent in await chat.replies()] == ["re: /wipe"]


async def test_handlers_that_are_defined_twice_late_or_outside_the_class(bot, star):
    twice = """
    @filter.command("twice")
    async def twice(self, event):
        yield event.plain_result("once")
    """
    late = """
    async def initialize(self):
        @filter.command("late")
        async def late(event):
            yield event.plain_result(f"late, {started}")

        self.context.register_commands("", "^old", "", 1, self.old, use_regex=True)

    async def old(self, event):
        return event.plain_result("old")
    """
    outside = """
    started = []
    @filter.on_astrbot_loaded()
    async def loaded():
        started.append(1)
    """
    probe = await star(twice + twice + late, top=outside)
    await bot.until(lambda: type(probe).initialize.__globals__["started"])
    for said, answer in {"twice": "once", "late": "late, [1]", "older": "old"}.items():
        assert await bot.private().ask(said) == answer


async def test_mentions_get_their_names_and_a_lost_picture_ends_no_handler(bot, star):
    await star("""
    @filter.command("hug")
    async def hug(self, event):
        yield event.chain_result([Image.fromFileSystem("no such file.png")])
        yield event.plain_result(event.message_str)
    """)
    group = bot.group()
    bot.platform.members[group.sid]["7"] = Member("7", "Bo")
    assert await group.ask("/hug", At("7")) == "hug @Bo(7)"


async def test_a_wait_inside_another_takes_the_next_message(bot, star):
    await star(
        """
        @filter.command("order")
        async def order(self, event):
            @session_waiter()
            async def dish(outer, first):
                @session_waiter()
                async def size(inner, second):
                    await second.send(second.plain_result(f"{second.message_str} {first.message_str}"))
                    inner.stop()

                await first.send(first.plain_result("size?"))
                await size(first)
                outer.stop()

            yield event.plain_result("dish?")
            await dish(event)
        """,
        top="from astrbot.core.utils.session_waiter import session_waiter",
    )
    answers = [await bot.private().ask(text) for text in ("/order", "soup", "large", "thanks")]
    assert answers == ["dish?", "size?", "large soup", "re: thanks"]
