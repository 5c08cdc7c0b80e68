"""How long the bot waits for a plugin's `initialize()`."""

import asyncio

from core.base.logs import log
from core.host import Host
from core.loader.instance import Instance, Version
from core.plugin.marks import HookMark, marked_methods

START_WAIT, RELOAD_WAIT = 5.0, 2.0
"""Seconds for which the bot's start, and chats during a reload, wait for an `initialize()`."""
SCREENING_HOOKS = {"im_message", "im_batch_message", "llm_response", "after_xml_parse", "message_sending"}
"""A plugin with one of these may be moderating, so chats wait for it for up to `reload_timeout`."""


async def stop_waiting_if_slow(
    host: Host, new: Version, old: Instance | None, unblocked: asyncio.Event
) -> None:
    """Let chats go on without a plugin whose `initialize()` is slow. Cancel this when that ends."""
    plugin_id, hooks = new.candidate.manifest.plugin_id, _hooks_of(new, old)
    screens, longest = bool(hooks & SCREENING_HOOKS), host.config.limits.reload_timeout
    if old:
        if hooks and not screens:
            await asyncio.sleep(RELOAD_WAIT + 2 * old.start_seconds)
            host.plugins.registry.swap(plugin_id, None)
        return
    await asyncio.sleep(longest if screens else min(START_WAIT, longest))
    unblocked.set()
    log.warning("the plugin is still starting, and chats go on without it", plugin=plugin_id)
    if screens:
        host.chats.alert(host.config.text("alert_plugin_slow", plugin=plugin_id))


def _hooks_of(new: Version, old: Instance | None) -> set[str]:
    """The old instance also shows those that the plugin attaches while it runs."""
    methods = marked_methods(object.__new__(new.build.plugin_class))
    marks = [mark for _, _, own in methods for mark in own]
    marks += [handler.mark for handler in (old.scope.handlers if old else ()) if handler.mark]
    return {mark.hook for mark in marks if isinstance(mark, HookMark)}
