"""Edits and deletions that reach a turn while it runs."""

from copy import copy

from core.chat import Message, MessageChain
from core.llm.message import Messages
from core.store.turns import rewrite


class Revisions:
    """They wait here until the turn has written its prompt, since slow hooks may run before that."""

    def __init__(self) -> None:
        self._before: dict[Message, Message] = {}
        self._deleted: set[str] = set()

    def add(self, batch: list[Message], message_id: str, chain: MessageChain | None) -> None:
        if chain is None:
            self._deleted.add(message_id)
        for message in batch:
            if message.message_id == message_id:
                if message.message_str is not None:  # Until then, nothing has read the old text.
                    self._before.setdefault(message, copy(message))
                message.chain = chain or MessageChain()

    def apply(self, messages: Messages) -> None:
        from core.store.redaction import unquote

        while messages and self._deleted:
            unquote(messages, self._deleted.pop())
        while messages and self._before:
            message, before = self._before.popitem()
            rewrite(messages, before, message.chain or None)
            message.message_str = message.chain.render()
