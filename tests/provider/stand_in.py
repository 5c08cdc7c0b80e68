"""A model server on loopback that gives scripted replies, and the replies of each API."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass, field

from aiohttp import web

from core.llm import LLMRequest

KEY = "sk-a-very-secret-key"
HANG, CUT, KEEP_ALIVE = object(), object(), object()
"""Steps of a stream: stay silent, drop the connection, send nothing but signs of life."""


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict


@dataclass
class Stream:
    """Each step is an event, raw bytes, something to await, or one of the three above."""

    steps: list
    content_type: str = "text/event-stream"

    async def send(self, request):
        response = web.StreamResponse(headers={"Content-Type": self.content_type})
        await response.prepare(request)
        for step in self.steps:
            if step is HANG:
                await asyncio.Future()
            elif step is CUT:
                request.transport.close()
            elif step is KEEP_ALIVE:
                while True:
                    await response.write(b': ping\n\ndata: {"type": "ping", "choices": [{"delta": {}}]}\n\n')
                    await asyncio.sleep(0.01)
            elif callable(step):
                await step()
            else:
                await response.write(step if isinstance(step, bytes) else event(step))
        return response


@dataclass
class Server:
    url: str = ""
    replies: list = field(default_factory=list)
    """Given out in order; after them, every request is answered "fine"."""
    seen: list[Seen] = field(default_factory=list)
    rule: Callable = lambda body: None
    """Gives the reply to a request that it objects to."""
    lists: dict = field(default_factory=dict)
    """By path, the answers of the routes that describe models. Requests for them are kept apart."""
    lists_seen: list[Seen] = field(default_factory=list)

    def script(self, *replies):
        self.replies += replies

    @property
    def body(self):
        return self.seen[-1].body

    async def handle(self, request):
        is_json = request.content_type == "application/json"
        body = await request.json() if is_json else dict(await request.post())
        body = {
            k: (v.filename, v.file.read()) if isinstance(v, web.FileField) else v for k, v in body.items()
        }
        if request.path.endswith(("/models", "/props", "/api/ps", "/api/show")):
            self.lists_seen.append(Seen(request.path_qs, dict(request.headers), body))
            listed = self.lists.get(request.path)
            return web.json_response(listed) if listed else refusal(404, "no such route")
        self.seen.append(Seen(request.path_qs, dict(request.headers), body))
        reply = self.replies.pop(0) if self.replies else self.rule(body)
        reply = _fine(request.path) if reply is None else reply
        if reply is CUT:
            request.transport.close()
            return web.Response()
        if isinstance(reply, Stream):
            return await reply.send(request)
        return web.json_response(reply) if isinstance(reply, dict) else reply


def _fine(path):
    if path.endswith("/messages"):
        return {"type": "message", "content": [{"type": "text", "text": "fine"}], "stop_reason": "end_turn"}
    if path.endswith("/responses"):
        return responded(output_text("fine"))
    return gemini({"text": "fine"}) if "ontent" in path else says("fine")


def event(value):
    return f"data: {json.dumps(value)}\n\n".encode()


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def says(*pieces):
    return Stream([*(delta(content=piece) for piece in pieces), delta("stop"), b"data: [DONE]\n\n"])


def output_text(text, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {
        "type": "message",
        "id": "msg_1",
        "role": "assistant",
        "status": "completed",
        "content": content,
        **fields,
    }


def responded(*output, **fields):
    fixed = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    return fixed | {
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        "output": list(output),
        **fields,
    }


def gemini(*parts, finish="STOP"):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, "finishReason": finish}]}


def refusal(status, message="it failed", headers=None, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)


def user(content, **fields):
    return {"role": "user", "content": content, **fields}


def tool_call(call_id, name="lookup", arguments="{}"):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def tool(name="lookup", **schema):
    parameters = {"type": "object", "properties": {}, **schema}
    return {"type": "function", "function": {"name": name, "description": "Look.", "parameters": parameters}}


def next_step(response):
    """The request that follows a response with tool calls, as it is after a trip through the store."""
    assistant = {
        "role": "assistant",
        "content": response.text_response,
        "reasoning_content": response.reasoning_content,
        "tool_calls": response.tool_calls,
        "provider_data": response.provider_data,
    }
    results = [{"role": "tool", "tool_call_id": c["id"], "content": "found"} for c in response.tool_calls]
    return LLMRequest(json.loads(json.dumps([user("hi"), assistant, *results])), tools=[tool()])


def hello():
    return LLMRequest([user("hi")])
