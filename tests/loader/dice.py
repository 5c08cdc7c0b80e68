"""The plugin that the tests of installing install."""

MAIN = """
from core.plugin import BasePlugin, register
from .number import N

class Dice(BasePlugin):
    @register.command
    async def roll(self, event):
        return str(N)
"""


DICE = {"main.py": MAIN, "number.py": "N = 1"}
