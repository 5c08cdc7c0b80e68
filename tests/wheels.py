"""Packages made on the spot, so that tests of installing need no network."""

import subprocess
import sys
import sysconfig
from pathlib import Path
from zipfile import ZipFile

from tests.files import ROOT


def make_wheel(folder: Path, name: str, version: str, requires: str = "", *, lent: bool = False) -> None:
    """Its one module has the package's name, and holds `VERSION`.

    A `lent` one leads to the tests' own packages instead.
    """
    info = f"{name}-{version}.dist-info"
    needs = f"Requires-Dist: {requires}\n" if requires else ""
    with ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        if lent:
            wheel.writestr(f"{name}.pth", sysconfig.get_path("purelib"))
        else:
            wheel.writestr(f"{name}.py", f"VERSION = {version!r}\n")
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


def use_local_index(folder: Path, monkeypatch) -> Path:
    """From now on uv finds the wheels in this folder, and nothing else."""
    (wheels := folder / "wheels").mkdir()
    monkeypatch.setenv("UV_FIND_LINKS", str(wheels))
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(folder / "uv-cache"))
    return wheels


def install_roost(site: Path) -> None:
    """Build Roost's own wheel and install it in this folder, without its requirements."""
    install = ["-m", "uv", "pip", "install", "--offline", "--no-deps", "--no-build-isolation", "--no-cache"]
    subprocess.run([sys.executable, *install, "--python", sys.executable, "--target", site, ROOT], check=True)
