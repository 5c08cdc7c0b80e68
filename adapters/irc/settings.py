import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from core.adapter import AdapterSettings, Address


def _matching(pattern: str, expected: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"expected {expected}")
        return value

    return AfterValidator(check)


Nick = Annotated[str, _matching(r"(?![\d-])[\w\[\]\\`^{|}-]{1,30}", 'a nick, such as "roost"')]
Channel = Annotated[str, _matching(r"[#&+!][^\s,\0]{1,63}( [^\s,\0]+)?", '"#channel" or "#channel key"')]
OneLine = Annotated[str, _matching(r"[^\r\n\0]*", "one line of text")]


class IrcSettings(AdapterSettings):
    server: Address
    tls: bool = True
    ca_file: str | None = None
    nick: Nick = "roost"
    channels: list[Channel] = []
    password: OneLine = ""
    """The server's or bouncer's, as opposed to the account's."""
    sasl_username: OneLine = ""
    sasl_password: OneLine = ""
    heartbeat: float = Field(60, gt=0)
    """Seconds of silence before a ping. As long again without an answer ends the connection."""
    send_rate_limit: float = Field(1, ge=0)

    @model_validator(mode="after")
    def _has_whole_login(self) -> Self:
        if self.sasl_username and not self.sasl_password:
            raise ValueError("sasl_username is set without sasl_password. Add it")
        return self
