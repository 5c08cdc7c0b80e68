from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from core.agent import Agent
from core.base.clock import Clock
from core.base.secrets import Secrets
from core.bus import Bus
from core.config import Config
from core.plugin import CommandInfo
from core.runtime.access import Access
from core.runtime.guard import Guard
from core.runtime.metrics import Metrics
from core.runtime.registry import Registry
from core.runtime.tasks import Tasks
from core.store import Store


@dataclass
class Parts:
    """The parts of the bot that the pipeline works with."""

    home: Path
    config: Callable[[], Config]
    clock: Clock
    secrets: Secrets
    tasks: Tasks
    store: Store
    registry: Registry
    guard: Guard
    bus: Bus
    access: Access
    agent: Agent
    metrics: Metrics
    commands: Callable[[], list[CommandInfo]]
