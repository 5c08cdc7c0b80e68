"""Who may use what."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

from core.base.secrets import Secrets
from core.base.text import fix_surrogates, shorten
from core.chat import parent_id
from core.chat.events import ChatEvent
from core.config import Config
from core.config.access import EVERYONE, Role, Rules
from core.plugin.marks import CommandMark, HookMark, ToolMark
from core.plugin.records import AuditEntry
from core.runtime.scope import Handler, Scope
from core.runtime.trace import current_trace

AUDITED_CHARS = 1000

DENIED, UNSAID, ALLOWED, NAMED = -1, 0, 1, 2
"""What a table of rules decides. NAMED is allowed by exact name, which also grants what is admin-only."""


class Access:
    def __init__(
        self, config: Callable[[], Config], secrets: Secrets, keep: Callable[[AuditEntry], None]
    ) -> None:
        self._config = config
        self._secrets = secrets
        self._keep = keep
        self.trusted_adapters: set[str] = set()

    @property
    def has_rules(self) -> bool:
        return self._config().has_rules

    def is_admin_user(self, adapter: str, user_id: str) -> bool:
        return adapter in self.trusted_adapters or f"{adapter}:{user_id}" in self._config().admins

    def is_admin(self, event: ChatEvent) -> bool:
        """Every asker must be an admin: one admin in a batch gives the others no rights."""
        adapter, askers = event.session.adapter_name, event.askers
        return bool(askers) and all(self.is_admin_user(adapter, message.sender.user_id) for message in askers)

    def permits(self, event: ChatEvent, handler: Handler) -> bool:
        """Whether each of the event's askers may use this tool, command or hook, and may in this chat."""
        admin = getattr(handler.mark, "admin", False)
        for_admins = event.session.is_group if admin == "in groups" else bool(admin)
        if not self._config().has_rules:
            return not for_admins or self.is_admin(event)
        sid, names = event.session.sid, names_of(handler)
        if not self.is_in_chat(sid, handler):
            return False
        needed = NAMED if for_admins else UNSAID
        return all(self._verdict_for(user, event, names) >= needed for user in event.user_ids or [""])

    def permitted(self, event: ChatEvent, handlers: Iterable[Handler]) -> list[Handler]:
        has_rules = self.has_rules
        return [
            h
            for h in handlers
            if not (has_rules or getattr(h.mark, "admin", False)) or self.permits(event, h)
        ]

    def is_in_chat(self, sid: str, handler: Handler) -> bool:
        """A chat's rules only narrow what may be used, and they bind admins too."""
        return _verdict(self._config().for_chat(sid), names_of(handler)) != DENIED

    def denies(self, sid: str, caller: Handler | Scope) -> bool:
        """Whether a chat's rules keep this handler, or else this plugin, from acting there."""
        if not self.has_rules:
            return False
        if isinstance(caller, Handler) and isinstance(caller.mark, ToolMark | CommandMark):
            return not self.is_in_chat(sid, caller)
        plugin_id = (caller.scope if isinstance(caller, Handler) else caller).plugin_id
        return _verdict(self._config().for_chat(sid), (f"plugin:{plugin_id}",)) == DENIED

    def denial(self, sid: str, caller: Handler | Scope | None) -> str | None:
        """The reason, for a plugin that this chat denies."""
        return f"{sid} denies this plugin." if caller and self.denies(sid, caller) else None

    def needs_approval(self, handler: Handler) -> bool:
        is_marked = isinstance(handler.mark, ToolMark) and handler.mark.confirm
        return is_marked or _matches(handler.item.name, self._config().permissions.confirm)

    def roles_of(self, user: str, sid: str, event: ChatEvent | None = None) -> list[list[Role]]:
        """A user's own roles in this chat, and then the one of everyone. An admin is bound by none.

        Their role in the group is read from `event`, or else from the event that is being worked on.
        """
        adapter, _, user_id = user.partition(":")
        if self.is_admin_user(adapter, user_id):
            return []
        if event is None and (trace := current_trace.get()):
            event = trace.event
        group_role = _group_role(event, user, sid) if event else None
        roles = {
            name: role
            for name, role in self._config().roles.items()
            if (name == EVERYONE or _matches(user, role.users) or group_role in role.group_roles)
            and (_matches(sid, role.chats) or _matches(parent_id(sid), role.chats))
        }
        common = roles.pop(EVERYONE, None)
        return [list(roles.values()), [common] if common else []]

    def audit(self, event: ChatEvent, action: str, outcome: str, detail: object = "") -> None:
        """Add to the audit log. `action` is "tool:NAME" or "command:NAME"."""
        text = shorten(fix_surrogates(self._secrets.redact(str(detail))), AUDITED_CHARS)
        self._keep(AuditEntry(event.session.sid, event.user_ids, fix_surrogates(action[:100]), outcome, text))

    def _verdict_for(self, user: str, event: ChatEvent, names: tuple[str, ...]) -> int:
        """The most permissive of a user's roles decides. If none has a rule, the role of everyone applies."""
        if not (ranks := self.roles_of(user, event.session.sid, event)):
            return NAMED
        for roles in ranks:
            if said := [verdict for role in roles if (verdict := _verdict(role, names))]:
                return max(said)
        return UNSAID


def _group_role(event: ChatEvent, user: str, sid: str) -> str | None:
    """It counts only in the group where the message was written, wherever a plugin has moved it since."""
    adapter = event.session.adapter_name
    for message in reversed(event.askers):
        if message.group and f"{adapter}:{message.sender.user_id}" == user:
            is_here = parent_id(f"{adapter}:gm:{message.group.group_id}") == parent_id(sid)
            return message.sender.extra.get("role") if is_here else None
    return None


def names_of(handler: Handler) -> tuple[str, ...]:
    """What rules may call it. Its plugin comes last."""
    mark, plugin = handler.mark, f"plugin:{handler.scope.plugin_id}"
    if isinstance(mark, HookMark):
        # These decide which messages get an answer, so "plugin:*" must not silence the bot through them.
        return () if handler.scope.bundled and mark.hook == "im_message" else (plugin,)
    if isinstance(mark, CommandMark):
        return (*(f"command:{name}" for name in (*handler.item.names, *handler.item.groups)), plugin)
    return (f"tool:{handler.item.name}", plugin)


def _matches(name: str, patterns: list[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def _verdict(rules: Rules, names: tuple[str, ...]) -> int:
    return _closest_rule(tuple(rules.allow), tuple(rules.deny), names)


def _depth(name: str) -> int:
    return 0 if name.startswith("plugin:") else len(name.split())


@lru_cache(maxsize=4096)
def _closest_rule(allow: tuple[str, ...], deny: tuple[str, ...], names: tuple[str, ...]) -> int:
    """Its own name, its group's, its plugin's, then the longest pattern. Of two as close, the denial wins."""
    fitting = [
        (rule == name, _depth(name) if rule == name else len(rule.partition(":")[2]), denies)
        for denies, rules in ((False, allow), (True, deny))
        for rule in rules
        for name in names
        if rule == name or fnmatchcase(name, rule)
    ]
    if not fitting:
        return UNSAID
    is_named, _, denies = max(fitting)
    return DENIED if denies else NAMED if is_named else ALLOWED
