import sqlite3
from contextlib import closing

import pytest

from core.config import load_config
from tests.files import PNG, write
from tests.formats.importing import contents, import_from

pytestmark = pytest.mark.slow

SYSTEM = {
    "bot_config": {
        "bot": {"max_memory_length": "12", "max_message_interval": 0, "max_message_delay": 0},
        "selfie": {"path": None},
    },
    "locale": {"lang": "zh", "TZ": "Mars/Olympus"},
    "providers": {
        "1a2b": {
            "name": "Main",
            "format": "SiliconflowCN",
            "provider_config": {
                "base_url": "http://127.0.0.1:9/v1",
                "api_key": "sk-very-secret",
                "headers": {"X-Version": 2},
            },
            "model_config": {"llm": {"org/m.1": {"section_advanced": {"temperature": 0, "extra_body": {}}}}},
        },
        "3c": {"name": "Voice", "format": "GPT-Sovits"},
    },
    "models": {
        "default_llm": "1a2b:org/m.1",
        "default_tts": "3c:v",
        "default_image": "1a2b:i",
        "default_vlm": None,
    },
    "adapters": {
        "x": {
            "name": "qq",
            "platform": "QQ",
            "enabled": False,
            "config": {"ws_uri": "ws://127.0.0.1:9", "ws_token": "onebot-secret", "user_allow_list": [1]},
        },
        "y": {
            "name": "tg",
            "platform": "Telegram",
            "config": {"bot_token": "1:tg-secret", "permission_mode": "deny_list", "user_deny_list": "23"},
        },
        "z": {"name": "bili", "platform": "BiliBili", "enabled": True},
    },
}
HISTORY = [
    {"role": "user", "content": [{"type": "text", "text": "look"}, {"type": "kira_ref", "path": "x"}]},
    {"role": "assistant", "content": "<msg><text>a bird</text></msg>"},
]
FILES = {
    "config/system_config.json": SYSTEM,
    "config/plugins.json": {"off": False, "kira_plugin_simple_memory": False},
    "config/plugins/greeter.json": {"word": "hei"},
    "config/plugins/default-chat.json": {"waking_words": ["kira"]},
    "config/mcp.json": {"mcpServers": {"7": {"name": "time", "command": "x", "env": {"K": "mcp-secret"}}}},
    "memory/chat_memory.json": {"test:dm:alice": {"memory": [HISTORY]}, "broken": [[1]]},
    "memory/core.txt": "Alice has a cat called ${HOME}.\n",
    "plugins/g/manifest.json": {"plugin_id": "greeter"},
    "plugins/g/main.py": "from core.plugin import BasePlugin\nclass G(BasePlugin): ...",
    "plugins/off/main.py": "raise SystemExit",
    "sticker/cat.png": PNG,
    "plugin_data/greeter/notes.txt": "kept",
}


@pytest.fixture
def source(tmp_path_factory):
    data = write(tmp_path_factory.mktemp("kiraai") / "data", FILES)
    with closing(sqlite3.connect(data / "data.db")) as db:
        db.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE personas (id, name, content, is_active);
            INSERT INTO personas VALUES ('default', 'default', 'Plain.', 0);
            INSERT INTO personas VALUES ('p', 'Kira Chan', 'You are Kira.', 1);
            CREATE TABLE stickers (id, desc, path, extra);
            INSERT INTO stickers VALUES ('7', 'a smug cat', 'cat.png', '{"a": 1}');
            INSERT INTO stickers VALUES ('8', 'gone', 'no.png', NULL);
        """)
    return data


def test_the_configuration_is_carried_over_and_the_rest_is_listed(source, tmp_path):
    before, home = contents(source), tmp_path / "new"
    report = import_from("kiraai", home, source.parent)
    config = load_config(home)
    assert (config.models.default, config.providers["1a2b"].api_key) == (["1a2b:org/m.1"], ["sk-very-secret"])
    assert config.providers["1a2b"].settings_of("org/m.1").temperature == 0
    assert (config.adapters["qq"]["allow"], config.adapters["qq"]["access_token"]) == (["1"], "onebot-secret")
    assert (config.adapters["tg"]["allow"], config.adapters["tg"]["deny"]) == (["*"], ["23"])
    assert (config.mcp["time"].env, config.mcp["time"].enabled) == ({"K": "mcp-secret"}, False)
    assert (config.bot.language, config.chat.history_turns, config.chat.wake_words) == ("zh", 12, ["kira"])
    assert "-secret" not in (home / "config.toml").read_text() + report
    left_out = report.partition("Left out:")[2]
    for words in ("GPT-Sovits", "BiliBili", "default_tts", "default_image", "timezone", "history of broken"):
        assert words in left_out
    assert contents(source) == before

    text = (home / "config.toml").read_text()
    assert "it has one here already" in import_from("kiraai", home, source)
    assert (home / "config.toml").read_text() == text


async def test_the_imported_bot_goes_on_where_it_was(bot, source):
    assert "already running" in import_from("kiraai", bot.home, source, 1)
    await bot.stop()
    import_from("kiraai", bot.home, source)
    config = bot.home / "config.toml"
    config.write_text(config.read_text().replace("1a2b:org/m.1", "scripted:model"))
    await bot.start()
    bot.model.will("<msg><sticker>7</sticker></msg>")
    assert await bot.private().ask("again") == "[Sticker a smug cat]"
    for words in ("You are Kira.", "a cat called ${HOME}.", "look\n[Image]", "a bird"):
        assert words in bot.model.last.text
    greeter = bot.plugin("greeter")
    assert greeter.plugin_cfg == {"word": "hei"}
    assert (greeter.ctx.get_plugin_data_dir() / "notes.txt").read_text() == "kept"
    assert [info.plugin_id for info in bot.app.host.plugins.infos() if info.state == "failed"] == []
    assert bot.info("off").state == bot.info("memory").state == "disabled"


def test_a_wrong_folder_or_kiraais_own_as_the_home_is_refused(source, tmp_path):
    before = contents(source)
    assert "Name KiraAI's data folder" in import_from("kiraai", tmp_path, tmp_path, 1)
    assert "overlap" in import_from("kiraai", source.parent, source, 1)
    assert contents(source) == before
