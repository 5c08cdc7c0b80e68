"""Making a conversation that a model accepts: valid, and within its context window."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from core.base.fastjson import dumps
from core.base.text import shorten
from core.llm import LLMRequest
from core.llm.message import Messages
from core.llm.request import plain_messages_of

BYTES_PER_TOKEN = 3
"""Right for Chinese, and cautious for English. A provider that disagrees causes a retry with less."""
TOKENS_PER_IMAGE = 1000
IMAGES_FROM_HISTORY = 4
SHORTEST_RESULT = 200
SHRINK_ATTEMPTS = 3
NO_RESULT = "Error: this call was interrupted, and has no result."


class ContextWindow:
    """The messages of one call to a model: the system prompt, as much history as fits, and this turn."""

    messages: Iterable[dict[str, Any]]

    def __init__(self, system: Messages, history: LLMRequest, current: Messages, budget: int) -> None:
        self._system, self._history, self._current = system, history, current
        self._attempts_left = SHRINK_ATTEMPTS
        plain = plain_messages_of(history)
        whole = plain and plain.between(system, current)
        if whole and sum(map(len, whole.parts)) // BYTES_PER_TOKEN <= budget:
            self.messages, self.is_whole = whole, True
        else:
            self.is_whole = tokens_in([*system, *history.message_dicts(), *current]) <= budget
            self.messages = self._within(budget - tokens_in(system))

    def shrink(self) -> bool:
        """After a "too long" error: halve it, or on the last attempt keep the minimum. False if unchanged."""
        before = list(self.messages)
        if self._attempts_left:
            self._attempts_left -= 1
            half = tokens_in(before[len(self._system) :]) // 2
            self.messages = self._within(half if self._attempts_left else 0)
        return list(self.messages) != before

    def drop_history(self) -> bool:
        """False if there is none in it."""
        before, self.messages = list(self.messages), self._system + self._current
        return len(self.messages) < len(before)

    def _within(self, budget: int) -> Messages:
        return self._system + fit(self._history.message_dicts(), self._current, budget)


def tokens_in(messages: Messages) -> int:
    images = sum([len(message["images"]) for message in messages if "images" in message])
    return len(dumps(messages)) // BYTES_PER_TOKEN + images * TOKENS_PER_IMAGE


def repaired(messages: Messages) -> Messages:
    """Every tool call followed by its result, no result without its call, and no empty message."""
    valid: Messages = []
    owed: list[str] = []
    for message in messages:
        if message["role"] == "tool":
            if message.get("tool_call_id") in owed:
                owed.remove(message["tool_call_id"])
                valid.append(message)
        elif message.get("content") or message.get("tool_calls"):
            if owed:
                valid += _interrupted(owed)
            owed = [call["id"] for call in message["tool_calls"]] if message.get("tool_calls") else []
            valid.append(message)
    return valid + _interrupted(owed)


def fit(history: Messages, current: Messages, budget: int) -> Messages:
    """Drop old turns whole, then shorten this turn's tool results. What the user just asked always stays."""
    history = _with_few_images(repaired(history))
    if tokens_in(whole := history + current) <= budget:
        return whole
    room, kept = budget - tokens_in(current), len(history)
    for index in reversed(range(len(history))):
        room -= tokens_in([history[index]])
        if room < 0:
            break
        if history[index]["role"] == "user":
            kept = index
    longest = max(
        [len(str(message["content"])) for message in current if message["role"] == "tool"], default=0
    )
    shortened = current
    while tokens_in(shortened) > budget and (longest := longest // 2) >= SHORTEST_RESULT:
        shortened = [
            {**message, "content": shorten(message["content"], longest)}
            if message["role"] == "tool"
            else message
            for message in current
        ]
    return history[kept:] + shortened


def _interrupted(call_ids: list[str]) -> Messages:
    return [{"role": "tool", "tool_call_id": call_id, "content": NO_RESULT} for call_id in call_ids]


def _with_few_images(history: Messages) -> Messages:
    """Only the latest turn keeps its pictures, for a follow-up question. The others keep their text."""
    latest = True
    for index in reversed(range(len(history))):
        message = history[index]
        if "images" in message:
            history[index] = {key: value for key, value in message.items() if key != "images"}
            if latest:
                history[index]["images"] = message["images"][-IMAGES_FROM_HISTORY:]
        latest = latest and message["role"] != "user"
    return history
