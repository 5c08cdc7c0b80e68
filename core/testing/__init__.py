"""The test kit: a real bot in this process, with a fake platform, a scripted model and a clock to wind."""

from core.testing.bot import TestBot, TestChat
from core.testing.clock import ManualClock
from core.testing.model import ModelRequest, ScriptedModel, call
from core.testing.platform import FakePlatform, Sent

__all__ = [
    "FakePlatform",
    "ManualClock",
    "ModelRequest",
    "ScriptedModel",
    "Sent",
    "TestBot",
    "TestChat",
    "call",
]
