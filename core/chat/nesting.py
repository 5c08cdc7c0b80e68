"""Reaching all that is nested in a message, down to a depth that every recursive reader can take."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from itertools import groupby
from typing import Any

from core.chat.chain import MessageChain, chains_in
from core.chat.elements import BaseMessageElement, Forward, Json, Reply, Text

MAX_DEPTH = 16
"""Of quotations and forwards inside each other."""
MAX_VALUE_DEPTH = 64
"""Of lists and objects, as in a card."""
TOO_DEEP = "[left out: it is nested too deeply]"

_LOCATORS = ("file", "file_type", "path", "origin")
"""Where an attachment's content is. Changing them would lose it."""


def limit_depth(chain: MessageChain, depth: int = 0) -> None:
    """Put a note in the place of whatever lies too deep."""
    for index, element in enumerate(chain.message_list):
        if type(element) is Text:
            continue
        if isinstance(element, Json):
            element.data = map_strings(element.data, str)
        elif (nested := chains_in(element)) and depth >= MAX_DEPTH:
            chain[index] = Text(TOO_DEEP)
        else:
            for inner in nested:
                limit_depth(inner, depth + 1)


def map_text(chain: MessageChain, change: Callable[[str], str], depth: int = 0) -> MessageChain:
    """A copy with `change` applied to every text, name, caption, label and card, however nested."""
    if len(elements := list(chain)) == 1 and isinstance(elements[0], Text):  # Most answers are.
        return MessageChain([Text(change(elements[0].repr))])
    changed = MessageChain()
    for is_text, run in groupby(chain, key=lambda element: isinstance(element, Text)):
        if not is_text:
            changed.extend(_map_element(element, change, depth) for element in run)
            continue
        given = [element.repr for element in run]
        texts = list(map(change, given))
        # Neighbours are read as one text, so what is to be changed may lie across them.
        if len(given) > 1 and (whole := change("".join(given))) != "".join(texts):
            texts = [whole]
        changed.extend(map(Text, texts))
    return changed


def map_strings(value: Any, change: Callable[[str], str], depth: int = 0) -> Any:
    """A copy of a JSON value with `change` applied to its strings and keys."""
    if isinstance(value, str):
        return change(value)
    if not isinstance(value, dict | list | tuple):
        return value
    if depth >= MAX_VALUE_DEPTH:
        return TOO_DEEP
    if isinstance(value, dict):
        return {
            change(key) if isinstance(key, str) else key: map_strings(item, change, depth + 1)
            for key, item in value.items()
        }
    items = [map_strings(item, change, depth + 1) for item in value]
    return tuple(items) if isinstance(value, tuple) else items


def _map_element(given: BaseMessageElement, change: Callable[[str], str], depth: int) -> BaseMessageElement:
    if chains_in(given) and depth >= MAX_DEPTH:
        return Text(TOO_DEEP)
    element = copy(given)
    for name, value in vars(given).items():
        if name not in _LOCATORS:
            vars(element)[name] = map_strings(value, change)
    if isinstance(element, Reply) and element.chain:
        element.chain = map_text(element.chain, change, depth + 1)
    elif isinstance(element, Forward):
        element.chains = [map_text(inner, change, depth + 1) for inner in element.chains]
    return element
