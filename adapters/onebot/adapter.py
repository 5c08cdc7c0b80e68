from __future__ import annotations

import asyncio
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from adapters.onebot import attachments, outgoing, transport
from adapters.onebot.actions import Actions
from adapters.onebot.client import Client
from adapters.onebot.incoming import Incoming
from adapters.onebot.mutes import Mutes
from adapters.onebot.settings import LOOPBACK, OneBotSettings
from core.adapter import Adapter, AdapterHost, CatchUp, Json, Outgoing, RefusedError, UnavailableError, log
from core.adapter.files import upload_seconds
from core.adapter.tasks import Tasks
from core.chat import Action, Forward, Media, Member, Message, MessageChain, Session

if TYPE_CHECKING:
    from aiohttp import web

    from adapters.onebot.client import Socket

SEND_TIMEOUT = 30.0
UPLOAD_TIMEOUT = 100.0
LOGGED_OUT = "QQ is logged out, although the OneBot side is running. Log in again there."
CLOSED = "The connection to the OneBot side has closed."


class OneBotAdapter(Adapter):
    Settings = OneBotSettings
    platform = "QQ"
    message_types = ["text", "at", "reply", "emoji", "sticker", "poke", "img", "record", "file", "forward"]
    supports = (
        *("delete", "react", "mute", "unmute", "kick", "ban", "members"),
        *("member_joined", "member_left", "message_deleted", "reaction"),
    )
    settings: OneBotSettings

    def __init__(self, name: str, settings: OneBotSettings, host: AdapterHost) -> None:
        super().__init__(name, settings, host)
        self._client = Client(self._on_event, settings.frame_mb)
        self._actions = Actions(self._call)
        self._catch_up = CatchUp(name, host, self._history)
        self._incoming = Incoming(name, self._client, self._catch_up.receive)
        self._mutes = Mutes(self._client)
        self._peer = urlsplit(settings.url or "").hostname or ""
        """The OneBot side's host, whose links may be fetched although its address is private."""
        self._sockets: list[Socket] = []
        """The open sockets. Actions are sent on the newest."""
        self._has_run = False
        self._awaiting_login: asyncio.Task[None] | None = None
        self._tasks = Tasks()

    def get_client(self) -> Client:
        """For plugins that call OneBot's actions themselves."""
        return self._client

    async def run(self) -> None:
        if url := self.settings.url:
            async with transport.dial(url, self.settings) as socket:
                try:
                    await self._serve(socket)
                finally:
                    self._let_go()
            raise UnavailableError(CLOSED)
        is_retry, self._has_run = self._has_run, True
        async with transport.listen(self.settings.listen or "", self.settings, self._accept):
            if is_retry:  # Else the port would still be given as the reason.
                self.host.disconnected("The OneBot side has not connected yet.")
            log.info("waiting for the OneBot side", adapter=self.name, url=f"ws://{self.settings.listen}/")
            try:
                await asyncio.Event().wait()
            finally:
                self._let_go()

    async def close(self) -> None:
        await self._catch_up.close()

    async def send(self, message: Outgoing) -> str | None:
        if self.settings.strip_markdown and message.is_answer:
            message = replace(message, chain=outgoing.without_markdown(message.chain))
        action, params = await outgoing.action_for(message, self.self_id, self.settings.max_upload_bytes)
        timeout = SEND_TIMEOUT
        if uploads := message.chain.find_all((Media, Forward)):
            size = sum(element.size or 0 for element in uploads if isinstance(element, Media))
            timeout = UPLOAD_TIMEOUT + upload_seconds(size)
        try:
            data = await self._call(action, params, timeout)
        except RefusedError:
            if message.session.is_group:
                await self._mutes.look_up(message.session.session_id, self.self_id)
            raise
        match data:
            case {"message_id": int(sent) | str(sent)}:
                self._incoming.sent_ids.append(str(sent))
                return str(sent)
        return None

    async def act(self, session: Session, action: Action, key: str) -> None:
        await self._actions.act(session, action, self.self_id)

    async def get_member(self, session: Session, user_id: str) -> Member | None:
        return await self._actions.get_member(session, user_id)

    async def list_members(self, session: Session) -> list[Member]:
        return await self._actions.list_members(session)

    def split(self, chain: MessageChain) -> list[MessageChain]:
        settings = self.settings
        return outgoing.split(
            chain, strip_markdown=settings.strip_markdown, max_bytes=settings.max_upload_bytes
        )

    async def download(self, ref: str) -> bytes:
        trusted = LOOPBACK if self._peer in LOOPBACK else {self._peer}
        return await attachments.fetch(ref, self._client, partial(self.host.download, trusted_hosts=trusted))

    def can_speak(self, session: Session) -> bool:
        return not session.is_group or session.session_id not in self._mutes

    async def check(self) -> str:
        if not (url := self.settings.url):
            return f"It will wait for the OneBot side at ws://{self.settings.listen}/."
        client = Client(lambda event: None)
        async with transport.dial(url, self.settings) as socket:
            client.use(socket)
            asking = asyncio.gather(client.look_up("get_login_info"), client.look_up("get_status"))
            reading = asyncio.create_task(client.read(socket))
            reading.add_done_callback(lambda _: client.use(None))
            account, status = await asking
        await reading
        if status.get("online") is False:
            raise UnavailableError(LOGGED_OUT)
        if "user_id" not in account:
            raise UnavailableError(f"{url} does not say who is logged in. Check that it speaks OneBot v11.")
        return f"Logged in as {account.get('nickname')} ({account['user_id']})."

    async def _accept(self, request: web.BaseRequest) -> web.StreamResponse:
        from aiohttp import web

        account = request.headers.get("X-Self-ID", self.self_id)
        if self._client.socket is not None and self.self_id not in ("", account):
            log.warning("a second QQ account needs an adapter of its own", adapter=self.name, account=account)
            return web.Response(status=409, text="This adapter already serves another account.")
        socket = await transport.upgrade(request, self.settings)
        self.self_id, self._peer = account, request.remote or ""
        only_events = request.headers.get("X-Client-Role", "").lower() == "event"
        # A socket that this one replaces is still read: it ends when it closes or misses a ping.
        await asyncio.wait(
            [self._tasks.spawn(self._client.read(socket) if only_events else self._serve(socket))]
        )
        return socket

    async def _serve(self, socket: Socket) -> None:
        self._sockets.append(socket)
        self._client.use(socket)
        self._mutes.forget()
        self._stop_awaiting_login()
        self.host.connected()
        self._catch_up.start()
        try:
            await self._client.read(socket)
        finally:
            self._sockets.remove(socket)
            if self._client.socket is socket:
                self._client.use(self._sockets[-1] if self._sockets else None)
        if not self._sockets:
            self._stop_awaiting_login()
            self.host.disconnected(CLOSED)

    async def _history(self, session: Session, since: float) -> list[Message]:
        if not self.self_id:
            account = await self._client.look_up("get_login_info")
            self.self_id = self.self_id or str(account.get("user_id") or "")
        if not self.self_id:  # The bot could not tell its own messages from others'.
            raise UnavailableError("The OneBot side does not say who is logged in.")
        return await self._incoming.history(session, since, self.self_id)

    def _on_event(self, event: Json) -> None:
        self.self_id = str(event.get("self_id") or self.self_id)
        match event:
            case {"post_type": "message"}:
                self._incoming.message(event, self.self_id)
            case {"meta_event_type": "heartbeat", "status": {"online": bool(online)}}:
                self._set_online(online)
            case {"meta_event_type": "lifecycle", "sub_type": "enable" | "disable" as change}:
                self._set_online(change == "enable")
            case {"notice_type": "bot_offline" | "bot_online" as change}:
                self._set_online(change == "bot_online")
            case {"post_type": "notice" | "request"}:
                if event.get("notice_type") == "group_ban" and self._mutes.note(event, self.self_id):
                    self._tasks.spawn(self._mutes.look_up(str(event["group_id"]), self.self_id))
                self._incoming.notice(event, self.self_id)

    def _set_online(self, online: bool) -> None:
        if online and self._awaiting_login:
            self._stop_awaiting_login()
            self._mutes.forget()
            self.host.connected()
            self._catch_up.start()
        elif not online and not self._awaiting_login:
            self.host.disconnected(LOGGED_OUT, alert=True)
            self._awaiting_login = self._tasks.spawn(self._await_login())

    async def _await_login(self) -> None:
        # Heartbeat events would tell, but the OneBot side may have them turned off.
        while True:
            await asyncio.sleep(self.settings.heartbeat)
            if (await self._client.look_up("get_status")).get("online"):
                return self._set_online(True)

    def _stop_awaiting_login(self) -> None:
        if self._awaiting_login:
            self._awaiting_login.cancel()
            self._awaiting_login = None

    async def _call(self, action: str, params: Json, timeout: float = SEND_TIMEOUT) -> Any:
        response = await self._client.send_action(action, params, timeout)
        if response.get("status") != "failed" and response.get("retcode", 0) in (0, 1):
            return response.get("data")
        # A failure looks the same whether QQ is logged out or will never do this.
        if (await self._client.look_up("get_status")).get("online") is False:
            self._set_online(False)
        if self._awaiting_login or self._client.socket is None:
            raise UnavailableError(LOGGED_OUT if self._awaiting_login else CLOSED)
        reason = (
            response.get("wording") or response.get("message") or response.get("msg") or "no reason given"
        )
        # Some quote the parameter that they could not use, which may be a whole file.
        raise RefusedError(f"{action} failed with code {response.get('retcode')}: {reason!s:.300}")

    def _let_go(self) -> None:
        self._incoming.flush()
        for task in self._tasks:
            task.cancel()
