import asyncio
import os
import shutil
import subprocess

import pytest

from core.builtin.interpreter.settings import InterpreterSettings
from core.builtin.interpreter.verification import violations_in
from core.chat import File, Image
from core.testing import call
from core.workers import Worker
from tests.builtin.planning.scripts import run
from tests.formats.taskweaver_samples import pair

pytestmark = pytest.mark.slow

TOOLS = '''
from core.plugin import BasePlugin, RoostError, register

class Tools(BasePlugin):
    @register.tool("add-up")
    async def add_up(self, rows: list[dict], column: str = "n"):
        """Add up a column."""
        return {"total": sum(row[column] for row in rows)}

    @register.tool(admin=True)
    async def vault(self):
        return "opened with a-key-0123456789abcdef"

    @register.tool
    async def broken(self):
        raise RoostError("out of order")
'''


def media(bot):
    return [each for sent in bot.platform.sent for each in sent.chain if isinstance(each, Image | File)]


async def test_both_plugins_are_off_by_default(bot):
    assert [bot.info(name).state for name in ("interpreter", "planner")] == ["disabled", "disabled"]


async def test_it_gives_output_values_and_tracebacks_and_keeps_state(bot, enable):
    await enable("output_chars = 400")
    assert await run(bot, "total = 6 * 7") == "The code ran, with no output."
    assert await run(bot, "print('a')\n!echo b\ntotal + 1") == "a\nb\n43"
    assert await run(bot, "%matplotlib inline\n'two\\nlines'") == "two\nlines"
    failure = await run(bot, "print('before')\ntotal / 0")
    assert failure.startswith("before\nTraceback")
    assert "total / 0" in failure
    assert failure.endswith("ZeroDivisionError: division by zero")
    assert "SyntaxError" in await run(bot, "def (")
    assert "EOFError" in await run(bot, "input()")
    assert "SystemExit" in await run(bot, "exit()")
    await run(bot, "import sys; sys.stdout.close()")
    long = await run(bot, "print('<' + 'é' * 1_000_000 + '>')")
    assert long == f"<{'é' * 299}\n[... 999603 characters truncated ...]\n{'é' * 98}>"
    assert await run(bot, "total") == "42"


async def test_a_crash_is_reported_and_the_next_call_works(bot, enable):
    await enable()
    crash = await run(bot, "import os; open('.kept', 'w').close(); os._exit(9)")
    assert "crashed (exit code 9)" in crash
    after = await run(bot, "import os; os.listdir()")
    assert after.startswith("['.kept']\n\nNote: this is a new session")
    await bot.private("admin").ask("/reset")
    assert await run(bot, "import os; os.listdir()") == "[]"


async def test_idle_interpreters_end(bot, enable):
    await enable("max_interpreters = 1\n[chats.'test:gm:club'.plugins.interpreter]\nidle_timeout = 1")
    await run(bot, "x = 1")
    assert await run(bot, "'x' in dir()", bot.group()) == "False"
    kernels = bot.plugin("interpreter")._kernels
    assert not kernels["test:dm:admin"].is_running
    await bot.until(lambda: not kernels["test:gm:club"].is_running)
    assert "after 1 s without a call" in await run(bot, "1", bot.group())

    await bot.until(lambda: not kernels["test:gm:club"].is_running)
    old, new = (bot.home / "data/plugin_data/interpreter").iterdir()
    os.utime(old / "last_use", (0, 0))
    await bot.plugin("interpreter").expire()
    assert (old.exists(), new.exists()) == (False, True)


async def test_files_come_from_the_chat_and_go_back(bot, enable):
    await enable()
    group = bot.group()
    bot.platform.files["ref"] = b"n\n1\n2\n"
    await group.say(File.on_platform("test", "ref", name="../../data.csv"), user="bob")
    await group.say(File.on_platform("test", "gone", name="gone.csv"), user="bob")
    await group.replies()
    await bot.restart()
    result = await run(bot, "(pd.read_csv('data.csv') * 2).to_csv('out.csv', index=False)", group)
    assert "['data.csv', 'gone.csv']" in bot.model.last.system
    assert "gone.csv could not be put in the working folder" in result
    assert result.endswith("Sent to the chat: out.csv")
    result = await run(
        bot, "plt.plot([1]); plt.savefig('a.png'); plt.show(); plt.plot([2]); plt.figure();", group
    )
    assert result.endswith("Sent to the chat: a.png\n\nSent to the chat: figure_1.png"), result
    table, *figures = media(bot)
    assert (table.name, await table.to_bytes()) == ("out.csv", b"n\n2\n4\n")
    assert [(type(each), each.name) for each in figures] == [(Image, "a.png"), (Image, "figure_1.png")]
    assert (await figures[1].to_bytes()).startswith(b"\x89PNG")
    code = "pd.DataFrame({'n': [7]}).to_excel('out.xlsx'); int(pd.read_excel('out.xlsx').n[0]) * 6"
    result = await run(bot, code, group)
    assert "42" in result
    assert result.endswith("Sent to the chat: out.xlsx")


async def test_a_chart_draws_chinese(bot, enable):
    fonts = shutil.which("fc-list") and await asyncio.to_thread(
        subprocess.check_output, ["fc-list", ":lang=zh-cn"]
    )
    if not fonts:
        pytest.skip("this machine has no font for Chinese")
    await enable()
    result = await run(bot, "pd.Series([1, 2]).plot(title='销售异常');")
    assert result == "The code ran, with no output.\n\nSent to the chat: figure_1.png"


async def test_tools_are_functions_under_the_callers_permissions(bot, enable):
    await bot.install("tools", TOOLS)
    await enable()
    group = bot.group()
    await group.ask("hello", user="bob")
    assert "run_python" not in f"{bot.model.last.tools} {bot.model.last.text}"
    assert "may not use it" in await run(bot, "1", group, "bob")

    assert await run(bot, "add_up(pd.DataFrame({'n': [1, 2]}))['total']", group) == "3"
    assert "def add_up(rows: DataFrame | list[dict], column: str = 'n'): ..." in bot.model.last.system
    await bot.configure('[providers.scripted]\napi_key = "a-key-0123456789abcdef"')
    opened = await run(bot, "kept = vault; vault().upper()", group)
    assert opened.startswith("OPENED WITH")
    assert "0123456789" not in opened
    assert "ToolError: broken failed: out of order" in await run(bot, "broken()", group)
    assert "do not fit broken()" in await run(bot, "broken(1)", group)

    await bot.configure('[roles.analysts]\nusers = ["test:bob"]\nallow = ["plugin:interpreter"]')
    assert "NameError" in await run(bot, "vault()", group, "bob")
    assert "may not use it" in await run(bot, "kept()", group, "bob")


async def test_a_taskweaver_plugin_is_called_as_its_author_wrote_it(bot, enable):
    body = "return None if name == 'none' else open(name).read() + str([len(each) for each in frames])"
    spec = "parameters: [{name: name}, {name: frames, type: list, required: true}]"
    await enable()
    await bot.install("sample", pair("sample", body, "name, frames", spec))
    code = "open('.a', 'w').write('rows: '); sample('.a', [pd.DataFrame({'n': [1, 2]})])"
    assert await run(bot, code) == "rows: [2]"
    assert not list(bot.home.glob("data/cache/.chats/*/*"))
    assert await run(bot, "sample('none', []) is None") == "It returned nothing.\nTrue"
    code = "from concurrent.futures import *; ThreadPoolExecutor().submit(sample, '.a', []).result()"
    assert await run(bot, code) == "rows: []"
    await run(bot, "%reset -f")
    assert await run(bot, "ToolError.__name__ + pd.__name__") == "ToolErrorpandas"


async def test_code_that_fails_verification_is_not_run(bot, enable):
    await enable('code_verification_on = true\nallowed_modules = ["numpy"]')
    assert (await run(bot, "x = 1\nimport os")).splitlines() == [
        "Error: the code failed verification, and was not run.",
        "line 2: os may not be imported; the allowed modules are numpy",
    ]


@pytest.mark.parametrize(
    ("code", "objection"),
    [
        ("from matplotlib.pyplot import plot\nimport pandas as pd", None),
        ("import pandasx", "line 1: pandasx may not be imported"),
        ("x = 1\nrun = eval", "line 2: eval may not be used"),
        ("np.lib.open('a')", "line 1: open may not be used"),
        ("().__class__", "line 1: __class__ may not be used"),
        ("x = 1\n!ls", "line 2: invalid syntax"),
    ],
)
def test_verification(code, objection):
    found = violations_in(code, InterpreterSettings())
    assert [each[: len(objection or "")] for each in found] == ([objection] if objection else [])


async def test_code_runs_after_a_stop_that_came_while_its_session_was_starting(bot, enable, monkeypatch):
    await enable()
    chat, started = bot.private("admin"), asyncio.Event()

    async def endless_start(worker, start=Worker.start):
        await start(worker)
        started.set()
        await asyncio.Event().wait()

    with monkeypatch.context() as patch:
        patch.setattr(Worker, "start", endless_start)
        bot.model.will(call("run_python", code="1"))
        await chat.say("go")
        await started.wait()
        assert await chat.ask("/stop") == "Stopped."
    assert (await run(bot, "6 * 7")).startswith("42")
