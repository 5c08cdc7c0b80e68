import json
import subprocess
import sys
from importlib import import_module

import pytest

from core.formats import Source
from core.formats.kira.aliases import install_aliases
from core.formats.kira.checking import findings_in
from core.formats.requirements import used_packages
from tests.wheels import make_wheel, use_local_index

EMPTY = "from core.plugin import BasePlugin\nclass P(BasePlugin): ...\n"

PATHS = {
    "core.plugin": "BasePlugin on Priority logger register register_tool PluginContext PluginPage PageMenu"
    " get_logger EventType PluginManager PluginInfo",
    "core.chat.message_elements": "Text Image Record At Reply Sticker File Forward Video Notice"
    " BaseMessageElement Emoji Poke Json ElementType",
    "core.chat.message_utils": "KiraMessageBatchEvent KiraMessageEvent MessageChain KiraIMMessage"
    " KiraIMSentResult KiraStepResult KiraFinalResult KiraExceptionEvent KiraCustomEvent KiraCommentEvent",
    "core.provider": "LLMRequest LLMResponse LLMModelClient ToolResult EmbeddingModelClient ProviderAPIError"
    " ModelType ModelInfo LLMStreamChunk ProviderManager",
    "core.provider.provider": "LLMModelClient ModelType",
    "core.chat": "MessageChain KiraMessageBatchEvent Session User Group KiraCommentEvent",
    "core.logging_manager": "get_logger",
    "core.utils.path_utils": "get_data_path get_config_path get_root_path",
    "core.prompt_manager": "Prompt",
    "core.utils.tool_utils": "BaseTool",
    "core.agent.message": "OpenAIMessage",
    "core.utils.common_utils": "desc_img",
    "core.agent.tool": "ToolResult ToolSet",
    "core.chat.session": "Session User Group",
    "core.adapter": "IMAdapter",
    "core.adapter.adapter_utils": "IMAdapter",
    "core.provider.llm_model": "LLMRequest DYNAMIC_PROMPT_NAMES",
    "core.persona": "PersonaManager",
    "core.persona.model": "PersonaInfo",
    "core.adapter.adapter_info": "AdapterInfo",
    "core.agent.agent_executor": "AgentExecutor AgentExecutionContext",
    "core.plugin.plugin_handlers": "event_handler_reg EventType Priority",
    "core.plugin.plugin_registry": "_plugin_components register",
    "core.tag": "BaseTag TagSet RootTagAction tag_registry",
}


def test_every_import_path_leads_to_one_object_for_a_name():
    install_aliases()
    seen = {}
    for module, names in PATHS.items():
        for name in names.split():
            found = getattr(import_module(module), name)
            assert seen.setdefault(name, found) is found, f"{module}.{name}"


@pytest.mark.slow
def test_the_usual_imports_load_no_view_and_no_fastapi():
    code = """
import sys, core.app
from core.formats.kira.aliases import install_aliases
install_aliases()
from core.chat.message_elements import *
from core.chat.message_utils import KiraMessageEvent
from core.utils.path_utils import get_data_path
assert Text
print(*sorted(name for name in sys.modules if name.startswith(("core.formats.kira.", "fastapi"))))
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.rpartition(".")[2] for name in loaded} <= {
        "aliases",
        "context",
        "files",
        "lacking",
        "needs",
        "paths",
    }


async def test_saved_settings_lie_between_the_schema_and_config_toml(bot):
    saved = bot.home / "data/config/plugins/天气（新）.json"
    saved.parent.mkdir(parents=True)
    saved.write_text(text := json.dumps({"b": 2, "c": 2, "more": {"y": 2}, "key": "s3cret-value"}))
    number = {"type": "integer", "default": 1}
    schema = {"a": number, "b": number, "c": number, "key": {"type": "sensitive"}}
    schema["more"] = {"type": "section", "fields": {"x": number, "y": number}}
    await bot.configure('[plugins."天气（新）"]\nsettings = { c = 3 }')
    manifest = json.dumps({"plugin_id": "天气（新）"})
    await bot.install("w", {"main.py": EMPTY, "schema.json": json.dumps(schema), "manifest.json": manifest})
    cfg = bot.plugin("天气（新）").plugin_cfg
    assert cfg == {"a": 1, "b": 2, "c": 3, "more": {"x": 1, "y": 2}, "key": "s3cret-value"}
    assert "s3cret" not in bot.app.host.secrets.redact("s3cret-value")
    assert saved.read_text() == text


async def test_a_broken_settings_file_is_named(bot):
    (bot.home / "data/config/plugins").mkdir(parents=True)
    (bot.home / "data/config/plugins/p.json").write_text("{\n oops")
    assert "p.json, line 2: invalid JSON" in (await bot.install("p", EMPTY)).error


async def test_plugins_json_switches_a_plugin_off_until_config_toml_says_otherwise(bot):
    (bot.home / "data/config").mkdir()
    (switches := bot.home / "data/config/plugins.json").write_text('{"p": false}')
    assert (await bot.install("p", EMPTY)).state == "disabled"
    switches.write_text("{")
    await bot.sync()
    assert bot.info("p").state == "disabled"
    await bot.configure("[plugins.p]\nenabled = true")
    assert bot.info("p").state == "running"


@pytest.mark.parametrize(
    ("wanted", "state"),
    [(">=v2.21.0", "running"), (">=2.29.7,<3.0.0", "running"), ("soon", "running"), (">=3.0.0", "failed")],
)
async def test_core_version(bot, wanted, state):
    info = await bot.install("p", {"main.py": EMPTY, "manifest.json": json.dumps({"core_version": wanted})})
    assert info.state == state
    assert state == "running" or '">=3.0.0", and Roost presents 2.' in info.error


async def test_only_listed_packages_are_installed_for_an_undeclared_import(bot, tmp_path, monkeypatch):
    wheels = use_local_index(tmp_path, monkeypatch)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("core.formats.native.building.SHIPPED", {"shipped_one"})
    for name in ("shipped_one", "stranger"):
        make_wheel(wheels, name, "1.0")
    code = EMPTY + "def late(_):\n    import os, shipped_one\n    return shipped_one.VERSION\nP.late = late"
    await bot.install("p", {"main.py": code, "requirements.txt": "email\n"})
    assert bot.plugin("p").late() == "1.0"
    assert "No module named 'stranger'" in (await bot.install("q", f"import stranger\n{EMPTY}")).error


async def test_a_late_import_that_cannot_be_installed_does_not_fail_the_load(bot, tmp_path, monkeypatch):
    use_local_index(tmp_path, monkeypatch)
    monkeypatch.setattr("core.formats.native.building.SHIPPED", {"shipped_two"})
    assert (await bot.install("p", f"{EMPTY}def late():\n    import shipped_two")).state == "running"
    assert "not installed, although imported: shipped_two" in bot.log


async def test_a_plugin_reaches_its_own_files_by_kiraais_package_name_and_the_home_by_its_paths(bot):
    main = f"from plugins.p.helper import DATA\n{EMPTY}P.data = DATA"
    helper = "from core.utils.path_utils import get_data_path\nDATA = get_data_path()"
    await bot.install("p", {"main.py": main, "helper.py": helper})
    assert bot.plugin("p").data == bot.home / "data"


def test_the_check_names_what_is_lacking_with_its_place(tmp_path):
    code = b"""
from core.telemetry import Client
from core.chat.message_utils import KiraMessageEvent, Unheard
class P:
    def f(self):
        self.ctx.session_mgr.fetch_memory("x"), self.ctx.config.get("a"), self.ctx.store.get("a")
        self.ctx.llm_api.provider_mgr, self.ctx.get_lang(), self.ctx.get_plugin_data_dir()
        self.ctx.event_bus.add_middleware()
        self.ctx.register_adapter()
"""
    texts = [each.text.partition(". See")[0] for each in findings_in(Source(tmp_path, {"main.py": code}))]
    assert sorted(texts) == [
        "Roost lacks core.chat.message_utils.Unheard (main.py, line 3)",
        "Roost lacks core.telemetry.Client (main.py, line 2)",
        "Roost lacks ctx.event_bus.add_middleware (main.py, line 8)",
        "Roost lacks ctx.register_adapter (main.py, line 9)",
    ]


async def test_a_requirement_that_is_imported_late_is_loaded_beforehand(bot, tmp_path, monkeypatch):
    make_wheel(use_local_index(tmp_path, monkeypatch), "heavy_one", "1.0")
    monkeypatch.setattr(sys, "path", list(sys.path))
    files = {
        "main.py": EMPTY,
        "store.py": "def open():\n    import heavy_one",
        "requirements.txt": "heavy_one",
    }
    await bot.install("p", files)
    assert "heavy_one" in sys.modules


def test_imports_are_found_in_every_file_but_the_tests(tmp_path):
    files = {
        "main.py": b"\xef\xbb\xbfimport a.b as c, d\r\nfrom . import e\n",
        "web.py": b"@register.page('/')\ndef f():\n\tfrom g.h import i",
        "lib/broken.py": b"import j  # , k\n)",
        "tests/helper.py": b"import m",
    }
    assert used_packages(Source(tmp_path, files)) == {"a", "d", "fastapi", "g", "j"}


async def test_plugins_that_put_their_folder_on_the_path_get_their_own_modules_afresh(bot, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    main = f"""import os, sys
sys.path.insert(0, os.path.dirname(__file__))
from helpers.numbers import N
{EMPTY}P.number = N"""
    for name, number in (("one", 1), ("two", 2), ("one", 3)):
        await bot.install(name, {"main.py": main, "helpers/numbers.py": f"N = {number}"})
        assert bot.plugin(name).number == number
    assert "helpers" not in sys.modules
