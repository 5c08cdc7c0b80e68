"""A plugin's folder, its settings, and what Roost lacks."""

import json
import sys
import threading

import pytest

from core.chat import Reply
from core.formats import Source
from core.formats.astrbot.checking import findings_in
from core.formats.astrbot.modules import MODULES
from tests.wheels import make_wheel, use_local_index

SCHEMA = {
    "city": {"type": "string", "default": "Oslo", "description": "City", "options": ["Oslo", "Rome"]},
    "count": {"type": "int"},
    "api_key": {"type": "string"},
    "deep": {"type": "object", "items": {"on": {"type": "bool", "default": True}, "tags": {"type": "list"}}},
}
KEEPING = """
def __init__(self, context, config):
    super().__init__(context)
    self.config, self.folder = config, StarTools.get_data_dir()

@filter.command("count")
async def count(self, event):
    self.config.count += 1
    self.config.save_config()
    await self.put_kv_data("by", [event.get_sender_id()])
    with open(__file__.replace("main.py", "state.yaml"), "w") as file:
        file.write("a: 1")
    yield event.plain_result(self.config["api_key"])
"""


async def test_settings_are_layered_saved_and_shown(bot, star):
    saved = bot.home / "data/config/probe_config.json"
    saved.parent.mkdir(parents=True)
    saved.write_text('{"count": 4, "city": null, "gone": 1, "deep": {"tags": ["a"]}}', "utf-8-sig")
    await bot.configure('[plugins.probe.settings]\napi_key = "sk-from-the-owner"')
    probe = await star(KEEPING, schema=SCHEMA)
    deep = {"on": True, "tags": ["a"]}
    assert probe.config == {"city": "Oslo", "count": 4, "api_key": "sk-from-the-owner", "deep": deep}
    assert probe.folder == bot.home / "data/plugin_data/probe_star"
    assert (bot.info("probe").version, probe.plugin_id) == ("1.10", "tests/probe_star")

    assert await bot.private().ask("count") == "********"
    assert json.loads(saved.read_text("utf-8-sig")) == {
        "city": "Oslo",
        "count": 5,
        "api_key": "",
        "deep": deep,
    }
    await bot.sync()
    assert bot.plugin("probe").metadata.star_cls is probe
    assert await bot.plugin("probe").ctx.store.get("by") == ["alice"]

    form = bot.app.host.plugins.installed["probe"].settings_schema("en")["properties"]
    assert (form["city"]["title"], form["city"]["enum"]) == ("City", ["Oslo", "Rome"])
    assert (form["count"]["default"], form["api_key"]["format"]) == (5, "password")
    assert form["deep"]["properties"]["on"] == {"type": "boolean", "default": True}


async def test_a_plugin_finds_its_own_modules_and_every_module_of_astrbots(bot, star):
    imports = "\n".join(f"import astrbot.{name}" for name in MODULES if name != "api.web")
    top = f"""{imports}
from astrbot.api.all import *
from astrbot import logger
from core.own import A
from data.plugins.probe.core.own import A as B
from .core.own import A as C
assert A is B is C and json and os and callable(register) and astrbot.api.event.filter is filter
"""
    started = """
    started = False

    @filter.on_astrbot_loaded()
    async def start(self):
        self.started = True
        await asyncio.Event().wait()
    """
    probe = await star(
        started, top=top, files={"core/own.py": "class A: ...", "requirements.txt": "astrbot>=4"}
    )
    await bot.until(lambda: probe.started)
    assert [each.star_cls for each in probe.context.get_all_stars()] == [probe]


@pytest.mark.parametrize(
    ("top", "metadata", "error"),
    [
        ("import astrbot.core.pipeline.stage", "", "Roost does not provide astrbot.core.pipeline."),
        ("from astrbot.core import db_helper", "", "Roost does not provide astrbot.core.db_helper."),
        (
            "from astrbot.api.platform import *\nregister_platform_adapter('x')",
            "",
            "platforms of a plugin's own",
        ),
        ("", "astrbot_version: '>=5'", 'asks for ">=5", and Roost presents 4.'),
    ],
)
async def test_what_is_lacking_is_named(bot, plugin_files, top, metadata, error):
    info = await bot.install("probe", plugin_files("probe", "pass", top, files={"metadata.yaml": metadata}))
    assert error in info.error


def test_check_tells_what_is_out_of_reach(tmp_path):
    code = b"""
from astrbot.api.star import Star
from astrbot.core.pipeline.stage import Stage
class Main(Star): self.context.kb_manager, self.context.persona_manager.get_persona
"""
    source = Source(tmp_path, {"main.py": code, "helper.py": b"self.context.of_its_own"})
    assert [each.text.partition(" See ")[0] for each in findings_in(source)] == [
        "Roost lacks astrbot.core.pipeline.stage.Stage (main.py, line 3). That part of the plugin is out of"
        " reach: it works on AstrBot's own pipeline.",
        "Roost lacks context.kb_manager (main.py, line 4).",
    ]


async def test_a_pin_that_clashes_gives_way(bot, star):
    await star("pass", files={"requirements.txt": "pillow==1.0"})
    assert "it needs pillow==1.0" in bot.log


@pytest.mark.parametrize("code", ["import heavy_library", "try: import heavy_library\nexcept ImportError: 0"])
async def test_a_library_that_any_file_imports_is_imported_off_the_loop(star, tmp_path, monkeypatch, code):
    (tmp_path / "heavy_library.py").write_text("import threading\nthread = threading.current_thread()")
    monkeypatch.syspath_prepend(tmp_path)
    await star("pass", top="from . import inner", files={"inner.py": code})
    assert sys.modules.pop("heavy_library").thread is not threading.current_thread()


async def test_a_plugin_sends_anywhere_and_hands_in_a_message(bot, star):
    await star(
        """
        @filter.command("relay")
        async def relay(self, event):
            text = await extract_quoted_message_text(event)
            assert not await self.context.send_message("gone:GroupMessage:1", MessageChain().message(text))
            await StarTools.send_message("test:GroupMessage:club", MessageChain().message(text))
            again = copy.copy(event)
            again.message_obj.message, again.message_str = [Plain("hello")], "hello"
            self.context.get_event_queue().put_nowait(again)
            event.stop_event()
        """,
        top="import copy\nfrom astrbot.core.utils.quoted_message import extract_quoted_message_text",
    )
    await (chat := bot.private()).say(Reply("1", "quoted"), "relay")
    assert (await bot.group().next()).text == "quoted"
    assert (await chat.next()).text == "re: hello"


async def test_shared_values_and_tests_for_other_platforms(bot, star):
    await star(
        """
        @filter.command("go")
        async def go(self, event):
            await sp.session_put(event.unified_msg_origin, "a/b", 0)
            await sp.global_put("gone", 1)
            await sp.global_remove("gone")
            sp.put("old", [2])
            kept = [(each.scope_id, each.key, each.value["val"]) for each in await sp.session_get(None)]
            others = await sp.global_get("gone", 3), await sp.get_async("unknown", "unknown", "old")
            yield event.plain_result(f"{kept} {others} {isinstance(event, TelegramPlatformEvent)}")

        @filter.command("sound")
        async def sound(self, event):
            record = Record.fromBase64(base64.b64encode(b"RIFF0000WAVEfmt 0000").decode())
            yield event.plain_result((await record.convert_to_file_path())[-4:])
        """,
        top="""
        from astrbot.api import sp
        from astrbot.core.platform.sources.telegram.tg_event import TelegramPlatformEvent
        """,
    )
    assert await bot.private().ask("/go") == "[('test:FriendMessage:alice', 'a/b', 0)] (3, [2]) False"
    assert await bot.private().ask("/sound") == ".wav"


@pytest.mark.slow
async def test_a_package_that_cannot_be_had_costs_no_other_that_astrbot_ships(star, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("core.formats.astrbot.needs.SHIPPED", {"sand", "shingle"})
    make_wheel(use_local_index(tmp_path, monkeypatch), "shingle", "1.0")
    await star("def later(self):\n    import sand", top="import shingle")
    assert sys.modules.pop("shingle").VERSION == "1.0"
