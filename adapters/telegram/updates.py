"""The two ways in which updates arrive. Neither confirms one before the host has committed it."""

from __future__ import annotations

import asyncio
import hashlib
import hmac
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn
from urllib.parse import quote

from telegram import CallbackQuery, Update, User, error

from adapters.telegram.api import UPDATE_KINDS, Client
from adapters.telegram.events import Events
from adapters.telegram.incoming import Incoming
from adapters.telegram.settings import TelegramSettings
from core.adapter import AdapterHost, Json, SetupError, UnavailableError, fastjson, log
from core.chat import Session

if TYPE_CHECKING:
    from aiohttp import web

WEBHOOK_CHECK_INTERVAL = 60.0
SECOND_POLLER = (
    "Another program is polling Telegram with this token. Stop it, or give this bot its own token."
)
FOREIGN_WEBHOOK = (
    "This token has a webhook, so Telegram does not let Roost poll. Stop the program that set it and"
    " call the Bot API's deleteWebhook, or set webhook_url."
)


class Updates:
    def __init__(
        self,
        name: str,
        settings: TelegramSettings,
        host: AdapterHost,
        spawn: Callable[[Coroutine[None, None, None]], None],
    ) -> None:
        self.events = Events()
        self._spawn = spawn
        self._name = name
        self._settings = settings
        self._host = host
        self._reader: tuple[Client, Incoming] | None = None
        self._reported_conflict = ""
        self._path = f"/telegram/{name}"
        self._secret = settings.webhook_secret or hashlib.sha256(settings.token.encode()).hexdigest()
        if settings.webhook_url:
            host.route("POST", self._path, self._on_webhook, public=True)

    async def run(self, client: Client, me: User, connected: Callable[[], None]) -> NoReturn:
        self._reader = client, Incoming(self._name, me)
        try:
            if self._settings.webhook_url:
                await self._keep_webhook(client, connected)
            await self._poll(client, connected)
        except error.Conflict as conflict:
            await self._report_conflict(client, conflict)

    async def _poll(self, client: Client, connected: Callable[[], None]) -> NoReturn:
        updates = await client.poll(None, 0)
        connected()
        while True:
            await self._take(updates)
            # After a quiet week, Telegram numbers updates afresh, so an old offset must not linger.
            offset = max(update["update_id"] for update in updates) + 1 if updates else None
            updates = await client.poll(offset, self._settings.poll_timeout)
            self._reported_conflict = ""

    async def _report_conflict(self, client: Client, conflict: error.Conflict) -> NoReturn:
        reason = FOREIGN_WEBHOOK if "webhook" in conflict.message.lower() else SECOND_POLLER
        if reason == FOREIGN_WEBHOOK and (await client.get_webhook_info()).url.endswith(quote(self._path)):
            await client.delete_webhook()
            raise UnavailableError("The webhook that this adapter used before has been removed.")
        self._host.disconnected(reason, alert=reason != self._reported_conflict)
        self._reported_conflict = reason
        raise UnavailableError(reason)

    async def _keep_webhook(self, client: Client, connected: Callable[[], None]) -> NoReturn:
        url = f"{self._settings.webhook_url}{quote(self._path)}"
        try:
            await client.set_webhook(url, secret_token=self._secret, allowed_updates=UPDATE_KINDS)
        except error.BadRequest as refusal:
            if "resolve host" in refusal.message.lower():  # A new name takes a while to spread.
                raise UnavailableError(f"Telegram cannot find {url}. Check webhook_url.") from None
            raise SetupError(
                f"Telegram does not accept the webhook {url}: {refusal.message}. Set webhook_url to a public"
                " https:// address on port 443, 80, 88 or 8443."
            ) from None
        connected()
        last_failure = None
        while True:
            # Telegram tells nobody when it cannot deliver, unless it is asked.
            await asyncio.sleep(WEBHOOK_CHECK_INTERVAL)
            state = await client.get_webhook_info()
            if state.url != url:
                raise UnavailableError("Another program has changed this token's webhook. Stop it.")
            if state.pending_update_count and state.last_error_message != last_failure:
                last_failure = state.last_error_message
                log.warning("Telegram cannot deliver to webhook_url", adapter=self._name, reason=last_failure)

    async def _on_webhook(self, request: web.Request) -> web.Response:
        from aiohttp import web

        secret = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
        if not (secret.isascii() and hmac.compare_digest(secret, self._secret)):
            return web.Response(status=403, text="The secret token is missing or wrong.")
        if self._reader is None:
            return web.Response(status=503, text="The adapter is still starting.")
        try:
            update = fastjson.loads(await request.read())
        except ValueError:
            update = None
        if not isinstance(update, dict):
            return web.Response(status=400, text="Expected an update, as a JSON object.")
        await self._take([update])
        return web.Response()

    async def _take(self, updates: list[Json]) -> None:
        if self._reader is None:
            return
        client, incoming = self._reader
        commits: list[Awaitable[None]] = []
        for fields in updates:
            try:
                update = Update.de_json(fields, client)
                messages = list(self.events.read(update, incoming))
            except Exception as failure:
                log.warning("an update from Telegram was skipped", adapter=self._name, error=repr(failure))
                continue
            commits += map(self._host.receive, messages)
            if press := update.callback_query:
                self._spawn(self._acknowledge(press))
            elif (note := update.message) and (note.migrate_from_chat_id or note.migrate_to_chat_id):
                # Both groups get such a note, in either order. Later updates need the new id to be allowed.
                await asyncio.gather(*commits)
                commits.clear()
                await self.moved(
                    note.migrate_from_chat_id or note.chat.id, note.migrate_to_chat_id or note.chat.id
                )
        await asyncio.gather(*commits)

    async def moved(self, old: int | str, new: int) -> None:
        await self._host.chat_moved(Session(self._name, "gm", str(old)), Session(self._name, "gm", str(new)))

    async def _acknowledge(self, press: CallbackQuery) -> None:
        """The button shows a spinner until then. It fails for a press that is some seconds old."""
        with suppress(error.TelegramError):
            await press.answer()
