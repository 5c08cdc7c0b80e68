"""What scripts/run and scripts/test do, on every system: set up .venv, then run the bot or the checks.

This needs the standard library alone, and starts under an old Python so that it can look for a newer one.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(PROGRAMS / ("python.exe" if os.name == "nt" else "python"))
OLDEST_PYTHON = (3, 11)
SHIPPED_MODEL = "local:smollm2-360m"

CHECKS = {
    "ruff check": ["-m", "ruff", "check", "."],
    "ruff format": ["-m", "ruff", "format", "--check", "."],
    "mypy": ["-m", "mypy"],
    "lint-imports": ["-c", "from importlinter.cli import lint_imports_command as main; main()"],
}


def run(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--home", nargs="?")
    options, command = parser.parse_known_args(arguments)
    home = options.home
    if not install("Roost's requirements", requirements()):
        if not succeeds(PYTHON, "-c", "import aiohttp, aiosqlite, click, pydantic, structlog, watchfiles"):
            sys.exit("Roost's requirements could not be installed. Check the network, then try again.")
        say("Roost's requirements could not be updated, so it starts with the ones it has.")
    folder = Path(home or ROOT).expanduser().resolve()
    if not command and (status := ask_for_model(folder)):
        return status
    needed = ["test"] if command[:2] == ["plugin", "test"] else configured_types(folder)
    if not runs_model(command):
        needed = [name for name in needed if name != "local"]  # It is large, and may never be chosen.
    for name, packages in extras().items():
        if name in needed and not install(f'the "{name}" extra', packages):
            say(f'The "{name}" extra could not be installed, so Roost starts without it.')
    return hand_over(PYTHON, str(ROOT / "main.py"), *([] if home else ["--home", str(ROOT)]), *arguments)


def test(arguments: list[str]) -> int:
    os.chdir(ROOT)
    tools = read_toml(ROOT / "pyproject.toml")["dependency-groups"]["dev"]
    optional = [package for packages in extras().values() for package in packages]
    if not install("the requirements, extras and test tools", [*requirements(), *optional, *tools]):
        sys.exit("The packages could not be installed. Check the network, then try again.")
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    # The tests start Python hundreds of times, and compiling everything at each start is slow.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if "--fast" in arguments:
        return fast_tests([each for each in arguments if each != "--fast"])
    failed = []
    for name, check in CHECKS.items():
        print(f"== {name}", flush=True)
        if subprocess.call([PYTHON, *check]):
            failed.append(name)
    # Said here, so that the output ends with pytest's summary.
    print(f"== pytest (failed above: {', '.join(failed)})" if failed else "== pytest", flush=True)
    return pytest("-n", "auto", *arguments) or int(bool(failed))


def fast_tests(arguments: list[str]) -> int:
    workers = (os.cpu_count() or 1) + 2  # These tests spend a third of their time waiting.
    # In its usual folder, pytest would also delete what earlier runs have left, which can take a minute.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return pytest("-n", str(workers), "-m", "not slow", "--basetemp", folder, *arguments)


def pytest(*arguments: str) -> int:
    return subprocess.call([PYTHON, "-m", "pytest", "--dist", "worksteal", *arguments])


def requirements() -> list[str]:
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    return [package for line in lines if (package := line.partition("#")[0].strip())]


def extras() -> dict[str, list[str]]:
    return dict(read_toml(ROOT / "pyproject.toml")["project"]["optional-dependencies"])


def ask_for_model(home: Path) -> int:
    """Let Roost ask its first run's question now, since the answer decides on the local extra."""
    if not os.isatty(0) or "local" not in configured_types(home) or (home / "data/model_chosen").exists():
        return 0
    return subprocess.call([PYTHON, "-m", "core.cli.welcome", str(home)], cwd=ROOT)


def runs_model(command: list[str]) -> bool:
    return not command or command == ["doctor"] or command[:2] == ["plugin", "dev"]


def configured_types(home: Path) -> list[str]:
    """The types of the adapters, the providers and the store in use. An extra is named after its type."""
    try:
        config = read_toml(home / "config.toml")
        chosen = home / "data/model.toml"  # The first run's answer. See core/config/first_model.py.
        if chosen.exists() and config.get("models", {}).get("default") == SHIPPED_MODEL:
            config["models"].update(read_toml(chosen).get("models", {}))
        in_use = str([config.get(table) for table in ("models", "chat", "chats")])
        providers = config.get("providers", {}).items()
        tables = [table for name, table in providers if "models" not in config or f"{name}:" in in_use]
        tables += config.get("adapters", {}).values()
        store = ["postgres"] if config.get("store", {}).get("url") else []
        return [*(table.get("type") for table in tables), *store]
    except (OSError, ValueError, AttributeError):
        return []  # Roost itself says what is wrong with the file.


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    data = path.read_bytes()
    return tomllib.loads(data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"))


def install(what: str, packages: list[str]) -> bool:
    """Install with pip, which knows the machine's mirrors and proxies, unless this very list has been."""
    stamp = VENV / "installed" / hashlib.sha256("\n".join(packages).encode()).hexdigest()[:16]
    if not packages or (stamp.exists() and Path(PYTHON).exists()):
        return True
    if not succeeds(PYTHON, "-m", "pip", "--version"):
        make_venv()
    say(f"Installing {what} into .venv. This happens once.")
    options = ["-qq", "--disable-pip-version-check", "--prefer-binary", "--retries", "1"]
    # The bot's own input and output may be pipes, so pip gets neither.
    command = [PYTHON, "-m", "pip", "install", *options, *packages]
    if subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        return False
    stamp.parent.mkdir(exist_ok=True)
    stamp.touch()
    return True


def make_venv() -> None:
    shutil.rmtree(VENV / "installed", ignore_errors=True)
    if not succeeds(sys.executable, "-m", "venv", str(VENV)):
        sys.exit(
            f"Python could not set up {VENV}. If that folder exists, delete it. On Debian and Ubuntu, run"
            " `sudo apt install python3-venv` too. Then try again."
        )


def newer_python() -> str:
    is_new = f"import sys; sys.exit(sys.version_info < {OLDEST_PYTHON})"
    for python in [PYTHON, *(f"python3.{minor}" for minor in range(OLDEST_PYTHON[1], 20))]:
        if succeeds(python, "-c", is_new):
            return python
    sys.exit(f"Roost needs Python 3.11 or later, and this is {sys.version.split()[0]}. See python.org.")


def succeeds(*command: str) -> bool:
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0
    except OSError:
        return False


def hand_over(*command: str) -> int:
    """Become the command, so that signals reach it. Windows cannot, so there it is waited for."""
    if os.name != "nt":
        os.execvp(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(hand_over(newer_python(), *sys.argv))
    try:
        sys.exit({"run": run, "test": test}[sys.argv[1]](sys.argv[2:]))
    except KeyboardInterrupt:
        sys.exit(130)
