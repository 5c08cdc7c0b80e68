"""Stands in for `taskweaver.plugin.context`."""

from __future__ import annotations

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Literal

from ....workers.child.values import is_frame

LogErrorLevel = Literal["info", "warning", "error"]
ArtifactType = Literal["chart", "image", "df", "file", "txt", "svg", "html"]


class PluginContext:
    """One chat's context. Its artifacts are those of the current call."""

    env_id = "roost"

    def __init__(self, folder: str | Path, session_id: str = "test") -> None:
        self.folder = Path(folder)
        self.session_id = session_id
        self.executions = 0
        self.artifacts: list[dict[str, str]] = []

    @property
    def execution_id(self) -> str:
        return str(self.executions)

    def begin_execution(self) -> None:
        self.executions += 1
        self.artifacts = []

    def add_artifact(
        self, name: str, file_name: str, type: ArtifactType, val: Any, desc: str | None = None
    ) -> str:
        if desc is None:
            desc = f"{len(val)} rows of {list(val.columns)}" if is_frame(val) else str(val)[:100]
        artifact_id, path = self.create_artifact_path(name, file_name, type, desc)
        if is_frame(val):
            val.to_csv(path, index=False)
        elif isinstance(val, bytes):
            Path(path).write_bytes(val)
        elif type == "image":
            raise ValueError("for an image, write the file at the path that create_artifact_path() gives")
        else:
            Path(path).write_text(str(val), encoding="utf-8")
        return artifact_id

    def create_artifact_path(
        self, name: str, file_name: str, type: ArtifactType, desc: str
    ) -> tuple[str, str]:
        artifact_id = f"obj_{self.executions}_{type}_{os.urandom(2).hex()}"
        file_name = Path(file_name).name
        path = str(self.folder / f"{artifact_id}_{file_name}")
        self.artifacts.append({"path": path, "name": file_name, "about": f"{name} ({file_name}): {desc}"})
        return artifact_id, path

    def get_session_var(self, variable_name: str, default: str | None = None) -> str | None:
        """Session variables are the plugin's `environment`."""
        return os.environ.get(variable_name, default)

    def get_env(self, plugin_name: str, variable_name: str) -> str:
        name = f"PLUGIN_{plugin_name}_{variable_name}"
        if name not in os.environ:
            raise LookupError(f"{name} is not set. Add it to the plugin's environment in config.toml.")
        return os.environ[name]

    def log(self, level: LogErrorLevel, tag: str, message: str) -> None:
        print(f"{level}: {tag}: {message}")

    def wrap_text_with_delimiter_temporal(self, text: str) -> str:
        return "{{DELIMITER_START_TEMPORAL}}" + text + "{{DELIMITER_END_TEMPORAL}}"


TestPluginContext = PluginContext


@contextmanager
def temp_context(workspace_dir: str | None = None) -> Iterator[PluginContext]:
    with tempfile.TemporaryDirectory(dir=workspace_dir) as folder:
        yield PluginContext(folder)
