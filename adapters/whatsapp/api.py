"""The Graph API, and what its error codes mean to the host."""

from collections.abc import Mapping

from core.adapter import Json, JsonApi, WindowClosedError

CLOSED = "WhatsApp takes a message only within 24 hours of the user's last one."
OUTSIDE_WINDOW = 131047
WRONG_TOKEN = (
    "WhatsApp does not accept the token. The one on the API Setup page soon expires, so generate a system"
    " user's token in Meta's business settings, and set it as token."
)


class Api(JsonApi):
    platform = "WhatsApp"
    setup_errors = {0: WRONG_TOKEN, 190: WRONG_TOKEN}
    pauses = {4: 60, 80007: 60, 130429: 5, 131056: 6}  # The last is the limit for one user.
    outages = {2, 131016, 131057, 133004}

    def code_of(self, answer: Json) -> tuple[int | None, object]:
        error = answer.get("error")
        return (error.get("code"), reason_of(error)) if isinstance(error, dict) else (None, "")

    def error_of(self, status: int, answer: Json, headers: Mapping[str, str]) -> Exception | None:
        if self.code_of(answer)[0] == OUTSIDE_WINDOW:
            return WindowClosedError(CLOSED)
        return super().error_of(status, answer, headers)


def reason_of(error: Json) -> str:
    text = (error.get("error_data") or {}).get("details") or error.get("message") or error.get("title")
    return str(text).rstrip(".")
