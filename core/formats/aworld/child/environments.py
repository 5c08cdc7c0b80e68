"""Registered tool classes: their actions as functions for a model, and an instance of each for each chat."""

from __future__ import annotations

import base64
import inspect
from typing import Any

from ....workers.child.values import to_text
from ...child.schemas import schema_of
from .factories import ActionFactory, ToolFactory
from .models import ActionModel, Message, Observation, ParamInfo, ToolActionInfo
from .tools import action_executor, finish, overrides

RESET = ToolActionInfo(
    name="reset",
    desc="Start a new episode, and get its first observation",
    input_params={"seed": ParamInfo(type="integer", desc="Makes the episode repeatable.")},
)
GYM_MOVE: dict[str, Any] = {
    "anyOf": [{"type": "number"}, {"type": "array", "items": {"type": "number"}}, {"type": "object"}],
}
"""AWorld calls the move of its gym action an object, although most games take a number."""


def actions_of(tool: str) -> dict[str, ToolActionInfo]:
    """The registered actions, or else every member of the tool's enum."""
    registration = ToolFactory.registered[tool]
    members = {member.name.lower(): member.value for member in registration.supported_action or ()}
    infos = {info.name: info for info in members.values()}
    actions = {
        name: infos.get(name) or members.get(name.lower()) or ToolActionInfo(name=name, desc=action.desc)
        for name, action in ActionFactory.of(tool).items()
    } or infos
    if actions and overrides(registration.cls, "reset"):
        actions.setdefault(RESET.name, RESET)
    return actions


def describe(tool: str, action: ToolActionInfo) -> dict[str, Any]:
    properties = {}
    for name, parameter in action.input_params.items():
        is_move = (action.name, name, parameter.type) == ("play", "result", "object")
        schema = properties[name] = dict(GYM_MOVE) if is_move else schema_of(parameter.type, parameter.items)
        if parameter.desc:
            schema["description"] = parameter.desc
        if parameter.default_value is not None:
            schema["default"] = parameter.default_value
    required = [
        name for name, each in action.input_params.items() if each.required and each.default_value is None
    ]
    return {
        "description": ": ".join(filter(None, (ToolFactory.registered[tool].desc, action.desc))),
        "parameters": {"type": "object", "properties": properties, "required": required},
    }


class Environment:
    """One tool in one chat."""

    def __init__(self, name: str, chat: str, settings: dict[str, Any], resets: int) -> None:
        self.made_for = settings, resets
        self._name, self._chat = name, chat
        self._tool = ToolFactory(name, settings)
        self._has_own_step = overrides(type(self._tool), "step", "do_step")
        self._needs_reset = True
        self._total = 0.0
        self.is_spent = False
        """Its episode is over, and only a new instance can start another."""

    def run(self, name: str, action: ToolActionInfo, arguments: dict[str, Any]) -> dict[str, Any]:
        action_executor.register(self._name, self._tool)  # All chats share the executor.
        if action is RESET:
            return _reply(self._reset(**arguments), {}, "A new episode has started.")
        if self._needs_reset:
            self._reset()
        defaults = {
            key: each.default_value
            for key, each in action.input_params.items()
            if each.default_value is not None
        }
        model = ActionModel(tool_name=self._name, action_name=name, params={**defaults, **arguments})
        takes_message = next(iter(inspect.signature(self._tool.step).parameters), "") == "message"
        outcome = finish(self._tool.step(Message([model], self._chat) if takes_message else [model]))
        outcome = outcome.payload if isinstance(outcome, Message) else outcome
        if not isinstance(outcome, (tuple, list)) or len(outcome) != 5:
            raise TypeError("a step must return (observation, reward, terminated, truncated, info)")
        observation, reward, terminated, truncated, info = outcome
        if not self._has_own_step:  # The templates' reward says nothing.
            return _reply(observation, info)
        return _reply(observation, info, self._account(float(reward or 0), terminated, truncated))

    def close(self) -> None:
        finish(self._tool.close())

    def _reset(self, **options: Any) -> Any:
        first = finish(self._tool.reset(**options))
        self._needs_reset, self._total, self._tool._finished = False, 0.0, False
        return first[0] if isinstance(first, tuple) else first

    def _account(self, reward: float, terminated: bool, truncated: bool) -> str:
        self._total += reward
        text = f"reward: {reward} (total {round(self._total, 6)})"
        if not (terminated or truncated):
            return text
        self._needs_reset, self.is_spent = True, not overrides(type(self._tool), "reset")
        how = "terminated" if terminated else "truncated"
        return f"{text}\n{how}: this episode is done, and the next call starts another."


def _reply(observation: Any, info: Any, status: str = "") -> dict[str, Any]:
    """`success` is not consulted, because good results often leave it false."""
    if not isinstance(observation, Observation):
        observation = Observation(content=observation)
    results = observation.action_result or []
    contents = [result.content for result in results if result.content is not None]
    value = contents if len(contents) > 1 else contents[0] if contents else observation.content
    errors = [result.error for result in results]
    for details in (info, observation.info):
        errors += [details.get("exception"), details.get("error")] if isinstance(details, dict) else []
    # Some of AWorld's own tools format their error before they know whether there is one.
    error = "; ".join(dict.fromkeys(str(each) for each in errors if each and each != "None"))
    pictures = dict.fromkeys(filter(None, [observation.image, *(observation.images or [])]))
    shown = "" if value is None else to_text(value)
    text = "\n".join(filter(None, (error and f"Error: {error}", shown, status)))
    return {
        "value": value,
        "text": text or "Done.",
        "is_error": bool(error),
        "files": list(filter(None, map(_as_file, pictures))),
    }


def _as_file(picture: str) -> dict[str, Any] | None:
    try:
        data = base64.b64decode(picture.rpartition("base64,")[2], validate=True)
    except ValueError:
        return None
    return {"data": data, "name": "observation.jpg" if data[:2] == b"\xff\xd8" else "observation.png"}
