"""DingTalk's HTTP APIs, and what their error codes mean to the host."""

from collections.abc import Mapping

from adapters.dingtalk.settings import DingTalkSettings
from core.adapter import AdapterHost, ApiError, Json, RateLimitedError, TokenApi, Upload
from core.chat import Session

WRONG_CREDENTIALS = (
    "DingTalk does not accept the client_id and the client_secret. Copy them from the app's credentials at"
    " open-dev.dingtalk.com."
)
PAUSE = 2


class Api(TokenApi):
    platform = "DingTalk"
    token_fields = "accessToken", "expireIn"
    stale_token = {"InvalidAuthentication", "40014", "42001"}
    setup_errors = dict.fromkeys(("invalidClientIdOrSecret", "authFailed"), WRONG_CREDENTIALS)
    pauses = {"130101": 60, "410100": 60}

    def __init__(self, settings: DingTalkSettings, host: AdapterHost) -> None:
        login = {"appKey": settings.client_id, "appSecret": settings.client_secret}
        super().__init__(settings.api_url, settings.proxy, host, "/v1.0/oauth2/accessToken", login)
        self._settings = settings

    def authorization(self, token: str) -> dict[str, str]:
        return {"x-acs-dingtalk-access-token": token}

    def code_of(self, answer: Json) -> tuple[str | None, object]:
        """The newer API has names for its errors, and the older one numbers."""
        code = answer.get("code") or answer.get("errcode")
        return str(code) if code else None, answer.get("message") or answer.get("errmsg")

    def error_of(self, status: int, answer: Json, headers: Mapping[str, str]) -> Exception | None:
        """These two kinds have many codes each."""
        code, reason = self.code_of(answer)
        if code and ("QpsLimit" in code or code.endswith("too.fast")):
            return RateLimitedError(PAUSE)
        if is_forbidden(code):
            return ApiError(
                self.platform, code, reason, "Check the app's permissions in the developer console."
            )
        return super().error_of(status, answer, headers)

    async def robot(self, path: str, body: Json) -> Json:
        return await self.call("POST", f"/v1.0/robot/{path}", {"robotCode": self._settings.client_id, **body})

    async def upload(self, kind: str, file: Upload) -> str:
        """Only the older API takes files, and it wants the token in the address."""
        form: dict[str, str | Upload] = {"type": kind, "media": file}
        answer = await self.call(
            "POST", self._settings.upload_url, params={"type": kind}, form=form, token_param="access_token"
        )
        return str(answer["media_id"])

    async def ticket(self, *topics: str) -> Json:
        """The socket's `endpoint`, and a `ticket` that opens it once."""
        login = {
            "clientId": self._settings.client_id,
            "clientSecret": self._settings.client_secret,
            "subscriptions": [{"type": "CALLBACK", "topic": topic} for topic in topics],
            "ua": "roost",
        }
        return await self.call("POST", "/v1.0/gateway/connections/open", login, anonymous=True)


def is_forbidden(code: object) -> bool:
    return str(code).startswith("Forbidden")


def chat_id(their_id: str) -> str:
    """DingTalk's ids are base64, and a slash in a chat's id would start a thread."""
    return their_id.replace("/", "_")


def conversation_of(group: Session) -> str:
    return group.session_id.replace("_", "/")
