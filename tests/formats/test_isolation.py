"""Native plugins with requirements: in the host's process, or in one of their own."""

import os
import sys
import tempfile
import textwrap
from pathlib import Path
from zipfile import ZipFile

import pytest

from core.chat import Image
from core.testing import call
from tests.wheels import make_wheel, use_local_index

pytestmark = pytest.mark.slow

IMPORTS = """
import asyncio, os
from typing import Literal
from pydantic import BaseModel
from core.chat import Image, MessageChain
from core.llm import BaseTool, Prompt, ToolResult
from core.plugin import BasePlugin, on, register

class Point(BaseModel):
    x: int
"""
WHICH = """
    import os, {module}
    from core.plugin import BasePlugin, register

    class Which(BasePlugin):
        @register.command("{name}")
        async def which(self, event):
            return f"{{{module}.VERSION}} {{'here' if os.getpid() == {pid} else 'apart'}}"
"""


@pytest.fixture(autouse=True)
def wheels(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    wheels = use_local_index(tmp_path, monkeypatch)
    for version in ("1.0", "2.0"):
        make_wheel(wheels, "gravel", version)
    make_wheel(wheels, "path_of_gravel", "1.0", requires="gravel>=2")
    make_wheel(wheels, "heap", "1.0", requires="gravel")
    make_wheel(wheels, "aiohttp", "0.1")
    yield wheels
    for name in ("gravel", "heap"):
        sys.modules.pop(name, None)


async def requiring(bot, name, requirements, module="gravel"):
    main = WHICH.format(name=name, module=module, pid=os.getpid())
    return await bot.install(name, {"main.py": main, "requirements.txt": requirements})


async def isolate(bot, body):
    main = f"{IMPORTS}\nclass Apart(BasePlugin):\n{textwrap.indent(textwrap.dedent(body), '    ')}"
    return await bot.install("apart", {"main.py": main, "manifest.json": '{"isolation": "process"}'})


async def test_plugins_share_the_process_until_their_requirements_clash(bot):
    await requiring(bot, "a", "gravel==1.0  # the old one\nstructlog")
    await requiring(bot, "b", "gravel==2.0")
    await requiring(bot, "c", "path-of-gravel")
    await requiring(bot, "d", "heap")
    await requiring(bot, "e", "aiohttp==0.1", "aiohttp")
    answers = [await bot.private().ask(f"/{name}") for name in "abcde"]
    assert answers == ["1.0 here", "2.0 apart", "2.0 apart", "1.0 here", "0.1 apart"]


async def test_a_restart_needs_no_index(bot, wheels):
    await requiring(bot, "a", "heap")
    wheels.rename(wheels.with_name("gone"))
    sys.path.pop()
    await bot.restart()
    assert await bot.private().ask("/a") == "2.0 here"


async def test_a_change_to_the_hosts_packages_needs_no_index_while_the_old_ones_fit(bot, wheels, tmp_path):
    def host_has(name, version):
        make_wheel(folder := Path(tempfile.mkdtemp(dir=tmp_path)), name, version)
        ZipFile(next(folder.glob("*.whl"))).extractall(folder)
        sys.path.insert(0, str(folder))

    async def restart():
        sys.path[:] = [each for each in sys.path if "envs" not in Path(each).parts]
        await bot.restart()

    host_has("gravel", "1.0")
    await requiring(bot, "a", "heap", "heap")
    await requiring(bot, "b", "path-of-gravel")
    wheels.rename(wheels.with_name("gone"))
    host_has("gravel", "1.5")
    await restart()
    assert [await bot.private().ask(f"/{name}") for name in "ab"] == ["1.0 here", "2.0 apart"]

    next(bot.home.glob("data/envs/*/lib/*/site-packages/heap-1.0.dist-info/METADATA")).write_text(
        "Name: heap\nVersion: 1.0\nRequires-Dist: boulder\n"
    )
    await restart()
    await bot.until(lambda: any(info.error for info in bot.app.host.plugins.infos()))
    assert "could not be installed" in next(i.error for i in bot.app.host.plugins.infos() if i.error)


async def test_a_package_that_cannot_be_had_fails_its_plugin_until_that_is_fixed(bot):
    info = await requiring(bot, "a", "boulder")
    assert info.state == "failed"
    assert "boulder" in info.error
    assert "run: roost plugin require a gravel" in (await requiring(bot, "a", "")).error
    await requiring(bot, "a", "gravel")
    assert await bot.private().ask("/a") == "2.0 here"


async def test_tools_commands_settings_and_the_store(bot):
    await bot.configure("""
        plugins.apart.settings = { unit = "kg" }
        chats."test:dm:bob".plugins.apart = { unit = "lb" }
    """)
    await isolate(
        bot,
        '''
        class Settings(BaseModel):
            unit: str = "g"

        texts = {"total": {"en": "{total} {unit}"}}

        @register.command(aliases=["plus"])
        async def add(self, event, amount: int = 1):
            await self.ctx.store.set("total", total := await self.ctx.store.get("total", 0) + amount)
            await event.reply(f"admin: {self.ctx.is_admin(event)}")
            return self.ctx.text("total", total=total, unit=self.ctx.settings_for(event.session).unit)

        @register.tool()
        async def weigh(self, items: list[str], scale: Literal["big", "small"] | None = None):
            """Weigh some things."""
            return ToolResult(f"{len(items)} {self.settings.unit}", [Image(b"GIF8..")])
        ''',
    )
    assert await bot.private("admin").ask("/add 5") == "admin: True\n5 kg"
    assert await bot.private("bob").ask("/plus") == "admin: False\n6 lb"
    assert "expected a valid integer" in await bot.private().ask("/add much")
    bot.model.will(call("weigh", items=["a", "b"]), call("weigh", items=[], scale="tiny"))
    await bot.private().ask("go")
    weighed, refused = bot.model.last.results
    assert weighed.startswith("2 kg\n\nAttachments")
    assert "'big' or 'small'" in refused
    assert bot.model.last.tools["weigh"]["description"] == "Weigh some things."


async def test_a_tool_takes_types_of_the_plugins_own(bot):
    await isolate(
        bot,
        """
        @register.tool()
        async def place(self, at: Point):
            return f"{type(at).__name__} {at.x}"
        """,
    )
    bot.model.will(call("place", at={"x": 2}), call("place", at={"x": "far"}))
    await bot.private().ask("go")
    placed, refused = bot.model.last.results
    assert placed == "Point 2"
    assert "at.x: 'far' is not of type 'integer'" in refused


async def test_hooks_edit_stop_and_route(bot):
    await isolate(
        bot,
        """
        @on.im_message()
        async def route(self, event):
            if event.text == "spam":
                event.discard(force=True)
                event.stop()
            elif event.text == "psst":
                event.message.chain[0].text = "hello"
                event.trigger()

        @on.llm_request()
        async def prompt(self, event, request):
            request.system_prompt.append(Prompt(f"Speak to {event.messages[0].sender.nickname}."))
            request.tool_set.remove("hidden")

        @on.llm_response()
        async def sign(self, event, response):
            response.text_response += "!"

        @on.after_xml_parse()
        async def more(self, event, messages):
            messages.append(MessageChain.of("bye"))

        @register.tool()
        async def hidden(self): ...
        """,
    )
    assert await bot.private().ask("spam") == ""
    await bot.group().say("psst", raw_message={"$object": 0})
    assert [sent.text.split()[-1] for sent in await bot.group().replies()] == ["hello!", "bye"]
    assert "Speak to alice." in bot.model.last.system
    assert "hidden" not in bot.model.last.tools


async def test_a_hook_reads_and_edits_the_history(bot):
    await isolate(
        bot,
        """
        @on.llm_request()
        async def prompt(self, event, request):
            request.section("memory").content += f"There are {len(request.messages)} messages."
            request.messages = request.messages[-2:]
        """,
    )
    for text in ("one", "two", "three"):
        await bot.private().ask(text)
    said = [message["content"] for message in bot.model.last.messages if message["role"] != "system"]
    assert said[:2] == ["two", "re: two"]
    assert "There are 4 messages." in said[2]


async def test_jobs_tasks_and_pictures(bot):
    await isolate(
        bot,
        """
        async def initialize(self):
            self.task = asyncio.create_task(self.ctx.send("test:dm:bob", "started"))

        @register.job(every=60)
        async def tick(self):
            await self.ctx.send("test:dm:bob", "tick")

        @on.im_message()
        async def measure(self, event):
            await event.reply(str(os.path.getsize(await event.message.chain[0].to_path())))
            event.stop()
        """,
    )
    assert (await bot.private("bob").next()).text == "started"
    bot.clock.advance(60)
    assert (await bot.private("bob").next()).text == "tick"
    assert await bot.private().ask(Image(b"GIF8..")) == "6"


async def test_it_is_initialized_again_after_a_crash_and_terminated_on_removal(bot):
    await isolate(
        bot,
        """
        async def initialize(self):
            self.word = "ready"

        async def terminate(self):
            (self.ctx.get_plugin_data_dir() / "ended").touch()

        @register.command()
        async def state(self, event, crash: bool = False):
            return os._exit(1) if crash else self.word
        """,
    )
    await bot.private().ask("/state yes")
    assert "the worker crashed" in bot.log
    assert await bot.private().ask("/state") == "ready"
    await bot.remove("apart")
    assert (bot.home / "data/plugin_data/apart/ended").exists()


@pytest.mark.parametrize(
    ("body", "what"),
    [
        ("async def initialize(self): self.ctx.models", "ctx.models"),
        ("@register.tag('x', 'y')\nasync def x(self, value): ...", "@register.tag, on x(),"),
        (
            "@on.llm_request()\nasync def x(self, event, request):\n"
            "    request.tool_set.add(type('T', (BaseTool,), {'name': 't'}))",
            "Adding a tool or a tag to a turn",
        ),
    ],
)
async def test_what_is_not_available_says_so(bot, body, what):
    await isolate(bot, body)
    assert await bot.private().ask("hi") == "re: hi"
    assert f"{what} is not available to a plugin that runs in a process of its own" in bot.log


async def test_it_finds_the_data_folder_as_kiraais_plugins_do(bot):
    body = """
        @register.command
        async def where(self, event):
            from core.utils.path_utils import get_data_path
            return str(get_data_path())
    """
    await isolate(bot, body)
    assert await bot.private().ask("/where") == str(bot.home / "data")


async def test_it_sends_as_kiraais_plugins_do(bot):
    await isolate(
        bot,
        """
        @register.command
        async def greet(self, event):
            from core.chat import MessageChain
            chain = MessageChain().text("hello")
            await self.ctx.message_processor.send_message_chain(session=event.session.sid, chain=chain)
        """,
    )
    assert await bot.private().ask("/greet") == "hello"


async def test_a_worker_imports_the_api_without_the_hosts_web_and_settings_packages(bot):
    await isolate(
        bot,
        """
        @register.command
        async def loaded(self, event):
            import sys
            from core.config import ChatSettings, Limits
            return str([name for name in ("aiohttp", "core.config.root") if name in sys.modules])
        """,
    )
    assert await bot.private().ask("/loaded") == "[]"


async def test_a_constraints_file_is_honoured(bot):
    await bot.install("a", {"pins.txt": "gravel<2"})
    await requiring(bot, "a", "-c pins.txt\ngravel")
    assert await bot.private().ask("/a") == "1.0 here"
