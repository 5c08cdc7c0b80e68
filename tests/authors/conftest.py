import os
import subprocess
import sys

import pytest

from tests.wheels import install_roost


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Roost as its wheel installs it."""
    site = tmp_path_factory.mktemp("site")
    install_roost(site)
    return site


@pytest.fixture
def start(site, tmp_path):
    """Start a program in an empty folder, as an author who has installed Roost. All output is in stdout."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    environment |= {"PYTHONPATH": str(site), "MYPY_CACHE_DIR": str(site.parent / "mypy"), "PYTHONUTF8": "1"}
    environment |= {f"GIT_{who}_{key}": "a" for who in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
    programs = {"roost": [site / "bin" / "roost"], "git": ["git"]}
    started = []

    def start(program, *arguments):
        command = [*programs.get(program, [sys.executable, "-m", program]), *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        started.append(subprocess.Popen(command, cwd=tmp_path, env=environment, encoding="utf-8", **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def run(start):
    def run(*command, input="", status=0):
        process = start(*command)
        output = process.communicate(input)[0]
        assert process.returncode == status, output
        return output

    return run
