import asyncio
import json
import textwrap
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LoopbackServer
from click.testing import CliRunner

from core.chat import File, Image
from core.cli import main
from core.config import load_config
from core.formats import BuildRequest
from core.formats.taskweaver.plugin import run_tests
from core.loader.discovery import Discovery
from core.plugin import on
from core.testing import call
from core.workers import Tables
from tests.chatting import use
from tests.formats.taskweaver_samples import pair
from tests.wheels import make_wheel, use_local_index

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "taskweaver"
LOADS = [{"load": load} for load in (3, 4, 3, 5, 4, 90)]


@pytest.fixture(autouse=True)
def wheels(tmp_path, monkeypatch):
    wheels = use_local_index(tmp_path, monkeypatch)
    make_wheel(wheels, "pebble", "1.0")
    for name in ("numpy", "pandas", "pyarrow"):
        make_wheel(wheels, name, "1.0", lent=True)
    return wheels


COUNT = "self.count = getattr(self, 'count', 0) + 1\nreturn self.count"
TWO_RETURNS = "returns: [{name: result}, {name: description}]"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return ' as it is\\n'", " as it is\n"),
        ("return {'a': [1, None]}, 'fine'", 'result: {"a": [1, null]}\ndescription: fine'),
        ("return None, '404'", "result: null\ndescription: 404"),
        ("return 1, 2, {3}", "[1, 2, [3]]"),
        ("print('no such column')", "It returned nothing.\n\nIt printed:\nno such column"),
        ("return self.ctx.wrap_text_with_delimiter_temporal('now')", "now"),
        ("raise ValueError('bad')", "Error: sample failed: ValueError: bad"),
    ],
)
async def test_return_shapes(bot, body, expected):
    await bot.install("sample", pair("sample", body, spec=TWO_RETURNS))
    assert await use(bot, "sample") == expected


async def test_parameters_are_described_and_matched_by_position_when_names_differ(bot):
    spec = """
        parameters:
          - {name: input_list, type: "List[str]", required: true, description: Words.}
          - {name: first, type: "Optional[int]"}
          - {name: anything, type: SomeClass}
    """
    await bot.install(
        "sample", pair("sample", "return [inputs, first, anything]", "inputs, first=7, anything=0", spec)
    )
    assert await use(bot, "sample", input_list=["a"], anything="x") == '[["a"], 7, "x"]'
    assert bot.model.last.tools["sample"]["parameters"] == {
        "type": "object",
        "properties": {
            "input_list": {"type": "array", "items": {"type": "string"}, "description": "Words."},
            "first": {"type": "integer", "description": ""},
            "anything": {"description": ""},
        },
        "required": ["input_list"],
    }


async def test_settings_override_configurations_and_the_environment_is_read(bot):
    spec = "configurations: {font: plain, size: 1, key: }"
    await bot.install("folder", pair("sample", "return [self.config, self.get_env('X')]", spec=spec))
    await bot.configure("""
        plugins.folder = { settings = { font = "bold" }, environment = { PLUGIN_sample_X = 5 } }
        chats."test:dm:bob".plugins.folder = { size = 2 }
    """)
    assert await use(bot, "sample") == '[{"font": "bold", "size": 1, "key": null}, "5"]'
    assert await use(bot, "sample", "bob") == '[{"font": "bold", "size": 2, "key": null}, "5"]'


async def test_each_chat_has_an_instance_and_hears_when_it_was_lost(bot):
    body = f"if crash: __import__('os')._exit(1)\n{COUNT}"
    await bot.install("sample", pair("sample", body, "crash=False", "parameters: [{name: crash}]"))
    assert [await use(bot, "sample", user) for user in ("alice", "alice", "bob")] == ["1", "2", "1"]
    assert "crashed (exit code 1)" in await use(bot, "sample", "bob", crash=True)
    assert (await use(bot, "sample")).startswith("1\n\nNote: what this tool remembered of this chat was lost")
    assert await use(bot, "sample") == "2"


async def test_a_call_that_hangs_holds_up_no_other_chat(bot):
    body = "if hang: print('hanging'); __import__('time').sleep(600)\nreturn 'quick'"
    await bot.install("sample", pair("sample", body, "hang=False", "parameters: [{name: hang}]"))
    bot.model.will(call("sample", hang=True))
    await bot.private("bob").say("go")
    await bot.until(lambda: "hanging" in bot.log)
    assert await use(bot, "sample") == "quick"
    await bot.plugin("sample").ctx.chats.stop("test:dm:bob")


async def test_loose_pairs_and_folders_of_several_are_separate_plugins(bot):
    off = pair("spare", "return 'on after all'", spec="enabled: false")
    off["spare.py"] = "import pebble\n" + off["spare.py"]
    await bot.install(
        "bundle", pair("one", COUNT) | off | {"alias.yaml": "name: two\ncode: one\ndescription: x\nreturns:"}
    )
    await bot.install(".", pair("loose", "return 'loose'"))
    states = {name: bot.info(name).state for name in ("one", "two", "spare", "loose")}
    assert states == {"one": "running", "two": "running", "spare": "disabled", "loose": "running"}
    assert [await use(bot, name) for name in ("one", "two", "loose")] == ["1", "1", "loose"]
    await bot.configure("plugins.spare = { enabled = true, requirements = ['pebble'] }")
    assert await use(bot, "spare") == "on after all"
    await bot.install("bundle", {"spare.yaml": "name: [", "spare.py": off["spare.py"] + "# edited"})
    assert await use(bot, "one") == "2"


async def test_a_pair_in_a_wrapper_folder_loads_and_required_pins_its_tool(bot):
    files = pair("sample", "return 'found'", spec="required: true")
    await bot.install("unpacked", {f"sample-main/{name}": text for name, text in files.items()})
    assert await use(bot, "sample") == "found"
    assert bot.app.host.plugins.registry.live.tools["sample"].item.pinned


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"sample.yaml": "name: sample\nparameters: [\n"}, "sample.yaml, line 3: invalid YAML"),
        ({"sample.yaml": "name: sample\nparameters: []"}, "sample.yaml: description: Field required"),
        ({"sample.yaml": "name: sample\ndescription: x\ncode: other"}, "other.py, which is missing"),
        ({"sample.py": "import taskweaver.plugin"}, "must mark one class or function with @register_plugin"),
        ({"sample.py": "import taskweaver\ndef ("}, "sample.py, line 2: SyntaxError"),
        ({"sample.py": "import taskweaver\nimport sklearn"}, "run: roost plugin require sample scikit-learn"),
        ({"requirements.txt": "boulder"}, "boulder"),
    ],
)
async def test_a_broken_edit_gives_the_reason_and_the_old_version_serves_on(bot, files, reason):
    await bot.install("sample", pair("sample", "return 'good'"))
    assert reason in (await bot.install("sample", files)).error
    bot.plugin("sample").runner.worker.stop()
    assert await use(bot, "sample") == "good"


async def test_the_command_in_the_error_fixes_a_missing_import(bot, monkeypatch):
    monkeypatch.chdir(bot.home)
    await bot.install("sample", pair("sample", "import pebble\nreturn pebble.VERSION"))
    command = (await use(bot, "sample")).partition("run: roost ")[2].split()

    def roost(*arguments):
        return asyncio.to_thread(CliRunner().invoke, main, ["--home", str(bot.home), *arguments])

    refused = await roost("plugin", "require", "sample", "pebbel")
    assert (refused.exit_code, load_config(bot.home).plugins) == (1, {})
    assert (await roost(*command)).exit_code == 0
    await bot.sync()
    assert await use(bot, "sample") == "1.0"


async def test_numpy_comes_when_it_is_first_needed(bot):
    await bot.install("sample", pair("sample", "return __import__('numpy').arange(3)"))
    assert "installing" not in bot.log
    assert await use(bot, "sample") == "[0, 1, 2]"


async def test_artifacts_reach_the_chat(bot):
    body = """
        self.ctx.add_artifact("notes", "notes.txt", "txt", "héllo")
        with open(self.ctx.create_artifact_path("chart", "chart.png", "image", "A chart")[1], "wb") as file:
            file.write(b"\\x89PNG....")
        return "made"
    """
    await bot.install("sample", pair("sample", body))
    bot.model.will(call("sample"), "done")
    await bot.private().say("go")
    notes, chart, _ = [sent.chain[0] for sent in await bot.private().replies()]
    assert (type(notes), notes.name, await notes.to_bytes()) == (File, "notes.txt", "héllo".encode())
    assert (type(chart), await chart.to_bytes()) == (Image, b"\x89PNG....")
    assert "Sent to the chat: chart.png" in bot.model.last.results[0]


async def test_tables_are_previewed_and_pass_from_one_tool_to_another(bot):
    body = (
        "import pandas\nreturn pandas.DataFrame({'load': [3] * 29 + [90], 'mixed': [1, 'a'] * 15}), 'pulled'"
    )
    await bot.install("pull", pair("pull", body, spec=TWO_RETURNS))
    await bot.install("outliers", EXAMPLE)
    pulled = await use(bot, "pull")
    assert "30 rows, 2 columns" in pulled
    assert "and 20 more rows" in pulled
    handle = pulled.partition("Table ")[2].split()[0]
    assert "1 of 30 rows" in await use(bot, "find_outliers", table=handle, column="load")
    assert "there is no table" in await use(bot, "find_outliers", "bob", table=handle, column="load")
    assert "there is no table" in await use(bot, "find_outliers", table="config.toml", column="load")
    found = await use(bot, "find_outliers", table=LOADS, column="load")
    assert "1 of 6 rows" in found
    sent_file = found.partition("file_path: ")[2].removesuffix(")")
    assert "0 of 1 rows" in await use(bot, "find_outliers", table=sent_file, column="load")


async def test_code_passes_a_table_in_and_gets_one_back(bot):
    import pandas

    from core.workers.child.values import to_frame, to_table

    await bot.install("outliers", EXAMPLE)
    plugin, results = bot.plugin("outliers"), []
    frame = pandas.DataFrame(LOADS).assign(day=pandas.date_range("2024-01-01", periods=6))

    @on.im_batch_message()
    async def call_it(event):
        arguments = Tables(bot.home, event.sid).with_handles({"table": to_table(frame), "column": "load"})
        results.append(await plugin.ctx.tools.call(event, "find_outliers", arguments))

    plugin.ctx.attach(call_it)
    await bot.private().ask("go")
    pandas.testing.assert_frame_equal(to_frame(results[0].value[0]), frame.tail(1), check_freq=False)


async def test_make_api_call(bot):
    async def echo(request):
        return web.Response(text=f"{request.query['q']} {await request.json()}")

    app = web.Application()
    app.router.add_post("/echo", echo)
    async with LoopbackServer(app, host="127.0.0.1") as server:
        body = f"""
            from taskweaver.plugin.utils import make_api_call
            return make_api_call("http://127.0.0.1:{server.port}", path, "POST", None, {{"q": "a&b"}}, [1])
        """
        await bot.install("sample", pair("sample", body, "path", "parameters: [{name: path}]"))
        found, lost = [json.loads(await use(bot, "sample", path=path)) for path in ("/echo", "/none")]
    assert found == {"status": "success", "status_code": 200, "response": "a&b [1]"}
    assert (lost["status"], lost["status_code"]) == ("error", 404)


async def test_plugin_tests_run_only_when_asked(bot):
    files = pair("sample", COUNT)
    files["sample.py"] += textwrap.dedent("""
        from taskweaver.plugin import test_plugin

        @test_plugin(name="starts at one")
        def passes(plugin):
            assert plugin() == 1

        @test_plugin()
        def fails(plugin):
            assert plugin() == 2, "a fresh instance"
    """)
    assert (await bot.install("sample", files)).error is None
    found = Discovery(bot.home).scan(load_config(bot.home))["sample"]
    passed, failed = await run_tests(BuildRequest(bot.home, found.source, found.manifest, found.entry, print))
    assert passed == ("starts at one", None)
    assert failed[0] == "fails"
    assert failed[1].endswith("sample.py, line 16: AssertionError: a fresh instance")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_csv_file_from_a_spreadsheet_is_read_in_its_encoding(tmp_path, encoding):
    (media := tmp_path / "data/media").mkdir(parents=True)
    (media / "a.csv").write_bytes("城市,人口\r\n北京,2189\r\n".encode(encoding))
    assert Tables(tmp_path, "chat").resolve("data/media/a.csv").data.decode() == "城市,人口\n北京,2189\n"


async def test_a_provided_module_is_seen_among_several_in_one_import(bot):
    await bot.install("sample", pair("sample", "import os, numpy\nreturn numpy.ones(1).tolist()"))
    assert "installing numpy" in bot.log


async def test_a_reset_forgets_the_chats_instance_files_and_tables(bot):
    await bot.install("counter", pair("counter", COUNT))
    await bot.install(
        "writer",
        pair("writer", "import pandas\nopen('note', 'w').close()\nreturn pandas.DataFrame({'n': [10**30]})"),
    )
    await bot.install("lister", pair("lister", "import os\nreturn os.listdir()"))
    assert [await use(bot, "counter", user) for user in ("alice", "bob")] == ["1", "1"]
    assert str(10**30) in await use(bot, "writer")
    assert [await use(bot, "lister", user) for user in ("alice", "bob")] == ['["note"]', "[]"]
    await bot.private("alice").ask("/reset")
    assert [await use(bot, "counter", user) for user in ("alice", "bob")] == ["1", "2"]
    assert await use(bot, "lister") == "[]"
    assert not list(bot.home.glob("data/tables/*/*"))


async def test_the_file_path_of_a_file_from_the_chat_can_be_opened(bot):
    body = "return open(paths[0]).read() + paths[1]"
    await bot.install("reader", pair("reader", body, "paths", "parameters: [{name: paths, type: list}]"))
    (bot.home / "data/media").mkdir(exist_ok=True)
    (bot.home / "data/media/a.txt").write_text("hello ")
    assert await use(bot, "reader", paths=["data/media/a.txt", "data/media/no"]) == "hello data/media/no"
