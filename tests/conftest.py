import gc
import os
import re
import shutil

import pytest
from hypothesis import HealthCheck, settings

from core.store.sqlite.schema import prepare
from tests.postgres import postgres

ALL_SLOW = re.compile(rb"^pytestmark = .*pytest\.mark\.slow", re.MULTILINE)

# The same examples in every run, and no limit on their time, which depends on the machine's load.
settings.register_profile(
    "roost", deadline=None, derandomize=True, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("roost")


def pytest_ignore_collect(collection_path, config):
    """The fast tier does not even import a file whose tests are all slow, since many import a large SDK."""
    if config.option.markexpr == "not slow" and collection_path.match("test_*.py"):
        return True if ALL_SLOW.search(collection_path.read_bytes()) else None
    return None


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    gc.disable()  # Importing the tests makes many objects and little garbage.
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)  # As the real bot does.
        gc.enable()


@pytest.fixture(scope="module", autouse=True)
def frozen_heap():
    """Each reload of a plugin collects garbage. That must not walk all that earlier tests have imported."""
    gc.collect()
    gc.freeze()


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_databases") and "store_url" in metafunc.fixturenames:
        kinds = ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)]
        metafunc.parametrize("store_url", kinds, indirect=True)


@pytest.fixture(scope="session")
def postgres_server():
    with postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    """Of a database of this test's own, with Roost's tables."""
    yield (url := postgres_server.new_database())
    postgres_server.drop(url)


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """A copy of this saves each bot the migrations, which are a fifth of its start."""
    prepare(path := tmp_path_factory.mktemp("empty") / "roost.db", before_migration=print)
    return path


@pytest.fixture
def store_url(request, tmp_path, empty_database):
    """Empty for SQLite. ROOST_TEST_STORE=postgres moves every test of the `bot` fixture to PostgreSQL."""
    kind = getattr(request, "param", os.environ.get("ROOST_TEST_STORE"))
    if kind == "postgres":
        return request.getfixturevalue("postgres_url")
    (data := tmp_path / "home/data").mkdir(parents=True, exist_ok=True)
    shutil.copy(empty_database, data)
    return ""
