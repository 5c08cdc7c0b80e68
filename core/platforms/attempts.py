"""When to stop trying one message, so that it neither jams its chat nor arrives again and again."""

from dataclasses import dataclass

from core.adapter.errors import RefusedError, SetupError, UnavailableError
from core.base.errors import describe

MAX_BREAKS = 4
MAX_TIMEOUTS = 2
MAX_ERRORS = 5
MAX_UNAVAILABLE = 10


@dataclass(eq=False, repr=False)
class Attempts:
    is_upload: bool
    count: int = 0
    breaks: int = 0
    """How often the connection broke while it was being sent."""
    _timeouts: int = 0
    _errors: int = 0
    _unavailable: int = 0

    def failed(self, error: Exception, *, is_broken: bool, others_succeeded: bool) -> None:
        """Raises RefusedError if no attempt is left. `others_succeeded` counts from the previous failure."""
        self.count += 1
        if isinstance(error, SetupError):
            return
        if is_broken:
            self.breaks += 1
            is_last = self.breaks >= MAX_BREAKS
            reason = "The connection to the platform broke each time that this was sent. It may be too large."
        elif isinstance(error, TimeoutError):
            # The platform is there, so it probably has the message, and may still be working on a file.
            self._timeouts += 1
            is_last = self.is_upload or self._timeouts >= MAX_TIMEOUTS
            reason = "The platform did not confirm this in time. It may still arrive."
        elif isinstance(error, UnavailableError):
            # An outage uses up no attempts. If other sends work, or this is a file, it may be no outage.
            self._unavailable += self.is_upload or others_succeeded
            is_last, reason = self._unavailable >= MAX_UNAVAILABLE, describe(error)
        else:
            self._errors += 1
            is_last, reason = self._errors >= MAX_ERRORS, describe(error)
        if is_last:
            raise RefusedError(reason) from error
