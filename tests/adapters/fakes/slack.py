"""A strict stand-in for Slack's Socket Mode and Web API."""

import html
import json
import re
import time

from aiohttp import web
from slack_sdk.models.blocks import Block

from tests.adapters.fake import Attachment, Sent
from tests.adapters.standin import RefusalError, StandIn, serve

BOT_TOKEN, APP_TOKEN = "xoxb-slack-test-token", "xapp-slack-test-token"
ADMIN_TOKEN = "xoxp-slack-test-token"
BOT, USER = "UBOT00001", "UALICE001"
PRIVATE, CHANNEL, THREAD = "D0000001", "C0000001", "1700000000.000100"
NAMES = {
    "👍": "+1",
    "👍🏽": "+1::skin-tone-4",
    "❤️": "heart",
    "🙄": "face_with_rolling_eyes",
    ":owl2:": "owl2",
}
OPENING = "Which owl is this?"


class FakeSlack(StandIn):
    # Typing shows in threads alone, a reply is a thread, and the menu is part of the app's manifest.
    features = StandIn.common - {"replies"} | {"threads", "streaming", "history", "rights", "member_list"}
    long_text = 4000
    user_id = USER
    opt_in = {"admin_token": ADMIN_TOKEN}
    is_agent = False
    has_bot = True
    """Whether the bot is in the channel."""
    wrong_settings = {"bot_token": "xoxb-not-the-test-token"}

    async def start(self, stack, request):
        self.unacknowledged = set()
        self.responses = []
        self._said = {}
        self._values = {}
        self._presses = set()
        self._uploads = {}
        routes = [
            web.get("/socket", self._connection),
            web.get("/files/{name}", self._file),
            web.post("/upload/{id}", self._upload),
            web.post("/respond", self._respond),
            web.route("*", "/api/{method}", self._call),
        ]
        self.url = await serve(stack, routes)
        tokens = {"bot_token": BOT_TOKEN, "app_token": APP_TOKEN}
        self.settings = {"type": "slack", "api_url": f"{self.url}/api", **tokens}

    async def say(self, text, *, chat="private", mention=False, reply_to=None, attachment=None):
        text = html.escape(text, quote=False)
        self._last = self.event(f"<@{BOT}> {text}" if mention else text, chat)
        if attachment:
            self.files[attachment.name] = attachment.data
            file = {"name": attachment.name, "mimetype": attachment.mime}
            file["url_private"] = f"{self.url}/files/{attachment.name}"
            self._last |= {"subtype": "file_share", "files": [file]}
        self._said[self._last["ts"]] = self._last
        await self.push(self._last)
        if mention:
            await self.push(self._last | {"type": "app_mention"})

    async def say_while_away(self, text, *, chat="private"):
        event = self.event(f"<@{BOT}> {text}", chat)
        self._said[event["ts"]] = event

    def _history(self, params):
        """Without their channel. A channel's come newest first, and a thread's follow its first message."""
        said = [
            {key: value for key, value in event.items() if key != "channel"}
            for event in self._said.values()
            if (event["channel"], event.get("thread_ts")) == (params["channel"], params.get("ts"))
            and float(params.get("oldest", "inf")) <= float(event["ts"]) <= float(params["latest"])
        ]
        return [self.event(OPENING, "group", ts=THREAD), *said] if "ts" in params else said[::-1]

    def event(self, text, chat="private", **fields):
        place = {"channel": PRIVATE if chat == "private" else CHANNEL}
        thread = {"thread_ts": THREAD, "parent_user_id": USER} if chat == "thread" else {}
        return {"type": "message", "user": USER, "text": text, "ts": self._ts(), **place, **thread, **fields}

    async def push(self, event, **fields):
        return await self.envelope("events_api", {"type": "event_callback", "event": event}, **fields)

    async def envelope(self, kind, payload, **fields):
        await self.until(lambda: self.socket is not None)
        self.unacknowledged.add(envelope_id := f"envelope-{next(self._numbers)}")
        await self.socket.send_json({"type": kind, "envelope_id": envelope_id, "payload": payload, **fields})
        return envelope_id

    async def redeliver(self):
        await self.push(self._last, retry_attempt=1, retry_reason="timeout")

    async def leave(self):
        await self._happen(type="member_left_channel", user=USER, channel=CHANNEL)

    async def join(self):
        await self._happen(type="member_joined_channel", user=USER, channel=CHANNEL)

    async def edit(self, message_id, text):
        before = self._said[message_id]
        after = self._said[message_id] = before | {"text": text, "edited": {"user": USER, "ts": self._ts()}}
        await self.change(before, subtype="message_changed", message=after)

    async def withdraw(self, message_id):
        await self.change(self._said.pop(message_id), subtype="message_deleted", deleted_ts=message_id)

    async def change(self, before, **fields):
        await self._happen(type="message", channel=CHANNEL, ts=self._ts(), previous_message=before, **fields)

    async def react(self, message, emoji, *, removed=False):
        item = {"type": "message", "channel": CHANNEL, "ts": message.id}
        kind = "reaction_removed" if removed else "reaction_added"
        await self._happen(type=kind, user=USER, reaction=NAMES[emoji], item=item, item_user=BOT)

    async def press(self, message, label):
        action = {"type": "button", "value": self._values[message.id][label], "action_ts": self._ts()}
        payload = {"type": "block_actions", "user": {"id": USER}, "actions": [action]}
        payload["container"] = {"type": "message", "message_ts": message.id, "channel_id": CHANNEL}
        self._presses.add(await self.envelope("interactive", payload | {"message": {"ts": message.id}}))
        self.unacknowledged_presses = len(self._presses & self.unacknowledged)

    async def _happen(self, **event):
        await self.push(event | {"event_ts": self._ts()})

    async def _respond(self, request):
        self.responses.append(await request.json())
        return web.Response(text="ok")

    def _ts(self):
        return f"{int(time.time())}.{next(self._numbers):06}"

    async def _connection(self, request):
        async with self._accept(request) as socket:
            await socket.send_json({"type": "hello", "num_connections": 1})
            self._use(socket)
            async for frame in socket:
                self.unacknowledged.discard(json.loads(frame.data)["envelope_id"])
                self.unacknowledged_presses = len(self._presses & self.unacknowledged)
                self.changed()
        return socket

    async def _file(self, request):
        if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}":
            return web.Response(text="<html>Sign in to Slack</html>")
        return web.Response(body=self.files[request.match_info["name"]])

    async def _upload(self, request):
        self._uploads[request.match_info["id"]].data = await request.read()
        return web.Response(text="OK")

    async def _call(self, request):
        method = request.match_info["method"]
        is_json = request.content_type == "application/json"
        params = {**request.query, **(await request.json() if is_json else await request.post())}
        token = APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN
        params["as_admin"] = request.headers.get("Authorization") == f"Bearer {ADMIN_TOKEN}"
        if request.headers.get("Authorization") != f"Bearer {token}" and not params["as_admin"]:
            return web.json_response({"ok": False, "error": "invalid_auth"})

        def usual():
            try:
                return {"ok": True, **(self._tell(method, params) or self._act(method, params))}
            except RefusalError as refusal:
                return {"ok": False, "error": refusal.args[0], "needed": "channels:manage"}

        return await self._answer(method, params, usual)

    def _tell(self, method, params):
        match method:
            case "auth.test":
                return {"user_id": BOT, "user": "roost", "team": "Birders", "bot_id": "B0000001"}
            case "apps.connections.open":
                return {"url": f"{self.url.replace('http', 'ws')}/socket?ticket=1"}
            case "users.info":
                return {"user": {"id": params["user"], "real_name": "Alice", "profile": {"display_name": ""}}}
            case "users.list":
                return {"members": [{"id": USER, "real_name": "Alice", "is_admin": True}, {"id": "UOTHER"}]}
            case "conversations.members" if "cursor" in params:
                return {"members": [USER], "response_metadata": {"next_cursor": ""}}
            case "conversations.members":
                return {"members": [BOT], "response_metadata": {"next_cursor": "more"}}
            case "conversations.open":
                return {"channel": {"id": PRIVATE}}
            case "conversations.replies" | "conversations.history":
                return {"messages": self._history(params)}
            case "files.getUploadURLExternal":
                self._uploads[file_id := f"F{next(self._numbers)}"] = Attachment(params["filename"], b"")
                return {"file_id": file_id, "upload_url": f"{self.url}/upload/{file_id}"}
        return None

    def _act(self, method, params):
        sent = next((sent for sent in self.sent if sent.id == params.get("ts")), None)
        match method:
            case "agents.sessions.setStatus" if self.is_agent:
                self.typing = {"processing": True, "active": False}[params["status"]]
                return {}
            case "assistant.threads.setStatus":
                self.typing = bool(params.get("status"))
                return {}
            case "files.completeUploadExternal":
                files = json.loads(params["files"])
                attachments = [self._uploads[file["id"]] for file in files]
                self.record(Sent(_chat(params["channel_id"], params), "", self._ts(), attachments))
                return {"files": files}
            case "reactions.add" | "conversations.kick" | "chat.delete" if not sent:
                return self._moderate(method, params)
            case "chat.postMessage" if params["channel"] == CHANNEL and not self.has_bot:
                raise RefusalError("not_in_channel")
            case "chat.postMessage":
                self.record(sent := _write(Sent(_chat(params["channel"], params), "", self._ts()), params))
            case "chat.update" if sent:
                _write(sent, params)
            case "chat.delete" if sent:
                self.sent.remove(sent)
            case _:
                raise RefusalError("message_not_found")
        if "blocks" in params:
            self._values[sent.id] = _buttons(params["blocks"])
            sent.buttons = list(self._values[sent.id])
        return {"channel": params["channel"], "ts": sent.id}

    def _moderate(self, method, params):
        if method == "reactions.add":
            [emoji] = [emoji for emoji, name in NAMES.items() if name == params["name"]]
            if (params["timestamp"], emoji) in self.reactions:
                raise RefusalError("already_reacted")
            self.reactions.append((params["timestamp"], emoji))
        elif method == "conversations.kick":
            if not self.is_admin:
                raise RefusalError("missing_scope")
            self.is_in_group = False
        elif params["ts"] not in self._said:
            raise RefusalError("message_not_found")
        elif params["as_admin"] and self.is_admin:
            self.deleted.append(self._said.pop(params["ts"])["ts"])
        else:
            raise RefusalError("cant_delete_message")
        return {}


def _buttons(blocks):
    """Their values by their labels, once the SDK's own models have found the blocks valid."""
    for block in Block.parse_all(blocks):
        block.validate_json()
    buttons = [button for block in blocks for button in block.get("elements", ())]
    return {button["text"]["text"]: button["value"] for button in buttons}


def _chat(channel, params):
    chats = {(PRIVATE, None): "private", (CHANNEL, None): "group", (CHANNEL, THREAD): "thread"}
    if chat := chats.get((channel, params.get("thread_ts"))):
        return chat
    raise RefusalError("channel_not_found")


def _write(sent, params):
    if len(params["text"].encode()) > 4000:
        raise RefusalError("msg_too_long")
    sent.text, sent.pings_everyone = html.unescape(params["text"]), bool(re.search("<!", params["text"]))
    return sent
