import pytest

PROBE = """
from core.plugin import BasePlugin

class Probe(BasePlugin):
    pass
"""


@pytest.fixture
async def ctx(bot):
    """The context of a running plugin."""
    await bot.install("probe", PROBE)
    return bot.plugin("probe").ctx
