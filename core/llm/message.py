from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

Messages = list[dict[str, Any]]
"""Each in the form of `OpenAIMessage.to_dict()`."""
ROLES = ("system", "developer", "user", "assistant", "tool")


class OpenAIMessage(BaseModel):
    """One message of a conversation with a model. History is stored as the `to_dict()` of these."""

    model_config = ConfigDict(defer_build=True)

    role: str
    content: str | list[dict[str, Any]] | None = None
    reasoning_content: str | None = ""
    tool_calls: list[dict[str, Any]] | None = Field(default_factory=list)
    tool_call_id: str | None = None
    name: str | None = None
    images: list[str] = Field(default_factory=list)
    """Paths of pictures that go with the text, for a model that can see."""
    provider_data: dict[str, Any] = Field(default_factory=dict)
    """What a provider wants back unchanged, such as signed reasoning."""

    def to_dict(self) -> dict[str, Any]:
        """`role`, `content`, and the other fields that are set."""
        return {key: value for key, value in vars(self).items() if value or key == "content"}

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]

    def __setitem__(self, key: str, value: Any) -> None:
        setattr(self, key, value)


def as_stored(turn: Iterable[OpenAIMessage | dict[str, Any]]) -> Messages:
    """Raises ValueError for what is no message: in the history, it would fail every turn of the chat."""
    if not isinstance(turn, Iterable) or isinstance(turn, str | dict | OpenAIMessage):
        raise ValueError('A turn is a list of messages, such as [{"role": "user", "content": "Hello"}].')
    stored = []
    for given in turn:
        message = OpenAIMessage.model_validate(given)
        if message.role not in ROLES:
            raise ValueError(f'a message has the role "{message.role}". Use one of {", ".join(ROLES)}.')
        for call in message.tool_calls or ():
            function = call.get("function")
            if not ("id" in call and isinstance(function, dict) and "name" in function):
                raise ValueError('a tool call needs an "id", and a "function" with a "name".')
        own = {key: value for key, value in dict(given).items() if key not in OpenAIMessage.model_fields}
        stored.append(message.to_dict() | own)
    return stored
