"""A strict stand-in for Telegram's Bot API."""

import asyncio
import html
import itertools
import json
import re
import time
from contextlib import suppress
from xml.etree import ElementTree

from aiohttp import web

from tests.adapters.fake import Attachment, Sent
from tests.adapters.standin import RefusalError, StandIn, serve, utf16_length

TOKEN = "7001:telegram-test-token"
BOT = {"id": 7001, "is_bot": True, "first_name": "Roost", "username": "roost_bot"}
USER = {"id": 42, "is_bot": False, "first_name": "Alice", "username": "alice"}
PRIVATE = {"id": 42, "type": "private", "first_name": "Alice"}
GROUP = {"id": -1001234, "type": "supergroup", "title": "Birders", "is_forum": True}
BASIC = {"id": -55, "type": "group", "title": "Birders"}
"""The group before it became a supergroup."""
TOPIC = 77
TAGS = {"b", "i", "s", "u", "code", "pre", "a", "blockquote"}


def failure(status, description, **parameters):
    body = {"ok": False, "error_code": status, "description": description}
    return web.json_response(body | ({"parameters": parameters} if parameters else {}), status=status)


def entities(text):
    """The mentions and commands that Telegram finds, counted in UTF-16 units."""
    return [
        {
            "type": "mention" if found[0][0] == "@" else "bot_command",
            "offset": utf16_length(text[: found.start()]),
            "length": len(found[0]),
        }
        for found in re.finditer(r"(?<![\w/])(/\w+(@\w+)?|@\w+)", text, re.ASCII)
    ]


class FakeTelegram(StandIn):
    features = StandIn.common | {"threads", "typing", "streaming", "menu", "rights"}
    user_id = str(USER["id"])
    wrong_settings = {"token": "7001:not-the-test-token"}

    async def start(self, stack, request):
        self.updates = []
        """Those that the bot has not confirmed."""
        self.polls = set()
        self.webhook = {}
        self.kinds = []
        """Of the updates that the bot has asked for."""
        self._keyboards = {}
        self._said = set()
        self._ids = itertools.count(100)
        routes = [web.post("/bot{token}/{method}", self._call), web.get("/file/bot{token}/{id}", self._file)]
        self.settings = {"type": "telegram", "token": TOKEN, "api_url": await serve(stack, routes)}

    async def say(self, text, *, chat="private", mention=False, reply_to=None, attachment=None):
        fields = {}
        if chat == "thread":
            opening = self.message(
                None, GROUP, message_id=TOPIC, forum_topic_created={"name": "Owls", "icon_color": 1}
            )
            fields = {"message_thread_id": TOPIC, "is_topic_message": True}
            fields["reply_to_message"] = opening | {"from": BOT}
        place = PRIVATE if chat == "private" else GROUP
        if reply_to:
            quoted = self.message(reply_to.text, place, message_id=int(reply_to.id))
            fields["reply_to_message"] = quoted | {"from": BOT}
        if attachment:
            fields |= self.attach(attachment)
        self._last = self.message(f"@roost_bot {text}" if mention else text, place, **fields)
        self._said.add(str(self._last["message_id"]))
        self.push(self._last)

    async def leave(self):
        self._change_membership("member", "left", left_chat_member=USER)

    async def join(self):
        self._change_membership("left", "member", new_chat_members=[USER])

    def _change_membership(self, old, new, **service):
        self.push(self.message(None, GROUP, **service))
        states = {
            "old_chat_member": {"user": USER, "status": old},
            "new_chat_member": {"user": USER, "status": new},
        }
        if self.is_admin:
            self.push({"chat": GROUP, "from": USER, "date": int(time.time()), **states}, "chat_member")

    async def edit(self, message_id, text):
        self.push(
            self.message(text, GROUP, message_id=int(message_id), edit_date=int(time.time())),
            "edited_message",
        )

    async def react(self, message, emoji, *, removed=False):
        reaction = [{"type": "emoji", "emoji": emoji}]
        change = {"old_reaction": reaction if removed else [], "new_reaction": [] if removed else reaction}
        where = {"chat": GROUP, "message_id": int(message.id), "user": USER, "date": int(time.time())}
        self.push(where | change, "message_reaction")

    async def press(self, message, label, data=None):
        keyboard = self._keyboards[message.id]
        [key] = [key for row in keyboard["inline_keyboard"] for key in row if key["text"] == label]
        under = self.message(message.text, GROUP, message_id=int(message.id), reply_markup=keyboard)
        press = {
            "id": str(next(self._ids)),
            "from": USER,
            "chat_instance": "1",
            "message": under | {"from": BOT},
        }
        self.unacknowledged_presses += 1
        self.push(press | {"data": data or key["callback_data"]}, "callback_query")

    def message(self, text, chat=PRIVATE, **fields):
        message = {"message_id": next(self._ids), "date": int(time.time()), "chat": chat, "from": USER}
        if text and fields.keys() & {"photo", "document", "voice"}:
            message |= {"caption": text, "caption_entities": entities(text)}
        elif text:
            message |= {"text": text, "entities": entities(text)}
        return message | fields

    def attach(self, attachment):
        file_id = f"file{next(self._ids)}"
        self.files[file_id] = attachment.data
        file = {"file_id": file_id, "file_unique_id": file_id}
        if attachment.mime.startswith("image/"):
            thumbnail = {"file_id": "thumbnail", "file_unique_id": "t", "width": 90, "height": 90}
            return {"photo": [thumbnail, file | {"width": 800, "height": 800}]}
        return {"document": file | {"file_name": attachment.name, "mime_type": attachment.mime}}

    def push(self, message, kind="message"):
        if kind != "message" and kind not in self.kinds:
            return
        self.updates.append({"update_id": next(self._ids), kind: message})
        self.changed()

    async def redeliver(self):
        self.push(self._last)

    async def cut(self):
        await self.until(lambda: self.polls)
        for poll in self.polls:
            poll.close()

    async def _file(self, request):
        if request.match_info["token"] != TOKEN:
            raise web.HTTPNotFound
        return web.Response(body=self.files[request.match_info["id"]])

    async def _call(self, request):
        method, params = request.match_info["method"], dict(await request.post())
        if request.match_info["token"] != TOKEN:
            return failure(401, "Unauthorized")
        if "allowed_updates" in params:
            self.kinds = json.loads(params["allowed_updates"])
        if (planned := await self.calls.note(method, params)) is not None:
            return planned
        if method == "getUpdates" and self.webhook:
            return failure(409, "Conflict: can't use getUpdates method while webhook is active")
        try:
            result = (
                await self._poll(request, params) if method == "getUpdates" else self._act(method, params)
            )
        except RefusalError as refusal:
            return failure(400, f"Bad Request: {refusal}")
        self.changed()
        return web.json_response({"ok": True, "result": result})

    async def _poll(self, request, params):
        self.updates = [
            update for update in self.updates if update["update_id"] >= int(params.get("offset", 0))
        ]
        if timeout := int(params["timeout"]):
            self.polls.add(transport := request.transport)
            self.changed()
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(timeout):
                        await self.until(lambda: self.updates)
            finally:
                self.polls.discard(transport)
                self.changed()
        return self.updates

    def _act(self, method, params):
        match method:
            case "getMe":
                return BOT
            case "getFile" if params["file_id"] in self.files:
                return {"file_id": params["file_id"], "file_unique_id": "u", "file_path": params["file_id"]}
            case "getFile":
                raise RefusalError("file is too big")
            case "getWebhookInfo":
                return {
                    "url": self.webhook.get("url", ""),
                    "has_custom_certificate": False,
                    "pending_update_count": 0,
                }
            case "setWebhook" | "deleteWebhook":
                self.webhook = params
            case "setMyCommands":
                self.menu = [command["command"] for command in json.loads(params["commands"])]
            case "sendChatAction":
                self.typing = params["action"] == "typing"
            case "editMessageText":
                return self._write(method, params)
            case _:
                return (
                    self._write(method, params) if method.startswith("send") else self._manage(method, params)
                )
        return True

    def _manage(self, method, params):
        match method:
            case "answerCallbackQuery":
                self.unacknowledged_presses -= 1
            case "setMessageReaction":
                self.reactions += [
                    (params["message_id"], each["emoji"]) for each in json.loads(params["reaction"])
                ]
            case "deleteMessage" if params["message_id"] in self._said:
                if not self.is_admin:
                    raise RefusalError("message can't be deleted")
                self._said.remove(params["message_id"])
                self.deleted.append(params["message_id"])
            case "deleteMessage":
                self.sent.remove(self._find(params, "delete"))
            case "getChatMember" if params["user_id"] == self.user_id:
                return {"user": USER, "status": "member" if self.is_in_group else "left"}
            case "getChatMember":
                raise RefusalError("member not found")
            case _:
                self._moderate(method, params)
        return True

    def _moderate(self, method, params):
        if not self.is_admin:
            raise RefusalError("not enough rights to restrict/unrestrict chat member")
        match method:
            case "restrictChatMember":
                self.is_muted = not json.loads(params["permissions"])["can_send_messages"]
            case "banChatMember":
                self.is_banned, self.is_in_group = True, False
            case "unbanChatMember":
                self.is_banned = False

    def _write(self, method, params):
        if method == "editMessageText":
            sent = self._find(params)
            sent.text = _shown(params)
        else:
            sent = Sent(_chat(params), "", str(next(self._ids)))
            if method == "sendMessage":
                sent.text = _shown(params)
            else:
                file = params[method.removeprefix("send").lower()]
                sent.attachments = [Attachment(file.filename, file.file.read())]
            self.record(sent)
        keyboard = self._keyboards[sent.id] = json.loads(
            params.get("reply_markup", '{"inline_keyboard": []}')
        )
        sent.buttons = [key["text"] for row in keyboard["inline_keyboard"] for key in row]
        place = PRIVATE if sent.chat == "private" else GROUP
        return self.message(sent.text, place, message_id=int(sent.id)) | {"from": BOT}

    def _find(self, params, verb="edit"):
        for sent in self.sent:
            if sent.id == params["message_id"]:
                return sent
        raise RefusalError(f"message to {verb} not found")


def _chat(params):
    chats = {(PRIVATE["id"], 0): "private", (GROUP["id"], 0): "group", (GROUP["id"], TOPIC): "thread"}
    chats[BASIC["id"], 0] = "group"
    if chat := chats.get((int(params["chat_id"]), int(params.get("message_thread_id", 0)))):
        return chat
    raise RefusalError("chat not found")


def _shown(params):
    text = params["text"]
    if params.get("parse_mode") == "HTML":
        try:
            tags = {element.tag for element in ElementTree.fromstring(f"<b>{text}</b>").iter()}
        except ElementTree.ParseError:
            tags = {"broken"}
        if tags - TAGS:
            raise RefusalError("can't parse entities: Unsupported start tag")
        text = html.unescape(re.sub(r"<[^>]*>", "", text))
    if not text.strip():
        raise RefusalError("message text is empty")
    if utf16_length(text) > 4096:
        raise RefusalError("message is too long")
    return text.strip()
