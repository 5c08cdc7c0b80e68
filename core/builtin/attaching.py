"""Hooks and jobs that cost nothing until their plugin has work for them."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from core.plugin import PluginContext


def on_demand(
    ctx: PluginContext, mark: Callable[[Any], Any], method: Callable[..., Any]
) -> Callable[[], object]:
    """Call the result to attach the method under an `on` or `register` mark. Further calls do nothing."""
    return cache(lambda: ctx.attach(mark(partial(method))))
