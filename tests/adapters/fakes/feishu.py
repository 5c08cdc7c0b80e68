"""Feishu's open platform: tokens, the long connection and the API. test_feishu.py holds it to lark-oapi."""

import html
import json
import re
import time

from aiohttp import web

from adapters.feishu.wire import DATA, LOG, METHOD, SEQUENCE, SERVICE, Frame
from tests.adapters.fake import Attachment, Sent
from tests.adapters.standin import StandIn, form_of, serve

APP_ID, SECRET = "cli_a1b2c3", "the-app-secret-of-this-test"
USER, BOT, GROUP, PRIVATE, TOPIC = "ou_alice", "ou_roost", "oc_group", "oc_private", "om_topic"
SERVICE_ID = 33554678
PART = 2000
"""Bytes. A larger event comes in several frames."""


def refusal(code, message="", status=400, **headers):
    return web.json_response({"code": code, "msg": message}, status=status, headers=headers)


class FakeFeishu(StandIn):
    features = StandIn.common | {"threads", "streaming", "rights", "member_list"}
    user_id = USER
    stranger_id = "ou_nobody"
    wrong_settings = {"app_secret": "not-the-app-secret"}
    captions_files = False

    def __init__(self):
        super().__init__()
        self.token = "t-the-first-access-token"
        self.pings = 0
        self.unacknowledged = {}
        """Events by their ids. They come again on the next connection."""
        self.messages = {}
        self._uuids = {}
        self._keep(TOPIC, "thread", USER, "text", {"text": "A topic"})

    async def start(self, stack, request):
        calls = {
            "GET /contact/v3/users/{id}": self._user,
            "POST /im/v1/messages": self._create,
            "POST /im/v1/messages/{id}/reply": self._reply,
            "GET /im/v1/messages/{id}": self._get,
            "PATCH /im/v1/messages/{id}": self._patch,
            "DELETE /im/v1/messages/{id}": self._delete,
            "POST /im/v1/messages/{id}/reactions": self._react,
            "GET /im/v1/messages/{id}/resources/{key}": self._download,
            "POST /im/v1/images": self._upload,
            "POST /im/v1/files": self._upload,
            "GET /im/v1/chats/{id}": self._chat,
            "GET /im/v1/chats/{id}/members": self._members,
            "DELETE /im/v1/chats/{id}/members": self._kick,
            "GET /bot/v3/info": self._bot,
        }
        routes = [
            *self._routes("/open-apis", calls),
            web.post("/open-apis/auth/v3/tenant_access_token/internal", self._give_token),
            web.post("/callback/ws/endpoint", self._endpoint),
            web.get("/ws/v2", self._connection),
        ]
        self.url = await serve(stack, routes)
        self.settings = {"type": "feishu", "app_id": APP_ID, "app_secret": SECRET, "api_url": self.url}

    async def say(self, text, *, chat="private", mention=False, reply_to=None, attachment=None):
        kind, content = "text", {"text": "@_user_1 " * mention + text}
        if attachment:
            self.files[key := f"key_{next(self._numbers)}"] = attachment
            kind, content = "file", {"file_key": key, "file_name": attachment.name}
            if attachment.mime.startswith("image/"):
                lines = [[{"tag": "text", "text": text}], [{"tag": "img", "image_key": key}]]
                kind, content = "post", {"title": "", "content": lines}
        fields = {"parent_id": reply_to.id, "root_id": reply_to.id} if reply_to else {}
        if mention:
            fields["mentions"] = [{"key": "@_user_1", "id": {"open_id": BOT}, "name": "Roost"}]
        await self.write(kind, content, chat, **fields)

    async def write(self, kind, content, chat="private", **fields):
        kept = self._keep(f"om_{next(self._numbers)}", chat, USER, kind, content)
        message = {key: kept[key] for key in kept.keys() - {"sender", "body", "msg_type", "deleted"}} | fields
        message |= {
            "chat_type": "p2p" if chat == "private" else "group",
            "message_type": kind,
            **kept["body"],
        }
        sender = {"sender_id": {"open_id": USER}, "sender_type": "user"}
        self._last = {"sender": sender, "message": message}
        await self.redeliver()

    async def redeliver(self):
        await self.dispatch("im.message.receive_v1", self._last)

    async def dispatch(self, kind, event):
        await self.until(lambda: self.socket is not None)
        header = {"event_id": f"event-{next(self._numbers)}", "event_type": kind, "app_id": APP_ID}
        self.unacknowledged[header["event_id"]] = payload = {
            "schema": "2.0",
            "header": header,
            "event": event,
        }
        await self._push(payload)

    async def leave(self):
        await self._membership("deleted")

    async def join(self):
        await self._membership("added")

    async def withdraw(self, message_id):
        self.messages[message_id]["deleted"] = True
        await self.dispatch("im.message.recalled_v1", {"message_id": message_id, "chat_id": GROUP})

    async def react(self, message, emoji, *, removed=False):
        event = {"message_id": message.id, "reaction_type": {"emoji_type": {"👍": "THUMBSUP"}[emoji]}}
        event |= {"operator_type": "user", "user_id": {"open_id": USER}}
        await self.dispatch(f"im.message.reaction.{'deleted' if removed else 'created'}_v1", event)

    async def press(self, message, label):
        kept = self.messages[message.id]
        button = json.loads(kept["body"]["content"])["body"]["elements"][1 + message.buttons.index(label)]
        event = {
            "operator": {"open_id": USER},
            "token": "c-a-token-that-updates-the-card",
            "action": {"tag": "button", "value": button["behaviors"][0]["value"]},
            "context": {"open_message_id": message.id, "open_chat_id": kept["chat_id"]},
        }
        self.unacknowledged_presses += 1
        await self.dispatch("card.action.trigger", event)

    async def _membership(self, change):
        users = [{"name": "Alice", "user_id": {"open_id": USER}}]
        await self.dispatch(f"im.chat.member.user.{change}_v1", {"chat_id": GROUP, "users": users})

    async def _push(self, event):
        data = json.dumps(event).encode()
        parts = [data[start : start + PART] for start in range(0, len(data), PART)]
        headers = {
            "type": "event",
            "message_id": event["header"]["event_id"],
            "trace_id": "t",
            "sum": str(len(parts)),
        }
        for index, part in reversed(list(enumerate(parts))):
            fields = {SEQUENCE: next(self._numbers), LOG: 2**63 + 1, SERVICE: SERVICE_ID, METHOD: DATA}
            await self.socket.send_bytes(bytes(Frame(fields, headers | {"seq": str(index)}, part)))

    async def _give_token(self, request):
        if await request.json() != {"app_id": APP_ID, "app_secret": SECRET}:
            return refusal(10014, "app secret invalid", 200)
        return web.json_response({"code": 0, "msg": "ok", "tenant_access_token": self.token, "expire": 7200})

    async def _endpoint(self, request):
        if await request.json() != {"AppID": APP_ID, "AppSecret": SECRET}:
            return refusal(514, "auth failed", 200)
        url = f"{self.url.replace('http', 'ws')}/ws/v2?device_id=1&service_id={SERVICE_ID}&ticket=a-ticket"
        config = {"PingInterval": 90, "ReconnectCount": -1, "ReconnectInterval": 90, "ReconnectNonce": 25}
        return web.json_response({"code": 0, "data": {"URL": url, "ClientConfig": config}})

    async def _connection(self, request):
        async with self._accept(request) as socket:
            self.socket = socket
            for event in list(self.unacknowledged.values()):
                await self._push(event)
            self.changed()
            async for message in socket:
                frame = Frame.read(message.data)
                assert frame.fields[SERVICE] == SERVICE_ID
                if frame.headers["type"] == "ping":
                    self.pings += 1
                    await socket.send_bytes(bytes(Frame(frame.fields, {"type": "pong"})))
                elif json.loads(frame.payload)["code"] == 200 and frame.fields[LOG] == 2**63 + 1:
                    event = self.unacknowledged.pop(frame.headers["message_id"], {"event": {}})
                    self.unacknowledged_presses -= "action" in event["event"]
                self.changed()
        return socket

    async def _call(self, answer, request):
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return refusal(99991663, "Invalid access token for authorization.")
        if request.content_type == "multipart/form-data":
            body = await form_of(request)
        else:
            body = await request.json() if request.can_read_body else {}
            if len(await request.read()) > 30_000:
                return refusal(230025, "The length of the message content reaches its limit.")
        given = {**request.match_info, **request.query, **body}

        def usual():
            if self.messages.get(given.get("id"), {}).get("deleted") and request.method != "GET":
                return refusal(230011, "The message was withdrawn.")
            result = answer(given)
            return {"code": 0, "msg": "success", "data": result} if isinstance(result, dict) else result

        return await self._answer(answer.__name__[1:], given, usual)

    def _keep(self, message_id, chat, author, kind, content):
        self.messages[message_id] = {
            "message_id": message_id,
            "chat_id": PRIVATE if chat == "private" else GROUP,
            "create_time": str(int(time.time() * 1000)),
            "sender": {"id": author, "sender_type": "user" if author == USER else "app"},
            "msg_type": kind,
            "body": {"content": json.dumps(content)},
            "deleted": False,
            **({"thread_id": "omt_1", "root_id": TOPIC, "parent_id": TOPIC} if chat == "thread" else {}),
        }
        return self.messages[message_id]

    def _bot(self, given):
        return web.json_response({"code": 0, "msg": "ok", "bot": {"app_name": "Roost", "open_id": BOT}})

    def _user(self, given):
        return {"user": {"open_id": given["id"], "name": "Alice"}}

    def _create(self, given):
        chats = {("open_id", USER): "private", ("chat_id", GROUP): "group"}
        chat = chats.get((given["receive_id_type"], given["receive_id"]))
        return self._send(chat, given) if chat else refusal(230002, "Bot/User can NOT be out of the chat.")

    def _reply(self, given):
        quoted = self.messages[given["id"]]
        return self._send(
            "thread" if "thread_id" in quoted else "group" if quoted["chat_id"] == GROUP else "private", given
        )

    def _send(self, chat, given):
        uuid = given.get("uuid", "")
        assert len(uuid) <= 50
        if not (uuid and uuid in self._uuids):
            sent, content = Sent(chat, "", f"om_{next(self._numbers)}"), json.loads(given["content"])
            if (kind := given["msg_type"]) == "interactive":
                _show(sent, content)
            else:
                sent.attachments = [self.files[content[f"{kind}_key"]]]
            self._uuids[uuid] = self._keep(sent.id, chat, APP_ID, kind, content)
            self.record(sent)
        return self._uuids[uuid]

    def _get(self, given):
        message = self.messages[given["id"]]
        if message["msg_type"] == "interactive" and given.get("card_msg_content_type") != "user_card_content":
            message = message | {"body": {"content": '{"elements": [[{"text": "请升级至最新版本客户端"}]]}'}}
        return {"items": [message]}

    def _patch(self, given):
        [sent] = [each for each in self.sent if each.id == given["id"]]
        _show(sent, json.loads(given["content"]))
        self.messages[sent.id]["body"]["content"] = given["content"]
        return {}

    def _delete(self, given):
        if self.messages[given["id"]]["sender"]["id"] == USER:
            if not self.is_admin:
                return refusal(230026, "No permission to recall this message.")
            self.deleted.append(given["id"])
        self.messages[given["id"]]["deleted"] = True
        self.sent[:] = [each for each in self.sent if each.id != given["id"]]
        return {}

    def _react(self, given):
        if given["reaction_type"]["emoji_type"] != "THUMBSUP":
            return refusal(231001, "reaction type is invalid.")
        self.reactions.append((given["id"], "👍"))
        return {"reaction_id": "1"}

    def _upload(self, given):
        kind = "image" if "image_type" in given else "file"
        key = f"key_{next(self._numbers)}"
        self.files[key] = Attachment(given["file_name"].decode() if kind == "file" else "", given[kind])
        return {f"{kind}_key": key}

    def _download(self, given):
        file = self.files[given["key"]]
        assert given["type"] == ("image" if file.mime.startswith("image/") else "file")
        return web.Response(
            body=file.data, headers={"Content-Disposition": f'attachment; filename="{file.name}"'}
        )

    def _chat(self, given):
        return {"owner_id": "ou_owner", "user_manager_id_list": []}

    def _members(self, given):
        if "page_token" not in given:
            return {
                "items": [{"member_id": "ou_owner", "name": "Owner"}],
                "has_more": True,
                "page_token": "2",
            }
        return {"items": [{"member_id": USER, "name": "Alice"}] * self.is_in_group, "has_more": False}

    def _kick(self, given):
        if not self.is_admin:
            return refusal(232017, "No Permission")
        self.is_in_group = given["id_list"] != [USER]
        return {"invalid_id_list": []}


def _show(sent, card):
    text, *buttons = card["body"]["elements"]
    sent.text = html.unescape(
        re.sub(rf"<at id={USER}></at>|</?\w+>", lambda m: "@Alice" * (USER in m[0]), text["content"])
    )
    sent.pings_everyone = bool(re.search(r"<at\s[^>]*all", text["content"]))
    sent.buttons = [button["text"]["content"] for button in buttons]
