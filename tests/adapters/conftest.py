from contextlib import AsyncExitStack

import pytest

from core.adapter import live
from core.adapter.incoming import look_up
from core.platforms import connection
from tests.adapters import servers
from tests.adapters.fake import TIMEOUT, fake_class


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


@pytest.fixture(autouse=True)
def no_drafts(monkeypatch):
    """On a busy machine a draft would show before the answer, and a test would take it for the answer."""
    monkeypatch.setattr(live, "FIRST_DRAFT_AFTER", 3600)


@pytest.fixture(autouse=True)
def long_look_ups(monkeypatch):
    """On a busy machine, the usual second is too short for a fake to give a name or a quotation."""
    monkeypatch.setattr(look_up, "__defaults__", (TIMEOUT,))


@pytest.fixture
def drafts(no_drafts, monkeypatch):
    """A draft shows, and follows the model's text, without delay."""
    monkeypatch.setattr(live, "FIRST_DRAFT_AFTER", 0)
    monkeypatch.setattr(live, "EDIT_INTERVAL", 0)


@pytest.fixture
def short_pauses(monkeypatch):
    """A reconnection, or another attempt at a send, comes almost at once."""
    monkeypatch.setattr(connection, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(connection, "SETTLED_AFTER", 0.01)
