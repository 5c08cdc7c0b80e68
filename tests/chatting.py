"""Steering the scripted model of the `bot` fixture, and reading what the bot has said."""

import asyncio
import json

from core.llm import LLMResponse
from core.testing import call


async def use(bot, tool, user="alice", **arguments):
    """Have the model call a tool, and return the result that it was given."""
    bot.model.will(call(tool, json.dumps(arguments)), "done")
    await bot.private(user).ask("go")
    return bot.model.last.results[-1]


def together(*calls):
    """One answer of the model's that makes all of these calls."""
    return LLMResponse(tool_calls=[each for answer in calls for each in answer.tool_calls])


def hold_model(bot, answer=None):
    """The next request waits until the returned event is set. It then gets `answer`, or "re: QUESTION"."""
    release = asyncio.Event()

    async def held(request):
        await release.wait()
        return answer or f"re: {request.question}"

    bot.model.will(held)
    return release


def texts(bot, chat=None):
    """All that the bot has sent so far, to one chat or to any."""
    return [sent.text for sent in bot.platform.sent if chat is None or sent.sid == chat.sid]


async def reply_texts(chat):
    """Wait until the bot is done with this chat, and return the texts that were not yet read."""
    return [sent.text for sent in await chat.replies()]
