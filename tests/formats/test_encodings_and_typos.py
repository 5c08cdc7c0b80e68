"""Each format's files, in the forms in which people save and type them."""

import json

import pytest

from core.formats import Source
from core.formats.requirements import read_requirements
from core.loader.discovery import Discovery
from core.testing import call
from tests.files import write
from tests.wheels import make_wheel, use_local_index

PLUGINS = {
    "native": {
        "main.py": """from core.plugin import BasePlugin, register
class Sample(BasePlugin):
    @register.tool()
    async def native(self):
        "Say it."
        return f"café {self.plugin_cfg['word']} {self.ctx.plugin_id}"
""",
        "manifest.json": '{\n"plugin_id": "thé"\n}\n',
        "schema.json": '{\n"word": {"default": "crème"}\n}\n',
        "requirements.txt": "# déjà\nstructlog\n",
    },
    "taskweaver": {
        "other_name.yaml": "name: weave\ndescription: Dit.\nparameters: []\nconfigurations:\n word: crème\n",
        "weave.py": """from taskweaver.plugin import Plugin, register_plugin
@register_plugin
class Sample(Plugin):
    def __call__(self):
        return "café " + self.config["word"]
""",
    },
    "aworld": {
        "shop_tool.yaml": "word: crème\n",
        "shop.py": """from aworld.core.common import ActionResult
from aworld.core.tool.action import ExecutableAction
from aworld.core.tool.base import ActionFactory, ToolFactory
from aworld.tools.template_tool import TemplateTool
@ToolFactory.register("shop", "A shop")
class Shop(TemplateTool): ...
@ActionFactory.register("say", tool_name="shop")
class Say(ExecutableAction):
    def act(self, action, tool, **kwargs):
        return ActionResult(content="café " + tool.conf.word), None
""",
    },
    "workbench": {
        "sw-config.yaml": "metrics:\n  - source: inner\n    environment:\n      word: crème\n",
        "inner/sw-plugin-config.yaml": 'version: "1.0"\nname: bench\nmetadata:\n  drink: thé\n',
        "inner/metric.py": """import os
class MetricPlugin:
    def evaluate(self, batch):
        return [f"café {os.environ['word']} {os.environ['drink']}"]
""",
    },
    "skill": {"SKILL.md": "---\nname: Crème\ndescription: Thé.\n---\nUn café.\nNoir.\n"},
}
CALLS = {
    "native": "café crème thé",
    "weave": "café crème",
    "shop__say": "café crème",
    "bench": '["café crème thé"]',
    "skill_skill": "Un café.\nNoir.",
}
FORMS = {
    "Notepad": lambda name, text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda name, text: text.replace("\n", "\r\n").encode("utf-16"),
    "coding lines": lambda name, text: (
        f"# coding: gbk\n{text}".encode("gbk") if name.endswith(".py") else text.encode()
    ),
}


@pytest.fixture(autouse=True)
def wheels(tmp_path, monkeypatch):
    make_wheel(use_local_index(tmp_path, monkeypatch), "pydantic", "2.0", lent=True)


def found_in(tmp_path, kind, changes):
    return Discovery(tmp_path).read(write(tmp_path / kind, PLUGINS[kind] | changes))[0]


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
async def test_every_format_gives_the_same_result(bot, form):
    for kind, files in PLUGINS.items():
        write(
            bot.home / "data/plugins" / kind, {name: FORMS[form](name, text) for name, text in files.items()}
        )
    await bot.sync()
    assert [info.error for info in bot.app.host.plugins.infos() if info.error] == []
    bot.model.will(*(call(tool, batch=[["a", "b"]]) if tool == "bench" else call(tool) for tool in CALLS))
    await bot.private().ask("go")
    assert bot.model.last.results == list(CALLS.values())


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["gbk", "cp1252"])
async def test_a_file_in_a_local_encoding_is_named(bot, encoding):
    culprits = [(kind, name) for kind, files in PLUGINS.items() for name in files if "inner/" not in name]
    for number, (kind, name) in enumerate(culprits):
        files = PLUGINS[kind] | {"manifest.json": "{}", name: PLUGINS[kind][name].encode(encoding)}
        write(bot.home / "data/plugins" / f"p{number}", files)
    await bot.sync()
    for number, (_, name) in enumerate(culprits):
        error = bot.log if name == "manifest.json" else bot.info(f"p{number}").error
        assert f"{name}, line " in error
        assert "UTF-8" in error.upper()


@pytest.mark.parametrize(
    ("lines", "advice"),
    [
        ("configurations:\n\tkey: 1", "spaces in the place of tabs"),
        ("code:\xa0weave\nenabled: true", "non-breaking"),
        ("code：weave\nenabled: true", "wide colon"),
        ("examples: Note: none", "in quotes"),
    ],
)
def test_slips_in_yaml_are_named(tmp_path, lines, advice):
    spec = f"name: weave\nparameters: []\n{lines}\n"
    error = found_in(tmp_path, "taskweaver", {"other_name.yaml": spec}).error
    assert "other_name.yaml, line " in error
    assert advice in error


def test_a_lone_carriage_return_ends_a_line(tmp_path):
    found = found_in(tmp_path, "skill", {"SKILL.md": "---\rname: Jam\r---\rBoil it."})
    assert found.manifest.display_name == "Jam"


def test_a_fault_in_a_skills_header_names_the_line_of_the_file(tmp_path):
    error = found_in(tmp_path, "skill", {"SKILL.md": "---\nname: x\n\tlicense: y\n---\n"}).error
    assert "SKILL.md, line 3" in error


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('\n\n{"a": {},}', "line 3: invalid JSON"),
        ('{"a": {},\n}', "Remove the comma"),
        ('{\n// why\n"a": {}}', "Remove the comment"),
        ("{“a”: {}}", "plain double quotes"),
    ],
)
def test_slips_in_json_are_named(tmp_path, text, advice):
    assert advice in found_in(tmp_path, "native", {"schema.json": text}).error


async def test_quoted_defaults_in_a_schema(bot):
    kinds = {"a": ("integer", "3"), "b": ("float", "0.5"), "c": ("integer", "007"), "d": ("switch", "true")}
    schema = {key: {"type": kind, "default": default} for key, (kind, default) in kinds.items()}
    await bot.install("native", {"main.py": PLUGINS["native"]["main.py"], "schema.json": json.dumps(schema)})
    assert bot.plugin("native").plugin_cfg == {"a": 3, "b": 0.5, "c": "007", "d": False}
    assert "Write true or false, without quotes" in bot.log


def test_variables_are_as_they_were_typed(tmp_path):
    listing = "metrics: [{source: inner, environment: {a: 3.10, b: 0123, c: 2024-01-02, d: 12:30}}]"
    found = found_in(tmp_path, "workbench", {"sw-config.yaml": listing})
    assert found.entry.environment == {"a": "3.10", "b": "0123", "c": "2024-01-02", "d": "12:30"}


def test_a_spec_takes_quoted_switches_and_texts_that_look_like_something_else(tmp_path):
    spec = 'name: weave\ndescription: 42\nenabled: "false"\nconfigurations: {n: 3, due: 2024-13-45}\nreturns:'
    manifest = found_in(tmp_path, "taskweaver", {"other_name.yaml": spec}).manifest
    assert (manifest.description, manifest.enabled) == ("42", False)
    assert manifest.defaults == {"n": 3, "due": "2024-13-45"}


def test_requirements_may_name_other_files(tmp_path):
    files = {
        "requirements.txt": "-r requirements-base.txt\r\n-c pins.txt\r\n\tb \\\r\n>=1\t# why\r\n",
        "requirements-base.txt": "a==1\r\n".encode("utf-16"),
    }
    assert read_requirements(Source.read(write(tmp_path, files))) == [
        "a==1",
        f"-c {tmp_path / 'pins.txt'}",
        "b  >=1",
    ]
