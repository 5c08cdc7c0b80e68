"""QQ's OpenAPI, and what its error codes mean to the host."""

import zlib

from adapters.qq.settings import QQSettings
from core.adapter import AdapterHost, Json, TokenApi, url_path
from core.adapter.recent import Recent
from core.chat import Session

WRONG_CREDENTIALS = (
    "QQ does not accept the app_id and the secret. Copy the AppID and the AppSecret from the bot's"
    " development settings at q.qq.com."
)
UNLISTED_ADDRESS = (
    "QQ does not accept this machine's IP address. Add its public address to the IP whitelist in the bot's"
    " development settings at q.qq.com, then restart Roost."
)
SEQUENCES = 2**16 - 1
"""A `msg_seq` stays within 16 bits, as in Tencent's SDK."""


class Api(TokenApi):
    platform = "QQ"
    stale_token = {11242, 11244}
    setup_errors = dict.fromkeys((10004, 100007, 100016), WRONG_CREDENTIALS) | {11298: UNLISTED_ADDRESS}
    pauses = dict.fromkeys((50002, 100001, 100017), 10)

    def __init__(self, settings: QQSettings, host: AdapterHost) -> None:
        login = {"appId": settings.app_id, "clientSecret": settings.secret}
        super().__init__(settings.api_url, settings.proxy, host, settings.token_url, login)
        self._keys: Recent[tuple[str, int], str] = Recent()

    def authorization(self, token: str) -> dict[str, str]:
        return {"Authorization": f"QQBot {token}"}

    def code_of(self, answer: Json) -> tuple[int | None, object]:
        return answer.get("code") or None, answer.get("message")

    def sequence_of(self, key: str, cause: str) -> int:
        """The `msg_seq` for a reply to `cause`. QQ drops a reply whose number it has seen for that cause.

        It comes from the key, so that a repeat after a restart has the same, but skips any that is taken.
        """
        number = zlib.crc32(key.encode()) % SEQUENCES + 1
        while self._keys.setdefault((cause, number), key) != key:
            number = number % SEQUENCES + 1
        return number


def path_of(session: Session, *parts: str) -> str:
    return url_path("v2", "groups" if session.is_group else "users", session.session_id, *parts)
