"""A strict stand-in for a OneBot v11 implementation. It listens, or dials when a test tells it to."""

import asyncio
import base64
import itertools
import json
import time

from aiohttp import WSMsgType, web

from tests.adapters.fake import Attachment, Fake, Sent
from tests.adapters.standin import RefusalError, serve

BOT, USER, GROUP = 10001, 20002, 30003
TOKEN = "onebot-access-token"
LONGEST_TEXT = 4500
NAMES = {BOT: "Roost", USER: "Alice"}


def segment(kind, **data):
    return {"type": kind, "data": data}


class FakeOneBot(Fake):
    features = frozenset(
        {"groups", "replies", "images_in", "files_in", "images_out", "files_out"}
        | {"history", "redelivery", "outages", "credentials", "pushes", "rights", "member_list"}
    )
    user_id = str(USER)
    wrong_settings = {"access_token": "not-the-access-token"}
    max_frame = 50 * 2**20

    async def start(self, stack, request):
        self.socket = None
        self.connections = 0
        self.calls = []
        self.actions = dict.fromkeys(("get_friend_msg_history", "get_group_msg_history"), self._history)
        """By name: a coroutine function that takes an action's parameters and gives its data."""
        self.messages = {}
        self.history = []
        self.files = {}
        self.roles = {BOT: "member", USER: "member"}
        self._ids = itertools.count(1)
        self._tasks = set()
        url = await serve(stack, [web.get("/", self._accept), web.get("/files/{name}", self._file)])
        stack.callback(lambda: [task.cancel() for task in self._tasks])
        self.port = int(url.rpartition(":")[2])
        self.settings = {"type": "onebot", "url": f"ws://127.0.0.1:{self.port}/", "access_token": TOKEN}

    async def say(self, text, *, chat="private", mention=False, reply_to=None, attachment=None):
        segments = [segment("reply", id=reply_to.id)] if reply_to else []
        if mention:
            segments.append(segment("at", qq=str(BOT)))
        segments.append(segment("text", text=f" {text}" if mention else text))
        if attachment:
            kind = "image" if attachment.mime.startswith("image/") else "file"
            segments.append(segment(kind, file=attachment.name, url=self.link(attachment.name)))
            self.files[attachment.name] = attachment.data
        await self.post(segments, group=GROUP if chat == "group" else None)

    async def say_while_away(self, text, *, chat="private"):
        group = GROUP if chat == "group" else None
        self._note([segment("at", qq=str(BOT))] * bool(group) + [segment("text", text=text)], group, USER)

    async def post(self, message, *, group=None, user=USER):
        self._note(message, group, user)
        await self.push(self._last)

    def _note(self, message, group, user):
        self._last = {
            "time": int(time.time()),
            "post_type": "message",
            "message_type": "group" if group else "private",
            "message_id": next(self._ids),
            "user_id": user,
            "message": message,
            "sender": {"user_id": user, "nickname": "Alice"},
            **({"group_id": group} if group else {}),
        }
        if isinstance(message, list):
            self.messages[self._last["message_id"]] = self._last
        self.history.append(self._last)

    async def notify(self, kind, **fields):
        await self.push(
            {"post_type": "notice", "notice_type": kind, "group_id": GROUP, "user_id": USER} | fields
        )

    async def promote(self):
        self.roles[BOT] = "admin"

    async def leave(self):
        del self.roles[USER]
        await self.notify("group_decrease", sub_type="leave", operator_id=0)

    async def join(self):
        self.roles[USER] = "member"
        await self.notify("group_increase", sub_type="approve", operator_id=5)

    async def withdraw(self, message_id):
        await self.notify("group_recall", operator_id=USER, message_id=int(message_id))

    async def react(self, message, emoji, *, removed=False):
        likes = [{"emoji_id": str(ord(emoji)), "count": 1}]
        await self.notify("group_msg_emoji_like", message_id=int(message.id), likes=likes, is_add=not removed)

    async def push(self, event):
        await self.until(lambda: self.socket is not None)
        await self.socket.send_json({"time": int(time.time()), "self_id": BOT, **event})

    async def redeliver(self):
        await self.push(self._last)

    async def cut(self):
        socket, self.socket = self.socket, None
        await socket.close()

    def link(self, name):
        return f"http://127.0.0.1:{self.port}/files/{name}"

    def params_of(self, action):
        return [call["params"] for call in self.calls if call["action"] == action]

    def spawn(self, work):
        self._tasks.add(task := asyncio.create_task(work))
        return task

    async def serve(self, socket):
        self.socket = socket
        self.connections += 1
        self.changed()
        async for frame in socket:
            if frame.type is WSMsgType.TEXT:
                self.spawn(self._answer(socket, json.loads(frame.data)))
        if self.socket is socket:
            self.socket = None
            self.changed()

    async def _accept(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            raise web.HTTPForbidden
        socket = web.WebSocketResponse(max_msg_size=self.max_frame, timeout=1)
        await socket.prepare(request)
        await self.serve(socket)
        return socket

    async def _file(self, request):
        if (data := self.files.get(request.match_info["name"])) is None:
            return web.json_response({"retcode": -5503007, "retmsg": "download url has expired"}, status=400)
        return web.Response(body=data)

    async def _answer(self, socket, call):
        self.calls.append(call)
        self.changed()
        action, params = call["action"], call["params"]
        try:
            data = await self.actions[action](params) if action in self.actions else self.act(action, params)
            response = {"status": "ok", "retcode": 0, "data": data}
        except RefusalError as refusal:
            response = {"status": "failed", "retcode": 1200, "data": None, "message": str(refusal)}
        self.changed()
        if not socket.closed:
            await socket.send_json({**response, "echo": call["echo"]})

    def act(self, action, params):
        chat = "group" if "group_id" in params else "private"
        match action:
            case "send_private_msg" | "send_group_msg":
                return self._deliver(chat, params["message"])
            case "upload_private_file" | "upload_group_file":
                return self.record(Sent(chat, "", attachments=[Attachment(params["name"], _content(params))]))
            case "get_msg" if params["message_id"] in self.messages:
                return self.messages[params["message_id"]]
            case "get_login_info":
                return {"user_id": BOT, "nickname": "Roost"}
            case "get_status":
                return {"online": True, "good": True}
            case "group_poke" | "friend_poke" | "send_group_forward_msg" | "send_private_forward_msg":
                return None
            case "delete_msg":
                return self._recall(params["message_id"])
            case "set_msg_emoji_like":
                reaction = str(params["message_id"]), chr(int(params["emoji_id"]))
                if reaction in self.reactions:
                    return {"result": 65002, "errMsg": "已经设置过该表情"}
                self.reactions.append(reaction)
                return {"result": 0, "errMsg": ""}
        return self._act_on_members(action, params)

    def _act_on_members(self, action, params):
        user, is_admin = params.get("user_id"), self.roles[BOT] != "member"
        match action:
            case "get_stranger_info":
                return {"user_id": user, "nickname": NAMES.get(user, "")}
            case "get_group_member_list":
                return [self._member(each) for each in self.roles]
            case "get_group_member_info":
                return self._member(user)
            case "set_group_ban" if not is_admin:
                raise RefusalError("ERR_NOT_GROUP_ADMIN")
            case "set_group_ban":
                self.is_muted = params["duration"] > 0
            case "set_group_kick":
                if is_admin and self.roles.get(user) == "member":  # NapCat does not say when QQ refuses.
                    del self.roles[user]
                    self.is_in_group, self.is_banned = False, params["reject_add_request"]
            case _:
                raise RefusalError(f"{action} is not supported")
        return None

    async def _history(self, params):
        chat = "group" if "group_id" in params else "private"
        return {"messages": [e for e in self.history if e["message_type"] == chat][-params["count"] :]}

    def _member(self, user):
        if user not in self.roles:
            raise RefusalError(f"群({GROUP})成员{user}不存在")
        return {"user_id": user, "nickname": NAMES[user], "card": "", "role": self.roles[user]}

    def _recall(self, number):
        author = self.messages[number]["sender"]["user_id"] if number in self.messages else None
        if author is None or (author != BOT and self.roles[BOT] == "member"):
            raise RefusalError("Timeout: NTEvent serviceAndMethod:NodeIKernelMsgService/recallMsg")
        del self.messages[number]
        self.sent[:] = [sent for sent in self.sent if sent.id != str(number)]
        self.deleted += [] if author == BOT else [str(number)]

    def _deliver(self, chat, segments):
        if not all(isinstance(value, str) for part in segments for value in part["data"].values()):
            raise RefusalError("a segment's values must be strings")
        text = "".join(part["data"]["text"] for part in segments if part["type"] == "text")
        if len(text) > LONGEST_TEXT:
            raise RefusalError("the message is too long")
        files = [Attachment("", _content(part["data"])) for part in segments if "file" in part["data"]]
        number = next(self._ids)
        self.messages[number] = {"sender": {"user_id": BOT}, "message": segments}
        said = {"message_id": number, "message_type": chat, "user_id": USER, "time": int(time.time())}
        self.history.append(self.messages[number] | said)
        self.record(Sent(chat, text, str(number), files, segment("at", qq="all") in segments))
        return {"message_id": number}


def _content(fields):
    if not fields["file"].startswith("base64://"):
        raise RefusalError("there is no such file in this container")
    return base64.b64decode(fields["file"].removeprefix("base64://"))
