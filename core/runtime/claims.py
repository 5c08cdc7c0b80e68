"""Becoming the first admin of a platform, by sending the bot a one-time code."""

import asyncio
import hmac
import re
import secrets
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from core.base import fastjson
from core.base.clock import Clock
from core.base.errors import RoostError, describe
from core.base.files import write_atomically
from core.base.logs import log
from core.base.text import half_width
from core.chat import MessageEvent
from core.config import Config
from core.config.reading import read_tables

CODES_FILE = "data/claim_codes.json"
"""A file, so that `roost init` can show a code that a bot in another process then takes."""
CODE_SECONDS = 3600
GUESS_WINDOW = 600
GUESSES_PER_USER = 5
GUESSES_PER_ADAPTER = 30
ALPHABET = "23456789ABCDEFGHJKMNPQRSTVWXYZ"

_CLAIM = re.compile(r"claim(?:@\S+)?\s+(\S.*)", re.I | re.S)
_CODE = f"(?i)[{ALPHABET}]{{5}}-[{ALPHABET}]{{5}}"
_LONGEST_CLAIM = 100


@dataclass(frozen=True)
class ClaimCode:
    adapter: str
    code: str
    expires: float


class Claims:
    def __init__(
        self, home: Path, config: Callable[[], Config], is_trusted: Callable[[str], bool], clock: Clock
    ) -> None:
        """`is_trusted` says of an adapter whether everyone on it is an admin already."""
        self._home = home
        self._config = config
        self._is_trusted = is_trusted
        self._clock = clock
        self._guesses: dict[str, deque[tuple[float, str]]] = {}
        """By adapter, the time and the user of each guess that counts against the limits."""
        self._redeeming = asyncio.Lock()

    def codes(self, *, renew: bool = False) -> list[ClaimCode]:
        """One for each adapter without an admin. `renew` replaces them all, and lifts the limits."""
        saved, now = self._read(), self._clock.now()
        kept = {} if renew else {name: code for name, code in saved.items() if code.expires > now}
        names = filter(self._is_unclaimed, self._config().adapters)
        codes = {name: kept.get(name) or ClaimCode(name, _new_code(), now + CODE_SECONDS) for name in names}
        if codes != saved:
            try:
                self._write(codes)
            except RoostError as error:
                log.debug("there is no claim code", error=str(error))
                return []
        if renew:
            self._guesses.clear()
        return list(codes.values())

    def instruction(self, code: ClaimCode) -> str:
        minutes = max(round((code.expires - self._clock.now()) / 60), 1)
        return (
            f"{code.adapter} has no admin. To become one, send the bot /claim {code.code} in private"
            f" within {minutes} minutes."
        )

    def is_claim(self, event: MessageEvent) -> bool:
        """If so, the message goes to `redeem` alone: it is not stored, and no plugin or model sees it.

        Any other /claim is left to a plugin that has a command of that name.
        """
        if (guess := self._guess_in(event)) is None:
            return False
        is_open = not event.session.is_group and self._is_unclaimed(event.session.adapter_name)
        return is_open or re.fullmatch(_CODE, guess) is not None

    async def redeem(self, event: MessageEvent) -> str:
        """The reply to a claim. It is empty for a wrong code, since strangers get no answer."""
        adapter, user = event.session.adapter_name, event.message.sender.user_id
        if not (self._is_unclaimed(adapter) and self._may_guess(adapter, user)):
            return ""
        async with self._redeeming:
            codes = self._read()
            guess = _bare(self._guess_in(event) or "")
            if not ((code := codes.pop(adapter, None)) and hmac.compare_digest(guess, _bare(code.code))):
                log.info("a wrong claim code is ignored", chat=event.session.sid)
                return ""
            try:
                if event.session.is_group or code.expires <= self._clock.now():
                    self._write(codes)  # Others have seen one that was sent to a group.
                    return self._config().text("claim_expired")
                await asyncio.to_thread(self._add_admin, f"{adapter}:{user}")
                self._write(codes)
            except (RoostError, OSError) as error:
                log.error("a claim could not be saved", error=describe(error))
                return self._config().text("claim_failed")
        log.warning("a user has become an admin with the claim code", user=f"{adapter}:{user}")
        return self._config().text("claimed")

    def _is_unclaimed(self, adapter: str) -> bool:
        config = self._config()
        is_on = adapter in config.adapters and config.adapters[adapter].get("enabled") is not False
        return is_on and not config.has_admin_on(adapter) and not self._is_trusted(adapter)

    def _guess_in(self, event: MessageEvent) -> str | None:
        if len(text := event.text) > _LONGEST_CLAIM or "claim" not in (text := half_width(text)).lower():
            return None
        prefix = self._config().for_chat(event.session.sid).command_prefix
        found = (
            _CLAIM.fullmatch(text, len(each))
            for each in ("/", "、", half_width(prefix))
            if text.startswith(each)
        )
        return next((match[1] for match in found if match), None)

    def _may_guess(self, adapter: str, user: str) -> bool:
        guesses, now = self._guesses.setdefault(adapter, deque()), self._clock.monotonic()
        while guesses and guesses[0][0] <= now - GUESS_WINDOW:
            guesses.popleft()
        if len(guesses) >= GUESSES_PER_ADAPTER or sum(who == user for _, who in guesses) >= GUESSES_PER_USER:
            return False
        guesses.append((now, user))
        return True

    def _add_admin(self, admin: str) -> None:
        from core.config.editing import edit_config
        from core.config.references import escaped

        admins = read_tables(self._home).get("bot", {}).get("admins", [])
        admins = admins if isinstance(admins, list) else [admins]
        literal = escaped(admin)  # A stranger's id must not be read as a variable.
        edit_config(self._home, {("bot", "admins"): [*admins, literal]})

    def _read(self) -> dict[str, ClaimCode]:
        try:
            rows = fastjson.loads((self._home / CODES_FILE).read_bytes())
            return {row["adapter"]: ClaimCode(**row) for row in rows}
        except (OSError, ValueError, LookupError, TypeError):
            return {}

    def _write(self, codes: dict[str, ClaimCode]) -> None:
        try:
            write_atomically(self._home / CODES_FILE, fastjson.dumps([*map(asdict, codes.values())]))
        except OSError as error:
            problem = f"{CODES_FILE} cannot be written: {error.strerror}."
            raise RoostError(f"{problem} Add the admin under [bot] in config.toml.") from None


def _new_code() -> str:
    return "-".join("".join(secrets.choice(ALPHABET) for _ in range(5)) for _ in range(2))


def _bare(code: str) -> bytes:
    return re.sub(r"[\W_]", "", code).upper().encode()
