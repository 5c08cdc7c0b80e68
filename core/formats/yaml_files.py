"""A plugin's YAML files. Errors name the file and the reason, and quote no value: it may be an API key."""

from __future__ import annotations

from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from core.formats.contract import LoadError
from core.formats.source import Source

Model = TypeVar("Model", bound=BaseModel)


def read_yaml(source: Source, file: str) -> Any:
    try:
        return yaml.safe_load(source.text(file))
    except (yaml.YAMLError, ValueError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise LoadError(f"{source.folder / file}{line}: invalid YAML: {problem or error}.") from None


def read_model(source: Source, file: str, model: type[Model]) -> Model:
    path, fields = source.folder / file, read_yaml(source, file)
    if not isinstance(fields, dict):
        raise LoadError(f"{path}: expected keys such as {', '.join(list(model.model_fields)[:4])}.")
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]
        raise LoadError(f"{path}: {'; '.join(problems)}.") from None
