"""config.toml and .env as people type and paste them."""

import pytest

from core.config import ConfigError
from core.config.editing import edit_config
from core.config.reading import read_env_file
from core.config.warnings import id_warnings
from tests.config.loading import load

QQ = '[adapters.qq]\ntype = "onebot"\n'


def test_ids_and_rules_from_a_chinese_keyboard(tmp_path):
    config = load(
        tmp_path,
        f"""
        bot.admins = ["qq：１０，qq: 11", "“12”"]
        models.default = "main：gpt"
        providers.main.api_key = "“sk-1”"
        permissions.confirm = "tool:pay"
        web.listen = "127.0.0.1：6180"
        chats."qq：gm：５".deny = ["Command：／ＲＳＳ　Add", "plugin：天气（新）", "tool：＊"]
        roles.staff = {{ users = "qq：2、3", chats = "qq：gm：＊" }}
        {QQ}allow = ["qq:gm:５", "6，7", 8]
        deny = "qq:9"
        """,
    )
    assert config.admins == {"qq:10", "qq:11", "qq:12"}
    assert (config.models.default, config.providers["main"].api_key) == (["main:gpt"], ["sk-1"])
    assert (config.permissions.confirm, config.web.listen) == (["pay"], "127.0.0.1:6180")
    assert config.for_chat("qq:gm:5").deny == ["command:rss add", "plugin:天气（新）", "tool:*"]
    assert (config.roles["staff"].users, config.roles["staff"].chats) == (["qq:2", "qq:3"], ["qq:gm:*"])
    assert (config.adapters["qq"]["allow"], config.adapters["qq"]["deny"]) == (["5", "6", "7", 8], ["9"])
    assert id_warnings(config) == []


@pytest.mark.parametrize(
    "text",
    [
        "KEY＝sk-1=",
        "KEY：sk-1=",
        "KEY: sk-1=",
        "ＫＥＹ　＝　“sk-1=”",
        "KEY=‘sk-1=’ # mine",
        "“KEY”=sk-1=",
        "KEY=`sk-1=`",
        "set KEY=sk-1=",
        '$env:KEY = "sk-1="',
        "```env\nKEY=sk-1=\n```",
        "＃ KEY=old\nexport KEY＝'sk-1='",
    ],
)
def test_a_line_of_env(tmp_path, text):
    (tmp_path / ".env").write_text(f"{text}\nOTHER='“a”\nNote: b'\n", encoding="utf-8")
    variables = read_env_file(tmp_path)
    assert (variables["KEY"], variables["OTHER"]) == ("sk-1=", "“a”\nNote: b")


@pytest.mark.parametrize(
    ("text", "said"), [('A=1\nMY_KEY="sk-1', ".env, line 2 cannot be read"), ("MY_KYE=sk-1", '"MY_KYE"?')]
)
def test_a_variable_that_is_nearly_there_is_pointed_at(tmp_path, text, said):
    (tmp_path / ".env").write_text(text)
    with pytest.raises(ConfigError) as caught:
        load(tmp_path, 'web.token = "${MY_KEY}"')
    assert said in str(caught.value)
    assert "sk-1" not in str(caught.value)


def test_a_fenced_file_is_read_and_edited_and_a_fence_in_a_text_stays(tmp_path):
    assert load(tmp_path, '```toml\n[chat]\nprompt = """\n```\n"""\n```\n').chat.prompt == "```\n"
    config = edit_config(tmp_path, {("chat", "debounce"): 2})
    assert (config.chat.debounce, config.chat.prompt) == (2, "```\n")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[chat]\n```toml\ndebounce = 1\n```\n[web]", "Line 2 is a Markdown code fence"),
        ("Here it is:\n```toml\n[chat]\n```", "Line 2 is a Markdown code fence"),
        ("# mine\r[chat]\r", "LF or CRLF"),
        ("[planner]\nprompt_compression = true", "goes under [plugins.planner.settings]"),
        ('"code_interpreter.allowed_modules" = []', "goes under [plugins.interpreter.settings]"),
        ("session.max_internal_chat_round_num = 5", "as max_steps"),
        ('[llm]\napi_key = "${UNSET_KEY}"', "under [providers.NAME]"),
        ("[plugins.planner]\nskip_planning = true", "go under [plugins.planner.settings]"),
    ],
)
def test_what_cannot_be_read_is_named_with_the_next_step(tmp_path, text, said):
    with pytest.raises(ConfigError) as caught:
        load(tmp_path, text)
    assert said in str(caught.value)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('bot.admins = "QQ:1"', 'There is no adapter "QQ". Did you mean "qq"?'),
        ('bot.admins = "qq:dm:1"', "It is a chat's id"),
        ('bot.admins = "qq:*"', "a wildcard only in roles"),
        ('bot.admins = "qq:ada"', "An id on qq is a number"),
        ('chats."tg:gm:1".tags = true', 'There is no adapter "tg"'),
        ('roles.staff.allow = "tool:*"', "roles.staff: nobody has this role"),
        ('roles.Everyone.deny = "tool:*"', 'Did you mean "everyone"?'),
        ('roles.everyone.users = "qq:1"', "every user has this role"),
        ('roles.everyone.chats = "qq:1"', '"qq:gm:123"'),
        ('roles.staff.users = "qq:gm:*"', "It is a chat's id"),
        ('adapters.tg = { type = "telegram", allow = "@ada" }', "not a @username"),
        ('adapters.irc = { type = "irc", deny = "spam*" }', "given whole"),
        ('adapters.tg = { type = "telegram", token = "1：a" }', "holds a fullwidth colon"),
    ],
)
def test_what_can_match_nothing_is_a_warning(tmp_path, text, said):
    (warning,) = id_warnings(load(tmp_path, f"{text}\n{QQ}"))
    assert said in warning


async def test_a_running_bot_warns_once_of_each(bot):
    await bot.configure("""
        bot.admins = ["test:admin", "tset:ada"]
        roles.everyone.deny = ["command:rest", "command:help", "tool:*", "plugin:memroy"]
        permissions.confirm = ["no_such_tool"]
    """)
    await bot.configure("chat.debounce = 0.01")
    for said in ('adapter "tset"', 'no command. Did you mean "reset"', '"memory"?', '"no_such_tool" matches'):
        assert bot.log.count(said) == 1, said
    assert '"help" matches' not in bot.log
