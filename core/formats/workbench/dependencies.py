"""A plugin's Pipfile.lock, Pipfile or requirements.txt, as lines of a requirements file."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from core.formats.contract import BuildRequest, LoadError
from core.formats.requirements import requirements_of
from core.formats.source import Source

_PYPI = re.compile(r"https?://pypi(\.python)?\.org/")
_PYDANTIC_1 = re.compile(rb"\b(Field|constr|conlist)\([^()]*\b(regex|const|unique_items) *=")
"""Keywords that pydantic 2 refuses. Summary Workbench was written for version 1."""


@dataclass
class Dependencies:
    lines: list[str]
    python: str | None = None
    unlocked: list[str] | None = None
    """What to install if the lock file's versions cannot be, as happens on a newer Python."""


@dataclass
class _Pipfile:
    packages: dict[str, str]
    """A line for each, by its normalised name."""
    indexes: list[str]
    python: str | None


def read_dependencies(request: BuildRequest) -> Dependencies:
    """Raises LoadError."""
    source = request.source
    provided = ["pydantic<2" if any(map(_PYDANTIC_1.search, source.files.values())) else "pydantic"]
    if source.files.get("model_setup.py", b"").strip():
        provided.append("pip")  # Setup scripts call it, as `spacy download` does.
    wanted, locked = _read(source, "Pipfile", _from_pipfile), _read(source, "Pipfile.lock", _from_lock)
    if not (main := wanted or locked):
        return Dependencies(list(dict.fromkeys([*requirements_of(request), *provided])))
    others = [*main.indexes, *request.entry.requirements, *provided]
    if not locked:
        return Dependencies([*main.packages.values(), *others], main.python)
    # A Pipfile may have been edited since it was locked.
    newer = [line for name, line in main.packages.items() if name not in locked.packages or "@" not in line]
    loose = [line if wanted else re.sub(r"==[^;\s]+", "", line, count=1) for line in main.packages.values()]
    lines = list(dict.fromkeys([*locked.packages.values(), *newer, *others]))
    return Dependencies(lines, main.python or locked.python, [*loose, *others])


def _read(source: Source, file: str, parse: Callable[[str], _Pipfile]) -> _Pipfile | None:
    if not source.files.get(file, b"").strip():
        return None
    try:
        return parse(source.text(file))
    except (ValueError, TypeError, AttributeError, KeyError) as error:
        raise LoadError(f"{source.folder / file} is not as pipenv writes it: {error}.") from None


def _from_pipfile(text: str) -> _Pipfile:
    file = tomllib.loads(text)
    return _gather(file.get("packages", {}), file.get("source", []), file.get("requires", {}))


def _from_lock(text: str) -> _Pipfile:
    file = json.loads(text)
    meta = file.get("_meta", {})
    return _gather(file.get("default", {}), meta.get("sources", []), meta.get("requires", {}))


def _gather(packages: dict[str, Any], sources: list[Any], requires: dict[str, Any]) -> _Pipfile:
    python = requires.get("python_version") or requires.get("python_full_version")
    return _Pipfile(
        {re.sub(r"[-_.]+", "-", name).lower(): _line(name, spec) for name, spec in packages.items()},
        # PyPI is left unnamed, so that the owner's mirror of it applies.
        [f"--extra-index-url {each['url']}" for each in sources if not _PYPI.match(each["url"])],
        ".".join(str(python).split(".")[:2]) if python else None,
    )


def _line(name: str, spec: Any) -> str:
    table = {"version": spec} if isinstance(spec, str) else spec
    line = name + (f"[{','.join(table['extras'])}]" if table.get("extras") else "")
    version = table.get("version", "*").strip()
    if url := table.get("git"):
        url = re.sub(r"^([\w.-]+@[\w.-]+):", r"ssh://\1/", url.removeprefix("git+"))
        line += f" @ git+{url}" + (f"@{table['ref']}" if "ref" in table else "")
        line += f"#subdirectory={table['subdirectory']}" if "subdirectory" in table else ""
    elif place := table.get("file") or table.get("path"):
        line = f"{line} @ {place}" if "://" in place else place if place[0] in "./" else f"./{place}"
    elif version not in ("*", ""):
        line += f"=={version}" if version[0].isdigit() else version
    markers = [table["markers"]] if table.get("markers") else []
    markers += [f"{key} {value}" for key, value in table.items() if _is_marker(key)]
    return f"{line} ; {' and '.join(f'({each})' for each in markers)}" if markers else line


def _is_marker(key: str) -> bool:
    return key.startswith(("os_", "sys_", "platform_", "python_", "implementation_"))
