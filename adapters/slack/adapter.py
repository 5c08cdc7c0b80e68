from __future__ import annotations

import time
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack import emoji, members, mrkdwn
from adapters.slack.api import create_client, translated_errors
from adapters.slack.incoming import Incoming
from adapters.slack.responses import Responses
from adapters.slack.settings import SlackSettings
from adapters.slack.socket_mode import SocketMode, envelopes
from core.adapter import (
    AdapterHost,
    ApiError,
    CatchUp,
    Json,
    LiveAdapter,
    Outgoing,
    Piece,
    RefusedError,
    UnavailableError,
    ignoring,
    read_upload,
    skip_malformed,
    unpack,
)
from core.adapter.incoming import acknowledge
from core.adapter.recent import Recent
from core.chat import Action, Member, Message, Session

HISTORY = 100
PING_INTERVAL = 15.0
TIMEOUT = aiohttp.ClientTimeout(total=100, connect=10)


class SlackAdapter(LiveAdapter):
    Settings = SlackSettings
    platform = "Slack"
    message_types = ["text", "at", "img", "record", "file", "video"]
    supports = (
        *("edit", "delete", "react", "kick", "members"),
        *("member_joined", "member_left", "message_edited", "message_deleted", "reaction", "button"),
    )
    text_format = mrkdwn.TEXT_FORMAT
    typing_lasts = 120
    settings: SlackSettings

    def __init__(self, name: str, settings: SlackSettings, host: AdapterHost) -> None:
        super().__init__(name, settings, host)
        self._client: AsyncWebClient | None = None
        self._private_channels = Recent[str, str]()
        self._responses = Responses(settings.proxy)
        self._incoming: Incoming | None = None
        self._catch_up = CatchUp(name, host, self._history)
        self._has_agent_sessions = True
        """False once Slack has refused the agent status call and accepted the older one."""

    def get_client(self) -> AsyncWebClient:
        """For plugins that call the Web API themselves."""
        if self._client is None:
            raise UnavailableError("Slack is not connected.")
        return self._client

    async def run(self) -> None:
        self._client = self._client or create_client(self.settings, aiohttp.ClientSession(timeout=TIMEOUT))
        with translated_errors():
            self.self_id = (await self._client.auth_test())["user_id"]
        incoming = self._incoming = Incoming(self.name, self._client, self.self_id)
        while True:
            with translated_errors("app_token"):
                url = (await self._client.apps_connections_open(app_token=self.settings.app_token))["url"]
            async with (
                SocketMode(url, self.settings.proxy) as api,
                api.socket(url, ping=PING_INTERVAL) as socket,
            ):
                async for envelope in envelopes(socket, self._greeted):
                    message = None
                    with skip_malformed(self.platform):
                        message = await self._translate(envelope["type"], envelope["payload"], incoming)
                    commits = [self._catch_up.receive(message)] if message else []
                    receipt = {"envelope_id": envelope["envelope_id"]}
                    self.spawn(acknowledge(commits, partial(socket.send_json, receipt)))

    async def close(self) -> None:
        await self._catch_up.close()
        await super().close()
        client, self._client = self._client, None
        if client and client.session:
            await client.session.close()

    async def check(self) -> str:
        async with aiohttp.ClientSession(timeout=TIMEOUT) as http:
            client = create_client(self.settings, http)
            with translated_errors():
                me = await client.auth_test()
            with translated_errors("app_token"):
                await client.apps_connections_open(app_token=self.settings.app_token)
        return f"Logged in to {me['team']} as {me['user']}."

    async def send(self, message: Outgoing) -> str | None:
        content, channel = unpack(message.chain)[1], message.session.session_id
        try:
            return await super().send(message)
        except ApiError as error:
            is_outside = error.code in ("not_in_channel", "channel_not_found")
            if not (is_outside and isinstance(content, Piece) and self._responses.reaches(channel)):
                raise
        await self._responses.post(channel, mrkdwn.content(content), TIMEOUT)
        return None

    async def post(self, message: Outgoing) -> str | None:
        _, content = unpack(message.chain)
        with translated_errors():
            channel, thread = await self._address(message.session)
            if isinstance(content, Piece):
                sent = await self.get_client().chat_postMessage(
                    channel=channel, thread_ts=thread, link_names=False, **mrkdwn.content(content)
                )
                return str(sent["ts"])
            upload = await read_upload(content)
            await self.get_client().files_upload_v2(
                channel=channel, thread_ts=thread, filename=upload.name, content=upload.data
            )
        return None

    async def edit(self, session: Session, message_id: str, piece: Piece) -> None:
        content: Json = {"blocks": [], **mrkdwn.content(piece)}
        with translated_errors():
            channel, _ = await self._address(session)
            await self.get_client().chat_update(channel=channel, ts=message_id, link_names=False, **content)

    async def delete(self, session: Session, message_id: str) -> None:
        try:
            with ignoring("message_not_found"), translated_errors():
                channel, _ = await self._address(session)
                await self.get_client().chat_delete(channel=channel, ts=message_id)
        except ApiError as error:
            if error.code != "cant_delete_message" or not (token := self.settings.admin_token):
                raise
            with ignoring("message_not_found"), translated_errors("admin_token"):
                await self.get_client().chat_delete(channel=channel, ts=message_id, token=token)

    async def act(self, session: Session, action: Action, key: str) -> None:
        if action.kind == "react":
            with ignoring("already_reacted"), translated_errors():
                channel, name = (await self._address(session))[0], emoji.name_of(action.emoji)
                await self.get_client().reactions_add(channel=channel, name=name, timestamp=action.message_id)
        elif action.kind == "kick":
            await members.kick(self.get_client(), session, action.user_id)
        else:
            await super().act(session, action, key)

    async def get_member(self, session: Session, user_id: str) -> Member | None:
        return await members.get_member(self.get_client(), session, user_id)

    async def list_members(self, session: Session) -> list[Member]:
        return await members.list_members(self.get_client(), session)

    async def show_typing(self, session: Session) -> None:
        await self._set_status(session, is_working=True)

    async def hide_typing(self, session: Session) -> None:
        await self._set_status(session, is_working=False)

    def chat_interval(self, session: Session) -> float:
        return 1

    async def download(self, ref: str) -> bytes:
        # A shared file can live at any address, and only Slack may see the token.
        address, api = urlsplit(ref), urlsplit(self.settings.api_url)
        is_api = (address.scheme, address.netloc) == (api.scheme, api.netloc)
        if not is_api and not (
            address.scheme == "https" and f".{address.hostname}".endswith(f".{api.hostname}")
        ):
            return await self.host.download(ref)
        headers = {"Authorization": f"Bearer {self.settings.bot_token}"}
        return await self.host.download(ref, trusted_hosts=[api.hostname or ""], headers=headers)

    def _greeted(self) -> None:
        self.connected()
        self._catch_up.start()

    async def _history(self, session: Session, since: float) -> list[Message]:
        client = self.get_client()
        with translated_errors():
            channel, thread = await self._address(session)
            span: Json = {"oldest": f"{since:.6f}", "latest": f"{time.time() + 3600:.6f}", "inclusive": True}
            if thread:
                page = await client.conversations_replies(channel=channel, ts=thread, limit=HISTORY, **span)
            else:
                page = await client.conversations_history(channel=channel, limit=HISTORY, **span)
        messages = []
        for event in sorted(page["messages"], key=lambda event: event["ts"]):
            event.pop("edited", None)  # To the bot, it is new as it now stands.
            # A thread's first message always comes along, and belongs to its channel.
            if self._incoming and event["ts"] != thread:
                messages.append(await self._incoming.message(event | {"channel": channel}))
        return [message for message in messages if message]

    async def _translate(self, kind: str, payload: Json, incoming: Incoming) -> Message | None:
        if kind == "slash_commands":
            self._responses.note(payload["channel_id"], payload.get("response_url"))
            return incoming.command(payload, self.settings.slash_command)
        if kind == "interactive":
            if press := await incoming.press(payload):
                self._responses.note(payload["container"]["channel_id"], payload.get("response_url"))
            return press
        event = payload.get("event", {})
        if not (message := await incoming.message(event)):
            return await incoming.occurrence(event)
        if message.group is None:
            self._private_channels[message.sender.user_id] = event["channel"]
        return message

    async def _address(self, session: Session) -> tuple[str, str | None]:
        place, thread = session.parent.session_id, session.thread
        if not session.is_group and place not in self._private_channels:
            opened = await self.get_client().conversations_open(users=place)
            self._private_channels[place] = opened["channel"]["id"]
        return place if session.is_group else self._private_channels[place], thread or None

    async def _set_status(self, session: Session, *, is_working: bool) -> None:
        """Slack has no typing indicator for apps, only a status in threads."""
        if not session.thread:
            return
        with translated_errors():
            channel, thread = await self._address(session)
        client, where = self.get_client(), {"channel_id": channel, "thread_ts": thread}
        if self._has_agent_sessions:
            with suppress(RefusedError), translated_errors():
                status = "processing" if is_working else "active"
                await client.api_call("agents.sessions.setStatus", json=where | {"status": status})
                return
        with translated_errors():
            status = "is typing…" if is_working else ""
            await client.api_call("assistant.threads.setStatus", json=where | {"status": status})
        self._has_agent_sessions = False
