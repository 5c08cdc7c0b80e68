"""QQ's OpenAPI, and what its error codes mean to the host."""

import zlib

from adapters.qq.settings import QQSettings
from core.adapter import AdapterHost, Json, TokenApi, url_path
from core.chat import Session

WRONG_CREDENTIALS = (
    "QQ does not accept the app_id and the secret. Copy the AppID and the AppSecret from the bot's"
    " development settings at q.qq.com."
)
UNLISTED_ADDRESS = (
    "QQ does not accept this machine's IP address. Add its public address to the IP whitelist in the bot's"
    " development settings at q.qq.com, then restart Roost."
)
SEQUENCES = 2**15 - 1


class Api(TokenApi):
    platform = "QQ"
    stale_token = {11242, 11244}
    setup_errors = dict.fromkeys((10004, 100007, 100016), WRONG_CREDENTIALS) | {11298: UNLISTED_ADDRESS}
    pauses = dict.fromkeys((50002, 100001, 100017), 10)

    def __init__(self, settings: QQSettings, host: AdapterHost) -> None:
        login = {"appId": settings.app_id, "clientSecret": settings.secret}
        super().__init__(settings.api_url, settings.proxy, host, settings.token_url, login)

    def authorization(self, token: str) -> dict[str, str]:
        return {"Authorization": f"QQBot {token}"}

    def code_of(self, answer: Json) -> tuple[int | None, object]:
        return answer.get("code") or None, answer.get("message")


def path_of(session: Session, *parts: str) -> str:
    return url_path("v2", "groups" if session.is_group else "users", session.session_id, *parts)


def sequence_of(key: str) -> int:
    """QQ drops a reply whose `msg_seq` it has seen for that message, so only a repeat may have the same.

    It stays within 16 bits, as in Tencent's SDK. The outbox's keys count up, so no two near ones share a
    number. Other keys are hashed into the upper half.
    """
    return (
        int(key) % SEQUENCES + 1 if key.isdecimal() else zlib.crc32(key.encode()) % SEQUENCES + SEQUENCES + 1
    )
