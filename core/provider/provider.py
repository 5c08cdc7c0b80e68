"""One configured provider: its API, its keys, its limit and how it is doing."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeVar

from core.base.logs import current_chat
from core.base.secrets import Secrets
from core.base.text import fix_surrogates, shorten
from core.config import ProviderSettings
from core.llm import ProviderAPIError
from core.provider.api import Call, ModelAPI
from core.provider.failures import TokenQuotaError, UnreachableError
from core.provider.listing import ListedModel, chat_models, in_words, is_chat_name
from core.provider.semaphore import FairSemaphore

T = TypeVar("T")

LONGEST_ERROR = 1000
LONGEST_MODEL_NAME = 256
LIST_TIMEOUT = 10
RELIST_SECONDS = 60

_NO_SUCH_MODEL = (
    r"(?i)model\b.{0,120}(not (be )?found|not exist|no longer|not available|deprecated"
    r"|decommissioned|retired)"
    r"|(invalid|unknown|unsupported|not a valid|no such|supported api) model|model_not_found"
    r"|no available channel|模型不存在|无可用渠道"
)


@dataclass
class ProviderHealth:
    name: str
    type: str
    state: Literal["unused", "ok", "failing"]
    """How its latest call went."""
    error: str | None
    in_flight: int


class Provider:
    def __init__(self, settings: ProviderSettings, api: ModelAPI) -> None:
        self.settings = settings
        self.api = api
        self._keys = list(dict.fromkeys(filter(None, settings.api_key))) or [""]
        self._semaphore = FairSemaphore(settings.max_concurrent)
        self._drained: asyncio.Event | None = None
        self._used = False
        self._error: str | None = None
        self._listed: list[ListedModel] = []
        self._relist_at = 0.0
        self._secrets = Secrets()
        self._secrets.learn(settings.model_dump())

    async def call(self, operation: Callable[[ModelAPI, Call], Awaitable[T]], call: Call) -> T:
        """Run `operation` with one key after another, while it is the key that fails."""
        await self._semaphore.acquire(current_chat.get())
        try:
            result = await self._with_keys(operation, call)
        except ProviderAPIError as error:
            text = self._printable(str(error))
            if error.status in (404, 410) or (error.status and re.search(_NO_SUCH_MODEL, text)):
                text += await self._other_models(call.model)
            error.args = (text if error.kind == "setup" else f"{self.api.ref(call.model)}: {text}",)
            is_healthy = error.kind == "too_long" and not isinstance(error, TokenQuotaError)
            self._used, self._error = True, None if is_healthy else str(error)
            raise
        finally:
            self._semaphore.release()
            if self._drained and not self._semaphore.in_use:
                self._drained.set()
        self._used, self._error = True, None
        return result

    async def list_models(self, model: str = "") -> list[ListedModel]:
        """`model` is the one whose context size matters, if any. Raises ProviderAPIError."""
        call = Call(model, self.api.settings_of(model), self._keys[0], {})
        try:
            async with asyncio.timeout(LIST_TIMEOUT):
                models = await self._with_keys(lambda api, call: api.list_models(call), call)
        except TimeoutError:
            raise UnreachableError(f"No list of models came in {LIST_TIMEOUT} seconds.") from None
        except ProviderAPIError as error:
            error.args = (self._printable(str(error)),)
            raise
        return [
            each for each in models if 0 < len(each.name) <= LONGEST_MODEL_NAME and each.name.isprintable()
        ]

    def health(self) -> ProviderHealth:
        state: Literal["unused", "ok", "failing"] = (
            "failing" if self._error else "ok" if self._used else "unused"
        )
        return ProviderHealth(self.api.name, self.settings.type, state, self._error, self._semaphore.in_use)

    async def retire(self) -> None:
        """Close when the calls in flight have finished, or at once when cancelled."""
        try:
            if self._semaphore.in_use:
                self._drained = asyncio.Event()
                await self._drained.wait()
        finally:
            await self.api.close()

    def _printable(self, text: str) -> str:
        """Redacted before it is shortened, or half of a key could be left."""
        return shorten(fix_surrogates(self._secrets.redact(text)), LONGEST_ERROR)

    async def _other_models(self, gone: str) -> str:
        """A sentence, with a leading space, that names those of its kind. Empty when there is no list."""
        if time.monotonic() >= self._relist_at:
            self._relist_at = time.monotonic() + RELIST_SECONDS
            with suppress(ProviderAPIError):
                self._listed = await self.list_models()
        others = [model for model in self._listed if model.name != gone]
        names = chat_models(others) if is_chat_name(gone) else [m.name for m in others if not m.is_chat]
        return self._printable(f" The provider offers: {in_words(names)}.") if names else ""

    async def _with_keys(self, operation: Callable[[ModelAPI, Call], Awaitable[T]], call: Call) -> T:
        errors = []
        for key in self._keys:
            call.key = key
            try:
                return await operation(self.api, call)
            except ProviderAPIError as error:
                if error.kind != "key" and error.status != 429:
                    raise
                errors.append(error)
                self._keys = [*(other for other in self._keys if other != key), key]
        # A key that is only rate-limited will work again, so its error is the one to act on.
        raise min(errors, key=lambda error: (error.kind == "key", error.retry_after or 0))
