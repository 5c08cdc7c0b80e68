"""The docs name all that is public. tests/cli/test_reference.py does the same for the command line."""

import inspect
import json
import re
from importlib import import_module

import pytest

from core.config import Config
from core.plugin import api, records, register
from core.plugin.hooks import HOOKS
from tests.docs.manual import PAGES, bundled_settings, section, words_in_code
from tests.files import ROOT

REFERENCE = "docs/plugin-api.md"
FOR_AUTHORS = PAGES["docs/plugins.md"] + PAGES[REFERENCE]
DOCUMENTED = words_in_code("\n".join(PAGES.values()))
PARTS_OF_THE_CONTEXT = {
    "store": api.KeyValueStore,
    "history": api.History,
    "chats": api.Chats,
    "models": api.Models,
    "tools": api.Tools,
    "plugins": api.Plugins,
    "messages": api.MessageActions,
    "members": api.Members,
    "personas": api.Personas,
    "schedule": api.Schedule,
    "index": records.Index,
    "usage": records.Usage,
    "audit": records.Audit,
}


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def require(names, documented, where):
    if missing := sorted(set(names) - documented):
        pytest.fail(f"Add {', '.join(f'`{name}`' for name in missing)} to {where}.", pytrace=False)


@pytest.mark.parametrize("module", ["plugin", "chat", "llm", "adapter", "workers", "testing"])
def test_every_public_name_is_in_the_guide(module):
    pages = FOR_AUTHORS + (PAGES["docs/adapters.md"] if module == "adapter" else "")
    names = import_module(f"core.{module}").__all__
    require(names, words_in_code(pages), f'the rows of core.{module} under "Other names" in {REFERENCE}')


def test_the_other_names_exist():
    module, gone = "", []
    for named, cell in re.findall(
        r"^\| (?:`(core\.\w+)` )?\| (`.*?) \|", section(REFERENCE, "Other names"), re.M
    ):
        module = named or module
        gone += [
            name for name in re.findall(r"`(\w+)[`(]", cell) if name not in import_module(module).__all__
        ]
    assert not gone, f'Remove {gone} from "Other names" in {REFERENCE}.'


def test_the_hooks_table_has_each_hook_and_no_other():
    table = section(REFERENCE, "Hooks").split("\n### ")[0]
    listed = words_in_code(" ".join(re.findall(r"^\| (.*?) \|", table, re.M)))
    assert listed == set(HOOKS), (
        f'Bring the table under "Hooks" in {REFERENCE} in line with core/plugin/hooks.py.'
    )


def test_every_decorator_and_its_options_are_in_the_guide():
    options = [inspect.signature(getattr(register, name)).parameters for name in ("tool", "command", "job")]
    require(public(register).union(*options), words_in_code(FOR_AUTHORS), f"its section of {REFERENCE}")


async def test_the_context_table_has_each_member_and_no_other(bot):
    members, table = public(bot.plugin("commands").ctx), section(REFERENCE, "The context")
    require(members, words_in_code(table), f'the table under "The context" in {REFERENCE}')
    first_column = " ".join(re.findall(r"^\| (.*?) \|", table, re.M))
    gone = set(re.findall(r"`(?:await )?(\w+)[`(]", first_column)) - members
    assert not gone, f'Remove {gone} from "The context" in {REFERENCE}.'


@pytest.mark.parametrize("part", PARTS_OF_THE_CONTEXT)
def test_each_part_of_the_context_has_its_methods_in_its_rows(part):
    rows = " ".join(re.findall(rf"^\| `(?:await )?{part}[`.].*", section(REFERENCE, "The context"), re.M))
    require(public(PARTS_OF_THE_CONTEXT[part]), words_in_code(rows), f"the rows of `{part}` in {REFERENCE}")


def keys_in(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
    if isinstance(schema, dict | list):
        for inner in schema.values() if isinstance(schema, dict) else schema:
            yield from keys_in(inner)


def test_every_configuration_key_is_in_the_docs():
    published = json.loads((ROOT / "schemas/config.schema.json").read_text(encoding="utf-8"))
    keys = {*keys_in(published), *keys_in(Config.model_json_schema())}
    require(keys, DOCUMENTED, "the table of settings in docs/configuration.md, or on the feature's page")


def test_every_setting_of_a_bundled_plugin_is_in_the_docs():
    for plugin_id, model in bundled_settings().items():
        require(keys_in(model.model_json_schema()), DOCUMENTED, f"the page of the plugin {plugin_id}")


@pytest.mark.parametrize("table", ["bot", "chat", "limits", "media", "retention", "log", "web"])
def test_the_reference_has_each_setting_with_its_default(table):
    advice = f"Bring the table under [{table}] in docs/configuration.md in line with core/config."
    listed = dict(
        re.findall(r"^\| `(\w+)` \| (.*?) \|", section("docs/configuration.md", f"[{table}]"), re.M)
    )
    defaults = dict(getattr(Config(), table))
    assert listed.keys() == defaults.keys(), advice
    numbers = {key: value for key, value in defaults.items() if type(value) in (int, float)}
    assert {key: float(listed[key].strip("`")) for key in numbers} == numbers, advice


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", re.sub(r"`[^`]*`", "", PAGES[page]))
    broken = [target for target in targets if not ((ROOT / page).parent / target).exists()]
    assert not broken, f"{page} links to {broken}, which do not exist."


def anchors_of(text):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", text, flags=re.S), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_to_sections_find_their_headings(page):
    links = re.findall(
        r"\]\((?!https?:)([^)#\s]*)#([^)\s]+)", re.sub(r"```.*?```", "", PAGES[page], flags=re.S)
    )
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links
        if anchor
        not in anchors_of(((ROOT / page).parent / target if target else ROOT / page).read_text("utf-8"))
    ]
    assert not broken, f"{page} links to {broken}, which are no headings."
