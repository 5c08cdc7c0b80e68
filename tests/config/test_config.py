import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from core.config import ConfigError
from core.config.editing import edit_config, edited, save_secret
from tests.config.loading import load

MAIN = Path(__file__).parents[2] / "main.py"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "[chat]\ndebonce = 1",
            'config.toml: chat.debonce: there is no such setting. Did you mean "debounce"?',
        ),
        ("[chatt]", 'chatt: there is no such setting. Did you mean "chat"?'),
        (
            '[chats."qq:gm:1"]\nwake_word = "a"',
            'chats."qq:gm:1".wake_word: there is no such setting. Did you',
        ),
        ("[providers.a.models.b]\ntemprature = 1", 'Did you mean "temperature"?'),
        ('[chat]\ndebounce = "soon"', "chat.debounce: expected a valid number"),
        ("[chat]\ndebounce = -1", "chat.debounce: expected greater than or equal to 0."),
        ('[bot]\nlanguage = "zh-CN"', "bot.language: expected 'en' or 'zh'."),
        ('[bot]\ntimezone = "Europe/Olso"', 'Did you mean "Europe/Oslo"?'),
        ("chat = 3", "chat: expected a table of settings."),
        ("[chats.123]", '"123" is not a chat id.'),
        ('[models]\ndefault = "gpt"', 'models.default: expected "PROVIDER:MODEL"'),
        (
            '[models]\ndefault = "mian:x"\n[providers.main]',
            'there is no [providers.mian]. Did you mean "main"?',
        ),
        (
            '[providers.a]\napi_key = "${ROOST_UNSET}"',
            "providers.a.api_key: the variable ROOST_UNSET is not set",
        ),
        ('[providers.a]\nproxy = "socks4://x"', "providers.a.proxy: it names a socks4:// proxy"),
        ('[web]\nlisten = "6180"', 'web.listen: expected "HOST:PORT"'),
        ('[messages]\nmodel_faild = ""', 'Did you mean "model_failed"?'),
        ("[chat]\npersona = unquoted", "(at line 2, column 11). Text goes in quotes"),
        ("[chat]\npersona = 你好", "Text goes in quotes"),
        ("[chat]\npersona =\xa0'a'", "There is a no-break space at that place."),
        ("[chat]\npersona = “a”", "There is a left double quotation mark"),
        ('[chat]\nwake_words = ["a"，"b"]', "There is a fullwidth comma"),
        ('[plugins.a]\nsource = "C:\\Users\\me"', "in single quotes"),
        ('[plugins.a]\nsource = "D:\\plugins"', "in single quotes"),
        ('[chat]\npersona = "open', "(at end of document). Fix that line."),
        ('[log]\nlevel = "DEBUG"', 'Did you mean "debug"?'),
        ('[adapters.qq]\nenabled = "never"', "adapters.qq: expected true or false for enabled."),
        ('[chat]\npersona = "你好"'.encode("gbk"), "config.toml, line 2: this is not UTF-8 text"),
    ],
)
def test_a_mistake_is_named_with_what_was_expected(tmp_path, text, said):
    with pytest.raises(Exception, match=r"config\.toml") as caught:
        load(tmp_path, text)
    assert said in str(caught.value)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "roost init"),
        ('[adapters.qq]\ntype = "onbot"', "adapters.qq.type: expected one of"),
        ('[adapters.qq]\nallow = ["*"]', "whatsapp.\n"),  # With no type, there is nothing to guess from.
        ('[adapters.qq]\ntype = "onebot"\nurll = "ws://x"', 'Did you mean "url"?'),
        ('[providers.a]\ntype = "opnai"', 'Did you mean "openai"?'),
    ],
)
def test_the_program_ends_on_a_mistake_without_a_traceback(tmp_path, text, said):
    (tmp_path / ("config.toml" if text else "notes.txt")).write_text(
        text or ""
    )  # An empty folder would start.
    done = subprocess.run([sys.executable, MAIN, "--home", tmp_path], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert said in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_give_the_same_values(tmp_path, encoding):
    (tmp_path / ".env").write_bytes("ROOST_KEY=sk-1\r\n".encode(encoding))
    text = '[chat]\r\npersona = """你\r\n好"""\r\n[providers.a]\r\napi_key = "${ROOST_KEY}"\r\n'
    config = load(tmp_path, text.encode(encoding))
    assert (config.chat.persona, config.providers["a"].api_key) == ("你\n好", ["sk-1"])
    assert "ROOST_KEY" not in os.environ


async def test_numbers_and_booleans_may_be_written_as_text(bot):
    await bot.configure("""
        chat.history_turns = "3"
        adapters.second = { type = "test", enabled = "${ROOST_UNSET:-false}" }
    """)
    assert bot.app.host.config.chat.history_turns == 3
    assert list(bot.app.host.platforms.running) == ["test"]


def test_a_file_that_cannot_be_read_is_named(tmp_path, monkeypatch):
    def read_bytes(path, real=Path.read_bytes):  # A mode would not stop root.
        if path.name == ".env":
            raise PermissionError(13, "Permission denied")
        return real(path)

    (tmp_path / ".env").touch()
    monkeypatch.setattr(Path, "read_bytes", read_bytes)
    with pytest.raises(ConfigError, match=r"\.env cannot be read: Permission denied"):
        load(tmp_path, "")


def test_references_have_defaults_and_an_escape(tmp_path):
    assert load(tmp_path, '[chat]\nprompt = "${ROOST_UNSET:-x} $${KEPT} $5"').chat.prompt == "x ${KEPT} $5"


def test_saving_keeps_comments_and_references_and_refuses_what_is_invalid(tmp_path):
    reference = save_secret(tmp_path, "ROOST_KEY", "it's a \\ #secret")
    text = f'# mine\n[providers.a]\napi_key = "{reference}" # kept\n'
    assert load(tmp_path, text).providers["a"].api_key == ["it's a \\ #secret"]
    with pytest.raises(ConfigError):
        edit_config(tmp_path, {("chat", "debounce"): -1})
    edit_config(tmp_path, {("chat", "debounce"): 2})
    assert (tmp_path / "config.toml").read_text() == f"{text}\n[chat]\ndebounce = 2\n"
    assert os.name == "nt" or (tmp_path / ".env").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "text",
    ["plugins.a.enabled = true\nchat.tags = true\n", "[plugins]\na.enabled = true\nz.timeout = 5\n"],
)
def test_a_table_that_is_added_among_dotted_keys_swallows_none_of_them(text):
    wanted = tomllib.loads(text)
    wanted["plugins"] |= {"a": {"enabled": True, "settings": {"n": 1}}, "b": {"enabled": False}}
    changes = {("plugins", "a", "settings", "n"): 1, ("plugins", "b", "enabled"): False}
    assert tomllib.loads(edited(text, changes)) == wanted


def test_the_comment_above_a_table_stays_there():
    first, second = "[p.a]\nx = 1\n\n[p.a.inner]\ny = 1\n", "\n# About b.\n[p.b]\nx = 2\n\n# The end.\n"
    assert edited(first + second, {("p", "a"): None}) == second
    assert edited(first + second, {("p", "b"): None}) == first + "\n# About b.\n\n# The end.\n"
    assert edited(first + second, {("p", "a", "inner", "z"): 3}) == f"{first}z = 3\n{second}"
    long = '[a]\ntext = """\n# A heading\n[link]\n"""\n\n# About b.\n[b]\nx = 1\n'
    assert edited(long, {("b", "x"): 2}) == long.replace("1", "2")
    assert edited(long, {("a", "text"): "new"}) == '[a]\ntext = "new"\n\n# About b.\n[b]\nx = 1\n'


def test_a_changed_list_keeps_the_comments_of_the_items_that_stay():
    text = '[a]\nallow = [\n  "1", # Ann\n  "2", # Bob\n]\n'
    assert edited(text, {("a", "allow"): ["2", "3"]}) == '[a]\nallow = [\n  "2", # Bob\n  "3",\n]\n'
    commas_first = "a = [\n 1\n , 2 # Bob\n , 3\n]"
    for wanted in ([4, 4], [2], [2, 3], [1, 3], [0, 1, 2, 3, 4], []):
        assert tomllib.loads(edited(commas_first, {("a",): wanted})) == {"a": wanted}


@pytest.mark.parametrize(
    "admin", ["1234567890123456789", '"1234567890123456789"', '"test:1234567890123456789"']
)
async def test_an_admins_id_may_be_a_bare_number_when_there_is_one_platform(bot, admin):
    await bot.configure(f"[bot]\nadmins = [{admin}]\n[adapters.test]\nallow = []")
    assert await bot.private("1234567890123456789").ask("hi") == "re: hi"


def test_a_matrix_id_is_bare_despite_its_colon(tmp_path):
    config = load(tmp_path, 'bot.admins = ["@ada:example.org"]\nadapters.home.type = "matrix"')
    assert config.admins == {"home:@ada:example.org"}


async def test_a_bare_admin_id_is_refused_when_it_could_be_anybodys(bot):
    await bot.configure('[bot]\nadmins = [1]\n[adapters.second]\ntype = "test"')
    assert "bot.admins[0]: say which adapter" in bot.log


async def test_a_saved_file_applies_and_an_invalid_one_keeps_the_old(bot):
    path = bot.home / "config.toml"
    good = path.read_text().replace("[chat]", '[chat]\npersona = "A heron."')
    path.write_text(good)
    await bot.until(lambda: "configuration reloaded" in bot.log)
    for broken, said in ((good.replace("debounce", "debonce"), "debonce"), ("", "empty")):
        path.write_text(broken)
        assert said in (await bot.private("admin").next()).text
        await bot.private().ask("hi")
        assert bot.model.last.system.startswith("A heron.")


async def test_a_changed_adapter_takes_over_what_was_waiting(bot):
    bot.platform.set_online(False)
    await bot.private().ask("hi")
    bot.platform.is_online = True
    await bot.configure("[adapters.test]\nsend_rate_limit = 100")
    assert (await bot.private().next()).text == "re: hi"


async def test_a_changed_allow_list_applies_without_reconnecting(bot):
    adapter = bot.platform.adapters["test"]
    await bot.configure('[adapters.test]\ndeny = ["bob"]')
    assert [await bot.private(user).ask("hi") for user in ("alice", "bob")] == ["re: hi", ""]
    assert bot.platform.adapters["test"] is adapter
