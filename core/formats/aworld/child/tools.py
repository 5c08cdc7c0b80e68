"""The classes that tools and actions inherit. None is abstract, since AWorld's are not in effect."""

from __future__ import annotations

import asyncio
import inspect
import json
import traceback
from functools import lru_cache
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from ....workers.child.values import simplify
from .factories import ActionFactory
from .models import ActionModel, ActionResult, ConfigDict, Message, build_observation

AgentInput = TypeVar("AgentInput")
ToolInput = TypeVar("ToolInput")

_loop = lru_cache(maxsize=None)(asyncio.new_event_loop)
"""One for every call, because a tool's connections are tied to the loop that opened them."""


def finish(result: Any) -> Any:
    """What a call returned, whether or not it was of a coroutine function."""
    return _loop().run_until_complete(result) if inspect.isawaitable(result) else result


async def _awaited(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


def overrides(cls: type, *methods: str) -> bool:
    """Whether a plugin's class has its own version of one of these."""
    return any(getattr(getattr(cls, name, None), "__module__", __name__) != __name__ for name in methods)


class ExecutableAction:
    """A subclass needs only one of the two methods, and neither if its tool does the work."""

    def act(self, action: ActionModel, **kwargs: Any) -> Any:
        if not overrides(type(self), "async_act"):
            raise NotImplementedError(f"{type(self).__name__} has neither act nor async_act")
        return finish(self.async_act(action, **kwargs))

    async def async_act(self, action: ActionModel, **kwargs: Any) -> Any:
        return self.act(action, **kwargs)


class ToolActionExecutor:
    def __init__(self, tool: Any = None) -> None:
        self.tool = tool
        self.tools: dict[str, Any] = {}

    def register(self, name: str, tool: Any) -> None:
        self.tools[name] = tool

    def execute_action(self, actions: list[ActionModel], **kwargs: Any) -> Any:
        return self.execute_env_action(actions, self.tool, **kwargs)

    async def async_execute_action(self, actions: list[ActionModel], **kwargs: Any) -> Any:
        return await self.async_execute_env_action(actions, self.tool, **kwargs)

    def execute_env_action(self, actions: list[ActionModel], tool: Any, **kwargs: Any) -> Any:
        outcomes = []
        for action in filter(None, actions):
            try:
                outcomes.append(self.do_act(action, tool or self.tools.get(action.tool_name or ""), **kwargs))
            except Exception as error:
                outcomes.append(_failure(error))
        return _gathered(outcomes)

    async def async_execute_env_action(self, actions: list[ActionModel], tool: Any, **kwargs: Any) -> Any:
        outcomes = []
        for action in filter(None, actions):
            try:
                owner = tool or self.tools.get(action.tool_name or "")
                outcomes.append(await self.async_do_act(action, owner, **kwargs))
            except Exception as error:
                outcomes.append(_failure(error))
        return _gathered(outcomes)

    def do_act(self, action_model: ActionModel, tool: Any, **kwargs: Any) -> Any:
        return finish(_action_for(action_model).act(action_model, tool=tool, **kwargs))

    async def async_do_act(self, action_model: ActionModel, tool: Any, **kwargs: Any) -> Any:
        return await _awaited(_action_for(action_model).async_act(action_model, tool=tool, **kwargs))


def _action_for(action: ActionModel) -> Any:
    return ActionFactory(action.action_name or "", action.tool_name or "")


def _failure(error: Exception) -> tuple[ActionResult, None]:
    if isinstance(error, ModuleNotFoundError):  # The host knows what to advise.
        raise error
    traceback.print_exc()
    return ActionResult(error=f"{type(error).__name__}: {error}"), None


def _gathered(outcomes: list[tuple[ActionResult, Any]]) -> tuple[list[ActionResult], Any]:
    return [result for result, _ in outcomes], outcomes[-1][1] if outcomes else None


action_executor = ToolActionExecutor()


class BaseTool(Generic[AgentInput, ToolInput]):
    action_executor = action_executor
    _finished = False
    _name = ""

    def __init__(self, conf: Any = None, **attributes: Any) -> None:
        self.conf = ConfigDict(conf.model_dump() if isinstance(conf, BaseModel) else conf)
        self._name = attributes.pop("name", None) or self.conf.get("name") or ""
        vars(self).update(attributes)
        action_executor.register(self.name(), self)

    def name(self) -> str:
        return self._name or type(self).__name__

    @property
    def finished(self) -> Any:
        return self._finished

    def step(self, message: Any, **kwargs: Any) -> Any:
        actions, kwargs = _step_arguments(self, message, kwargs)
        finish(self.pre_step(actions, **kwargs))
        outcome = finish(self.do_step(actions, **kwargs))
        finish(self.post_step(outcome, actions, **kwargs))
        return outcome

    def do_step(self, action: Any, **kwargs: Any) -> Any:
        return _as_step(self, action, *self.action_executor.execute_action(action, **kwargs))

    def pre_step(self, action: Any, **kwargs: Any) -> Any: ...
    def post_step(self, step_res: Any, action: Any, **kwargs: Any) -> Any: ...
    def render(self) -> Any: ...
    def close(self) -> Any: ...

    def reset(self, *, seed: int | None = None, options: dict[str, str] | None = None) -> Any:
        return build_observation(self.name(), "", content=(options or {}).get("query")), {}


class AsyncBaseTool(BaseTool[AgentInput, ToolInput]):
    async def step(self, message: Any, **kwargs: Any) -> Any:
        actions, kwargs = _step_arguments(self, message, kwargs)
        await _awaited(self.pre_step(actions, **kwargs))
        outcome = await _awaited(self.do_step(actions, **kwargs))
        await _awaited(self.post_step(outcome, actions, **kwargs))
        return outcome

    async def do_step(self, action: Any, **kwargs: Any) -> Any:
        return _as_step(self, action, *await self.action_executor.async_execute_action(action, **kwargs))

    async def pre_step(self, action: Any, **kwargs: Any) -> Any: ...
    async def post_step(self, step_res: Any, action: Any, **kwargs: Any) -> Any: ...
    async def render(self) -> Any: ...
    async def close(self) -> Any: ...

    async def reset(self, *, seed: int | None = None, options: dict[str, str] | None = None) -> Any:
        return super().reset(seed=seed, options=options)


class Tool(BaseTool[Any, Any]): ...


class AsyncTool(AsyncBaseTool[Any, Any]): ...


class TemplateTool(Tool):
    def finished(self) -> bool:
        return True


class AsyncTemplateTool(AsyncTool):
    async def finished(self) -> bool:
        return True


def _step_arguments(tool: Any, message: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """`step` takes a message in today's AWorld, and the actions themselves in its guide."""
    if not isinstance(message, Message):
        return message, kwargs
    parameters = inspect.signature(tool.do_step).parameters
    takes_it = "message" in parameters or any(p.kind == p.VAR_KEYWORD for p in parameters.values())
    return message.payload, {**kwargs, "message": message} if takes_it else kwargs


def _as_step(tool: Any, actions: list[ActionModel], results: list[ActionResult], extra: Any) -> Any:
    content = json.dumps(extra, ensure_ascii=False, default=simplify) if extra else results[0].content
    is_done = any(result.is_done for result in results)
    tool._finished = tool._finished or is_done
    ability = actions[-1].action_name or ""
    observation = build_observation(tool.name(), ability, content=content, action_result=results)
    return observation, 1, is_done, False, {"exception": ""}
