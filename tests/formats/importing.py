"""What the tests of `roost import` share."""

import subprocess
import sys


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
