"""Feishu's HTTP API, and what its error codes mean to the host."""

from collections.abc import Mapping

from adapters.feishu.settings import FeishuSettings
from core.adapter import AdapterHost, ApiError, Json, SetupError, TokenApi, UnavailableError, url_path

WRONG_CREDENTIALS = {10003, 10014, 10015}
"""From the call for a token. Other calls use these codes for other errors."""
GONE = (230011, 230110)
ADD_BOT = "Add the Bot feature to the app, and publish a new version."


class Api(TokenApi):
    platform = "Feishu"
    token_fields = "tenant_access_token", "expire"
    stale_token = {99991663, 99991664, 99991665}
    pauses = {230020: 2, 99991400: 2}
    advice = {
        230002: "Add the bot to the group.",
        230006: ADD_BOT,
        230013: "Add this user to the app's availability, and publish a new version.",
        230026: "Only the group's owner or an admin may delete other people's messages. Make the bot one.",
        230027: "Add the permission for this to the app, and publish a new version.",
        232017: "Only the group's owner or an admin may do that. Make the bot one.",
        99991401: "Add this machine's public address to the IP allowlist in the app's security settings.",
        99991672: "Add that permission to the app, and publish a new version.",
    }

    def __init__(self, settings: FeishuSettings, host: AdapterHost) -> None:
        path = "/open-apis/auth/v3/tenant_access_token/internal"
        login = {"app_id": settings.app_id, "app_secret": settings.app_secret}
        super().__init__(settings.api_url, settings.proxy, host, path, login)
        self._settings = settings

    def code_of(self, answer: Json) -> tuple[int | None, object]:
        return answer.get("code") or None, answer.get("msg")

    def error_of(self, status: int, answer: Json, headers: Mapping[str, str]) -> Exception | None:
        if status == 401 and answer.get("code"):  # The code says whether the token is at fault.
            status = 400
        return super().error_of(status, answer, {"Retry-After": headers.get("x-ogw-ratelimit-reset", "")})

    async def get(self, path: str, **params: str) -> Json:
        return (await self.call("GET", path, params=params)).get("data") or {}

    async def bot(self) -> Json:
        try:
            bot: Json = (await self.call("GET", "/open-apis/bot/v3/info"))["bot"]
        except ApiError as error:
            advice = "" if error.code in self.advice else ADD_BOT
            raise UnavailableError(f"{error} {advice}".rstrip()) from None
        return bot

    async def endpoint(self) -> Json:
        """The socket's `URL`, which holds a ticket, and its `ClientConfig`."""
        login = {"AppID": self._settings.app_id, "AppSecret": self._settings.app_secret}
        found: Json = (await self.call("POST", "/callback/ws/endpoint", login, anonymous=True))["data"]
        return found

    async def fetch_token(self) -> tuple[str, float]:
        try:
            return await super().fetch_token()
        except ApiError as error:
            if error.code in WRONG_CREDENTIALS:
                raise SetupError(
                    "Feishu does not accept the app_id and the app_secret. Copy them from the app's"
                    ' Credentials & Basic Info. For Lark, set api_url to "https://open.larksuite.com".'
                ) from None
            raise


def im(*parts: str) -> str:
    return url_path("open-apis", "im", "v1", *parts)
