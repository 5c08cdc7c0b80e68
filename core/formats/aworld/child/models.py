"""The values that tools and AWorld pass to each other."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Union

from pydantic import BaseModel
from pydantic import ConfigDict as ModelOptions


class ConfigDict(dict):  # type: ignore[type-arg]
    """Its keys are attributes too, at every depth."""

    def __init__(self, seq: Any = None, **values: Any) -> None:
        super().__init__(seq or {}, **values)
        self.update({key: ConfigDict(value) for key, value in self.items() if isinstance(value, dict)})

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f'the tool\'s configuration has no "{name}"')
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


class _Model(BaseModel):
    # Other versions of AWorld have other fields.
    model_config = ModelOptions(extra="allow", arbitrary_types_allowed=True)


class ToolConfig(_Model):
    name: str | None = None
    custom_executor: bool = False
    enable_recording: bool = False
    working_dir: str = ""
    max_retry: int = 3
    llm_config: Any = None
    reuse: bool = False
    use_async: bool = False
    exit_on_failure: bool = False
    ext: dict[str, Any] = {}


Config = Union[dict, ConfigDict, BaseModel]  # type: ignore[type-arg]


class ParamInfo(_Model):
    name: str | None = None
    type: str = "str"
    required: bool = False
    desc: str | None = None
    default_value: Any = None
    items: Any = None


class ToolActionInfo(_Model):
    name: str
    input_params: dict[str, ParamInfo] = {}
    desc: str | None = None
    output_params: dict[str, ParamInfo] = {}


class ActionModel(_Model):
    tool_name: str | None = None
    tool_call_id: str | None = None
    agent_name: str | None = None
    action_name: str | None = None
    params: dict[str, Any] = {}
    policy_info: Any = None
    action_type: str = "normal"


class ActionResult(_Model):
    is_done: bool = False
    success: bool = False
    content: Any = None
    error: Any = None
    keep: bool = False
    action_name: str | None = None
    tool_name: str | None = None
    tool_call_id: str | None = None
    metadata: dict[str, Any] | None = {}
    parameter: dict[str, Any] | None = {}


class Observation(_Model):
    container_id: str | None = None
    observer: str | None = None
    ability: str | None = None
    from_agent_name: str | None = None
    to_agent_name: str | None = None
    content: Any = None
    dom_tree: Any = None
    image: str | None = None
    action_result: list[ActionResult] | None = []
    images: list[str] | None = []
    info: dict[str, Any] | None = {}

    @property
    def is_tool_result(self) -> bool:
        return bool(self.action_result)


@dataclass
class Message:
    payload: Any = None
    session_id: str | None = None
    context: Any = None
    headers: dict[str, Any] = field(default_factory=dict)


class ToolAction(Enum):
    """Its members' values are `ToolActionInfo`s."""

    @classmethod
    def members(cls) -> dict[str, Any]:
        return dict(cls.__members__)

    @classmethod
    def get_value_by_name(cls, name: str) -> Any:
        member = cls.__members__.get(name.upper())
        return member.value if member else None


class GymAction(ToolAction):
    """From AWorld's examples, which its own gym tool imports."""

    PLAY = ToolActionInfo(
        name="play",
        desc="Make one move in the game",
        input_params={"result": ParamInfo(name="result", type="object", required=True, desc="The move.")},
    )


def build_observation(
    observer: str,
    ability: str,
    container_id: str | None = None,
    content: Any = None,
    dom_tree: Any = None,
    action_result: list[ActionResult] | None = None,
    image: str = "",
    images: list[str] | None = None,
    **info: Any,
) -> Observation:
    return Observation(
        observer=observer,
        ability=ability,
        container_id=container_id or "env_0",
        content=content,
        dom_tree=dom_tree,
        action_result=action_result or [],
        image=image,
        images=images or [],
        info=info,
    )
