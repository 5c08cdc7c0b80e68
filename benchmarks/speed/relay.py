"""The least that a Python host can do: pass each message to the model, and its answer back."""

import asyncio
import sys

import aiohttp

BASE = f"127.0.0.1:{sys.argv[1]}"


async def answer(http: aiohttp.ClientSession, socket: aiohttp.ClientWebSocketResponse, event: dict) -> None:
    question = {"model": "m", "messages": [{"role": "user", "content": event["raw_message"]}]}
    async with http.post(f"http://{BASE}/v1/chat/completions", json=question) as response:
        text = (await response.json())["choices"][0]["message"]["content"]
    params = {"user_id": event["user_id"], "message": [{"type": "text", "data": {"text": text}}]}
    await socket.send_json({"action": "send_private_msg", "params": params})


async def main() -> None:
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        socket = await http.ws_connect(f"ws://{BASE}/qq")
        async with asyncio.TaskGroup() as answers:
            async for frame in socket:
                if (event := frame.json()).get("post_type") == "message":
                    answers.create_task(answer(http, socket, event))


asyncio.run(main())
