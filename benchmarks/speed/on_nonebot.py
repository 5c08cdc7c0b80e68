"""The same relay as one NoneBot2 handler, with no history and no storage."""

import sys

import aiohttp
import nonebot
from nonebot.adapters.onebot.v11 import Adapter, MessageEvent

BASE = f"127.0.0.1:{sys.argv[1]}"

nonebot.init(driver="~aiohttp", onebot_ws_urls=[f"ws://{BASE}/qq"], _env_file=None)
nonebot.get_driver().register_adapter(Adapter)
matcher = nonebot.on_message()
sessions: list[aiohttp.ClientSession] = []


@nonebot.get_driver().on_startup
async def connect() -> None:
    sessions.append(aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)))


@matcher.handle()
async def answer(event: MessageEvent) -> None:
    question = {"model": "m", "messages": [{"role": "user", "content": event.raw_message}]}
    async with sessions[0].post(f"http://{BASE}/v1/chat/completions", json=question) as response:
        await matcher.send((await response.json())["choices"][0]["message"]["content"])


nonebot.run()
