"""The files in data/personas. These functions read the disk, so call them off the event loop."""

from pathlib import Path

from core.plugin import read_document

FOLDER = "data/personas"


def persona_files(home: Path) -> dict[str, Path]:
    """By name, which is the file's in lower case, without its suffix."""
    found = sorted((home / FOLDER).glob("[!.]*"))
    return {path.stem.casefold(): path for path in found if path.suffix.lower() in (".md", ".txt")}


def read_persona(path: Path) -> str:
    """Raises RoostError and OSError."""
    return read_document(path.read_bytes(), "text/plain").strip()
