"""Debian's Chromium: the one on PATH, or else one that is unpacked once into the user's cache."""

import os
import shutil
import subprocess
from pathlib import Path

from tests.adapters.servers import installed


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
    """With whichever of its libraries the machine lacks. That needs no root."""
    for name in ("lists", "archives"):
        (folder / "apt" / name / "partial").mkdir(parents=True)
    settings = (f"Dir::State::Lists={folder}/apt/lists", f"Dir::Cache={folder}/apt", "Debug::NoLocking=1")
    apt = ["apt-get", "--yes", *(f"--option={setting}" for setting in settings)]

    def run(*command):
        subprocess.run(command, check=True, capture_output=True, text=True)

    run(*apt, "update")
    options = ("--download-only", "--reinstall", "--no-install-recommends")
    run(*apt, "install", *options, "chromium", "chromium-common", "fonts-dejavu-core")
    for package in (folder / "apt/archives").glob("*.deb"):
        run("dpkg", "-x", package, folder)
    shutil.rmtree(folder / "apt")
    (folder / "fonts.conf").write_text(f"<fontconfig><dir>{folder}/usr/share/fonts</dir></fontconfig>")
