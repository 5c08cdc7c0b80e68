from __future__ import annotations

import asyncio
import base64
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from weakref import WeakValueDictionary

from aiohttp import web

from adapters.http import wire
from adapters.http.answer import Answer
from adapters.http.conversations import Conversations
from adapters.http.request import Request, read_request
from adapters.http.retries import Call, Undelivered
from adapters.http.settings import HttpSettings
from core.adapter import Activity, Adapter, AdapterHost, Outgoing, RefusedError, read_upload
from core.adapter.tasks import Tasks
from core.chat import (
    At,
    BaseMessageElement,
    Image,
    Media,
    Message,
    Poke,
    Reply,
    Session,
    Sticker,
    User,
)

ANONYMOUS = "anonymous"
STOPPING = "The bot is stopping. Try again in a moment."
KEEP_ALIVE = 15.0


class HttpAdapter(Adapter):
    Settings = HttpSettings
    platform = "HTTP"
    message_types = ["text", "img", "record", "file"]
    streams = True
    has_waiting_callers = True
    self_id = "roost/bot"  # The host drops the bot's own messages, and no user's name holds a slash.
    settings: HttpSettings

    def __init__(self, name: str, settings: HttpSettings, host: AdapterHost) -> None:
        super().__init__(name, settings, host)
        self.trusted = settings.trusted
        self._conversations = Conversations()
        self._answers: dict[str, Answer] = {}
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._exchanges = Tasks()
        self._undelivered = Undelivered()
        host.route("POST", f"{settings.path}/chat/completions", self._complete)
        host.route("GET", f"{settings.path}/models", self._list_models)
        host.route("GET", f"{settings.path}/models/*", self._describe_model)

    async def run(self) -> None:
        self.host.connected()
        await asyncio.Event().wait()

    async def close(self) -> None:
        await self._exchanges.close()

    async def check(self) -> str:
        return f"It will answer at {self.settings.path}/chat/completions on the web server."

    async def send(self, message: Outgoing) -> None:
        text = "".join([await _markdown(element) for element in message.chain])
        if (answer := self._answers.get(message.session.sid)) is None:
            raise RefusedError(
                "No request is waiting in this chat, and over HTTP the bot cannot speak first."
            )
        answer.add(text, was_streamed=message.is_answer)

    def observe(self, session: Session, activity: Activity) -> None:
        if (answer := self._answers.get(session.sid)) is None:
            return
        match activity.kind:
            case "text" if answer.streams:
                answer.stream(activity.text)
            case "started" | "tool_call":
                answer.start_step()
            case "ended":
                answer.input_tokens += activity.input_tokens
                answer.output_tokens += activity.output_tokens

    async def _list_models(self, _: web.Request) -> web.Response:
        return wire.respond({"object": "list", "data": [wire.model(self.settings.model)]})

    async def _describe_model(self, http: web.Request) -> web.Response:
        """A request may name any model, so each exists."""
        name = http.path.removeprefix(f"{self.settings.path}/models/")
        return wire.respond(wire.model(name or self.settings.model))

    async def _complete(self, http: web.Request) -> web.StreamResponse:
        try:
            request = read_request(body := await http.read())
        except ValueError as invalid:
            return wire.respond(wire.error_body(str(invalid), "invalid_request_error"), 400)
        if not self.host.allows(user := request.user or ANONYMOUS):
            advice = f'The user "{user}" is not allowed. See allow and deny under [adapters.{self.name}].'
            return wire.respond(wire.error_body(advice, "permission_error"), 403)
        if (call := self._undelivered.resume(body, http)) is None and self.host.is_stopping():
            refusal = wire.respond(wire.error_body(STOPPING, "server_error"), 503)
            refusal.headers["Retry-After"] = "1"
            return refusal
        call = call or self._start(request, user, body, http)
        response = await (self._stream(http, request, call) if request.stream else self._whole(call))
        if call.caller is http and not call.exchange.done():
            call.caller = None
        elif call.caller is http and not call.is_abandoned:
            self._undelivered.remove(call.completion.id)
        return response

    def _start(self, request: Request, user: str, body: bytes, http: web.Request) -> Call:
        completion = wire.Completion(request.model or self.settings.model)
        answer = Answer(streams=bool(request.stream))
        # It outlives a caller who hangs up, so that the chat's next caller does not get this answer.
        exchange = self._exchanges.spawn(self._exchange(request, user, completion.id, answer))
        self._undelivered.add(body, call := Call(completion, answer, exchange, http))
        return call

    async def _whole(self, call: Call) -> web.Response:
        await asyncio.wait([call.exchange], timeout=self.settings.timeout)
        if not (failure := self._failure(call.exchange)):
            return call.completion.whole(call.answer)
        response = wire.respond(failure, 503 if call.exchange.done() else 504)
        response.headers["X-Should-Retry"] = "false"  # OpenAI's clients otherwise send it twice more.
        return response

    async def _exchange(self, request: Request, user: str, message_id: str, answer: Answer) -> None:
        chat, chain = self._conversations.place(request, user)
        session, sender, now = Session(self.name, "dm", chat, user), User(user, user), int(time.time())
        message = Message(message_id, self.self_id, chain, now, sender, session, is_mentioned=True)
        async with self._queues.setdefault(chat, asyncio.Lock()):
            if self.host.is_stopping():
                raise RefusedError(STOPPING)
            self._answers[session.sid] = answer
            try:
                await self.host.receive(message)
                await self.host.settled(session)
            finally:
                del self._answers[session.sid]
        self._conversations.remember(request, user, answer.text, chat)

    async def _stream(self, http: web.Request, request: Request, call: Call) -> web.StreamResponse:
        completion = call.completion
        response = web.StreamResponse(
            headers={
                "Content-Type": "text/event-stream",
                "Cache-Control": "no-cache",
                "X-Accel-Buffering": "no",
            }
        )
        with suppress(ConnectionError):
            await response.prepare(http)
            await response.write(completion.chunk({"role": "assistant", "content": ""}))
            with suppress(TimeoutError):
                async with asyncio.timeout(self.settings.timeout):
                    await _relay(call, response.write)
            if failure := self._failure(call.exchange):
                await response.write(wire.event(failure))
                return response
            await response.write(completion.chunk({}, "stop"))
            self._undelivered.remove(completion.id)  # A client may hang up as soon as it has that chunk.
            if request.stream_options and request.stream_options.include_usage:
                await response.write(completion.usage_chunk(call.answer))
            await response.write(b"data: [DONE]\n\n")
        return response

    def _failure(self, exchange: asyncio.Task[None]) -> object:
        if not exchange.done():
            return wire.error_body(f"The bot did not finish within {self.settings.timeout:g} s.", "timeout")
        if exchange.cancelled() or exchange.exception():
            return wire.error_body("The bot cannot take messages now. Try again.", "server_error")
        return None


async def _relay(call: Call, write: Callable[[bytes], Awaitable[None]]) -> None:
    answer, exchange = call.answer, call.exchange
    exchange.add_done_callback(lambda _: answer.grown.set())
    sent = 0
    while sent < len(answer.text) or not exchange.done():
        answer.grown.clear()
        if fresh := answer.text[sent:]:
            sent += len(fresh)
            await write(call.completion.chunk({"content": fresh}))
            continue
        try:
            async with asyncio.timeout(KEEP_ALIVE):
                await answer.grown.wait()
        except TimeoutError:
            await write(b": keep-alive\n\n")


async def _markdown(element: BaseMessageElement) -> str:
    if isinstance(element, Media):
        upload = await read_upload(element)
        link = f"[{upload.name}](data:{upload.mime};base64,{base64.b64encode(upload.data).decode()})"
        return f"\n\n!{link}\n\n" if isinstance(element, Image | Sticker) else f"\n\n{link}\n\n"
    if isinstance(element, At):
        return f"@{element.nickname or element.pid}"
    return "" if isinstance(element, Reply | Poke) else element.repr
