import pytest

from tests.cluster.bots import Bots


@pytest.fixture
async def bots(tmp_path, postgres_url):
    yield (made := Bots(tmp_path, postgres_url))
    for bot in made.all:
        await bot.stop()
        await bot.cable.close()
        print(bot.log)
