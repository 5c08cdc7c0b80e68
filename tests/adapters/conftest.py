from contextlib import AsyncExitStack

import pytest

from tests.adapters import servers
from tests.adapters.fake import fake_class


@pytest.fixture(scope="session")
def ircd(tmp_path_factory):
    with servers.ngircd(tmp_path_factory.mktemp("ngircd")) as server:
        yield server


@pytest.fixture(scope="session")
def synapse_port(tmp_path_factory):
    with servers.synapse(tmp_path_factory.mktemp("synapse")) as port:
        yield port


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
async def platform(request, stack):
    """The fake, before the bot knows of it."""
    fake = fake_class(request.param)()
    await fake.start(stack, request)
    return fake
