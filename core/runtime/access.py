"""Who may use what."""

from collections.abc import Callable

from core.chat.events import ChatEvent
from core.config import Config
from core.runtime.scope import Handler


class Access:
    def __init__(self, config: Callable[[], Config]) -> None:
        self._config = config
        self.trusted_adapters: set[str] = set()

    def is_admin_user(self, adapter: str, user_id: str) -> bool:
        return adapter in self.trusted_adapters or f"{adapter}:{user_id}" in self._config().admins

    def is_admin(self, event: ChatEvent) -> bool:
        """An admin's message in a batch lends nothing to a stranger's next to it."""
        adapter, askers = event.session.adapter_name, event.askers
        return bool(askers) and all(self.is_admin_user(adapter, message.sender.user_id) for message in askers)

    def permits(self, event: ChatEvent, handler: Handler) -> bool:
        """Whether the event's senders may use this tool or command."""
        return not getattr(handler.mark, "admin", False) or self.is_admin(event)
