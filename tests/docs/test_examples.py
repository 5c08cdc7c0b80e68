"""Every example in the docs and under examples/ is run, or held to the code."""

import ast
import json
import re
import textwrap
import tomllib
from types import SimpleNamespace
from unittest.mock import create_autospec

import pytest
from jsonschema import Draft7Validator

from adapters.onebot.adapter import OneBotAdapter
from adapters.onebot.client import Client
from core.config.reading import parse_config
from core.loader.discovery import Discovery
from tests.docs.manual import blocks, bundled_settings
from tests.files import ROOT

pytestmark = pytest.mark.slow

PYTHON_RUN_ELSEWHERE = {
    "docs/tutorial.md": "tests/authors/test_tutorial.py",
    "docs/adapters.md": "tests/adapters/test_in_a_bot.py",
}
EXAMPLES_RUN_BY = {
    "antispam": "tests/adapters/test_contract_community.py",
    "aworld": "tests/formats/test_aworld.py",
    "mcp": "tests/formats/mcp/test_real_servers.py",
    "planner": "tests/builtin/planning/test_end_to_end.py",
    "quiz": "tests/adapters/test_contract_community.py",
    "rouge": "tests/formats/test_workbench.py",
    "rss": "tests/adapters/test_contract_community.py",
    "taskweaver": "tests/formats/test_taskweaver.py",
    "textrank": "tests/formats/test_workbench.py",
}
TOO_LARGE_TO_RUN = {"t5"}  # It downloads PyTorch and a model.
CONFIGURATIONS = blocks("toml") + [
    pytest.param(file.parent.name, file.read_text(encoding="utf-8"), id=f"examples/{file.parent.name}")
    for file in sorted(ROOT.glob("examples/*/config.toml"))
]


def is_run_by(test, name):
    return f'"{name}"' in (ROOT / test).read_text(encoding="utf-8")


@pytest.mark.parametrize(("page", "code"), blocks("python"))
async def test_python_examples_run(bot, page, code):
    if page in PYTHON_RUN_ELSEWHERE:
        assert is_run_by(PYTHON_RUN_ELSEWHERE[page], page.removeprefix("docs/"))
    elif "(BasePlugin)" in code or code.startswith("@"):
        if code.startswith("@"):
            code = f"from core.plugin import *\nclass Methods(BasePlugin):\n{textwrap.indent(code, '    ')}"
        assert (await bot.install("example", code)).error is None
    elif test := re.search(r"def (test_\w+)\(roost\)", code):
        await bot.install("dice", ROOT / "data/plugins/dice")
        exec(code, names := {})
        await names[test[1]](bot)
    elif "adapter.get_client()" in code:
        client = create_autospec(Client, instance=True)
        assert callable(OneBotAdapter.get_client)
        names = {"adapter": SimpleNamespace(get_client=lambda: client)}
        await eval(compile(code, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
    else:
        pytest.fail(
            f"Nothing runs this. Make it a plugin or its decorated methods, or add a case in {__file__}."
        )


async def test_the_plugins_in_the_guide_do_what_it_says(bot):
    for number, (page, code) in enumerate(block.values for block in blocks("python")):
        if page == "docs/plugins.md" and "(BasePlugin)" in code:
            await bot.install(f"example{number}", code)
    chat = bot.private()
    assert await chat.ask("/hello") == "Hello, world!"
    assert await chat.ask("HEY") == "No need to shout."
    assert [await chat.ask("/count"), await chat.ask("/count")] == ["1", "2"]
    await chat.ask("hi")
    assert "convert" in bot.model.last.tools
    assert "End with a kind word." in bot.model.last.system


@pytest.mark.parametrize(("page", "code"), CONFIGURATIONS)
def test_toml_examples_are_valid(page, code, tmp_path, monkeypatch):
    tables = tomllib.loads(code)
    if "project" in tables:  # A pyproject.toml.
        return
    for variable in re.findall(r"\$\{(\w+)", code):
        monkeypatch.setenv(variable, "0123456789abcdef")
    # An excerpt may name models whose providers it does not show.
    unshown = set(re.findall(r'"([\w-]+):', code)) - tables.get("providers", {}).keys()
    added = [f"[providers.{name}]" for name in unshown]
    if "webhooks" in tables:  # Their chats must have an adapter.
        added += [f'[adapters.{name}]\ntype = "console"' for name in unshown]
    config = parse_config("\n".join([code, *added]), tmp_path)
    schema = json.loads((ROOT / "schemas/config.schema.json").read_text(encoding="utf-8"))
    Draft7Validator(schema).validate(tables)  # It knows each adapter's settings.
    for plugin_id, model in bundled_settings().items():
        general = config.plugins[plugin_id].settings if plugin_id in config.plugins else {}
        for settings in filter(None, [general, *config.chat_overrides(plugin_id).values()]):
            assert settings.keys() <= model.model_fields.keys()
            model.model_validate(general | settings)


@pytest.mark.parametrize("name", sorted(path.name for path in ROOT.glob("examples/*/")))
def test_each_folder_of_examples_has_a_test(name, tmp_path):
    if name in TOO_LARGE_TO_RUN:
        [found] = Discovery(tmp_path).read(ROOT / "examples" / name)
        assert (found.format.name, found.error) == ("workbench", None)
        for file in found.source.only(lambda file: file.endswith(".py")).files:
            ast.parse(found.source.text(file))
    else:
        assert name in EXAMPLES_RUN_BY, f"Run examples/{name} from a test, and name that in {__file__}."
        assert is_run_by(EXAMPLES_RUN_BY[name], name)
