"""What a turn of a long chat is billed, as a share of an uncached request with ten turns of history.

    python -m benchmarks.bill

A real bot with its default plugins talks to a scripted model, which plays a provider with a prompt cache.
"""

import asyncio
import json
import os
from random import Random
from statistics import mean

from benchmarks.harness import temporary_bot
from core.llm import LLMResponse
from core.testing import TestBot, call
from core.testing.model import ModelRequest

WARM_UP, TURNS = 11, 60
CACHED_PRICE = 0.1
CACHED_REQUESTS = 5
THINGS = [
    *("order", "invoice", "ticket", "flight", "hotel", "recipe", "song", "film", "parcel", "meeting"),
    *("photo", "contact", "note", "task", "bill", "map", "book", "game", "train", "plant"),
]
ACTIONS = ["find", "create", "delete", "update", "list", "share", "rate", "export", "compare", "archive"]
SMALL_TALK = ["maybe", "today", "really", "think", "about", "something", "quite", "nice", "later", "because"]
TOOLS = f"""
from core.plugin import BasePlugin, register

class Many(BasePlugin):
    async def initialize(self):
        for thing in {THINGS}:
            for action in {ACTIONS}:
                async def run(event, id):
                    return "Done."
                about = f"{{action.title()}} one {{thing}} in the user's account, and report the result."
                arguments = {{"properties": {{"id": {{"type": "string"}}}}, "required": ["id"]}}
                self.ctx.attach(register.tool(f"{{action}}_{{thing}}", about, arguments)(run))
"""


class Provider:
    """It has cached whatever repeats the start of a recent request. A token is four characters."""

    def __init__(self, *, has_cache: bool = True) -> None:
        self.has_cache = has_cache
        self.texts: list[str] = []
        self.billed = 0.0
        self.calls: list[LLMResponse] = []
        """What it answers with first."""

    def answer(self, request: ModelRequest) -> LLMResponse:
        text = json.dumps([list(request.tools.values()), *request.messages], ensure_ascii=False)
        recent = self.texts[-CACHED_REQUESTS:] if self.has_cache else []
        starts = [os.path.commonprefix([earlier, text]) for earlier in recent]  # noqa: RUF071 - not paths
        cached = max(map(len, starts), default=0)
        self.texts.append(text)
        self.billed += len(text) - cached * (1 - CACHED_PRICE)
        response = self.calls.pop(0) if self.calls else LLMResponse("word " * 120)
        response.input_tokens, response.cached_tokens = len(text) // 4, cached // 4
        return response


async def private_chat(bot: TestBot, provider: Provider, turn: int, text: str) -> None:
    await bot.private().ask(text)


async def group(bot: TestBot, provider: Provider, turn: int, text: str) -> None:
    await bot.group().say(f"Some talk on the side, number {turn}.", user="carol")
    await bot.group().ask(text, user=("alice", "bob")[turn % 2])


async def many_tools(bot: TestBot, provider: Provider, turn: int, text: str) -> None:
    if not turn:
        await bot.install("many", TOOLS)
    await bot.private().ask(text)


async def many_tools_in_use(bot: TestBot, provider: Provider, turn: int, text: str) -> None:
    if turn % 10 == 5:
        name = f"{ACTIONS[turn // 10]}_{THINGS[turn // 10]}"
        provider.calls += [call("search_tools", query=name), call(name, id="1")]
    await many_tools(bot, provider, turn, text)


CHATS = {
    "A private chat": private_chat,
    "A group": group,
    "A chat with 200 tools": many_tools,
    "The same, with a search and a call in every tenth turn": many_tools_in_use,
}


async def measure(bot: TestBot, chat: str, provider: Provider) -> tuple[float, int]:
    """The characters billed for a turn, and those of the first request that has ten turns of history."""
    bot.model.default, random, bills = provider.answer, Random(0), []
    for turn in range(WARM_UP + TURNS):
        words = [random.choice(THINGS), *random.choices(SMALL_TALK, k=22)]
        provider.billed = 0
        await CHATS[chat](bot, provider, turn, f"Question {turn}: {' '.join(words)}")
        bills.append(provider.billed)
        if turn == WARM_UP - 1:
            full = len(provider.texts[-1])
    return mean(bills[WARM_UP:]), full


async def in_a_new_bot(chat: str, provider: Provider) -> tuple[float, int]:
    async with temporary_bot() as bot:
        return await measure(bot, chat, provider)


async def main() -> None:
    rows = []
    for chat in CHATS:
        uncached, full = await in_a_new_bot(chat, Provider(has_cache=False))
        billed, _ = await in_a_new_bot(chat, Provider())
        rows.append(f"| {chat} | {uncached:,.0f} | {billed:,.0f} | {billed / full:.2f} |")
    print("| Chat | Without a cache | With a cache | Share of one uncached request |\n|---|---:|---:|---:|")
    print("\n".join(rows))


if __name__ == "__main__":
    asyncio.run(main())
