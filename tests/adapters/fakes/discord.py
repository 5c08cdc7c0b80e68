"""A strict stand-in for Discord's gateway and REST API."""

import itertools
import json
import re
from datetime import UTC, datetime

from aiohttp import web
from discord.utils import time_snowflake

from tests.adapters.fake import Attachment, Sent
from tests.adapters.standin import StandIn, serve, utf16_length

TOKEN = "discord-test-token"
BOT = {"id": "900000000000000001", "username": "roost", "discriminator": "0", "avatar": None, "bot": True}
USER = {"id": "900000000000000002", "username": "alice", "discriminator": "0", "avatar": None}
GUILD, BOT_ROLE = "900000000000000003", "900000000000000004"
CHANNELS = {"private": "900000000000000005", "group": "900000000000000006", "thread": "900000000000000007"}
MEMBER = {"roles": [], "joined_at": None, "flags": 0, "deaf": False, "mute": False}
MEMBERS, REACTIONS, MESSAGE_CONTENT = 1 << 1, 1 << 10, 1 << 15
PLACES = {
    "private": {"id": CHANNELS["private"], "type": 1, "recipients": [USER]},
    "group": {"id": CHANNELS["group"], "type": 0, "name": "birds", "position": 0, "guild_id": GUILD},
    "thread": {
        "id": CHANNELS["thread"],
        "type": 11,
        "name": "owls",
        "guild_id": GUILD,
        "parent_id": CHANNELS["group"],
        "owner_id": USER["id"],
        "message_count": 1,
        "member_count": 2,
        "thread_metadata": {
            "archived": False,
            "auto_archive_duration": 60,
            "archive_timestamp": "2026-01-01T00:00:00+00:00",
        },
    },
}


def reply(body, status=200, **headers):
    """The SDK takes only this very content type for JSON."""
    return web.Response(
        body=json.dumps(body), status=status, headers={"Content-Type": "application/json", **headers}
    )


class FakeDiscord(StandIn):
    features = StandIn.common | {"threads", "typing", "streaming", "menu", "rights", "member_list", "history"}
    long_text = 5000
    user_id = USER["id"]
    wrong_settings = {"token": "not-the-test-token"}

    heartbeat_ms = 41250
    acknowledges_heartbeats = True
    accepts_resumes = True
    grants_message_content = grants_members = True
    opt_in = {"members": True}
    server = {}
    """More fields of the guild."""

    async def start(self, stack, request):
        self.logins = []
        """Each "identify" and "resume" that the gateway got."""
        self._events = []
        self._history = []
        self._nonces = {}
        self._components = {}
        self._said = set()
        self._ids = itertools.count(time_snowflake(datetime.now(UTC)))
        routes = [
            web.get("/gateway", self._gateway),
            web.get("/files/{file}", self._serve_file),
            web.route("*", "/api/{path:.*}", self._call),
        ]
        self.url = await serve(stack, routes)
        self._gateway_url = f"{self.url.replace('http', 'ws')}/gateway"
        self.settings = {"type": "discord", "token": TOKEN, "api_url": f"{self.url}/api"}

    async def say(self, text, *, chat="private", mention=False, reply_to=None, attachment=None):
        fields = {"mentions": [BOT]} if mention else {}
        if reply_to:
            fields["type"] = 19
            fields["message_reference"] = {"message_id": reply_to.id, "channel_id": CHANNELS[chat]}
            fields["referenced_message"] = self.message(reply_to.text, chat, id=reply_to.id, author=BOT)
        if attachment:
            self.files[attachment.name] = attachment
            url = f"{self.url}/files/{attachment.name}"
            file = {"id": "1", "filename": attachment.name, "size": len(attachment.data), "url": url}
            fields["attachments"] = [file | {"proxy_url": url, "content_type": attachment.mime}]
        self._last = self.message(f"<@{BOT['id']}> {text}" if mention else text, chat, **fields)
        self._said.add(self._last["id"])
        self._history.append(self._last)
        await self.redeliver()

    async def say_while_away(self, text, *, chat="private"):
        self._history.append(self.message(f"<@{BOT['id']}> {text}", chat, mentions=[BOT]))

    async def leave(self):
        if self._intents & MEMBERS:
            await self.push("GUILD_MEMBER_REMOVE", {"guild_id": GUILD, "user": USER})

    async def join(self):
        if self._intents & MEMBERS:
            await self.push("GUILD_MEMBER_ADD", MEMBER | {"guild_id": GUILD, "user": USER})

    async def edit(self, message_id, text):
        now = datetime.now(UTC).isoformat()
        await self.push("MESSAGE_UPDATE", self.message(text, "group", id=message_id, edited_timestamp=now))

    async def withdraw(self, message_id):
        await self.push(
            "MESSAGE_DELETE", {"id": message_id, "channel_id": CHANNELS["group"], "guild_id": GUILD}
        )

    async def react(self, message, emoji, *, removed=False):
        where = {"message_id": message.id, "channel_id": CHANNELS["group"], "guild_id": GUILD}
        change = where | {
            "user_id": USER["id"],
            "emoji": {"id": None, "name": emoji},
            "type": 0,
            "burst": False,
        }
        if self._intents & REACTIONS and removed:
            await self.push("MESSAGE_REACTION_REMOVE", change)
        elif self._intents & REACTIONS:
            await self.push("MESSAGE_REACTION_ADD", change | {"member": MEMBER | {"user": USER}})

    async def press(self, message, label):
        [key] = [key for key in self._components[message.id] if key["label"] == label]
        under = self.message(message.text, "group", id=message.id, author=BOT)
        self.unacknowledged_presses += 1
        await self._interact(
            "group", type=3, data={"component_type": 2, "custom_id": key["custom_id"]}, message=under
        )

    def message(self, text, chat="private", **fields):
        return {
            "id": str(next(self._ids)),
            "type": 0,
            "channel_id": CHANNELS[chat],
            "author": USER,
            "content": text,
            "timestamp": datetime.now(UTC).isoformat(),
            "edited_timestamp": None,
            **dict.fromkeys(("tts", "pinned", "mention_everyone"), False),
            **{key: [] for key in ("mentions", "mention_roles", "attachments", "embeds")},
            **({} if chat == "private" else {"guild_id": GUILD, "member": MEMBER}),
            **fields,
        }

    async def use_command(self, name, arguments, chat="group"):
        options = [{"type": 3, "name": "arguments", "value": arguments}]
        await self._interact(chat, type=2, data={"id": "1", "type": 1, "name": name, "options": options})

    async def _interact(self, chat, **fields):
        who = {"user": USER} if chat == "private" else {"guild_id": GUILD, "member": MEMBER | {"user": USER}}
        interaction = {
            "id": str(next(self._ids)),
            "application_id": BOT["id"],
            "token": "interaction-token",
            "version": 1,
            "attachment_size_limit": 10 * 2**20,
            "channel_id": CHANNELS[chat],
            "channel": PLACES[chat],
        }
        await self.push("INTERACTION_CREATE", interaction | who | fields)

    async def redeliver(self):
        await self.push("MESSAGE_CREATE", self._last)

    async def push(self, name, data):
        """While the bot is away, its session keeps the event for a resume."""
        await self.until(lambda: len(self._events) > 1)
        event = self._number(name, data)
        if self.socket is not None:
            await self.socket.send_json(event)

    async def cut(self):
        await super().cut(4000)

    def _number(self, name, data):
        self._events.append({"op": 0, "t": name, "s": len(self._events) + 1, "d": data})
        return self._events[-1]

    async def _gateway(self, request):
        async with self._accept(request) as socket:
            await socket.send_json({"op": 10, "d": {"heartbeat_interval": self.heartbeat_ms}})
            async for frame in socket:
                match json.loads(frame.data):
                    case {"op": 1} if self.acknowledges_heartbeats:
                        await socket.send_json({"op": 11})
                    case {"op": 2, "d": login}:
                        self.logins.append("identify")
                        await self._identify(socket, login)
                    case {"op": 6, "d": {"seq": seen}}:
                        self.logins.append("resume")
                        await self._resume(socket, seen)
                self.changed()
        return socket

    async def _identify(self, socket, login):
        self._intents = login["intents"]
        if self._intents & (
            MESSAGE_CONTENT * (not self.grants_message_content) | MEMBERS * (not self.grants_members)
        ):
            await socket.close(code=4014, message=b"Disallowed intent(s).")
            return
        self._events = []
        session = {"session_id": "session", "resume_gateway_url": self._gateway_url}
        self._number("READY", {"user": BOT, "guilds": [{"id": GUILD, "unavailable": True}], **session})
        role = {"id": BOT_ROLE, "name": "Roost", "tags": {"bot_id": BOT["id"]}}
        places = {"channels": [PLACES["group"]], "threads": [PLACES["thread"]]}
        self._number(
            "GUILD_CREATE", {"id": GUILD, "name": "Birders", "roles": [role], **places, **self.server}
        )
        await self._replay(socket, 0)

    async def _resume(self, socket, seen):
        if self.accepts_resumes:
            self._number("RESUMED", {})
            await self._replay(socket, seen)
        else:
            await socket.close(code=4000)

    async def _replay(self, socket, seen):
        while seen < len(self._events):
            await socket.send_json(self._events[seen])
            seen += 1
        self.socket = socket

    async def _call(self, request):
        if request.headers.get("Authorization") != f"Bot {TOKEN}":
            return reply({"message": "401: Unauthorized", "code": 0}, 401)
        path = request.match_info["path"]
        method, ids = f"{request.method} {re.sub(r'[0-9]+', 'ID', path)}", re.findall("[0-9]+", path)
        if request.content_type == "multipart/form-data":
            form = await request.post()
            params = json.loads(form["payload_json"]) | {"file": form["files[0]"]}
        else:
            params = await request.json() if request.can_read_body else {}
        if (planned := await self.calls.note(method, params)) is not None:
            return planned
        if method == "GET channels/ID/messages":
            said = [message for message in reversed(self._history) if message["channel_id"] == ids[0]]
            # Only the gateway says which server a message is in, and who its author is there.
            bare = [{key: each[key] for key in each.keys() - {"guild_id", "member"}} for each in said]
            return reply(bare[: int(request.query["limit"])])
        if path.startswith("guilds"):
            response = self._manage(method, ids, params)
        elif "/reactions/" in path:
            self.reactions.append((ids[1], path.split("/")[-2]))
            response = web.Response(status=204)
        else:
            response = (
                self._act(method, ids, params) if path.startswith("channels") else self._tell(method, params)
            )
        self.changed()
        return response

    def _tell(self, method, params):
        match method:
            case "GET users/@me":
                return reply(BOT)
            case "GET oauthID/applications/@me":
                application = {
                    "id": BOT["id"],
                    "name": "Roost",
                    "description": "",
                    "icon": None,
                    "owner": USER,
                }
                rights = {"bot_public": False, "bot_require_code_grant": False, "verify_key": ""}
                return reply(
                    application
                    | rights
                    | {"flags": self.grants_message_content << 19 | self.grants_members << 15}
                )
            case "GET gateway/bot":
                return reply({"url": self._gateway_url, "shards": 1, "session_start_limit": {}})
            case "POST users/@me/channels":
                return reply(PLACES["private"])
            case "PUT applications/ID/commands":
                self.menu = [command["name"] for command in params]
                return reply(params)
            case "POST interactions/ID/interaction-token/callback":
                self.unacknowledged_presses -= params["type"] == 6
                return web.Response(status=204)
        return reply({"message": "404: Not Found", "code": 0}, 404)

    def _manage(self, method, ids, params):
        match method:
            case "GET guilds/ID/members":
                return reply([MEMBER | {"user": USER}])
            case _ if ids[1] != USER["id"]:
                return reply({"message": "Unknown Member", "code": 10007}, 404)
            case "GET guilds/ID/members/ID":
                return reply(MEMBER | {"user": USER})
            case _ if not self.is_admin:
                return reply({"message": "Missing Permissions", "code": 50013}, 403)
            case "PATCH guilds/ID/members/ID":
                self.is_muted = params["communication_disabled_until"] is not None
            case "DELETE guilds/ID/members/ID":
                self.is_in_group = False
            case "PUT guilds/ID/bans/ID":
                self.is_in_group, self.is_banned = False, True
            case "DELETE guilds/ID/bans/ID":
                self.is_banned = False
        return web.Response(status=204)

    def _act(self, method, ids, params):
        chat = next((chat for chat, channel in CHANNELS.items() if channel == ids[0]), None)
        sent = next((sent for sent in self.sent if sent.id in ids[1:]), None)
        text = params.get("content") or ""
        if utf16_length(text) > 2000 or len(params.get("nonce", "")) > 25:
            return reply({"message": "Invalid Form Body", "code": 50035}, 400)
        match method:
            case "POST channels/ID/typing":
                self.typing = True
                return web.Response(status=204)
            case "DELETE channels/ID/messages/ID" if sent:
                self.sent.remove(sent)
                return web.Response(status=204)
            case "DELETE channels/ID/messages/ID" if ids[1] in self._said:
                if not self.is_admin:
                    return reply({"message": "Missing Permissions", "code": 50013}, 403)
                self._said.remove(ids[1])
                self.deleted.append(ids[1])
                return web.Response(status=204)
            case "PATCH channels/ID/messages/ID" if sent:
                sent.text = text
            case "POST channels/ID/messages" if chat:
                sent = (params.get("enforce_nonce") and self._nonces.get(params["nonce"])) or self._post(
                    chat, params
                )
            case _:
                return reply({"message": "Unknown Message", "code": 10008}, 404)
        if "components" in params:
            self._components[sent.id] = [key for row in params["components"] for key in row["components"]]
            sent.buttons = [key["label"] for key in self._components[sent.id]]
        may_ping = params.get("allowed_mentions", {"parse": ["everyone"]})["parse"]
        sent.pings_everyone = bool(may_ping and re.search("@everyone|@here|<@&", text))
        return reply(self.message(sent.text, chat, id=sent.id, author=BOT))

    def _post(self, chat, params):
        files = [Attachment(file.filename, file.file.read())] if (file := params.get("file")) else []
        sent = Sent(chat, params.get("content") or "", str(next(self._ids)), files)
        self._nonces[params.get("nonce")] = sent
        self._history.append(self.message(sent.text, chat, id=sent.id, author=BOT))
        self.record(sent)
        return sent
