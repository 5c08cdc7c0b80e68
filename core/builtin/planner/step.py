"""One step of a plan: a model calls the interpreter, or the tools themselves, until it has a result."""

from __future__ import annotations

import json
from contextlib import aclosing, suppress
from typing import Any

from core.builtin.planner.prompts import Messages
from core.chat import BatchEvent, Media
from core.llm import BaseTool, LLMRequest, ToolResult, ToolSet
from core.plugin import PluginContext, shorten

PYTHON = "run_python"
CALLS_PER_STEP = 8
"""Beside the retries."""
REPORTED_CHARS = 6000


class Step:
    def __init__(self, ctx: PluginContext, event: BatchEvent, tools: list[BaseTool], retries: int) -> None:
        self._ctx, self._event, self._retries = ctx, event, retries
        self._tools = ToolSet(tools)
        self._reports: list[str] = []
        self._failure = ""
        """The last call, if it failed. One that was corrected is of no use to the planner."""

    async def run(self, messages: Messages) -> str:
        """Returns the report for the planner. Raises ProviderAPIError."""
        remark, failures, shown = "I stopped here, because a step may make no more calls.", 0, ""
        most = CALLS_PER_STEP + self._retries
        steps = self._ctx.run_agent(self._event, LLMRequest(messages, tool_set=self._tools), most)
        async with aclosing(steps):
            async for step in steps:
                if step.kind == "tool_call":
                    self._ctx.chats.progress(self._event.session, shown := _as_code(step.message))
                elif step.result:
                    step.message["content"] = await self._report(shown, step.result)
                elif step.response and "tool_calls" not in step.message:
                    remark = step.message.get("content") or ""
                elif step.kind == "done" and "tool_calls" in step.message:
                    if self._failure and (failures := failures + 1) > self._retries:
                        remark = f"I gave up after {failures} failed attempts."
                        break
                    if not (most := most - 1):
                        break
        parts = [*self._reports, self._failure, shorten(remark, REPORTED_CHARS)]
        return "\n\n".join(filter(None, parts)) or "I did nothing."

    async def _report(self, shown: str, result: ToolResult) -> str:
        """Send the result's files to the chat. Returns what the model reads of it."""
        text = await self._ctx.tools.as_text(ToolResult(result.text))
        for file in result.attachments:
            if isinstance(file, Media) and (await self._event.reply(file)).ok:
                text += f"\nSent to the chat: {file.name or 'a file'}"
        outcome = f"{'It failed' if result.is_error else 'It succeeded'}:\n{text}"
        self._ctx.chats.progress(self._event.session, outcome)
        report = f"{shorten(shown, REPORTED_CHARS)}\n{shorten(outcome, REPORTED_CHARS)}"
        self._failure = report if result.is_error else ""
        if not result.is_error:
            self._reports.append(report)
        return text


def _as_code(call: dict[str, Any]) -> str:
    name, arguments = call["function"]["name"], call["function"]["arguments"]
    with suppress(ValueError, TypeError, KeyError):
        if name == PYTHON:
            return f"```python\n{json.loads(arguments)['code']}\n```"
    return f"{name}({arguments})"
