"""How an adapter says what went wrong, which decides what the host does next."""

from collections.abc import Iterator
from contextlib import contextmanager

from core.base.errors import RoostError
from core.base.logs import log
from core.chat import Session

MALFORMED = (LookupError, TypeError, AttributeError, ValueError)
"""What reading JSON of an unexpected shape raises."""


class UnavailableError(RoostError):
    """The platform cannot be reached now. The host reconnects, and sends the message again."""


class RateLimitedError(UnavailableError):
    """Nothing more goes to this chat until `retry_after` seconds have passed."""

    def __init__(self, retry_after: float) -> None:
        super().__init__(f"The platform asks for a pause of {retry_after:g} s.")
        self.retry_after = retry_after


class RefusedError(RoostError):
    """The platform will never take this message. It is logged, and the chat goes on."""


class ApiError(RefusedError):
    """A refusal with the platform's own code, by which the adapter can tell what to try instead."""

    def __init__(self, platform: str, code: object, reason: object, advice: str = "") -> None:
        super().__init__(f"{platform} refused it: {reason} (code {code}). {advice}".rstrip())
        self.code = code


class WindowClosedError(RefusedError):
    """Neither a reply nor a push is possible now. The message waits until someone writes in that chat."""


class SetupError(RoostError):
    """Only the owner can fix this, such as a wrong token. The adapter stops until its settings change."""


@contextmanager
def ignoring(*codes: object) -> Iterator[None]:
    """Like `contextlib.suppress`, for an ApiError with one of these codes."""
    try:
        yield
    except ApiError as error:
        if error.code not in codes:
            raise


def group_id_of(session: Session) -> str:
    """The group whose members an action or a look-up concerns. A private chat is refused."""
    if not session.is_group:
        raise RefusedError("Only a group has members, and this is a private chat.")
    return session.parent.session_id


@contextmanager
def skip_malformed(platform: str) -> Iterator[None]:
    """Log an event that cannot be read, and go on. Raising would have the platform send it again for ever."""
    try:
        yield
    except MALFORMED as error:
        log.warning(f"an event from {platform} was skipped", error=repr(error))
