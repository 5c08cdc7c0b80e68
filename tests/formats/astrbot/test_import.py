import json
import sqlite3
import stat
from contextlib import closing

import pytest

from adapters.dingtalk import DingTalkAdapter
from adapters.feishu import FeishuAdapter
from adapters.qq import QQAdapter
from adapters.satori import SatoriAdapter
from adapters.wecom import WeComAdapter
from core.config import load_config
from core.store import Store
from tests.files import write
from tests.formats.importing import contents, import_from

pytestmark = pytest.mark.slow

SCHEMA = """
CREATE TABLE conversations (conversation_id, user_id, content, persona_id, updated_at);
CREATE TABLE personas (persona_id, system_prompt, begin_dialogs, tools);
CREATE TABLE preferences (scope, scope_id, key, value);
CREATE TABLE cron_jobs (name);
CREATE TABLE command_configs (original_command, resolved_command, enabled);
"""
CONFIG = {
    "admins_id": ["astrbot", 1],
    "wake_prefix": ["!", "小鹭"],
    "timezone": "Asia/Shanghai",
    "http_proxy": "http://me:proxy-secret@127.0.0.1:9",
    "platform_settings": {"id_whitelist": ["qq:FriendMessage:2", 500, " ", "tg:GroupMessage:-7#3"]},
    "platform": [
        {"id": "qq", "type": "aiocqhttp", "enable": False, "ws_reverse_host": "0.0.0.0"},
        {"id": "tg", "type": "telegram", "enable": False, "telegram_token": "1:tg-secret"},
        {"id": "office", "type": "misskey", "enable": True},
    ],
    "provider_sources": [
        {
            "id": "main",
            "type": "openai_chat_completion",
            "api_base": "http://127.0.0.1:9/v1",
            "key": ["first-secret", "${odd}-secret", "$SPARE_KEY"],
        },
        {"id": "local", "type": "anthropic_chat_completion", "api_base": "https://models.invalid/claude"},
    ],
    "provider": [
        {"id": "main/m:8b", "provider_source_id": "main", "model": "m:8b", "max_context_tokens": 9000},
        {"id": "main/off", "provider_source_id": "main", "model": "off", "enable": False},
        {"id": "local/c", "provider_source_id": "local", "model": "c"},
        {"id": "edge", "type": "edge_tts"},
    ],
    "provider_settings": {
        "default_provider_id": "main/m:8b",
        "fallback_chat_models": ["local/c", "gone"],
        "default_personality": "Reed Warden",
        "max_context_length": -1,
    },
}
MCP = {
    "tides": {"url": "http://127.0.0.1:9/0a1b2c3d4e5f6secret/sse", "active": False},
    "time": {"command": "x", "args": ["--key", "arg-secret"], "env": {"K": "env-secret"}, "active": False},
    "empty": {},
}
PLUGIN = """
from astrbot.api.event import filter
from astrbot.api.star import Star

NOTES = "data/tally_notes.txt"

class Tally(Star):
    @filter.command_group("tally")
    def tally(self): ...

    @tally.command("clear")
    async def wipe(self, event): ...
"""


def said(role, *texts, **more):
    return {"role": role, "content": [{"type": "text", "text": text} for text in texts] or None} | more


def call(call_id):
    return {"id": call_id, "type": "function", "function": {"name": "count", "arguments": "{"}}


CURRENT = [
    {"role": "tool", "tool_call_id": "lost", "content": "no call"},
    said("user", "my heron", "<system_reminder>It is noon</system_reminder>"),
    said("assistant", tool_calls=[call("a"), call("b")]),
    {"role": "tool", "tool_call_id": "a", "content": "3"},
    {"role": "assistant", "content": [{"type": "think", "think": "hm"}, {"type": "text", "text": "Three."}]},
    {"role": "_checkpoint", "content": {"id": "x"}},
    {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}}]},
    said("assistant", "Nice."),
]


def exchange(text):
    return json.dumps([said("user", text), said("assistant", "Yes.")])


def prefer(db, scope, scope_id, **values):
    rows = [(scope, scope_id, key, json.dumps({"val": value})) for key, value in values.items()]
    db.executemany("INSERT INTO preferences VALUES (?, ?, ?, ?)", rows)


def in_use(path):
    """All that it writes stays in the write-ahead log, until it is closed."""
    db = sqlite3.connect(path, isolation_level=None)
    db.execute("PRAGMA journal_mode = WAL")
    return closing(db)


@pytest.fixture
def source(tmp_path):
    """The data folder of an AstrBot that is running."""
    data = tmp_path / "AstrBot #1" / "data"
    files = {
        "cmd_config.json": CONFIG,
        "mcp_server.json": {"mcpServers": MCP},
        "config/tally_dir_config.json": {"step": 3},
        "plugins/tally_dir/main.py": PLUGIN,
        "plugins/tally_dir/metadata.yaml": "name: Tally\nauthor: Some/One\nversion: 1\ndesc: Counts.",
        "plugin_data/Tally/seen.txt": "kept",
        "tally_notes.txt": "named",
        "stray.txt": "",
        "skills/fishing/SKILL.md": "",
    }
    write(data, files)
    with in_use(data / "data_v4.db") as db, in_use(data / "plugin_data/Tally/own.db") as own:
        own.executescript("CREATE TABLE birds (name); INSERT INTO birds VALUES ('heron')")
        db.executescript(SCHEMA)
        named = "hello<system_reminder>User ID: 4, Nickname: Ada\nIt is noon</system_reminder>"
        conversations = [
            ("now", "qq:FriendMessage:2", json.dumps(CURRENT), None, "2025-01-01 00:00:00.5"),
            ("other", "qq:FriendMessage:2", exchange("my otter"), None, "2025-01-02 00:00:00"),
            ("g", "qq:GroupMessage:4_500", exchange(named), "[%None]", "2025-01-02 00:00:00"),
            ("t", "tg:GroupMessage:-7#3", exchange("topic"), "default", None),
            ("bad", "qq:FriendMessage:9", "[{", None, None),
            ("web", "webchat:FriendMessage:x", exchange("web"), None, None),
        ]
        db.executemany("INSERT INTO conversations VALUES (?, ?, ?, ?, ?)", conversations)
        personas = [
            ("Reed Warden", "Be calm.", '["Who?", "Me."]', "null"),
            ("default", "Be plain.", None, "[]"),
        ]
        db.executemany("INSERT INTO personas VALUES (?, ?, ?, ?)", personas)
        db.execute("INSERT INTO cron_jobs VALUES ('dawn\x1b[2J')")
        db.execute("INSERT INTO command_configs VALUES ('ping', 'ping', 0)")
        prefer(db, "umo", "qq:FriendMessage:2", sel_conv_id="now", provider_perf_chat_completion="local/c")
        prefer(db, "umo", "qq:GroupMessage:600", session_service_config={"session_enabled": False})
        off = {"qq:GroupMessage:500": {"disabled_plugins": ["Tally"]}}
        prefer(db, "umo", "qq:GroupMessage:500", session_plugin_config=off)
        prefer(db, "plugin", "some_one/tally", counts={"heron": 3})
        prefer(db, "global", "global", inactivated_plugins=["data.plugins.tally_dir.main"])
        prefer(db, "global", "global", alter_cmd={"Tally": {"wipe": {"permission": "admin"}}})
        yield data


@pytest.fixture
def home(tmp_path):
    return tmp_path / "new"


def test_the_settings_are_carried_over_and_the_secrets_kept_apart(home, source):
    report, config = import_from("astrbot", home, source.parent), load_config(home)
    assert config.models.default == ["main:m:8b", "local-astrbot:c"]
    main, other = config.providers["main"], config.providers["local-astrbot"]
    assert (main.api_key, main.proxy) == (["first-secret", "${odd}-secret", ""], None)
    assert main.settings_of("m:8b").context_size == 9000
    assert (other.base_url, other.proxy) == ("https://models.invalid/claude/v1", CONFIG["http_proxy"])
    qq, tg = config.adapters["qq"], config.adapters["tg"]
    assert (qq["listen"], qq["allow"], qq["deny"]) == ("127.0.0.1:6199", ["2", "500"], ["600"])
    assert (tg["token"], tg["allow"], config.bot.admins) == ("1:tg-secret", ["500"], ["qq:1", "tg:1"])
    assert (config.chat.command_prefix, config.chat.wake_words) == ("!", ["小鹭"])
    assert config.chats["qq:dm:2"].model == ["local-astrbot:c"]
    assert config.chats["qq:gm:500"].deny == ["command:ping", "plugin:tally_dir"]
    assert config.roles["everyone"].deny == ["command:tally clear"]
    assert config.chat_overrides("personas") == {
        "qq:gm:500": {"default": ""},
        "tg:gm:-7/3": {"default": "astrbot"},
    }
    assert (config.mcp["tides"].url, config.mcp["time"].args) == (MCP["tides"]["url"], MCP["time"]["args"])
    assert config.plugins["tally_dir"].enabled is False
    assert "secret" not in (home / "config.toml").read_text().partition("[bot]")[2] + report
    assert "\x1b" not in report
    assert "SPARE_KEY" in report
    for words in (
        "misskey",
        "edge_tts",
        "main/off",
        "-7#3",
        "empty",
        "dawn",
        "skills",
        "stray",
        "webchat",
        ":9",
    ):
        assert words in report.partition("Left out:")[2]


async def test_the_history_is_valid_and_the_transcript_has_every_conversation(home, source):
    import_from("astrbot", home, source)
    async with Store(home).open() as store:
        first, second = await store.turns.read("qq:dm:2", 10)
        assert [(each["role"], each.get("tool_call_id")) for each in first[1:]] == [
            ("assistant", None),
            ("tool", "a"),
            ("tool", "b"),
            ("assistant", None),
        ]
        assert first[1]["tool_calls"][0]["function"]["arguments"] == "{}"
        assert [each["content"] for each in (first[0], first[-1], second[0])] == [
            "my heron",
            "Three.",
            "[Image]",
        ]
        seen = await store.transcript.messages("qq:dm:2")
        assert [each.chain.render() for each in seen[::2]] == ["my heron", "[Image]", "my otter"]
        assert [each.is_own for each in seen] == [False, True] * 3
        assert seen[0].time == 1735689600.5
        assert (await store.turns.read("qq:gm:500", 10))[0][0]["content"] == "Ada (4): hello"
        assert "qq:gm:500" in await store.erase("qq:4")
        assert await store.values_of("tally_dir").items() == {"counts": {"heron": 3}}


def test_a_read_only_source_is_unchanged_and_its_copy_is_writable(home, source):
    before, paths = contents(source), [source, *source.rglob("*")]
    for path in paths:
        path.chmod(0o555 if path.is_dir() else 0o444)
    try:
        import_from("astrbot", home, source)
    finally:
        for path in paths:
            path.chmod(0o755)
    assert contents(source) == before
    assert all(path.stat().st_mode & stat.S_IWUSR for path in home.rglob("*"))
    for name in ("config/tally_dir_config.json", "plugins/tally_dir/main.py", "tally_notes.txt"):
        assert (home / "data" / name).read_bytes() == (source / name).read_bytes()
    assert sorted(path.name for path in (home / "data/plugin_data/Tally").iterdir()) == ["own.db", "seen.txt"]
    with closing(sqlite3.connect(home / "data/plugin_data/Tally/own.db")) as db:
        assert db.execute("SELECT name FROM birds").fetchall() == [("heron",)]


async def test_a_second_import_keeps_what_the_owner_has_changed(home, source):
    import_from("astrbot", home, source)
    config = home / "config.toml"
    config.write_text(config.read_text().replace('"!"', '"#"').replace(', "tg:1"', ""))
    (home / "data/plugin_data/Tally/seen.txt").write_text("newer")
    before = config.read_text(), (home / ".env").read_text()
    assert "Carried over:\n  nothing" in import_from("astrbot", home, source)
    assert (config.read_text(), (home / ".env").read_text()) == before
    assert (home / "data/plugin_data/Tally/seen.txt").read_text() == "newer"
    async with Store(home).open() as store:
        assert len(await store.transcript.messages("qq:dm:2")) == 6


async def test_version_3_goes_on_where_it_was(bot, tmp_path):
    config = {
        "platform": [{"id": "old", "type": "aiocqhttp"}],
        "provider": [
            {"id": "gpt", "type": "openai_chat_completion", "model_config": {"model": "m", "temperature": 0}}
        ],
        "persona": [{"name": "猫", "prompt": "Be a cat.", "begin_dialogs": ["Who?", "Miaow."]}],
        "provider_settings": {"default_personality": "猫"},
    }
    selected = {"session_conversation": {"aiocqhttp:FriendMessage:2": "a"}}
    write(data := tmp_path / "v3", {"cmd_config.json": config, "shared_preferences.json": selected})
    with closing(sqlite3.connect(data / "data_v3.db", isolation_level=None)) as db:
        db.execute("CREATE TABLE webchat_conversation (user_id, cid, history, updated_at)")
        rows = [("a", exchange("\n[User ID: 2, Nickname: Ada]\nmy heron"), 1), ("b", exchange("my otter"), 2)]
        db.executemany("INSERT INTO webchat_conversation VALUES ('aiocqhttp:FriendMessage:2', ?, ?, ?)", rows)
    await bot.stop()
    import_from("astrbot", bot.home, data)
    imported = load_config(bot.home)
    assert imported.providers["gpt"].settings_of("m").temperature == 0
    assert imported.adapters["old"]["allow"] == ["*"]
    await bot.start()
    assert [turn[0]["content"] for turn in await bot.app.host.store.turns.read("old:dm:2", 9)] == ["my heron"]
    bot.model.will("Purr.")
    assert await bot.private().ask("again") == "Purr."
    assert "Be a cat." in bot.model.last.text
    assert "You: Miaow." in bot.model.last.text


def test_a_platform_has_the_whitelist_of_the_profile_that_it_is_routed_to(home, source):
    write(
        source, {"config/abconf_p.json": {"platform_settings": {"id_whitelist": ["-8"]}, "admins_id": ["5"]}}
    )
    with closing(sqlite3.connect(source / "data_v4.db", isolation_level=None)) as db:
        prefer(db, "global", "global", umop_config_routing={"tg:*:*": "p"})
    assert "the profile abconf_p.json" in import_from("astrbot", home, source)
    config = load_config(home)
    assert (config.adapters["tg"]["allow"], config.bot.admins) == (["-8"], ["qq:1", "tg:5"])


@pytest.mark.parametrize("kind", ["qq_official", "qq_official_webhook"])
def test_an_official_qq_bot_is_carried_over_with_its_admin(home, source, kind):
    entry = {
        "id": "default",
        "type": kind,
        "enable": True,
        "appid": 102,
        "secret": "qq-secret",
        "is_sandbox": True,
    }
    write(source, {"cmd_config.json": CONFIG | {"platform": [entry], "admins_id": ["1", "A1" * 16]}})
    assert "no channels" in import_from("astrbot", home, source)
    config = load_config(home)
    settings = QQAdapter.Settings(**config.adapters["default"])
    assert (settings.app_id, settings.secret, "sandbox" in settings.api_url) == ("102", "qq-secret", True)
    assert config.bot.admins == [f"default:{'A1' * 16}"]


def import_platform(home, source, entry, admins, whitelist):
    lists = {"admins_id": admins, "platform_settings": {"id_whitelist": whitelist}}
    write(source, {"cmd_config.json": CONFIG | lists | {"platform": [{"id": "it", "enable": True, **entry}]}})
    return import_from("astrbot", home, source), load_config(home)


def test_lark_is_carried_over_with_its_ids(home, source):
    entry = {
        "type": "lark",
        "app_id": "cli_1",
        "app_secret": "lark-secret",
        "lark_connection_mode": "webhook",
    }
    entry["domain"] = "https://open.larksuite.com/"
    whitelist = ["it:GroupMessage:ou_a%oc_b", "it:FriendMessage:ou_c", "oc_d", "500"]
    report, config = import_platform(home, source, entry, ["1", "ou_a"], whitelist)
    settings = FeishuAdapter.Settings(**config.adapters["it"])
    assert (settings.app_secret, settings.api_url) == ("lark-secret", "https://open.larksuite.com")
    assert (settings.allow, config.bot.admins) == (["oc_b", "ou_c", "oc_d"], ["it:ou_a"])
    assert "no webhook" in report


def test_dingtalk_is_carried_over_with_its_groups(home, source):
    entry = {"type": "dingtalk", "client_id": "ding1", "client_secret": "ding-secret"}
    whitelist = ["it:GroupMessage:cidA/b==", "cidC/d==", "it:FriendMessage:e/f=="]
    report, config = import_platform(home, source, entry, ["e/f=="], whitelist)
    settings = DingTalkAdapter.Settings(**config.adapters["it"])
    assert (settings.client_secret, settings.allow) == ("ding-secret", ["cidA_b==", "cidC_d=="])
    assert (config.bot.admins, "/claim" in report) == ([], True)


@pytest.mark.parametrize("mode", ["long_connection", "webhook"])
def test_wecoms_ai_bot_is_carried_over_unless_it_uses_a_webhook(home, source, mode):
    entry = {"type": "wecom_ai_bot", "wecom_ai_bot_connection_mode": mode, "wecom_ai_bot_name": "My bot"}
    entry |= {"wecomaibot_ws_bot_id": "aib1", "wecomaibot_ws_secret": "wecom-secret"}
    whitelist = ["it:GroupMessage:wecom_ai_bot_wecomai_wr_1"]
    report, config = import_platform(home, source, entry, ["astrbot", "li_si"], whitelist)
    if mode == "webhook":
        assert ("it" in config.adapters, "long connection" in report) == (False, True)
        return
    settings = WeComAdapter.Settings(**config.adapters["it"])
    assert (settings.secret, settings.bot_name, settings.allow) == ("wecom-secret", "My bot", ["wr_1"])
    assert config.bot.admins == ["it:li_si"]


def test_a_satori_gateway_is_carried_over_with_its_admin_and_channels(home, source):
    entry = {"id": "gate", "type": "satori", "enable": True, "satori_token": "satori-secret"}
    entry["satori_api_base_url"] = "http://localhost:5140/satori/v1"
    listed = {"id_whitelist": ["gate:GroupMessage:oc_1", "gate:FriendMessage:direct-4"]}
    changes = {"platform": [entry], "admins_id": ["astrbot", "U1"], "platform_settings": listed}
    write(source, {"cmd_config.json": CONFIG | changes})
    assert "direct-4 in the whitelist" in import_from("astrbot", home, source)
    config = load_config(home)
    settings = SatoriAdapter.Settings(**config.adapters["gate"])
    assert (settings.url, settings.token) == ("http://localhost:5140/satori", "satori-secret")
    assert (settings.allow, config.bot.admins) == (["oc_1"], ["gate:U1"])


def test_a_wrong_folder_a_damaged_database_or_astrbots_own_home_is_refused(home, source, tmp_path):
    assert "Name AstrBot's data folder" in import_from("astrbot", home, tmp_path, 1)
    assert "overlap" in import_from("astrbot", source.parent, source, 1)
    write(tmp_path / "bad", {"cmd_config.json": CONFIG, "data_v4.db": "no database" * 99})
    assert "data_v4.db cannot be read" in import_from("astrbot", home, tmp_path / "bad", 1)
    assert not (home / "config.toml").exists()


def test_shared_values_go_with_a_plugin_that_uses_them(home, source):
    write(source, {"plugins/tally_dir/shared.py": "sp.get('x')"})
    assert "the values that plugins share" in import_from("astrbot", home, source)
    values = json.loads((home / "data/config/astrbot_preferences.json").read_text(encoding="utf-8"))
    assert values["umo"]["qq:FriendMessage:2"]["sel_conv_id"] == "now"
