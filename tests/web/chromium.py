"""Debian's Chromium: the one on PATH, or else one that is unpacked once into the user's cache."""

import os
import shutil
from pathlib import Path

from tests.adapters.servers import installed, unpack


def launch_options() -> dict:
    if program := shutil.which("chromium"):
        return {"executable_path": program}
    root = installed("chromium", _unpack)
    libraries = [
        *root.glob("usr/lib/*-linux-*"),
        *root.glob("lib/*-linux-*"),
        *root.glob("usr/lib/*/pulseaudio"),
    ]
    variables = {
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
        "FONTCONFIG_FILE": str(root / "fonts.conf"),
    }
    return {"executable_path": root / "usr/lib/chromium/chromium", "env": os.environ | variables}


def _unpack(folder: Path) -> None:
    unpack(folder, "chromium", "chromium-common", "fonts-dejavu-core", with_needs=True)
    (folder / "fonts.conf").write_text(f"<fontconfig><dir>{folder}/usr/share/fonts</dir></fontconfig>")
