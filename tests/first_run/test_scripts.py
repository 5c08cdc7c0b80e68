import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scripts import launcher

pytestmark = pytest.mark.slow

SCRIPTS = Path(__file__).parents[2] / "scripts"


def test_run_starts_the_bot_without_an_extra_that_cannot_be_installed(tmp_path):
    checkout = tmp_path / "a checkout"
    shutil.copytree(SCRIPTS, checkout / "scripts")
    for name, text in {
        "requirements.txt": "pip  # which needs no index\n",
        "pyproject.toml": '[project.optional-dependencies]\nlocal = ["gguf"]\nslack = ["slack-sdk"]\n',
        "config.toml": '[adapters.mine]\ntype = "slack"\n',
        "main.py": "import sys; print(sys.prefix, *sys.argv[1:], input(), sep='|')",
    }.items():
        (checkout / name).write_text(text)

    def run():
        offline = os.environ | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
        command = [checkout / "scripts/run", "an argument"]
        return subprocess.run(command, input="hi", env=offline, capture_output=True, text=True, check=True)

    first, second = run(), run()
    assert first.stdout == second.stdout == f"{checkout / '.venv'}|--home|{checkout}|an argument|hi\n"
    assert 'The "slack" extra could not be installed' in first.stderr
    assert "local" not in first.stderr
    assert "Installing Roost's requirements" in first.stderr
    assert "Installing Roost's requirements" not in second.stderr


@pytest.mark.parametrize(("table", "needed"), [("", []), ('url = ""', []), ('url = "${DB}"', ["postgres"])])
def test_the_postgres_extra_is_needed_when_the_store_has_a_url(tmp_path, table, needed):
    (tmp_path / "config.toml").write_text(f"[store]\n{table}")
    assert launcher.configured_types(tmp_path) == needed
    assert set(needed) <= set(launcher.extras())


WITHOUT_PIP = """
import sys
sys.path.insert(0, sys.argv.pop(1))
import launcher
launcher.PYTHON = sys.executable
launcher.install = lambda what, packages: print("Installing", what, flush=True) or True
sys.exit(launcher.run(sys.argv[1:]))
"""
LOCAL = 'Installing the "local" extra'


@pytest.fixture
def clone(roost, model, tmp_path):
    """A fresh clone's home, started by the launcher, which only says what it would install."""
    roost.start_from_shipped()
    (roost.home / ".git").mkdir()
    roost.command = [sys.executable, "-c", WITHOUT_PIP, str(SCRIPTS), "--home", str(roost.home)]
    roost.env |= {"HF_ENDPOINT": model.url, "XDG_CACHE_HOME": str(tmp_path)}
    return roost


def test_an_owner_with_a_server_never_gets_the_local_extra(clone, model):
    terminal = clone.on_terminal()
    for question, answer in [("Choose", "2"), ("address", model.url), ("key (E", ""), ("name [1]:", "")]:
        terminal.shows(question)
        terminal.type(f"{answer}\r")
    terminal.shows("with server:m")
    assert terminal.text.count("Welcome") == 1
    terminal.shows("\n>")
    terminal.type("\x04")
    assert terminal.exit_status() == 0
    assert LOCAL not in terminal.text
    assert clone(input="hi").stdout == "Installing Roost's requirements\nHello there.\n"


def test_the_local_extra_comes_after_the_answer_that_calls_for_it(clone):
    terminal = clone.on_terminal()
    terminal.shows("Choose")
    assert LOCAL not in terminal.text
    terminal.type("\r")
    terminal.shows(LOCAL)
    terminal.shows("\n>")


def test_leaving_the_question_installs_nothing_more(clone):
    terminal = clone.on_terminal()
    terminal.shows("Choose")
    terminal.type("\x04")
    assert terminal.exit_status() == 1
    assert LOCAL not in terminal.text
    assert "Traceback" not in terminal.text


@pytest.mark.parametrize(("command", "installs"), [("", True), ("--help", False), ("plugin new a", False)])
def test_without_a_terminal_only_what_runs_the_model_installs_it(clone, command, installs):
    assert (LOCAL in clone(*command.split()).stdout) == installs
