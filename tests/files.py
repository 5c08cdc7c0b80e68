"""Files, archives and git repositories that tests make."""

import io
import json
import subprocess
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[1]
PNG = b"\x89PNG\r\n\x1a\n" + bytes(16)
"""Enough to be taken for a picture. Add bytes to it for another one."""


def write(folder, files):
    """What is neither text nor bytes is saved as JSON, with the mark that Windows puts before UTF-8."""
    for name, content in files.items():
        data = content if isinstance(content, str | bytes) else "\ufeff" + json.dumps(content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder


def zipped(files, prefix=""):
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(prefix + name, text)
    return packed.getvalue()


def git(folder, *arguments):
    identity = ["-c", "user.name=Tests", "-c", "user.email=tests@example.org", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


def commit(folder, files):
    """Write the files and commit them, in a new repository if there is none. Returns its URL."""
    write(folder, files)
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Change"]):
        git(folder, *step)
    return folder.as_uri()
