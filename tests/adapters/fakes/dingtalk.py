"""DingTalk's Stream gateway, robot API and cards. test_dingtalk.py holds it to dingtalk-stream."""

import html
import json
import re
import time

from aiohttp import web

from tests.adapters.fake import Attachment, Sent
from tests.adapters.standin import StandIn, serve

CLIENT_ID, SECRET = "dingabc123", "the-client-secret-of-this-test"
USER, BOT, GROUP, PRIVATE = "0423297", "$:LWCP_v1:$bot/id==", "cidAb/c+d==", "cidPri/vate=="
MESSAGES, PRESSES = "/v1.0/im/bot/messages/get", "/v1.0/card/instances/callback"


def refusal(code, message="", status=400):
    return web.json_response({"code": code, "message": message, "requestid": "1"}, status=status)


class FakeDingTalk(StandIn):
    features = StandIn.common | {"streaming"}
    user_id = USER
    opt_in = {"buttons": True}
    wrong_settings = {"client_secret": "not-the-client-secret"}
    captions_files = hears_all = deletes_others = False

    def __init__(self):
        super().__init__()
        self.token = "the-first-access-token"
        self.may_push = self.may_use_cards = True
        self.webhook_seconds = 5400
        self.unacknowledged, self.acknowledgements = {}, []
        self.cards = {}
        """The data of each, by its id."""
        self._tickets, self._topics = set(), set()

    async def start(self, stack, request):
        calls = {
            "POST /robot/groupMessages/send": self._push,
            "POST /robot/oToMessages/batchSend": self._push,
            "POST /robot/groupMessages/recall": self._recall,
            "POST /robot/otoMessages/batchRecall": self._recall,
            "POST /robot/messageFiles/download": self._locate,
            "POST /robot/emotion/reply": self._react,
            "POST /card/instances/createAndDeliver": self._create_card,
            "PUT /card/instances": self._update_card,
            "PUT /card/streaming": self._stream_card,
        }
        routes = [
            *self._routes("/v1.0", calls),
            web.post("/v1.0/oauth2/accessToken", self._give_token),
            web.post("/v1.0/gateway/connections/open", self._give_ticket),
            web.get("/connect", self._connection),
            web.post("/robot/sendBySession", self._webhook),
            web.post("/media/upload", self._upload),
            web.get("/files/{file}", self._serve_file),
        ]
        self.url = await serve(stack, routes)
        self.settings = {"type": "dingtalk", "client_id": CLIENT_ID, "client_secret": SECRET}
        self.settings |= {"api_url": self.url, "upload_url": f"{self.url}/media/upload"}

    async def say(self, text, *, chat="private", mention=False, reply_to=None, attachment=None, **fields):
        if chat == "group" and not (mention or reply_to):  # Quoting someone mentions them.
            return
        now = int(time.time() * 1000)
        event = {
            "msgId": f"msg{next(self._numbers)}/Pw==",
            "conversationId": GROUP if chat == "group" else PRIVATE,
            "conversationType": "2" if chat == "group" else "1",
            "senderId": "$:LWCP_v1:$al/ice==",
            "senderStaffId": USER,
            "senderNick": "Alice",
            "chatbotUserId": BOT,
            "robotCode": CLIENT_ID,
            "createAt": now,
            "sessionWebhook": f"{self.url}/robot/sendBySession?session={chat}",
            "sessionWebhookExpiredTime": now + self.webhook_seconds * 1000,
            "msgtype": "text",
            "text": {"content": " " * mention + text},
        }
        if chat == "group":
            event |= {"conversationTitle": "Lunch", "isInAtList": True, "atUsers": [{"dingtalkId": BOT}]}
        if reply_to:
            quoted = {
                "msgId": "msgQuoted",
                "senderId": BOT,
                "msgType": "text",
                "content": {"text": reply_to.text},
            }
            event["text"] |= {"isReplyMsg": True, "repliedMsg": quoted}
        if attachment:
            self.files[code := f"code{next(self._numbers)}"] = attachment
            del event["text"]
            event |= {"msgtype": "file", "content": {"fileName": attachment.name, "downloadCode": code}}
            if attachment.mime.startswith("image/"):
                parts = [{"text": text}, {"type": "picture", "downloadCode": code}]
                event |= {"msgtype": "richText", "content": {"richText": parts}}
        self._last = event | fields
        await self.redeliver()

    async def redeliver(self):
        await self.dispatch(MESSAGES, self._last)

    async def dispatch(self, topic, data, kind="CALLBACK"):
        await self.until(lambda: self.socket is not None)
        assert kind == "SYSTEM" or topic in self._topics
        headers = {
            "topic": topic,
            "messageId": f"frame-{next(self._numbers)}",
            "contentType": "application/json",
        }
        self.unacknowledged[headers["messageId"]] = topic
        await self.socket.send_json(
            {"specVersion": "1.0", "type": kind, "headers": headers, "data": json.dumps(data)}
        )

    async def press(self, message, label):
        button = json.loads(self.cards[message.id]["sys_full_json_obj"])["msgButtons"][
            message.buttons.index(label)
        ]
        assert button["request"]
        event = {
            "outTrackId": message.id,
            "userId": USER,
            "spaceId": GROUP if message.chat == "group" else PRIVATE,
        }
        event["content"] = json.dumps({"cardPrivateData": {"actionIds": [button["id"]], "params": {}}})
        self.unacknowledged_presses += 1
        await self.dispatch(PRESSES, event)

    async def _give_token(self, request):
        if await request.json() != {"appKey": CLIENT_ID, "appSecret": SECRET}:
            return refusal("invalidClientIdOrSecret", "无效的clientId或者clientSecret")
        return web.json_response({"accessToken": self.token, "expireIn": 7200})

    async def _give_ticket(self, request):
        login = await request.json()
        if (login["clientId"], login["clientSecret"]) != (CLIENT_ID, SECRET):
            return refusal("authFailed", "鉴权失败", 401)
        self._topics = {each["topic"] for each in login["subscriptions"] if each["type"] == "CALLBACK"}
        self._tickets.add(ticket := f"ticket+{next(self._numbers)}")
        return web.json_response({"endpoint": self.url.replace("http", "ws") + "/connect", "ticket": ticket})

    async def _connection(self, request):
        self._tickets.remove(request.query["ticket"])
        async with self._accept(request) as socket:
            self._use(socket)
            async for message in socket:
                if (answer := message.json())["code"] == 200:
                    self.unacknowledged_presses -= (
                        self.unacknowledged.pop(answer["headers"]["messageId"]) == PRESSES
                    )
                    self.acknowledgements.append(json.loads(answer["data"]))
                self.changed()
        return socket

    async def _call(self, answer, request):
        if request.headers.get("x-acs-dingtalk-access-token") != self.token:
            return refusal("InvalidAuthentication", "不合法的access_token")
        body, is_card = await request.json(), "/card/" in request.path
        assert is_card or body["robotCode"] == CLIENT_ID
        denied = refusal("Forbidden.AccessDenied.AccessTokenPermissionDenied", "没有调用该接口的权限", 403)
        is_allowed = self.may_use_cards if is_card else self.may_push
        return await self._answer(answer.__name__[1:], body, lambda: answer(body) if is_allowed else denied)

    async def _webhook(self, request):
        await self.calls.note("webhook", body := await request.json())
        assert body["markdown"]["title"]
        pings = bool(body["at"].get("isAtAll")) or "@ALL" in body["at"]["atUserIds"]
        self.record(Sent(request.query["session"], _shown(body["markdown"]["text"]), pings_everyone=pings))
        return web.json_response({"errcode": 0, "errmsg": "ok"})

    async def _upload(self, request):
        if request.query["access_token"] != self.token:
            return web.json_response({"errcode": 40014, "errmsg": "不合法的access_token"})
        with (await request.post())["media"].file as file:
            self.files[media_id := f"@media{next(self._numbers)}"] = file.read()
        return web.json_response({"errcode": 0, "media_id": media_id})

    def _locate(self, body):
        return {"downloadUrl": f"{self.url}/files/{body['downloadCode']}"}

    def _push(self, body):
        if body.get("userIds", [USER]) != [USER]:
            return {"processQueryKey": "none", "invalidStaffIdList": body["userIds"]}
        if body.get("openConversationId", GROUP) != GROUP:
            return refusal("invalid.openConversationId", "无效的openConversationId")
        if len(body["msgParam"].encode()) > 15_000:
            return refusal("invalidParameter.msgParam.tooLong")
        content = json.loads(body["msgParam"])
        sent = Sent("private" if "userIds" in body else "group", "", f"key{next(self._numbers)}")
        if body["msgKey"] == "sampleMarkdown":
            assert content["title"]
            sent.text = _shown(content["text"])
        else:
            media_id = content[{"sampleImageMsg": "photoURL", "sampleFile": "mediaId"}[body["msgKey"]]]
            sent.attachments = [Attachment(content.get("fileName", ""), self.files[media_id])]
        self.record(sent)
        return {"processQueryKey": sent.id}

    def _recall(self, body):
        keys = body["processQueryKeys"]
        self.sent[:] = [
            each
            for each in self.sent
            if f"key-of-{each.id}" not in keys and (each.id in self.cards or each.id not in keys)
        ]
        return {"successResult": keys, "failedResult": {}}

    def _react(self, body):
        assert body["openConversationId"] in (GROUP, PRIVATE)
        self.reactions.append((body["openMsgId"], body["textEmotion"]["text"]))
        return {"success": True}

    def _create_card(self, body):
        spaces = {f"dtv1.card//IM_GROUP.{GROUP}": "group", f"dtv1.card//IM_ROBOT.{USER}": "private"}
        if not (chat := spaces.get(body["openSpaceId"])):
            return {
                "success": True,
                "result": {"deliverResults": [{"success": False, "errorMsg": "no such space"}]},
            }
        model = "imGroup" if chat == "group" else "imRobot"
        assert {f"{model}OpenSpaceModel", f"{model}OpenDeliverModel"} <= set(body)
        assert body["callbackType"] == "STREAM"
        self.record(Sent(chat, "", body["outTrackId"]))
        self._update_card(body)
        results = [{"success": True, "carrierId": f"key-of-{body['outTrackId']}"}]
        return {"success": True, "result": {"outTrackId": body["outTrackId"], "deliverResults": results}}

    def _update_card(self, body):
        data = self.cards[body["outTrackId"]] = body["cardData"]["cardParamMap"]
        assert all(isinstance(value, str) for value in data.values())
        [sent] = [each for each in self.sent if each.id == body["outTrackId"]]
        sent.text = _shown(data.get("markdown") or data.get("msgContent", ""))
        sent.buttons = [each["text"] for each in json.loads(data["sys_full_json_obj"]).get("msgButtons", ())]
        return {"success": True}

    def _stream_card(self, body):
        assert (body["key"], body["isFull"], bool(body["guid"])) == ("msgContent", True, True)
        data = self.cards[body["outTrackId"]] | {"msgContent": body["content"]}
        return self._update_card(body | {"cardData": {"cardParamMap": data}})


def _shown(markdown):
    return html.unescape(
        re.sub(r"</?\w+>", "", re.sub(r"(?<![ \n])\n(?!\n)", " ", markdown).replace("  \n", "\n"))
    )
