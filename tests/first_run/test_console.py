import subprocess

import psutil
import pytest

from adapters.console.view import printable

pytestmark = pytest.mark.slow

UP, CTRL_C, CTRL_D = "\x1b[A", "\x03", "\x04"


def test_piped_lines_get_their_answers_alone_on_stdout(ready, model):
    plugin = ready.home / "data/plugins/dice/main.py"
    plugin.write_text(plugin.read_text() + "\nprint('noise')\n")
    model.answer = "你好\x1b[2J"
    ready.config.write_text(ready.config.read_text().replace("[chat]", "[chat]\ndebounce = 3600"))
    result = ready(input="hi\n\n/roll 1\nthrow the dice")
    assert (result.returncode, result.stdout) == (0, "你好\nThe die shows 1.\nRolled.\n")
    assert "roll_dice" in result.stderr


QUIZ = """
from core.plugin import BasePlugin, on, register

class Quiz(BasePlugin):
    @register.command(help="Ask.")
    async def tea(self, event):
        return f"You chose {await event.ask('Tea?', choices=['Yes', 'No'])}"

    @on.reaction
    async def thank(self, event):
        await event.reply(f"Thanks for {event.value}")

    @on.message_edited
    async def notice(self, event):
        await event.react("👀")
"""


def test_piped_lines_press_react_and_edit(ready):
    (ready.home / "data/plugins/dice/main.py").write_text(QUIZ, "utf-8")
    result = ready(input="/tea\n2\n:react 👍\n:edit coffee\n")
    assert result.stdout.splitlines() == [
        *("Tea?", "[1] Yes  [2] No", '(edited "Tea?") Tea?', "No", "You chose No"),
        *("Thanks for 👍", '(reacted 👀 to "coffee")'),
    ]


def test_a_session_on_the_terminal(ready, model):
    model.answer = "First half\x1b]0;title\x07,| second half."
    terminal = ready.on_terminal()
    terminal.shows("\n>")
    terminal.type("hello\r")
    terminal.shows("> hello\nFirst half,\n>")

    terminal.type("/ro\t")
    terminal.shows("First half,\n> /roll")
    model.go_on.set()
    terminal.shows("> hello\nFirst half, second half.\n> /roll")
    assert "title" not in terminal.raw

    terminal.type(f"{CTRL_C}dice\r")
    terminal.shows("    -> The die shows 1.\nRolled.\n>")
    assert "  tool roll_dice" in terminal.text

    plugin = ready.home / "data/plugins/dice/main.py"
    plugin.write_text(plugin.read_text().replace("The die shows", "Now it is"))
    terminal.shows("* plugin dice reloaded")
    terminal.type(UP)
    terminal.shows("reloaded\n> dice")
    terminal.type("\r")
    terminal.shows("-> Now it is 1.")

    plugin.write_text("def broken(:\n")
    terminal.shows("SyntaxError")
    terminal.type(CTRL_D)
    assert terminal.exit_status() == 0
    assert "Traceback" not in terminal.text
    assert "plugin reloaded" in (ready.home / "data/logs/roost.log").read_text()


def test_the_start_shows_the_claim_code_that_init_gave(ready, model):
    said = ready("init", "--platform", "onebot", "--set", f"url={model.url.replace('http', 'ws')}")
    code = said.stdout.partition("/claim ")[2].split()[0]
    ready.on_terminal().shows(f"/claim {code}")


@pytest.mark.parametrize("is_checkout", [False, True])
def test_the_first_run_asks_once_and_leaves_a_checkouts_config_alone(roost, model, is_checkout):
    roost.start_from_shipped()
    shipped = roost.config.read_bytes()
    if is_checkout:
        (roost.home / ".git").mkdir()
    roost.env["HF_ENDPOINT"] = model.url
    terminal = roost.on_terminal()
    for question, answer in [
        ("Choose", "2"),
        ("address", model.url),
        ("key (E", "sk-12345678"),
        ("  1. m\nIts number or name [1]:", ""),
    ]:
        terminal.shows(question)
        terminal.type(f"{answer}\r")
    terminal.shows("\n>")
    terminal.type("hi\r")
    terminal.shows("Hello there.")
    terminal.type(CTRL_C)
    assert terminal.exit_status() == 0
    assert set(model.keys) == {"Bearer sk-12345678"}
    assert "sk-12345678" not in terminal.raw + roost.config.read_text()
    assert (roost.config.read_bytes() == shipped) == is_checkout


def test_without_the_network_commands_work_and_the_answer_says_what_to_do(roost, model, tmp_path):
    roost.start_from_shipped()
    roost.env |= {"HF_ENDPOINT": model.url, "XDG_CACHE_HOME": str(tmp_path)}  # It refuses every GET.
    terminal = roost.on_terminal()
    terminal.shows("Choose [3]")
    terminal.type("\r")
    terminal.shows("demo-grade")
    terminal.shows("\n>")
    terminal.type("/roll 1\r")
    terminal.shows("The die shows 1.")
    terminal.type("hi\r")
    terminal.shows("I have no language model to answer with. The local model could not be downloaded")
    terminal.type(CTRL_D)
    assert terminal.exit_status() == 0

    again = roost.on_terminal()
    again.shows("\n>")
    assert "API key" not in again.text


def test_a_model_that_does_not_load_is_named_in_the_answer(roost):
    roost.start_from_shipped("local:notes.gguf")
    (roost.home / "notes.gguf").write_text("not a model")
    assert "notes.gguf could not be loaded" in roost(input="hi\n").stdout


@pytest.mark.timeout(900)
def test_the_real_local_model_answers_and_ends_with_a_killed_host(roost):
    roost.start_from_shipped("local:smollm2-135m", "[providers.local.models.smollm2-135m]\ntemperature = 0\n")
    with subprocess.Popen(roost.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as host:
        try:
            print("What is the capital of France?", file=host.stdin, flush=True)
            assert "Paris" in host.stdout.readline()
            [server] = psutil.Process(host.pid).children()
        finally:
            host.kill()
    while not has_ended(server):
        psutil.wait_procs([server], timeout=0.1)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("a\x1b]52;c;ZXZpbA==\x1b\\b", "ab"),
        ("a\x1b]0;unfinished", "a]0;unfinished"),
        ("a\x9b2Jb\rc\x08\x07\u202e", "abc"),
        ("lines\n\tand 中文 👩‍💻 stay", "lines\n\tand 中文 👩‍💻 stay"),
    ],
)
def test_nothing_that_a_terminal_would_obey_is_shown(text, shown):
    assert printable(text) == shown
