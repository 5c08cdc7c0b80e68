import shutil
import sys

import pytest

from tests.files import ROOT
from tests.wheels import install_roost

pytestmark = pytest.mark.slow


def test_an_installed_wheel_makes_a_home_and_runs_in_it(roost, model, tmp_path, monkeypatch):
    site = tmp_path / "site"
    install_roost(site)
    roost.command = [shutil.which("roost", path=site / "bin")]
    roost.env["PYTHONPATH"] = str(site)

    monkeypatch.chdir(tmp_path)
    assert roost("init", "--home", "home", "--base-url", model.url, "--model", "m").returncode == 0
    monkeypatch.chdir(roost.home)
    roost.config.write_text(roost.config.read_text() + "[web]\nenabled = false\n")
    assert roost(input="hi\n/roll 1\n").stdout == "Hello there.\nThe die shows 1.\n"
    sources = [file for package in ("core", "adapters") for file in (ROOT / package).rglob("*")]
    needed = [file.relative_to(ROOT) for file in sources if file.is_file() and file.suffix != ".pyc"]
    missing = [file.name for file in needed if not (site / file).is_file()]
    assert missing == ["pytest_roost.py"]  # It moves to the top level.

    roost.command = [sys.executable, "-c", "from core.base.extras import *; print(install_command('test'))"]
    assert roost().stdout.endswith('pip install "pytest-asyncio>=1.0" "pytest>=8"\n')
