"""WeCom's long connection for AI bots. test_wecom.py holds it to wecom-aibot-python-sdk."""

import base64
import hashlib
import html
import os
import re

from aiohttp import web
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from tests.adapters.fake import Attachment, Sent
from tests.adapters.standin import StandIn, serve

BOT_ID, SECRET = "aibAbc123", "the-bot-secret-of-this-test"
USER, GROUP = "alice", "wrGroup_1"


class FakeWeCom(StandIn):
    """What a test plans in `calls` is an error code."""

    features = StandIn.common | {"streaming"}
    user_id = USER
    wrong_settings = {"secret": "not-the-bot-secret"}
    captions_files = hears_all = False

    def __init__(self):
        super().__init__()
        self.requests = {}
        """The chat of each message, by its request id. Remove one to let its time pass."""
        self.streams = {}
        """Whether each is finished, by its id."""
        self._written, self._uploads, self._cards = set(), {}, {}

    async def start(self, stack, request):
        self.url = await serve(
            stack, [web.get("/", self._connection), web.get("/files/{id}", self._download)]
        )
        self.settings = {
            "type": "wecom",
            "bot_id": BOT_ID,
            "secret": SECRET,
            "url": self.url.replace("http", "ws"),
        }

    async def say(self, text, *, chat="private", mention=False, reply_to=None, attachment=None, name="Roost"):
        if chat == "group" and not (mention or reply_to):  # Quoting someone mentions them.
            return
        content = {"msgtype": "text", "text": {"content": f"@{name} {text}" if chat == "group" else text}}
        if attachment and attachment.mime.startswith("image/"):
            picture = {"msgtype": "image", "image": self._encrypted(attachment)}
            content = {"msgtype": "mixed", "mixed": {"msg_item": [content, picture]}}
        elif attachment:
            content = {"msgtype": "file", "file": self._encrypted(attachment)}
        if reply_to:
            content["quote"] = {"msgtype": "text", "text": {"content": reply_to.text}}
        self._written.add(chat)
        self._last = await self.dispatch("aibot_msg_callback", chat, content)

    async def dispatch(self, command, chat, content):
        await self.until(lambda: self.socket is not None)
        number = next(self._numbers)
        body = {"msgid": f"msg-{number}", "aibotid": BOT_ID, "from": {"userid": USER}, **content}
        body |= {"chattype": "group", "chatid": GROUP} if chat == "group" else {"chattype": "single"}
        body["response_url"] = f"{self.url}/respond?response_code=a-code-that-posts"
        if command == "aibot_msg_callback":
            self.requests[f"request-{number}"] = chat
        await self.socket.send_json(
            frame := {"cmd": command, "headers": {"req_id": f"request-{number}"}, "body": body}
        )
        return frame

    async def redeliver(self):
        await self.socket.send_json(self._last)

    async def press(self, message, label):
        press = {
            "task_id": message.id,
            "event_key": self._cards[message.id][message.buttons.index(label)]["key"],
        }
        event = {"eventtype": "template_card_event", "template_card_event": press}
        await self.dispatch("aibot_event_callback", message.chat, {"msgtype": "event", "event": event})

    def _encrypted(self, attachment):
        key, padding = os.urandom(32), 32 - len(attachment.data) % 32
        cipher = Cipher(algorithms.AES(key), modes.CBC(key[:16])).encryptor()
        name = str(next(self._numbers))
        self.files[name] = cipher.update(attachment.data + bytes([padding] * padding)) + cipher.finalize()
        return {"url": f"{self.url}/files/{name}", "aeskey": base64.b64encode(key).decode().rstrip("=")}

    async def _download(self, request):
        return web.Response(body=self.files[request.match_info["id"]])

    async def _connection(self, request):
        async with self._accept(request) as socket:
            async for text in socket:
                frame = text.json()
                command, body = frame["cmd"].removeprefix("aibot_"), frame.get("body", {})
                result = await self.calls.note(command, body)
                if result is None and command == "subscribe":
                    result = await self._subscribe(socket, body)
                elif result is None:
                    assert socket is self.socket
                    result = getattr(self, f"_{command}")(body, frame["headers"]["req_id"])
                answer = (
                    {"errcode": 0, "body": result} if isinstance(result, dict) else {"errcode": result or 0}
                )
                await socket.send_json({"headers": frame["headers"], "errmsg": "ok or not", **answer})
                self.changed()
        return socket

    async def _subscribe(self, socket, body):
        if body != {"bot_id": BOT_ID, "secret": SECRET}:
            return 853000
        if self.socket is not None and not self.socket.closed:
            await self.dispatch(
                "aibot_event_callback",
                "private",
                {"msgtype": "event", "event": {"eventtype": "disconnected_event"}},
            )
        self.socket = socket
        return 0

    def _ping(self, body, request_id):
        return 0

    def _respond_msg(self, body, request_id):
        if not (chat := self.requests.get(request_id)):
            return 846605
        if body["msgtype"] != "stream":
            return self._show(chat, body)
        stream = body["stream"]
        assert len(stream["content"].encode()) <= 20480
        if stream["id"] not in self.streams:
            self.record(Sent(chat, "", stream["id"]))
        [sent] = [each for each in self.sent if each.id == stream["id"]]
        _write(sent, stream["content"])
        self.streams[sent.id] = stream["finish"]
        return 0

    def _send_msg(self, body, request_id):
        chat = {USER: "private", GROUP: "group"}.get(body["chatid"])
        assert body["msgtype"] != "stream"
        return self._show(chat, body) if chat in self._written else 846607

    def _show(self, chat, body):
        sent, content = Sent(chat, ""), body[body["msgtype"]]
        if body["msgtype"] == "markdown":
            _write(sent, content["content"])
        elif body["msgtype"] == "template_card":
            assert content["task_id"] not in self._cards
            assert len(content["button_list"]) <= 6
            sent.id, sent.text = (
                content["task_id"],
                content.get("sub_title_text") or content["main_title"]["title"],
            )
            self._cards[sent.id] = content["button_list"]
            sent.buttons = [button["text"] for button in content["button_list"]]
        else:
            sent.attachments = [self.files[content["media_id"]]]
        self.record(sent)
        return 0

    def _upload_media_init(self, body, request_id):
        self._uploads[request_id] = body, {}
        return {"upload_id": request_id}

    def _upload_media_chunk(self, body, request_id):
        chunk = self._uploads[body["upload_id"]][1][body["chunk_index"]] = base64.b64decode(
            body["base64_data"]
        )
        assert len(chunk) <= 512 * 1024
        return 0

    def _upload_media_finish(self, body, request_id):
        about, chunks = self._uploads.pop(body["upload_id"])
        data = b"".join(chunks[index] for index in range(about["total_chunks"]))
        assert (len(data), hashlib.md5(data).hexdigest()) == (about["total_size"], about["md5"])
        self.files[request_id] = Attachment(about["filename"], data)
        return {"type": about["type"], "media_id": request_id}


def _write(sent, markdown):
    sent.text, sent.pings_everyone = html.unescape(re.sub(r"</?\w+>", "", markdown)), "<@all>" in markdown
