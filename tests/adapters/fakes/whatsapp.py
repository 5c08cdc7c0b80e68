"""Meta's Cloud API, and its calls of the webhook. test_whatsapp.py holds both to pywa."""

import hashlib
import hmac
import json
import time

import aiohttp
from aiohttp import web

from tests.adapters.fake import Attachment, Sent, free_port
from tests.adapters.standin import StandIn, serve, utf16_length

PHONE_ID, NUMBER, USER, HIDDEN_USER = "106540352242922", "15550100000", "15550100001", "US.1349120865530274"
GROUP = "Y2FwaV9ncm91cDox"
TOKEN, APP_SECRET, VERIFY_TOKEN = "EAA-the-token-of-this-test", "the-app-secret", "a-word-of-my-own"
MIMES = ("image/png", "image/jpeg", "text/plain", "application/pdf", "audio/ogg", "video/mp4")


def refusal(code, details, status=400):
    error = {"message": f"(#{code})", "type": "OAuthException", "code": code, "fbtrace_id": "A"}
    return web.json_response({"error": error | {"error_data": {"details": details}}}, status=status)


class FakeWhatsApp(StandIn):
    features = StandIn.common | {"typing", "menu"}
    room = "private"
    user_id = USER
    wrong_settings = {"token": "EAA-not-the-token"}

    def __init__(self):
        super().__init__()
        self.token = TOKEN
        self._choices = {}

    async def start(self, stack, request):
        self._stack = stack
        calls = {
            f"GET {PHONE_ID}": self._number,
            f"POST {PHONE_ID}/messages": self._message,
            f"POST {PHONE_ID}/media": self._upload,
            f"POST {PHONE_ID}/conversational_automation": self._menu,
            "GET download/{id}": lambda _, place: web.Response(body=self.files[place["id"]].data),
            "GET {id}": self._media,
        }
        self.url = await serve(stack, self._routes("/v26.0/", calls)) + "/v26.0"
        self.settings = {"type": "whatsapp", "phone_number_id": PHONE_ID, "token": TOKEN, "api_url": self.url}
        self.settings |= {"app_secret": APP_SECRET, "verify_token": VERIFY_TOKEN}
        listen = f"127.0.0.1:{free_port()}"
        self.config = {"web": {"enabled": True, "listen": listen}}
        self.webhook = f"http://{listen}/whatsapp/it"
        self.http = await stack.enter_async_context(aiohttp.ClientSession())

    async def find_webhook(self, routes):
        self.webhook = await serve(self._stack, [web.post("/", routes["/whatsapp/it"])])

    async def say(self, text, *, chat="private", mention=False, reply_to=None, attachment=None, **fields):
        text = f"@{NUMBER} {text}" if mention else text
        if attachment:
            self.files[media_id := str(next(self._numbers))] = attachment
            kind = "image" if attachment.mime.startswith("image/") else "document"
            content = {"id": media_id, "mime_type": attachment.mime, "caption": text, **self._about(media_id)}
            content |= {"filename": attachment.name} if kind == "document" else {}
        else:
            kind, content = "text", {"body": text}
        fields |= {"group_id": GROUP} if chat == "group" else {}
        fields |= {"context": {"from": NUMBER, "id": reply_to.id}} if reply_to else {}
        await self.report(kind, content, **fields)

    async def redeliver(self):
        await self.deliver(self.last)

    async def cut(self):
        self.calls.answer_next("text", refusal(131016, "A service is temporarily unavailable.", 503))

    async def edit(self, message_id, text):
        changed = {"type": "text", "text": {"body": text}}
        await self.report("edit", {"original_message_id": message_id, "message": changed})

    async def withdraw(self, message_id):
        await self.report("revoke", {"original_message_id": message_id})

    async def react(self, message, emoji, *, removed=False):
        await self.report("reaction", {"message_id": message.id, **({} if removed else {"emoji": emoji})})

    async def press(self, message, label):
        kind, choices = self._choices[message.id]
        reply = {"type": f"{kind}_reply", f"{kind}_reply": choices[message.buttons.index(label)]}
        await self.report("interactive", reply, context={"from": NUMBER, "id": message.id})

    async def report(self, kind, content, *, hidden=False, **fields):
        item = {"id": f"wamid.in{next(self._numbers)}=", "timestamp": str(int(time.time())), "type": kind}
        item |= {kind: content, "from_user_id": HIDDEN_USER, **({} if hidden else {"from": USER}), **fields}
        await self.deliver(self.payload(hidden=hidden, messages=[item]))

    async def fail(self, message, code, details):
        error = {"code": code, "title": "Failed", "message": "Failed", "error_data": {"details": details}}
        status = {
            "id": message.id,
            "status": "failed",
            "timestamp": "1",
            "recipient_id": USER,
            "errors": [error],
        }
        await self.deliver(self.payload(statuses=[status]))

    def payload(self, *, hidden=False, phone_id=PHONE_ID, **content):
        contact = {
            "profile": {"name": "Alice"},
            "user_id": HIDDEN_USER,
            **({} if hidden else {"wa_id": USER}),
        }
        metadata = {"display_phone_number": NUMBER, "phone_number_id": phone_id}
        value = {"messaging_product": "whatsapp", "metadata": metadata, "contacts": [contact], **content}
        entry = {"id": "1", "changes": [{"field": "messages", "value": value}]}
        return json.dumps({"object": "whatsapp_business_account", "entry": [entry]}).encode()

    async def deliver(self, body):
        self.last = body
        assert await self.call_webhook(body) == 200

    async def call_webhook(self, body, secret=APP_SECRET):
        signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
        async with self.http.post(
            self.webhook, data=body, headers={"X-Hub-Signature-256": signature}
        ) as answer:
            return answer.status

    async def _call(self, answer, request):
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return refusal(190, "Invalid OAuth access token", 401)
        body = await (request.json() if request.content_type == "application/json" else request.post())
        return await self._answer(body.get("type"), body, lambda: answer(body, request.match_info))

    def _number(self, *_):
        return {"id": PHONE_ID, "display_phone_number": "+1 555-010-0000", "verified_name": "Roost"}

    def _message(self, body, _):
        assert body["messaging_product"] == "whatsapp"
        if body.get("status") == "read":
            self.typing = "typing_indicator" in body
            return {"success": True}
        to = body["recipient_type"], body.get("to"), body.get("recipient")
        if to not in (("individual", USER, None), ("individual", None, HIDDEN_USER), ("group", GROUP, None)):
            return refusal(131030, "Recipient phone number not in allowed list")
        kind, content = body["type"], body[body["type"]]
        sent = Sent("group" if to[1] == GROUP else "private", "", f"wamid.out{next(self._numbers)}=")
        if kind == "reaction":
            self.reactions.append((content["message_id"], content["emoji"]))
        elif kind == "text":
            sent.text = content["body"]
        elif kind == "interactive":
            if not self._show_choices(sent, content):
                return refusal(131009, "Parameter value is not valid")
        else:
            sent.attachments = [Attachment(content.get("filename", ""), self.files[content["id"]].data)]
        if utf16_length(sent.text) > (1024 if sent.buttons else 4096):
            return refusal(100, "The body is too long")
        if kind != "reaction":
            self.record(sent)
        contact = {"input": to[1] or to[2], "wa_id": USER, "user_id": HIDDEN_USER}
        return {"messaging_product": "whatsapp", "contacts": [contact], "messages": [{"id": sent.id}]}

    def _show_choices(self, sent, content):
        if (kind := content["type"]) == "button":
            choices, most, longest = [each["reply"] for each in content["action"]["buttons"]], 3, 20
        else:
            choices, most, longest = (
                [r for each in content["action"]["sections"] for r in each["rows"]],
                10,
                24,
            )
        sent.text, sent.buttons = content["body"]["text"], [choice["title"] for choice in choices]
        self._choices[sent.id] = kind, choices
        return sent.chat == "private" and len(choices) <= most and max(map(len, sent.buttons)) <= longest

    def _upload(self, form, _):
        assert form["messaging_product"] == "whatsapp"
        if (file := form["file"]).content_type not in MIMES:
            return refusal(100, "Param file must be a file with one of the supported types")
        self.files[media_id := str(next(self._numbers))] = Attachment(file.filename, file.file.read())
        return {"id": media_id}

    def _menu(self, body, _):
        self.menu = [command["command_name"] for command in body["commands"]]
        return {"success": True}

    def _media(self, _, place):
        if not (file := self.files.get(place["id"])):
            return refusal(100, "Unsupported get request. The object does not exist")
        return {
            "id": place["id"],
            "mime_type": file.mime,
            "file_size": len(file.data),
            **self._about(place["id"]),
        }

    def _about(self, media_id):
        digest = hashlib.sha256(self.files[media_id].data).hexdigest()
        return {"url": f"{self.url}/download/{media_id}", "sha256": digest}
