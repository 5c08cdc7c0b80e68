"""What a plugin needs installed."""

from __future__ import annotations

import posixpath
import re
import shlex
import sys

from core.formats.contract import BuildRequest, LoadError
from core.formats.scanning import code_of, imported_packages
from core.formats.source import Source

PACKAGE_OF_MODULE = {
    "attr": "attrs",
    "botpy": "qq-botpy",
    "bs4": "beautifulsoup4",
    "Crypto": "pycryptodome",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "faiss": "faiss-cpu",
    "fitz": "pymupdf",
    "jwt": "pyjwt",
    "PIL": "pillow",
    "pkg_resources": "setuptools<81",
    "pptx": "python-pptx",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "whisper": "openai-whisper",
    "yaml": "pyyaml",
}
"""Common packages that are not called what their module is."""


def requirements_of(request: BuildRequest) -> list[str]:
    """The lines of its requirements.txt, and the packages that config.toml adds."""
    listed = read_requirements(request.source) if "requirements.txt" in request.source.files else []
    return [*listed, *request.entry.requirements]


def read_requirements(
    source: Source, name: str = "requirements.txt", within: tuple[str, ...] = ()
) -> list[str]:
    """Without comments, and with the files that `-r` names written out."""
    lines = []
    for raw in source.text(name).replace("\\\n", " ").splitlines():
        line = re.sub(r"(^|\s)#.*", "", raw).strip()
        nested = re.fullmatch(r"(-r|--requirement|-c|--constraint)[\s=]*((?!\w+://)[^\s=].*)", line)
        if not nested:
            lines += [line] if line else []
            continue
        option, inner = nested[1], posixpath.normpath(posixpath.join(posixpath.dirname(name), nested[2]))
        if inner in (name, *within):
            raise LoadError(f"{source.folder / name} includes itself. Remove the line {line}.")
        if option in ("-r", "--requirement") and inner in source.files:
            lines += read_requirements(source, inner, (name, *within))
        else:  # uv reads it, from another folder.
            lines.append(f"{option} {source.folder / inner}")
    return lines


def without_standard_library(requirements: list[str]) -> list[str]:
    """Some plugins list `email` or `uuid`. The standard library would hide the packages of those names."""
    return [line for line in requirements if re.split(r"[\s<>=~!;]", line)[0] not in sys.stdlib_module_names]


def used_packages(source: Source) -> set[str]:
    """The packages that it imports anywhere. A web route counts as an import of FastAPI."""
    files = code_of(source).values()
    has_route = any(re.search(rb"@register\.(api|page|static|ws)\(", code) for code in files)
    return imported_packages(files) | ({"fastapi"} if has_route else set())


def advice_for(plugin_id: str, module: str | None) -> str:
    """The end of an error about a missing import; empty when no module is missing."""
    if not module:
        return ""
    package = PACKAGE_OF_MODULE.get(module, module)
    return f"\nTo install {module}, run: roost plugin require {shlex.quote(plugin_id)} {shlex.quote(package)}"
