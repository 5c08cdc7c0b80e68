import json
import subprocess
import sys

from core.testing import call


async def use(bot, tool, user="alice", **arguments):
    """Have the model call a tool, and return the result that it was given."""
    bot.model.will(call(tool, json.dumps(arguments)), "done")
    await bot.private(user).ask("go")
    return bot.model.last.results[-1]


def write(folder, files):
    """What is neither text nor bytes is saved as JSON, with the mark that Windows puts before UTF-8."""
    for name, content in files.items():
        data = content if isinstance(content, str | bytes) else "\ufeff" + json.dumps(content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder


def import_from(host, home, folder, status=0):
    """Run `roost import`, and return what it printed."""
    command = [sys.executable, "-m", "main", "--home", home, "import", host, folder]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def contents(folder):
    """In another process: to close a database's file here would drop this one's locks on it."""
    code = "from pathlib import *; print({p: p.is_file() and p.read_bytes() for p in Path().rglob('*')})"
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder)
