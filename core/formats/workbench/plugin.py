"""The running plugin, and its commands.

Every summarizer brings /summarize and every metric /score, so each is there just while it has a use.
Whichever plugin's copy the bot picks reaches them all.
"""

from __future__ import annotations

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from core.base.errors import RoostError
from core.chat import MessageEvent, Reply
from core.chat.events import ChatEvent
from core.formats.results import as_text
from core.formats.workbench.config import Kind
from core.formats.workbench.tools import DEFAULT_RATIO
from core.formats.worker_plugins import WorkerPlugin, WorkerTool
from core.llm import ToolResult
from core.plugin import register

MAX_MESSAGES = 10_000
"""How far back /summarize reads."""

_OPTION = re.compile(r'(\w+)=(?:"([^"]*)"|(\S+))\s*')
_PAIRS = (r'(?s)"([^"]+)"\s+"([^"]+)"', r"(?s)“(.+)”\s*“(.+)”", r"(?s)(.+?)[|｜](.+)", r"(.+)\n+(.+)")
_HELP = {
    "summarizer": {
        "en": "Summarize a text, a quoted message or the chat so far. Options: with=NAME ratio=0.2",
        "zh": "总结一段文字、引用的消息或本会话。选项：with=名称 ratio=0.2",
    },
    "metric": {
        "en": "Score a text against a reference: TEXT | REFERENCE. Option: with=NAME",
        "zh": "按参考文本给一段文字打分：文字 | 参考文本。选项：with=名称",
    },
}


@dataclass
class _Command:
    tools: list[WorkerTool]
    options: dict[str, str]
    text: str


class WorkbenchPlugin(WorkerPlugin):
    texts = {
        "nothing": {"en": "There is nothing to summarize yet.", "zh": "还没有可以总结的内容。"},
        "empty": {"en": "The summary is empty. Try a larger ratio.", "zh": "总结为空，请试试更大的 ratio。"},
        "pair": {
            "en": "Give a text and its reference: {prefix}score TEXT | REFERENCE",
            "zh": "请提供文字和参考文本：{prefix}score 文字 | 参考文本",
        },
        "unknown": {"en": "Expected one of these after with=: {names}", "zh": "with= 后面可以是：{names}"},
        "refused": {"en": "You cannot use that here.", "zh": "你不能在这里使用它。"},
    }

    async def initialize(self) -> None:
        await super().initialize()

        async def summarize(event: MessageEvent, text: str = "") -> str:
            return await self._summarize(event, self._parse(event, "summarizer", text))

        async def score(event: MessageEvent, text: str = "") -> str:
            return await self._score(event, self._parse(event, "metric", text))

        for tool in self.tools:
            mark = register.command(help=_HELP[tool.name], timeout=math.inf)  # Each tool has its deadline.
            self.ctx.attach(mark(score if tool.name == "metric" else summarize))

    async def run(self, event: ChatEvent, tool: WorkerTool, arguments: dict[str, Any]) -> ToolResult:
        defaults = {"ratio": DEFAULT_RATIO} if tool.name == "summarizer" else {}
        return await super().run(event, tool, defaults | arguments)

    async def _summarize(self, event: MessageEvent, command: _Command) -> str:
        text = command.text or _quoted(event) or await self._transcript(event.session.sid)
        if not text:
            return self.ctx.text("nothing")
        result = await self._call(event, command.tools[0], text, command.options)
        if result.is_error:
            return result.text
        summary = result.value[0] or ""
        sentences = summary if isinstance(summary, list) else [summary]
        return " ".join(map(as_text, sentences)).strip() or self.ctx.text("empty")

    async def _score(self, event: MessageEvent, command: _Command) -> str:
        found = next(filter(None, (re.fullmatch(form, command.text) for form in _PAIRS)), None)
        pair = [part.strip() for part in found.groups()] if found else [command.text, _quoted(event)]
        if not all(pair):
            return self.ctx.text("pair", prefix=self.ctx.chat_settings(event.session).command_prefix)
        lines = []
        for tool in command.tools:
            result = await self._call(event, tool, pair, command.options)
            score = result.text if result.is_error else result.value[0]
            lines.append(f"{tool.shown_as}: {as_text(round(score, 4) if type(score) is float else score)}")
        return "\n".join(lines)

    def _parse(self, event: MessageEvent, kind: Kind, text: str) -> _Command:
        """Leading `key=value` words are options, if a tool takes that key."""
        offered = {tool.name for tool in self.ctx.tools.offered(event)}
        plugins = (self.ctx.plugins.instance(info.plugin_id) for info in self.ctx.plugins.infos())
        every = [tool for each in plugins if isinstance(each, WorkbenchPlugin) for tool in each.tools]
        tools = [tool for tool in every if tool.name == kind and tool.shown_as in offered]
        if not tools:
            raise RoostError(self.ctx.text("refused"))
        keys = {"with", *(key for tool in tools for key in tool.parameters["properties"])} - {"batch"}
        options = {}
        while (option := _OPTION.match(text)) and option[1] in keys:
            options[option[1]], text = option[3] or option[2], text[option.end() :]
        tools.sort(key=lambda tool: tool.shown_as)
        if wanted := options.pop("with", "").lower():
            named = [tool for tool in tools if tool.shown_as == wanted]
            if not (named := named or [tool for tool in tools if wanted in tool.shown_as]):
                raise RoostError(self.ctx.text("unknown", names=", ".join(tool.shown_as for tool in tools)))
            tools = named
        fitting = [tool for tool in tools if _fits(tool, options)]
        return _Command(fitting or tools, options, text.strip())

    async def _call(
        self, event: MessageEvent, tool: WorkerTool, item: object, options: dict[str, str]
    ) -> ToolResult:
        schemas = tool.parameters["properties"]
        arguments = {key: _typed(text, schemas.get(key, {})) for key, text in options.items()}
        result = await self.ctx.tools.call(event, tool.shown_as, {"batch": [item], **arguments})
        result.is_error = result.is_error or not isinstance(result.value, list)
        return result

    async def _transcript(self, sid: str) -> str:
        lines = []
        for message in await self.ctx.history.talk(sid, limit=MAX_MESSAGES):
            sender, text = message.sender, message.chain.plain_text.strip()
            if text:
                is_own = sender.user_id == message.self_id
                lines.append(text if is_own else f"{sender.nickname or sender.user_id}: {text}")
        return "\n".join(lines)


def _fits(tool: WorkerTool, options: dict[str, str]) -> bool:
    return set(tool.parameters["required"]) <= {"batch", *options} <= set(tool.parameters["properties"])


def _typed(text: str, schema: dict[str, Any]) -> Any:
    if schema.get("type") == "string":
        return text
    try:
        return json.loads(text)
    except ValueError:
        return text


def _quoted(event: MessageEvent) -> str:
    quotes = (element for element in event.message.chain if isinstance(element, Reply))
    return "\n".join(each.chain.plain_text if each.chain else each.message_content or "" for each in quotes)
