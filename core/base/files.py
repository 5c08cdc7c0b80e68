"""Reading the text files that people edit, and writing files that survive a crash."""

import codecs
import errno
import os
import shutil
import tempfile
from pathlib import Path

from core.base.errors import RoostError


def decode(data: bytes, name: str | Path) -> str:
    """UTF-8, or UTF-16 with its byte-order mark, whatever the locale; line ends become `\\n`."""
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        return data.decode(encoding).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise RoostError(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def read_text(path: Path) -> str:
    return decode(path.read_bytes(), path)


def write_atomically(path: Path, data: bytes) -> None:
    """Leave the old content or the new, never a part. A new file is readable by its owner alone."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    temporary = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, temporary)
        _replace(path, temporary, data)
    finally:
        temporary.unlink(missing_ok=True)


def _replace(path: Path, temporary: Path, data: bytes) -> None:
    try:
        temporary.replace(path)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        # A file that is mounted on its own cannot be replaced. Overwrite it, without emptying it first.
        with path.open("r+b") as file:
            file.write(data)
            file.truncate()
            os.fsync(file.fileno())
