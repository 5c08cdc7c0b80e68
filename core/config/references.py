"""`${NAME}` and `${NAME:-default}` in config.toml. `$${NAME}` is the text itself."""

import re
from collections.abc import Collection, Iterator
from typing import Any

REFERENCE = re.compile(r"(\$?)\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")


def references_in(value: Any) -> set[str]:
    """The names of the variables that a value or a table refers to."""
    return {found[2] for found in _matches(value) if not found[1]}


def escaped(value: Any) -> Any:
    """A text or a table that config.toml will give back unchanged."""
    return as_typed(value, None, ())


def unescaped(text: str) -> str:
    return REFERENCE.sub(lambda found: found[0][1:] if found[1] else found[0], text)


def as_typed(new: Any, old: Any, variables: Collection[str]) -> Any:
    """`new`, escaped so that it is read back as it was typed.

    A reference stays one if `old` has it already, or if it is the whole text and its variable is set.
    """
    kept = references_in(old)
    was_text = {found[2] for found in _matches(old)} - kept

    def escape(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: escape(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [*map(escape, value)]
        if not isinstance(value, str):
            return value
        whole = REFERENCE.fullmatch(value.strip().removeprefix("Bearer "))
        if whole and not whole[1] and whole[2] in variables and whole[2] not in was_text:
            return value
        return REFERENCE.sub(lambda found: "$" * bool(found[1] or found[2] not in kept) + found[0], value)

    return escape(new)


def _matches(value: Any) -> Iterator[re.Match[str]]:
    if isinstance(value, str):
        yield from REFERENCE.finditer(value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _matches(item)
