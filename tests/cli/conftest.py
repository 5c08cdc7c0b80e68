import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

MAIN = Path(__file__).parents[2] / "main.py"


@pytest.fixture
def home(tmp_path):
    """The same folder as the `bot` fixture's."""
    (tmp_path / "home" / "data" / "plugins").mkdir(parents=True, exist_ok=True)
    (tmp_path / "home" / "config.toml").touch()
    return tmp_path / "home"


@pytest.fixture
def roost(home, tmp_path):
    """Run the command line, from the folder above the home."""

    def run(*arguments, input=""):
        command = [sys.executable, MAIN, "--home", home, *arguments]
        return subprocess.run(command, cwd=tmp_path, input=input, capture_output=True, encoding="utf-8")

    return run


@pytest.fixture
def write():
    def write(folder, files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(textwrap.dedent(text), encoding="utf-8")

    return write
