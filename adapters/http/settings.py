from pydantic import Field

from core.adapter import AdapterSettings


class HttpSettings(AdapterSettings):
    path: str = Field("/v1", pattern=r"^(/[\w.-]+)+$")
    model: str = Field("roost", min_length=1)
    """The name that the list of models shows. A request may name any."""
    trusted: bool = True
    """Whether every caller is an admin. Otherwise `allow` and `admins` apply to the request's `user`."""
    timeout: float = Field(600, gt=0)
