"""The parameters of `evaluate` or `summarize` as a pydantic model."""

from __future__ import annotations

import inspect
import warnings
from typing import Any, Callable

import pydantic

from ....workers.child.host import Refusal

IS_V1 = pydantic.VERSION.startswith("1.")


class Arguments:
    """Those beside the `fixed` ones, which the host checks. Raises Refusal."""

    def __init__(self, method: Callable[..., Any], fixed: tuple[str, ...], file: str) -> None:
        where = f"{file}: {method.__name__}()"
        parameters = dict(inspect.signature(method).parameters)
        for name, parameter in parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise Refusal(f"{where} gets its arguments by name, so it cannot take {parameter}.")
            if name not in fixed and parameter.annotation is parameter.empty:
                raise Refusal(f"{where} needs a type annotation for {name}.")
        for name in fixed:
            if parameters.pop(name, None) is None:
                raise Refusal(f"{where} must have a parameter called {name}.")
        hints = _hints_of(method, {name: each.annotation for name, each in parameters.items()})
        # Numbered, since a parameter may have a name that pydantic uses, such as `schema` or `model_config`.
        self._names = {f"argument{index}": name for index, name in enumerate(parameters)}
        fields: dict[str, Any] = {
            field: (hints[name], ... if each.default is each.empty else each.default)
            for field, (name, each) in zip(self._names, parameters.items())
        }
        self._model: Any = pydantic.create_model("Arguments", **fields)

    def schema(self) -> dict[str, Any]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            schema = self._model.schema() if IS_V1 else self._model.model_json_schema()
        return {
            **schema,
            "properties": {self._names.get(key, key): own for key, own in schema["properties"].items()},
            "required": [self._names.get(key, key) for key in schema.get("required", ())],
        }

    def check(self, given: dict[str, Any]) -> dict[str, Any]:
        """Every argument, with the defaults filled in."""
        unknown = given.keys() - self._names.values()
        if unknown:
            raise Refusal(f"it takes no argument {', '.join(sorted(unknown))}")
        try:
            values = self._model(**{key: given[name] for key, name in self._names.items() if name in given})
        except pydantic.ValidationError as error:
            problems = [(str(each["loc"][0]), each["msg"]) for each in error.errors()]
            raise Refusal("; ".join(f"{self._names.get(key, key)}: {why}" for key, why in problems)) from None
        return {name: getattr(values, key) for key, name in self._names.items()}


def _hints_of(method: Callable[..., Any], annotations: dict[str, Any]) -> dict[str, Any]:
    """Those that are text, as `from __future__ import annotations` leaves them, are evaluated."""
    texts = {name: hint for name, hint in annotations.items() if isinstance(hint, str)}
    names = getattr(inspect.unwrap(method), "__globals__", {})
    return {**annotations, **{name: eval(text, names) for name, text in texts.items()}}
