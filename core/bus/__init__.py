"""Priority-sorted dispatch of events to plugins' handlers."""

from core.bus.dispatch import Bus

__all__ = ["Bus"]
