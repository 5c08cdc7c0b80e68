"""QQ's open platform: tokens, the gateway and the OpenAPI. test_qq.py holds it to Tencent's own SDK."""

import re
from collections import defaultdict
from datetime import UTC, datetime
from hashlib import md5, sha1

from aiohttp import web

from tests.adapters.fake import Attachment, Sent
from tests.adapters.standin import StandIn, serve

APP_ID, SECRET = "102000001", "the-app-secret-of-this-test"
USER, GROUP, BOT_IN_GROUP = "A1" * 16, "B2" * 16, "C3" * 16
BLOCK, SIGNATURE = 4 * 2**20, "q-sign-time=1%3B2"
REPLIES = {"private": 4, "group": 5}


def refusal(code, message="", status=400):
    return web.json_response({"message": message, "code": code, "err_code": code}, status=status)


class FakeQQ(StandIn):
    features = StandIn.common | {"streaming", "rights"}
    user_id = USER
    opt_in = {"buttons": True}
    wrong_settings = {"secret": "not-the-app-secret"}

    def __init__(self):
        super().__init__()
        self.token = "the-first-access-token"
        self.session = None
        self.events, self.logins, self.heartbeats = [], [], []
        self.heartbeat_interval = 40_000
        self.may_push = False
        self.replies = defaultdict(set)
        """The `msg_seq` of each reply, by what it answers. Remove an entry to let its time pass."""
        self.streams = {}
        self._keyboards, self._uploads, self._parts = {}, {}, {}

    async def start(self, stack, request):
        chat = "/v2/{kind:users|groups}/{id}"
        calls = {
            "GET /gateway": lambda *_: {"url": self.url.replace("http", "ws") + "/websocket"},
            "GET /users/@me": lambda *_: {"id": "1", "username": "Roost"},
            f"POST {chat}/messages": self._message,
            f"POST {chat}/upload_prepare": self._prepare,
            f"POST {chat}/upload_part_finish": self._finish_part,
            f"POST {chat}/files": self._finish_upload,
            "POST /v2/{kind:users}/{id}/stream_messages": self._stream,
            f"DELETE {chat}/messages/{{message}}": self._delete,
            "PUT /interactions/{interaction}": self._acknowledge,
        }
        routes = self._routes("", calls)
        routes += [web.post("/app/getAppAccessToken", self._give_token), web.get("/websocket", self._gateway)]
        routes += [web.put("/parts/{upload}/{index}", self._put_part)]
        self.url = await serve(stack, [*routes, web.get("/download/{file}", self._serve_file)])
        self.settings = {"type": "qq", "app_id": APP_ID, "secret": SECRET, "api_url": self.url}
        self.settings["token_url"] = f"{self.url}/app/getAppAccessToken"

    async def say(self, text, *, chat="private", mention=False, reply_to=None, attachment=None, **fields):
        await self.until(lambda: self.session)
        number, is_group = next(self._numbers), chat == "group"
        event = {
            "id": f"ROBOT1.0_in.{number}!",
            "content": text,
            "timestamp": datetime.now(UTC).isoformat(timespec="seconds"),
            "author": {"id": USER, "member_openid" if is_group else "user_openid": USER, "username": "Alice"},
            "message_scene": {"ext": [f"msg_idx=REFIDX_{number}==", "auth_token=a-token-of-the-scene"]},
            **({"group_openid": GROUP} if is_group else {}),
            **fields,
        }
        if reply_to:
            event["message_scene"]["ext"].append(f"ref_msg_idx=REFIDX_{reply_to.id}")
            quoted = {"msg_idx": f"REFIDX_{reply_to.id}", "content": reply_to.text}
            event |= {"message_type": 103, "msg_elements": [quoted]}
        if attachment:
            self.files[str(number)] = attachment
            kind = attachment.mime if attachment.mime.startswith("image/") else "file"
            file = {"content_type": kind, "filename": attachment.name, "size": len(attachment.data)}
            event["attachments"] = [file | {"url": f"{self.url}/download/{number}"}]
        if mention:
            event["content"] = f" {text}"
        self.replies[event["id"]] = set()
        kind = "GROUP_AT" if mention and is_group else "GROUP" if is_group else "C2C"
        await self.dispatch(f"{kind}_MESSAGE_CREATE", event)

    async def dispatch(self, kind, event):
        number = len(self.events) + 2
        self.events.append(frame := {"op": 0, "s": number, "t": kind, "id": f"{kind}:{number}", "d": event})
        if self.socket and not self.socket.closed:
            await self.socket.send_json(frame)
        return frame

    async def redeliver(self):
        await self.dispatch(self.events[-1]["t"], self.events[-1]["d"])

    async def press(self, message, label):
        button = self._keyboards[message.id][message.buttons.index(label)]
        resolved = {"button_id": button["id"], "button_data": button["action"]["data"]}
        event = {"id": f"press-{next(self._numbers)}", "type": 11, "data": {"type": 11, "resolved": resolved}}
        if message.chat == "group":
            event |= {"chat_type": 1, "group_openid": GROUP, "group_member_openid": USER}
        else:
            event |= {"chat_type": 2, "user_openid": USER}
        self.unacknowledged_presses += 1
        self.replies[f"INTERACTION_CREATE:{len(self.events) + 2}"] = set()
        await self.dispatch("INTERACTION_CREATE", event)

    async def _give_token(self, request):
        if request.content_type != "application/json":
            return refusal(100007, "appid invalid", 200)
        if await request.json() != {"appId": APP_ID, "clientSecret": SECRET}:
            return refusal(100016, "invalid appid or secret", 200)
        return web.json_response({"access_token": self.token, "expires_in": "7200"})

    async def _gateway(self, request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": self.heartbeat_interval}})
        async for text in socket:
            if (frame := text.json())["op"] == 1:
                self.heartbeats.append(frame["d"])
                await socket.send_json({"op": 11})
            else:
                await self._log_in(socket, frame["op"], frame["d"])
            self.changed()
        return socket

    async def _log_in(self, socket, op, login):
        self.logins.append(login)
        if login["token"] != f"QQBot {self.token}":
            await socket.close(code=4004)
        elif op == 2:
            assert login["intents"] & 1 << 25
            self.events, session = [], f"session-{next(self._numbers)}"
            ready = {
                "version": 1,
                "session_id": session,
                "user": {"id": "1", "username": "Roost", "bot": True},
            }
            await socket.send_json({"op": 0, "s": 1, "t": "READY", "d": ready})
            self.socket, self.session = socket, session
        elif login["session_id"] == self.session:
            for frame in self.events:
                if frame["s"] > login["seq"]:
                    await socket.send_json(frame)
            self.socket = socket
            await socket.send_json({"op": 0, "s": len(self.events) + 1, "t": "RESUMED", "d": ""})
        else:
            await socket.send_json({"op": 9, "d": False})

    async def _call(self, answer, request):
        if request.headers.get("Authorization") != f"QQBot {self.token}":
            return refusal(11244, "token not exist or expire", 500)
        body, place = await request.json() if request.can_read_body else {}, request.match_info
        chat = {("users", USER): "private", ("groups", GROUP): "group"}.get(
            (place.get("kind"), place.get("id"))
        )
        if "kind" in place and not chat:
            return refusal(40054004, "无好友关系")
        return await self._answer(request.path.rpartition("/")[2], body, lambda: answer(chat, body, place))

    def _refusal_of(self, chat, body):
        if not (cause := body.get("msg_id") or body.get("event_id")):
            return None if self.may_push else refusal(40034102, "主动消息失败, 无权限")
        assert 0 <= body.get("msg_seq", 1) < 2**16
        if cause not in self.replies:
            return refusal(40034005, "回复消息msg_id已过期")
        if body.get("msg_seq", 1) in self.replies[cause]:
            return refusal(40054005, "消息被去重，请检查请求msgseq")
        if len(self.replies[cause]) >= REPLIES[chat]:
            return refusal(40034128, "被动回复时间或者次数超过限制")
        self.replies[cause].add(body.get("msg_seq", 1))
        return None

    def _message(self, chat, body, _):
        text = body["markdown"]["content"] if body["msg_type"] == 2 else body.get("content", "").strip()
        if len(text) > 4000:
            return refusal(40054007, "消息长度超限")
        if (refused := self._refusal_of(chat, body)) is not None:
            return refused
        sent = Sent(chat, text, f"ROBOT1.0_out.{next(self._numbers)}!")
        sent.pings_everyone = bool(re.search("@everyone|<qqbot-at-everyone", text))
        if body["msg_type"] == 7:
            sent.attachments = [self.files[body["media"]["file_info"]]]
        if "keyboard" in body:
            rows = [row["buttons"] for row in body["keyboard"]["content"]["rows"]]
            assert body["msg_type"] == 2
            assert max(len(rows), *map(len, rows)) <= 5
            self._keyboards[sent.id] = [button for row in rows for button in row]
            sent.buttons = [button["render_data"]["label"] for button in self._keyboards[sent.id]]
        self.record(sent)
        return {
            "id": sent.id,
            "timestamp": datetime.now(UTC).isoformat(),
            "ext_info": {"ref_idx": f"REFIDX_{sent.id}"},
        }

    def _stream(self, chat, body, _):
        if "stream_msg_id" not in body:
            if (refused := self._refusal_of(chat, body)) is not None:
                return refused
            self.record(Sent(chat, "", f"stream-{next(self._numbers)}"))
        [sent] = [each for each in self.sent if each.id == body.get("stream_msg_id", self.sent[-1].id)]
        if self.streams.get(sent.id) == 10 or not body["content_raw"].startswith(sent.text):
            return refusal(40007, "已下发内容前缀不可修改")
        sent.text, self.streams[sent.id] = body["content_raw"], body["input_state"]
        return {"id": sent.id}

    def _prepare(self, chat, body, _):
        self._uploads[upload_id := str(next(self._numbers))] = body, {}
        parts = [
            {"index": index, "presigned_url": f"{self.url}/parts/{upload_id}/{index}?{SIGNATURE}"}
            for index, _ in enumerate(range(0, body["file_size"], BLOCK), 1)
        ]
        return {"upload_id": upload_id, "block_size": str(BLOCK), "parts": parts}

    async def _put_part(self, request):
        assert (request.raw_path.partition("?")[2], request.headers.get("Authorization")) == (SIGNATURE, None)
        self._parts[request.match_info["upload"], int(request.match_info["index"])] = await request.read()
        return web.Response()

    def _finish_part(self, chat, body, _):
        part = self._parts.pop((body["upload_id"], body["part_index"]))
        assert (len(part), md5(part).hexdigest()) == (body["block_size"], body["md5"])
        self._uploads[body["upload_id"]][1][body["part_index"]] = part
        return {}

    def _finish_upload(self, chat, body, _):
        about, parts = self._uploads.pop(body["upload_id"])
        data = b"".join(part for _, part in sorted(parts.items()))
        hashes = [each.hexdigest() for each in (md5(data), sha1(data), md5(data[:10_002_432]))]
        assert hashes == [about["md5"], about["sha1"], about["md5_10m"]]
        self.files[info := f"file-{body['upload_id']}"] = Attachment(about["file_name"], data)
        return {"file_uuid": info, "file_info": info, "ttl": 3600}

    def _delete(self, chat, body, place):
        if (message_id := place["message"]) in [sent.id for sent in self.sent]:
            self.sent[:] = [sent for sent in self.sent if sent.id != message_id]
        elif message_id not in self.replies or message_id in self.deleted:
            return refusal(40061002, "请求参数msgid无效")
        elif not self.is_admin:
            return refusal(40062003, "无操作权限")
        else:
            self.deleted.append(message_id)
        return web.Response()

    def _acknowledge(self, chat, body, _):
        assert body["code"] == 0
        self.unacknowledged_presses -= 1
        return web.Response()
