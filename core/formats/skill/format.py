from __future__ import annotations

import asyncio
import os
import re
from pathlib import Path

from core.base.documents import read_document
from core.base.errors import RoostError
from core.base.text import digest
from core.chat import MessageEvent
from core.formats.catalog import SKILL_FILE
from core.formats.contract import Build, BuildRequest, Candidate, Format, LoadError, Manifest
from core.formats.source import Source, is_skipped
from core.formats.yaml_files import parse_yaml
from core.plugin import BasePlugin, register

DESCRIPTION_CHARS = 1024
LARGEST_FILE = 5 * 2**20
LISTED_FILES = 100
FILE = {"properties": {"file": {"type": "string", "description": "One of its files; leave out at first"}}}


class SkillFormat(Format):
    name = "skill"

    def find(self, source: Source) -> list[Candidate]:
        fields, body = _parse(source)
        name = str(fields.get("name") or source.folder.name)
        paragraphs = filter(None, map(str.strip, body.split("\n\n")))
        first_paragraph = next((part for part in paragraphs if not part.startswith("#")), name)
        about = f"{fields.get('description') or first_paragraph} {fields.get('when_to_use') or ''}"
        description = " ".join(about.split())[:DESCRIPTION_CHARS]
        manifest = Manifest(source.folder.name, name, description=description)
        return [Candidate(source.only(lambda file: file == SKILL_FILE), manifest, self)]

    async def build(self, request: BuildRequest) -> Build:
        folder, manifest, (fields, body) = request.folder, request.manifest, _parse(request.source)
        if _flag(fields, "disable-model-invocation", default=False):
            return Build(_as_command(manifest, body) if _flag(fields, "user-invocable") else BasePlugin)
        description = (
            f'Read the skill "{manifest.display_name}" before a task that it fits: {manifest.description}'
        )

        class Skill(BasePlugin):
            @register.tool(_tool_name(manifest.plugin_id), description, FILE, parallel=True)
            async def read(self, event: object, file: str = "") -> str:
                return await asyncio.to_thread(_read, folder, body, file)

        return Build(Skill)


def _as_command(manifest: Manifest, body: str) -> type[BasePlugin]:
    """The model hears of the skill only when a user asks for it."""

    class Skill(BasePlugin):
        @register.command(_tool_name(manifest.plugin_id), help=manifest.description)
        async def run(self, event: MessageEvent, request: str = "") -> None:
            text = body.replace("$ARGUMENTS", request) if "$ARGUMENTS" in body else f"{body}\n\n{request}"
            key = f"skill-{event.message.message_id}"
            if not await self.ctx.chats.prompt(event.session, event.message.sender, text.strip(), key):
                raise RoostError("the skill may not start a turn in this chat.")

    return Skill


def _flag(fields: dict[str, object], name: str, *, default: bool = True) -> bool:
    return bool(re.match(r"(true|yes|on|1)\b", str(fields.get(name, default)), re.I))


def _parse(source: Source) -> tuple[dict[str, object], str]:
    text = source.text(SKILL_FILE)
    if not (found := re.match(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", text, re.S | re.M)):
        return {}, text.strip()
    # Blank lines come first, so that an error names the line of the file.
    header = "\n" * text.count("\n", 0, found.start(1)) + found[1]
    try:
        fields = parse_yaml(header, source.folder / SKILL_FILE, numbers=False) or {}
    except LoadError:
        # Many are written as `description: Use when: …`, which is not YAML.
        fields = dict(re.findall(r"""(?m)^([\w-]+):[ \t]*["']?(\w.*)""", found[1]))
        if "description" not in fields:
            raise
    if not isinstance(fields, dict):
        raise LoadError(f"{source.folder / SKILL_FILE}: its header should hold `name:` and `description:`.")
    return fields, text[found.end() :].strip()


def _tool_name(plugin_id: str) -> str:
    legal = re.sub(r"[^a-z0-9_-]", "_", plugin_id.lower())[:48]
    mark = "" if legal == plugin_id.lower() else f"_{digest(plugin_id, 6)}"
    return f"skill_{legal}{mark}"


def _read(folder: Path, body: str, file: str) -> str:
    files, file = _files_in(folder.resolve()), file.removeprefix("./")
    if file in ("", SKILL_FILE) or (file == folder.name and file not in files):
        others = [name for name in files if name != SKILL_FILE][:LISTED_FILES]
        return f"{body}\n\n[Its files, which this tool also reads: {', '.join(others)}]" if others else body
    if file not in files:
        raise RoostError(f'the skill has no file "{file}".')
    if (folder / file).stat().st_size > LARGEST_FILE:
        raise RoostError(f"{file} is too large to read.")
    return read_document((folder / file).read_bytes(), "text/plain")


def _files_in(folder: Path) -> list[str]:
    """The model may name these and no others: nothing hidden, and no link that leads out."""
    found = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not is_skipped(name)]
        paths = [Path(parent, name) for name in files if not is_skipped(name)]
        found += [
            p.relative_to(folder).as_posix()
            for p in paths
            if p.resolve().is_relative_to(folder) and p.is_file()
        ]
    return sorted(found)
