import json

import pytest

from core.testing import call


@pytest.fixture
def use(bot):
    """Have the model call a tool, and return the result that it was given."""

    async def use(tool, **arguments):
        bot.model.will(call(tool, json.dumps(arguments)))
        await bot.private().ask("go")
        return bot.model.last.results[-1]

    return use
