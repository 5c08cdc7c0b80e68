"""Importing one version of a plugin."""

from __future__ import annotations

import asyncio
from functools import partial
from pathlib import Path
from types import ModuleType

from core.base.fastjson import Json
from core.formats.astrbot.api.config import VERSION, AstrBotConfig
from core.formats.astrbot.api.plugins import StarMetadata
from core.formats.astrbot.api.star import Star
from core.formats.astrbot.declarations import Declarations
from core.formats.astrbot.modules import install_modules
from core.formats.astrbot.needs import install_packages
from core.formats.astrbot.plugin import AstrBotPlugin, ImportedVersion
from core.formats.astrbot.settings import SCHEMA_FILE, saved_file
from core.formats.compat.needs import check_version
from core.formats.contract import Build, BuildRequest, LoadError, subclass_of
from core.formats.importing import Package, closing_on_failure
from core.formats.json_files import parse_object
from core.formats.requirements import used_packages
from core.formats.scanning import code_of

HIDDEN = ("adapters", "core", "main")
"""Roost's own top-level names. To an AstrBot plugin they can only mean files of its own."""


async def build(request: BuildRequest) -> Build:
    source, folder = request.source, request.folder
    check_version(request, "metadata.yaml", "astrbot_version", VERSION)
    schema = (
        parse_object(source.text(SCHEMA_FILE), folder / SCHEMA_FILE) if SCHEMA_FILE in source.files else None
    )
    path = saved_file(request.home, folder)
    saved = await asyncio.to_thread(_read_saved, path, schema) if schema else {}
    await install_packages(request)
    install_modules()
    package = Package(source, HIDDEN)
    declared = Declarations(request.home, str(request.manifest.fields.get("name") or ""))
    declared.keep_in(package.name)
    with closing_on_failure(package, request.plugin_id):
        entry = "main.py" if "main.py" in source.files else f"{folder.name}.py"
        module = await package.load(entry, await asyncio.to_thread(used_packages, source), code_of(source))
        metadata = _metadata(request, declared, module)
    make_config = partial(_config, path, schema, saved, request.entry.settings)
    version = ImportedVersion(metadata, declared, declared.handlers, make_config, request.entry.timeout)
    return Build(subclass_of(AstrBotPlugin, version=version), package.close, saved)


def _read_saved(path: Path, schema: Json) -> Json:
    """The file is made if it is missing, because some plugins read it themselves. Raises RoostError."""
    config = AstrBotConfig(str(path), schema=schema)
    if not path.exists():
        config.save_config()
    return dict(config)


def _config(path: Path, schema: Json | None, saved: Json, owners: Json, values: Json) -> AstrBotConfig | None:
    """A save changes `saved` too, which the dashboard shows."""
    if not schema:
        return None
    config = AstrBotConfig(schema=schema)
    config.update(values)
    vars(config).update(config_path=str(path), _saved=saved, _owners=owners)
    return config


def _metadata(request: BuildRequest, declared: Declarations, module: ModuleType) -> StarMetadata:
    fields, folder = declared.details | request.manifest.fields, request.folder
    declared.name = declared.name or folder.name
    texts = {
        key: str(fields.get(key) or "") for key in ("author", "version", "repo", "display_name", "short_desc")
    }
    made = StarMetadata(declared.name, desc=request.manifest.description or str(fields.get("desc") or ""))
    vars(made).update(texts, root_dir_name=folder.name, module_path=module.__name__, module=module)
    made.star_cls_type = _class_in(module)
    return made


def _class_in(module: ModuleType) -> type:
    classes = [each for each in vars(module).values() if isinstance(each, type) and each is not Star]
    stars = [each for each in classes if issubclass(each, Star)]
    own = [each for each in stars if each.__module__ == module.__name__]
    named = [each for each in classes if each.__name__.lower().endswith("plugin") or each.__name__ == "Main"]
    if not (found := own[-1:] or stars[-1:] or named):
        raise LoadError(f"{module.__file__} defines no plugin. Add a subclass of astrbot.api.star.Star.")
    return found[0]
