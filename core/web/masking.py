"""Showing settings without their secrets, and putting the secrets back in what is sent to be saved."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from core.base.fastjson import Json
from core.base.secrets import MASK
from core.config.validation import config_error

if TYPE_CHECKING:
    from core.app import Bot


def masked(bot: Bot, tables: Json) -> Json:
    """The tables of config.toml. A plugin's schema may call a setting secret whatever its name is."""
    shown: Json = bot.secrets.mask(tables)
    marked = {
        key for slot in bot.loader.slots.values() if slot.wanted for key in slot.wanted.manifest.secret_keys
    }
    return shown | {
        name: _hide(shown[name], marked) for name in ("plugins", "chat", "chats") if name in shown
    }


def unmasked(new: Any, shown: Any, real: Any, path: tuple[str, ...]) -> Any:
    """`new`, with what `real` holds wherever it is still as it was `shown`. Raises ConfigError."""
    if new == shown and type(new) is type(shown):
        return real
    if isinstance(new, dict):
        shown, real = (shown, real) if isinstance(real, dict) and isinstance(shown, dict) else ({}, {})
        return {key: unmasked(item, shown.get(key), real.get(key), (*path, key)) for key, item in new.items()}
    if isinstance(new, list):
        return _unmasked_list(new, _as_list(shown), _as_list(real), path)
    if isinstance(new, str) and MASK in new:
        raise config_error(path, f"{MASK} stands for a secret that is not shown. Type the whole value.")
    return new


def _unmasked_list(new: list[Any], shown: list[Any], real: list[Any], path: tuple[str, ...]) -> list[Any]:
    hidden = [(seen, item) for seen, item in zip(shown, real, strict=True) if seen != item]
    items = []
    for item in new:
        pair = next((pair for pair in hidden if pair[0] == item), None)
        if pair:
            hidden.remove(pair)
        items.append(pair[1] if pair else unmasked(item, None, None, path))
    if any(seen in new for seen, _ in hidden):
        raise config_error(
            path, "it cannot be told which of the hidden values to drop. Type those that stay."
        )
    return items


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _hide(value: Any, keys: Collection[str]) -> Any:
    if not isinstance(value, dict):
        return value
    return {
        key: MASK if key in keys and item and isinstance(item, str) else _hide(item, keys)
        for key, item in value.items()
    }
