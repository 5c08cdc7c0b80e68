"""With too many tools for one request, it carries the relevant ones, and the model searches for the rest."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from pydantic import BaseModel, Field

from core.builtin.choices import answering_model
from core.chat import BatchEvent, Session
from core.llm import BaseTool, LLMRequest, LLMResponse, Prompt, ToolSet
from core.plugin import BasePlugin, Priority, on, register

if TYPE_CHECKING:
    from core.builtin.tool_search.index import Index

KEPT_INDEXES = 8
"""Chats and users may be allowed different tools, and each set has its own index."""
KEPT_CHATS = 1000
HINTS = 3

Messages = list[dict[str, Any]]


class ToolSearch(BasePlugin):
    class Settings(BaseModel):
        max_tools: int = Field(64, ge=1, description="A request with more tools than this is cut down.")
        relevant: int = Field(12, ge=1, description="How many it then carries, and how many a search finds.")

    async def initialize(self) -> None:
        self._indexes: dict[tuple[tuple[str, str], ...], Index] = {}
        self._fewest = min(settings.max_tools for settings in self.ctx.all_settings())
        self._searches: WeakValueDictionary[str, Search] = WeakValueDictionary()
        """Those of the running turns, by chat."""
        self._is_watching = False
        self._listed: dict[str, tuple[int, int, list[str]]] = {}
        """By chat: a hash of its history's start, how many tools its turn began with, and its tools now."""

    @on.llm_request(priority=Priority.SYS_LOW)
    async def narrow(self, event: BatchEvent, request: LLMRequest) -> None:
        tool_set = request.tool_set
        if len(tool_set.tools) <= self._fewest:
            return
        if len(tool_set.tools) <= (settings := self.ctx.settings_for(event.session)).max_tools:
            return
        # A tool that a plugin added to this very request is there for a reason.
        fixed = {tool.name for tool in tool_set if tool.pinned} | tool_set.owners.keys()
        others = [tool for tool in tool_set if tool.name not in fixed]
        index = await self._index_of(others)
        asked = " ".join(message.chain.plain_text for message in event.askers)
        best, history = index.best(asked, settings.relevant), request.message_dicts()
        room = max(settings.max_tools - len(fixed) - 1, 0)
        wanted = list(dict.fromkeys([*best, *_lately_called(history)[: settings.relevant]]))[:room]
        listed = self._steady(event, history, wanted, room)
        search = Search(tool_set, others, index, settings.relevant, listed)
        tool_set.tools = [tool for tool in tool_set if tool.name in fixed]
        tool_set.add(search)
        search.bring(listed)
        if missing := [name for name in wanted[:HINTS] if name not in tool_set]:
            hint = f"[Tools that may fit, which {search.name} brings by name: {', '.join(missing)}]"
            request.user_prompt.insert(0, Prompt(hint, "tool_search", persist=False))
        self._searches[event.sid] = search
        if not self._is_watching:
            self._watch_calls()

    def _steady(self, event: BatchEvent, history: Messages, wanted: list[str], room: int) -> list[str]:
        """Tools lead a request, so a new list loses the whole cache. It waits until the history moves on."""
        client = answering_model(self.ctx, event)
        start, (old_start, count, old) = hash(str(history[:1])), self._listed.pop(event.sid, (None, 0, []))
        is_cached = start == old_start or len(old) > count  # It moves on within a turn that gains tools.
        is_kept = client and client.model.caches and is_cached and len(old) <= room
        listed = old if is_kept else wanted.copy()
        self._listed[event.sid] = start, len(listed), listed
        if len(self._listed) > KEPT_CHATS:
            del self._listed[next(iter(self._listed))]
        return listed

    @register.service("tool_search.fitting")
    async def fitting(self, session: Session, tools: list[BaseTool], text: str) -> list[BaseTool]:
        """As many as a request may carry, for one that has no search, such as a planner's step."""
        if len(tools) <= (most := self.ctx.settings_for(session).max_tools):
            return tools
        best = (await self._index_of(tools)).best(text, most)
        ranks = {name: rank for rank, name in enumerate(best)}
        return sorted(tools, key=lambda tool: (not tool.pinned, ranks.get(tool.name, most)))[:most]

    def _watch_calls(self) -> None:
        """A model may call a tool without a search. Attached late, because this hook turns streaming off."""

        @on.llm_response(priority=Priority.SYS_LOW)  # type: ignore[arg-type]  # It is no method.
        async def bring_called(event: BatchEvent, response: LLMResponse) -> None:
            if search := self._searches.get(event.sid):
                search.bring(call["function"]["name"] for call in response.tool_calls)

        self.ctx.attach(bring_called)
        self._is_watching = True

    async def _index_of(self, tools: list[BaseTool]) -> Index:
        from core.builtin.tool_search.index import Index

        key = tuple((tool.name, tool.description) for tool in tools)
        if (index := self._indexes.get(key)) is None:
            index = self._indexes[key] = await asyncio.to_thread(Index, tools)
            if len(self._indexes) > KEPT_INDEXES:
                del self._indexes[next(iter(self._indexes))]
        return index


class Search(BaseTool):
    name = "search_tools"
    parameters = {
        "type": "object",
        "properties": {
            "query": {"type": "string", "description": "Keywords for the task, or a tool's name."}
        },
        "required": ["query"],
    }

    def __init__(
        self, offered: ToolSet, tools: list[BaseTool], index: Index, count: int, listed: list[str]
    ) -> None:
        self._offered, self._index, self._count, self._listed = offered, index, count, listed
        self._tools = {tool.name: tool for tool in tools}
        while self.name in offered:
            self.name += "_"
        self.description = (
            f"Search {len(tools)} tools, most of which are not listed here. Use it whenever no listed tool"
            " fits; you can then call those that it finds. It matches words, so give keywords both in English"
            f" and in the user's language. Words in their names: {', '.join(index.topics)}."
        )

    def bring(self, names: Iterable[str]) -> list[BaseTool]:
        """Put these on offer for the rest of the turn, and note them for the next."""
        found = [self._tools[name] for name in dict.fromkeys(names) if name in self._tools]
        # Not `add`, which would make this plugin their owner.
        self._offered.tools += [tool for tool in found if tool.name not in self._offered]
        self._listed += [tool.name for tool in found if tool.name not in self._listed]
        return found

    async def execute(self, event: Any, /, *args: Any, query: str = "", **ignored: Any) -> str:
        names = query.replace(",", " ").split()
        is_by_name = all(name in self._tools and not name.isalpha() for name in names)  # No plain word.
        found = self.bring(names[: self._count] if is_by_name else self._index.best(query, self._count))
        if not found:
            return "No tool matches. Try other keywords, or another language."
        lines = [f"- {tool.name}: {' '.join(tool.description.split())[:200]}" for tool in found]
        return "\n".join(["You can now call:", *lines])


def _lately_called(history: Messages) -> list[str]:
    """Newest first. "And in Bergen?" has no word in common with the tool that it needs."""
    calls = [call for message in history for call in message.get("tool_calls") or ()]
    return list(dict.fromkeys(call["function"]["name"] for call in reversed(calls)))
