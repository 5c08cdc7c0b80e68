"""What the user, the planner and the interpreter tell each other, and reading the planner's replies."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

USER, PLANNER, INTERPRETER = "User", "Planner", "CodeInterpreter"
PLAN_FIELDS = ("init_plan", "plan", "current_plan_step")
ROLES = {"user": USER, "planner": PLANNER, "codeinterpreter": INTERPRETER, "pluginorchestrator": INTERPRETER}
OBJECTS_TRIED = 20


class MalformedError(ValueError):
    """Its message tells the model what to correct."""


class Post(BaseModel):
    send_from: str
    send_to: str
    message: str
    init_plan: str = ""
    plan: str = ""
    current_plan_step: str = ""
    stop: str = ""

    @property
    def awaits_reply(self) -> bool:
        """A model that does not say why it stopped is judged by its punctuation."""
        if self.stop:
            return _squeezed(self.stop) in ("clarification", "additionalinformation", "inprocess")
        return re.search(r"\?(?!\w)|？", self.message) is not None

    def as_reply(self) -> str:
        """As the planner is asked to write it."""
        fields = {name: getattr(self, name) for name in (*PLAN_FIELDS, "send_to", "message")}
        return json.dumps(fields | ({"stop": self.stop} if self.stop else {}), ensure_ascii=False)


class Conversation(BaseModel):
    """One chat's dealings with the planner. A round goes from a user's post to the post that answers it."""

    rounds: list[list[Post]] = []
    summary: str = ""
    """Of the rounds that are no longer there."""
    request_id: str = ""
    """The message that began the last round. When it comes again, the bot has been restarted."""
    users: list[str] = []
    """All who have asked. Their erasure removes it."""
    time: float = 0


def role_of(name: object) -> str | None:
    return ROLES.get(_squeezed(str(name)))


def fields_of(attachments: list[Any]) -> dict[str, Any]:
    return {str(each.get("type")): each.get("content") for each in attachments if isinstance(each, dict)}


def as_text(value: Any) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)


def parse_reply(text: str) -> Post:
    """Takes the fields bare, or under "response" as an object or a list. Raises MalformedError."""
    candidates = [_unwrapped(value) for value in _objects_in(text)]
    if not candidates:
        raise MalformedError("it is not a JSON object")
    fields = next((each for each in candidates if "send_to" in each), candidates[0])
    if missing := [name for name in (*PLAN_FIELDS, "send_to", "message") if name not in fields]:
        raise MalformedError(f"it lacks {', '.join(missing)}")
    recipient = role_of(fields["send_to"])
    if recipient is None or recipient == PLANNER:
        raise MalformedError(f"send_to must be {USER} or {INTERPRETER}")
    texts = {name: as_text(fields.get(name)) for name in (*PLAN_FIELDS, "message", "stop")}
    if not texts["message"].strip():
        raise MalformedError("message is empty")
    return Post(send_from=PLANNER, send_to=recipient, **texts)


def _objects_in(text: str) -> Iterator[dict[str, Any]]:
    """Models put code fences and remarks around their JSON, and raw line breaks in it."""
    decoder, position = json.JSONDecoder(strict=False), 0
    for _ in range(OBJECTS_TRIED):
        if (start := text.find("{", position)) < 0:
            return
        position = start + 1
        with suppress(ValueError, RecursionError):
            value, position = decoder.raw_decode(text, start)
            yield json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _unwrapped(value: dict[str, Any]) -> dict[str, Any]:
    inner = value.get("response", value)
    return fields_of(inner) if isinstance(inner, list) else inner if isinstance(inner, dict) else value


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
