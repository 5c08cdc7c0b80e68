"""Roost's optional packages, which pyproject.toml lists."""

import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path


def install_command(extra: str) -> str:
    """What adds an extra to this very environment. It names the packages, since Roost is in no index."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    packages = " ".join(f'"{package}"' for package in _packages(extra))
    return f"{python} -m {'pip' if find_spec('pip') else 'uv pip'} install {packages}"


def _packages(extra: str) -> list[str]:
    from importlib.metadata import distributions

    if installed := next(iter(distributions(name="roost")), None):
        lines = (line.replace('"', "'").partition(";") for line in installed.requires or ())
        return [package for package, _, marker in lines if f"extra == '{extra}'" in marker]
    checkout = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))
    return list(checkout["project"]["optional-dependencies"].get(extra, ()))
