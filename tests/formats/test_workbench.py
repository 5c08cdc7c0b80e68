import json
import os
import sys
import textwrap
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from core.chat import Reply
from core.config import PluginEntry
from core.formats import BuildRequest, Manifest, Source
from core.formats.workbench.dependencies import read_dependencies
from tests.chatting import use
from tests.files import commit
from tests.wheels import make_wheel, use_local_index

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
IMPORTS = "import os\nfrom typing import Literal\nfrom pydantic import Field\n"


@pytest.fixture(autouse=True)
def wheels(tmp_path, monkeypatch):
    wheels = use_local_index(tmp_path, monkeypatch)
    make_wheel(wheels, "pydantic", "2.0", lent=True)
    make_wheel(wheels, "pip", "1.0")
    make_wheel(wheels, "pebble", "1.0")
    make_wheel(wheels, "pebble", "2.0")
    return wheels


def plugin(kind, body, extra="", name="Sample", config="", more=""):
    method = "evaluate(self, batch" if kind == "metric" else "summarize(self, batch, ratio"
    code = f"class {kind.title()}Plugin:\n    def {method}, {extra}):\n"
    code += textwrap.indent(textwrap.dedent(body), " " * 8) + f"\n    {more}\n"
    return {
        "sw-plugin-config.yaml": f'version: "1.0"\nname: "{name}"\n{config}',
        f"{kind}.py": IMPORTS + code,
    }


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


async def test_extra_arguments_are_described_checked_and_filled_in(bot):
    extra = (
        "flag: bool, level: 'Literal[1, 2, 3]' = 2, size: int = Field(..., ge=0, le=10),"
        " schema: str = Field('x', textarea=True)"
    )
    files = plugin("summarizer", "return [[ratio, flag, level, size, schema] for _ in batch]", extra)
    await bot.install("sample", files)
    assert await use(bot, "sample", batch=["a"], flag=True, size=3) == '[[0.2, true, 2, 3, "x"]]'
    schema = bot.model.last.tools["sample"]["parameters"]
    assert schema["required"] == ["batch", "flag", "size"]
    assert schema["properties"]["level"]["enum"] == [1, 2, 3]
    assert schema["properties"]["size"] == {"type": "integer", "minimum": 0, "maximum": 10}
    assert schema["properties"]["schema"] == {"type": "string", "default": "x"}
    for key, value in {"size": 11, "ratio": 1, "colour": "red"}.items():
        refusal = await use(bot, "sample", **{"batch": ["a"], "flag": True, "size": 3, key: value})
        assert refusal.startswith("Error")
        assert key in refusal


async def test_a_folder_may_hold_both_kinds_and_a_package(bot):
    body = (
        "import numpy\nreturn numpy.array([len(a) / len(b) for a, b in batch if isinstance(batch[0], tuple)])"
    )
    files = plugin("metric", body) | plugin("summarizer", "return batch[1:]")
    files["metric/inner.py"] = files.pop("metric.py")
    files["metric/__init__.py"] = "from .inner import MetricPlugin"
    await bot.install("sample", files)
    assert await use(bot, "sample_metric", batch=[["a", "bb"], ["aa", "b"]]) == "[0.5, 2.0]"
    assert await use(bot, "sample_metric", batch=[]) == "[]"
    assert "ZeroDivisionError" in await use(bot, "sample_metric", batch=[["a", ""]])
    assert "1 results for a batch of 2" in await use(bot, "sample_summarizer", batch=["a", "b"])


async def test_chunks_run_side_by_side_and_come_back_in_order(bot):
    await bot.configure("[plugins.sample]\nenvironment = { THREADS = 2, BATCH_SIZE = 2, CACHE_SIZE = 3 }")
    body = "len(batch) == 2 and self.both.wait(20)\nreturn [text + str(len(batch)) for text in batch]"
    await bot.install("sample", plugin("summarizer", body, more="both = __import__('threading').Barrier(2)"))
    assert json.loads(await use(bot, "sample", batch=list("abcde"))) == ["a2", "b2", "c2", "d2", "e1"]
    assert json.loads(await use(bot, "sample", batch=list("ad"))) == ["a1", "d2"]
    assert json.loads(await use(bot, "sample", batch=["d"], ratio=0.5)) == ["d1"]


async def test_a_generic_plugin_needs_its_variable_and_publishes_metadata_alone(bot):
    files = plugin(
        "metric",
        "return [os.environ['type'] + os.environ['fast']]",
        name="Cool ({model})",
        config="metadata: {type: lexical, size: small}",
        more="def metadata(self): return {'size': 'large'}",
    )
    assert 'environment = { model = "..." } under [plugins.cool]' in (await bot.install("cool", files)).error
    await bot.configure('[plugins.cool]\nenvironment = { model = 2, fast = true, door = "opensesame" }')
    info = bot.info("cool")
    assert (info.display_name, info.metadata) == ("Cool (2)", {"type": "lexical", "size": "large"})
    assert await use(bot, "cool_2", batch=[["a", "b"]]) == '["lexicalTrue"]'
    assert bot.model.last.tools["cool_2"]["description"].endswith("(type: lexical; size: large)")


async def test_model_setup_runs_once_for_each_version(bot):
    setup = "import os, summarizer\nopen(os.path.expanduser('~/runs'), 'a').write(os.environ['model'])"
    body = "return [open(os.path.expanduser('~/runs')).read()]"
    files = plugin("summarizer", body, config="metadata: {model: x}")
    info = await bot.install("sample", files | {"model_setup.py": "raise SystemExit('no disk')"})
    assert "model_setup.py failed with exit code 1: no disk" in info.error
    await bot.install("sample", {"model_setup.py": setup})
    await bot.install("sample", {"summarizer.py": files["summarizer.py"] + "# edited"})
    await bot.restart()
    await bot.sync()
    assert await use(bot, "sample", batch=["a"]) == '["x"]'
    await bot.install(
        "sample", {"sw-plugin-config.yaml": files["sw-plugin-config.yaml"].replace("1.0", "1.1")}
    )
    assert await use(bot, "sample", batch=["a"]) == '["xx"]'


@pytest.mark.parametrize(("locked", "installed"), [("1.0", "1.0"), ("0.1", "2.0")])
async def test_a_lock_file_wins_where_it_can_be_installed(bot, locked, installed):
    files = plugin("metric", "import pebble\nreturn [pebble.VERSION]") | {
        "requirements.txt": "boulder",
        "Pipfile": '[packages]\npebble = "*"\n[requires]\npython_version = "3.99"',
        "Pipfile.lock": json.dumps({"default": {"pebble": {"version": f"=={locked}"}}}),
    }
    await bot.install("sample", files)
    assert await use(bot, "sample", batch=[["a", "b"]]) == f'["{installed}"]'
    assert "Python 3.99 is not installed" in bot.log
    assert ("The versions in Pipfile.lock could not be installed" in bot.log) == (locked != installed)


async def test_a_plugin_written_for_pydantic_1_asks_for_it(bot):
    info = await bot.install("sample", plugin("metric", "pass", "word: str = Field('a', regex='a+')"))
    assert "pydantic<2" in info.error  # The tests' index has no such version.


def test_each_form_in_a_pipfile_becomes_a_requirement(tmp_path):
    pipfile = b"""
        [[source]]
        url = "https://pypi.org/simple"
        [[source]]
        url = "https://wheels.example/simple"
        [packages]
        a = "*"
        b = "<4.0"
        c = { version = "==1.*", extras = ["srv"], sys_platform = "== 'linux'" }
        d = { git = "https://git.example/d.git", ref = "v1" }
        e = { path = "vendor/e" }
        [dev-packages]
        f = "*"
        [requires]
        python_full_version = "3.9.2"
    """
    needs = read_dependencies(
        BuildRequest(tmp_path, Source(tmp_path, {"Pipfile": pipfile}), Manifest("x"), PluginEntry(), print)
    )
    assert needs.python == "3.9"
    assert needs.lines == [
        "a",
        "b<4.0",
        "c[srv]==1.* ; (sys_platform == 'linux')",
        "d @ git+https://git.example/d.git@v1",
        "./vendor/e",
        "--extra-index-url https://wheels.example/simple",
        "pydantic",
    ]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"sw-plugin-config.yaml": "name: ["}, "sw-plugin-config.yaml, line 1: invalid YAML"),
        ({"sw-plugin-config.yaml": "name: A\nversion: '1'\ncolour: red"}, "sw-plugin-config.yaml: colour"),
        ({"Pipfile": "[packages"}, "Pipfile is not as pipenv writes it"),
        ({"metric.py": ""}, "metric.py must define a class MetricPlugin with a method evaluate"),
        ({"metric.py": "import os\nos.environ['model']"}, "reads the variable 'model'"),
        (plugin("metric", "pass", "size=1"), "metric.py: evaluate() needs a type annotation for size"),
        (plugin("metric", "pass", "**options"), "cannot take **options"),
        (plugin("metric", "pass", config="metadata: {THREADS: 0}"), "THREADS"),
    ],
)
async def test_a_fault_fails_the_plugin_with_the_file_and_the_reason(bot, files, reason):
    info = await bot.install("sample", plugin("metric", "pass") | files)
    assert info.state == "failed"
    assert reason in info.error


async def test_sw_config_brings_its_entries(bot, tmp_path):
    remote = commit(tmp_path / "far.git", plugin("summarizer", "return ['far']", name="Far"))
    body = "return [os.environ['model'] + os.environ['zone'] + os.environ['api_key']]"
    generic = plugin("metric", body, name="G-{model}") | plugin("summarizer", "pass", name="G-{model}")
    generic["model_setup.py"] = "import os\nassert 'zone' not in os.environ"
    await bot.install("metrics", under("generic", generic) | under("off", plugin("metric", "pass")))
    listing = f"""
        extern_environment: {{zone: top, api_key: very-secret-key}}
        metrics:
          - {{source: ./metrics/generic, environment: {{model: 1}}, extern_environment: {{zone: own}}}}
          - {{source: ./metrics/generic, environment: {{model: l}}}}
          - {{source: ./metrics/off, disabled: true}}
        summarizers:
          - {remote}
    """
    (file := bot.home / "data" / "plugins" / "sw-config.yaml").write_text(textwrap.dedent(listing))
    await bot.sync()
    found = {
        info.plugin_id: (info.state, info.tools) for info in bot.app.host.plugins.infos() if not info.bundled
    }
    assert found == {
        "generic-1": ("running", ["g-1_metric"]),
        "generic-l": ("running", ["g-l_metric"]),
        "off": ("disabled", []),
        "far": ("running", ["far"]),
    }
    file.write_text("metrics: [")
    await bot.sync()
    assert "sw-config.yaml, line 1" in bot.info("generic-1").error
    assert await use(bot, "g-1_metric", batch=[["a", "b"]]) == '["1top********"]'


async def test_a_served_plugin_is_reached_by_url_once_its_server_is_up(bot):
    is_up = False

    async def config(request):
        arguments = {"properties": {"batch": {}, "loud": {"type": "boolean", "title": "Loud"}}}
        metadata = {"model": "m", "door": "opensesame"}
        served = {"name": "Far Away", "type": "summarizer", "metadata": metadata}
        return (
            web.json_response(served | {"validators": {"full": arguments}})
            if is_up
            else web.Response(status=503)
        )

    async def run(request):
        body = await request.json()
        if body.get("loud"):
            problem = {"loc": ["loud"], "msg": "too loud"}
            return web.json_response(
                {"success": False, "error": "VALIDATION", "errors": [problem]}, status=422
            )
        if not body["batch"][0]:
            return web.json_response({"success": False, "error": "USER", "message": "no text"}, status=400)
        return web.json_response({"success": True, "data": [body]})

    app = web.Application()
    app.add_routes([web.get("/far/config", config), web.post("/far/", run)])
    async with TestServer(app) as server:
        await bot.configure(f'[plugins.far]\nurl = "{server.make_url("/far")}"')
        assert "HTTP 503" in bot.info("far").error
        is_up = True
        await bot.until(lambda: bot.info("far").state == "running")
        assert bot.info("far").metadata == {"model": "m"}
        assert json.loads(await use(bot, "far_away", batch=["a"])) == [{"batch": ["a"], "ratio": 0.2}]
        assert (await use(bot, "far_away", batch=["a"], loud=True)).endswith("loud: too loud")
        assert (await use(bot, "far_away", batch=[""])).endswith("no text")
        assert "one result for each" in await use(bot, "far_away", batch=["a", "b"])
    assert "cannot be reached" in await use(bot, "far_away", batch=["a"])


ENGINE = """#!{python}
import os, sys
with open({record!r}, "a") as record:
    print(*sys.argv[1:], file=record)
if sys.argv[1] == "info":
    sys.exit({status})
if sys.argv[1] == "run":
    passed = dict((each[6:], os.environ[each[6:]]) for each in sys.argv if each.startswith("--env="))
    command = sys.argv[sys.argv.index("--entrypoint=python") + 2 :]
    os.execve(sys.executable, [sys.executable, *command], dict(passed, where="inside"))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="containers are not used there")
@pytest.mark.parametrize(("status", "where"), [(0, "inside"), (1, "outside")])
async def test_a_dockerfile_is_used_only_where_an_engine_answers(bot, tmp_path, monkeypatch, status, where):
    """The engines are stand-ins that run the command on this machine."""
    (programs := tmp_path / "bin").mkdir()
    record = tmp_path / "commands"
    for name, code in {"docker": 1, "podman": status}.items():
        (programs / name).write_text(ENGINE.format(python=sys.executable, record=str(record), status=code))
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    await bot.configure('[plugins.sample]\nenvironment = { door = "opensesame" }')
    files = plugin("metric", "return [os.environ.get('where', 'outside') + os.environ['door']]")
    await bot.install("sample", files | {"Dockerfile": "FROM python", "model_setup.py": "pass"})
    assert await use(bot, "sample", batch=[["a", "b"]]) == f'["{where}opensesame"]'
    verbs = [line.split()[0] for line in record.read_text().splitlines()]
    assert verbs == ["info", "info", *([] if status else ["build", "build", "run", "run"])]
    assert "opensesame" not in record.read_text()
    assert ("neither Docker nor Podman" in bot.log) == bool(status)


async def test_summarize_takes_a_text_a_quote_or_the_chat_so_far(bot):
    chat = bot.group()
    assert "/summarize" not in await chat.ask("/help")
    await bot.install("a", plugin("summarizer", "return [topic]", "topic: str", name="Biased"))
    await bot.install("b", plugin("summarizer", "return [[str(ratio), batch[0]]]", name="Echo"))
    assert "/score" not in await chat.ask("/help")
    assert await chat.ask("/summarize") == "There is nothing to summarize yet."
    assert await chat.ask("/summarize x=1 is true") == "0.2 x=1 is true"
    assert await chat.ask("/summarize ratio=0.5 with=echo two\nlines") == "0.5 two\nlines"
    assert await chat.ask('/summarize topic="12 cats" text') == "12 cats"
    assert "biased, echo" in await chat.ask("/summarize with=other text")
    assert "ratio" in await chat.ask("/summarize ratio=2 text")
    assert await chat.ask(Reply("1", "quoted"), "/summarize") == "0.2 quoted"
    bot.model.will("At noon.")
    await chat.ask("When is lunch?")
    await chat.say("I will be late.", user="bob")
    assert await chat.ask("/summarize") == "0.2 alice: When is lunch?\nAt noon.\nbob: I will be late."
    for number in range(50):
        await chat.say(f"Topic {number}", user="bob")
    assert (await chat.ask("/summarize")).count("Topic") == 50
    await chat.ask("/reset", user="admin")
    assert await chat.ask("/summarize") == "There is nothing to summarize yet."
    await bot.remove("b")
    assert await chat.ask("/summarize topic=still text") == "still"
    await bot.remove("a")
    assert "/summarize" not in await chat.ask("/help")


async def test_the_examples_score_and_summarize(bot):
    await bot.install("rouge", EXAMPLES / "rouge")
    await bot.install("textrank", EXAMPLES / "textrank")
    await bot.install("length", plugin("metric", "return [len(batch[0][0])]", name="Length"))
    chat, pair = bot.private(), "the cat sat on the mat | the cat is on the mat"
    assert await chat.ask(f"/score {pair}") == "length: 22\nrouge: 0.8333"
    assert await chat.ask(f"/score variant=2 {pair}") == "rouge: 0.6"
    assert await chat.ask('/score variant=l measure=recall "b a c" "a b c d"') == "rouge: 0.5"
    assert await chat.ask("/score with=len abc\nd") == "length: 3"
    assert "TEXT | REFERENCE" in await chat.ask("/score alone")
    text = (
        "Cracks grew. It rained. The council will repair cracks in a bridge. The council met. A bridge shut."
    )
    assert await chat.ask(f"/summarize {text}") == "The council will repair cracks in a bridge."
