"""Between AstrBot's tools and Roost's."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from core import llm
from core.chat import ChatEvent, Image
from core.formats.astrbot.api.results import MessageChain
from core.formats.astrbot.api.tools import AstrAgentContext, ContextWrapper, FunctionTool, ToolSet
from core.formats.astrbot.events import event_of
from core.formats.astrbot.hooks import results_of
from core.host import Host

ANSWERED = "The tool has no result. It may have answered in the chat by itself."


async def run_tool(
    host: Host, context: object, tool: FunctionTool[Any], source: ChatEvent, /, **arguments: Any
) -> llm.ToolResult:
    """The last value counts. A message goes to the chat, and it or None ends the turn."""
    event, last = event_of(host, source), None
    if handler := getattr(tool, "handler", None):
        called = handler(event, **arguments)
    else:
        called = tool.call(ContextWrapper(AstrAgentContext(context, event)), **arguments)
    async for value in results_of(called):
        message = value if isinstance(value, MessageChain) else event.get_result() if value is None else None
        last = None if message else value
        if message:
            event.clear_result()
            await event.send(message)
    if last is None:
        return llm.ToolResult(ANSWERED, ends_turn=True)
    if not isinstance(content := getattr(last, "content", None), list):
        return llm.ToolResult(str(last), ends_turn=event.is_stopped())
    text = "\n".join(part.text for part in content if part.type == "text")  # It is MCP's CallToolResult.
    return llm.ToolResult(text, [Image(f"base64://{part.data}") for part in content if part.type == "image"])


class OwnTool(llm.BaseTool):
    """One that a plugin has put into a single request."""

    def __init__(self, host: Host, context: object, tool: FunctionTool[Any]) -> None:
        self.name, self.description, self.parameters = tool.name, tool.description, tool.parameters
        self._run: Callable[..., Any] = partial(run_tool, host, context, tool)

    async def execute(self, event: Any, /, *args: Any, **arguments: Any) -> Any:
        return await self._run(event, **arguments)


class RoostTool(FunctionTool[Any]):
    """One that the bot offers, as a plugin sees it."""

    def __init__(self, tool: llm.BaseTool) -> None:
        super().__init__(tool.name, tool.description, tool.parameters)
        self.original = tool


def tool_set_of(tools: Iterable[llm.BaseTool]) -> ToolSet:
    return ToolSet([RoostTool(tool) for tool in tools])


def apply_tools(host: Host, context: object, wanted: ToolSet | None, tools: llm.ToolSet) -> None:
    """Make a request's tools those that are wanted. A registered one is always called as the bot calls it."""
    active = {tool.name: tool for tool in (wanted.func_list if wanted else ()) if tool.active}
    tools.remove(*(tool.name for tool in tools if tool.name not in active))
    for name, tool in active.items():
        if name in tools:
            continue
        if registered := host.plugins.registry.live.tools.get(name):
            tools.tools.append(registered.item)
        elif not isinstance(tool, RoostTool):
            tools.add(OwnTool(host, context, tool))
