import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from core.llm import ProviderAPIError
from core.store import Store
from core.store.words import FREQUENT

pytestmark = pytest.mark.both_databases

TOPICS = [("hen", "chicken"), ("car", "vehicle"), ("jam", "marmalade")]


class Embedder:
    """A text's vector says which topics it names."""

    def __init__(self):
        self.model, self.read, self.is_down = SimpleNamespace(ref="a:one"), [], False

    async def embed(self, texts):
        if self.is_down:
            raise ProviderAPIError("down")
        if max(map(len, texts)) > 512:
            raise ProviderAPIError("input must have less than 512 tokens", "refused")
        self.read += texts
        return [[float(any(word in text for word in topic)) for topic in TOPICS] for text in texts]


@pytest.fixture
async def store(tmp_path, store_url):
    async with Store(tmp_path, url=store_url).open() as store:
        yield store


async def found(index, query, collection="c"):
    return [passage.text for passage in await index.search(collection, query)]


@pytest.mark.parametrize(
    ("one", "other"),
    [("İstanbul", "istanbul"), ("DİYARBAKIR", "Diyarbakır"), ("за\u0301мок", "замок"), ("Μαΐου", "ΜΑΙΟΥ")],
)
async def test_two_spellings_of_a_word_find_each_other(store, one, other):
    index = store.index_of("p", lambda: None)
    await index.put("c", "a", [one, other, "something else"])
    assert {*await found(index, one)} == {*await found(index, other)} == {one, other}


async def test_an_index_of_format_4_gets_todays_words(tmp_path, store_url, request):
    async with Store(tmp_path, url=store_url).open() as store:
        index = store.index_of("p", lambda: None)
        await index.put("c", "İzmir.md", ["first", *["filler"] * 1200, "İstanbul"])
    downgrade = """UPDATE passage_words SET words = 'i zmir md first' WHERE words = 'izmir md first';
                   UPDATE passage_words SET words = 'i stanbul' WHERE words = 'istanbul';"""
    if store_url:
        server, database = request.getfixturevalue("postgres_server"), store_url.rpartition("/")[2]
        server.run(f"{downgrade} UPDATE roost_format SET number = 4", database)
    else:
        with closing(sqlite3.connect(tmp_path / "data/roost.db")) as db:
            db.executescript(f"{downgrade} PRAGMA user_version = 4")
    async with Store(tmp_path, url=store_url).open() as store:
        index = store.index_of("p", lambda: None)
        results = [await found(index, query) for query in ("istanbul", "İstanbul", "izmir", "stanbul")]
        assert results == [["İstanbul"], ["İstanbul"], ["first"], []]


async def test_meaning_finds_what_words_miss_among_more_than_the_shortlist(store):
    embedder = Embedder()
    index = store.index_of("p", lambda: embedder)
    await index.put("c", "a", [*(f"car {number}" for number in range(300)), "my hen"])
    assert await found(index, "chicken") == []
    assert await index.embed()
    assert await found(index, "chicken") == ["my hen"]
    await index.put("c", "a", ["jam"])
    assert await found(index, "chicken hen") == []


async def test_a_text_that_is_too_long_for_the_model_is_known_by_its_beginning(store):
    embedder = Embedder()
    index = store.index_of("p", lambda: embedder)
    await index.put("c", "a", [long := "my hen " + "x" * 900, "jam"])
    assert await index.embed()
    assert [await found(index, "chicken"), await found(index, "marmalade")] == [[long], ["jam"]]


async def test_words_serve_through_an_outage_and_a_new_model_reads_everything_again(store):
    embedder = Embedder()
    index = store.index_of("p", lambda: embedder)
    await index.put("c", "a", ["my hen"])
    embedder.is_down = True
    assert not await index.embed()
    assert await found(index, "hens") == ["my hen"]
    embedder.is_down = False
    for ref in ("a:one", "a:one", "a:two"):
        embedder.model.ref = ref
        await index.embed()
    assert embedder.read == ["my hen", "my hen"]


async def test_a_search_sees_one_collection_of_one_plugin(store):
    embedder = Embedder()
    mine, theirs = (store.index_of(name, lambda: embedder) for name in ("mine", "theirs"))
    for index, collection, text in [
        (mine, "c", "hen one"),
        (mine, "d", "hen two"),
        (theirs, "c", "hen three"),
    ]:
        await index.put(collection, "a", [text])
        await index.embed()
    assert await found(mine, "hen") == ["hen one"]
    assert await theirs.collections() == {"c"}


async def test_a_word_that_is_everywhere_comes_after_a_rare_one_and_is_still_found(store):
    index = store.index_of("p", lambda: None)
    await index.put("c", "a", [*["hen"] * FREQUENT, "fox"])
    assert await found(index, "hen fox") == ["fox", *["hen"] * 4]


@pytest.mark.parametrize("query", ["", '"', "*", "scope: 1", "NOT (", "\0", "\ud83d", "词" * 5000])
async def test_no_query_is_syntax(store, query):
    index = store.index_of("p", lambda: None)
    await index.put("c", "a", ["hen"])
    assert await found(index, query) == []
