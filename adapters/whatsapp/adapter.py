from __future__ import annotations

import asyncio
import hmac
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

from adapters.whatsapp import outgoing
from adapters.whatsapp.api import CLOSED, Api, reason_of
from adapters.whatsapp.incoming import Incoming
from adapters.whatsapp.settings import WhatsAppSettings
from core.adapter import (
    MALFORMED,
    AdapterHost,
    Json,
    LiveAdapter,
    MenuCommand,
    Outgoing,
    Piece,
    RefusedError,
    SetupError,
    WindowClosedError,
    fastjson,
    log,
    signature_matches,
    skip_malformed,
    unpack,
    url_path,
)
from core.adapter.recent import Recent
from core.chat import Action, Message, MessageChain, Session

WINDOW = 24 * 3600 - 60
"""Seconds. WhatsApp takes a later message as if all were well, and only afterwards reports that it failed."""
MAX_BODY = 3 * 2**20
MENU_ENTRIES, MENU_NAME, MENU_HELP = 30, 32, 256
_EMOJI = re.compile("[\u200d\u20e3\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff\ufe0f\U0001f000-\U0001faff]")
"""The menu takes none."""


class WhatsAppAdapter(LiveAdapter):
    Settings = WhatsAppSettings
    settings: WhatsAppSettings
    platform = "WhatsApp"
    message_types = ["text", "reply", "img", "record", "video", "file"]
    supports = ("react", "reaction", "button", "message_edited", "message_deleted")
    has_reply_window = True
    text_format = outgoing.TEXT_FORMAT
    typing_lasts = 25

    def __init__(self, name: str, settings: WhatsAppSettings, host: AdapterHost) -> None:
        super().__init__(name, settings, host)
        self._api = Api(settings.api_url, settings.proxy, settings.token)
        self._phone = url_path(settings.phone_number_id)
        self._incoming = Incoming(name)
        self._last_private: Recent[str, str] = Recent()
        self._setup_errors: asyncio.Queue[SetupError] = asyncio.Queue()
        self._has_warned = False
        self._path = f"/whatsapp/{name}"
        host.route("GET", self._path, self._on_verification, public=True)
        host.route("POST", self._path, self._on_webhook, public=True)

    async def run(self) -> None:
        self.self_id = re.sub(r"\D", "", (await self._look_up_number())["display_phone_number"])
        self.connected()
        raise await self._setup_errors.get()

    async def check(self) -> str:
        async with self._api:
            number = await self._look_up_number()
        who = f"{number.get('verified_name')}, {number['display_phone_number']}"
        return (
            f"It is {who}. Its webhook must reach {self._path} on the bot's web server, which is not tried."
        )

    async def close(self) -> None:
        await super().close()
        await self._api.close()

    def split(self, chain: MessageChain) -> list[MessageChain]:
        return outgoing.split(chain)

    async def post(self, message: Outgoing) -> str:
        quoted, content = unpack(message.chain)
        if not message.answers or time.time() - message.answers.time > WINDOW:
            raise WindowClosedError(CLOSED)
        with self._stopping_at_a_wrong_token():
            if isinstance(content, Piece):
                body = outgoing.text_body(content, message.session)
            else:
                body = await outgoing.media_body(self._api, self._phone, content)
            if quoted:
                body["context"] = {"message_id": quoted}
            return await self._send(message.session, body)

    async def act(self, session: Session, action: Action, key: str) -> None:
        reaction = {"message_id": action.message_id, "emoji": action.emoji}
        with self._stopping_at_a_wrong_token():
            await self._send(session, {"type": "reaction", "reaction": reaction})

    async def show_typing(self, session: Session) -> None:
        """It marks the user's last message as read too."""
        if message_id := self._last_private.get(session.sid):
            read = {"messaging_product": "whatsapp", "status": "read", "message_id": message_id}
            await self._api.call(
                "POST", f"{self._phone}/messages", read | {"typing_indicator": {"type": "text"}}
            )

    async def publish_menu(self, commands: list[MenuCommand]) -> None:
        menu = [
            {"command_name": each.name, "command_description": _hint_for(each)}
            for each in commands
            if re.fullmatch(rf"\w{{1,{MENU_NAME}}}", each.name, re.ASCII)
        ]
        await self._api.call(
            "POST", f"{self._phone}/conversational_automation", {"commands": menu[:MENU_ENTRIES]}
        )

    async def download(self, ref: str) -> bytes:
        """A file's address lasts five minutes, so it is asked for only now."""
        url = (await self._api.call("GET", url_path(ref)))["url"]
        return await self.host.download(
            url, trusted_hosts=self._api.hosts, headers=self._api.authorization(self.settings.token)
        )

    @contextmanager
    def _stopping_at_a_wrong_token(self) -> Iterator[None]:
        """There is no connection that an expired token would end, so `run` is told."""
        try:
            yield
        except SetupError as error:
            self._setup_errors.put_nowait(error)
            raise

    async def _look_up_number(self) -> Json:
        try:
            return await self._api.call(
                "GET", self._phone, params={"fields": "display_phone_number,verified_name"}
            )
        except RefusedError as error:
            raise SetupError(
                f"{error} Set phone_number_id to the Phone number ID on the API Setup page, which is not the"
                " number itself, and check that the token has the right to it."
            ) from None

    async def _send(self, session: Session, body: Json) -> str:
        answer = await self._api.call("POST", f"{self._phone}/messages", outgoing.address(session) | body)
        return str(answer["messages"][0]["id"])

    async def _on_verification(self, request: web.Request) -> web.Response:
        given = request.query.get("hub.verify_token", "").encode(errors="replace")
        if not hmac.compare_digest(given, self.settings.verify_token.encode()):
            return web.Response(status=403, text="The verify token is not this adapter's verify_token.")
        return web.Response(text=request.query.get("hub.challenge", ""))

    async def _on_webhook(self, request: web.Request) -> web.Response:
        """Meta sends an entry again until it gets HTTP 200, so that comes after the commit."""
        body = await request.clone(client_max_size=MAX_BODY).read()
        if not signature_matches(
            self.settings.app_secret, body, request.headers.get("X-Hub-Signature-256", "")
        ):
            if not self._has_warned:
                self._has_warned = True
                log.warning(
                    "a call of the webhook has a wrong signature. Check app_secret.", adapter=self.name
                )
            return web.Response(status=403, text="The signature is missing, or was not made with app_secret.")
        if not self.self_id:
            return web.Response(status=503, text="The adapter is still starting.")
        try:
            values = [
                change["value"] for entry in fastjson.loads(body)["entry"] for change in entry["changes"]
            ]
            messages = [message for value in values for message in self._read(value)]
        except MALFORMED:
            return web.Response(status=400, text="Expected WhatsApp's entries, as JSON.")
        await asyncio.gather(*map(self.host.receive, messages))
        return web.Response()

    def _read(self, value: Json) -> Iterator[Message]:
        if value.get("metadata", {}).get("phone_number_id") != self.settings.phone_number_id:
            return  # An app has one webhook for all of its numbers.
        for status in value.get("statuses", ()):
            with skip_malformed(self.platform):
                self._note_status(status)
        for item in value.get("messages", ()):
            messages = []
            with skip_malformed(self.platform):
                messages = list(self._incoming.read(item, value.get("contacts", []), self.self_id))
            for message in messages:
                if not message.group and not message.occurrence:
                    self._last_private[message.session_on(self.name).sid] = message.message_id
                yield message

    def _note_status(self, status: Json) -> None:
        if status["status"] == "failed":
            kind = "gm" if status.get("recipient_type") == "group" else "dm"
            chat = Session(self.name, kind, status.get("recipient_id") or status.get("recipient_user_id", ""))
            reasons = (
                f"{reason_of(error)} (code {error.get('code')})." for error in status.get("errors", ())
            )
            self.host.undelivered(chat, f"WhatsApp says: {' '.join(reasons)}")


def _hint_for(command: MenuCommand) -> str:
    return " ".join(_EMOJI.sub("", command.help).split())[:MENU_HELP] or command.name
