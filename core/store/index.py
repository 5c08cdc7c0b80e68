"""Each plugin's searchable texts: found by words, and by embeddings when there is a model for them."""

from __future__ import annotations

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from core.base.fastjson import as_text, dumps, loads
from core.base.logs import log
from core.base.text import fix_surrogates
from core.llm import EmbeddingModelClient, ProviderAPIError
from core.plugin.records import Passage
from core.store import vectors, words
from core.store.database import Database

ROWS_AT_ONCE = 64
"""Small steps, so that no turn waits long behind a large document."""
QUERY_SECONDS = 3
"""How long a search waits for its query's embedding, before it goes by words alone."""
SHORTEST_EMBEDDED = 200
CANDIDATES = 20
RANK_OFFSET = 10
"""Of reciprocal rank fusion: the larger it is, the more it counts to be in both lists."""

_REMOVE = """DELETE FROM passages WHERE id IN
             (SELECT id FROM passages WHERE plugin_id = ? AND collection = ? AND source = ? LIMIT ?)"""
_ADD = "INSERT INTO passages (plugin_id, collection, source, users, text) VALUES (?, ?, ?, ?, ?) RETURNING id"
_ADD_WORDS = "INSERT INTO passage_words (rowid, scope, words) VALUES (?, ?, ?)"
# The concatenation declines an index that is not in the order of ids.
_UNEMBEDDED = """SELECT p.id, collection, text FROM passages p LEFT JOIN passage_vectors v USING (id)
                 WHERE p.id > ? AND plugin_id || '' = ? AND coalesce(model, '') <> ? ORDER BY p.id LIMIT ?"""
# The passage may have gone while the model read it, and its id passed to another.
_ADD_VECTOR = """INSERT INTO passage_vectors SELECT id, ?, ?, ?, ? FROM passages
                 WHERE id = ? AND collection = ? AND text = ? ON CONFLICT (id) DO UPDATE
                 SET model = excluded.model, signs = excluded.signs, vector = excluded.vector"""


class PluginIndex:
    def __init__(
        self, database: Database, plugin_id: str, embedder: Callable[[], EmbeddingModelClient | None]
    ) -> None:
        self._database = database
        self._plugin_id = plugin_id
        self._embedder = embedder
        self._nearest = vectors.Nearest(database.is_shared)
        self._additions = 0
        self._embedded: tuple[str, int] | None = None
        """The model that has read everything, and the count of additions when it began."""

    async def put(
        self, collection: str, source: str, texts: Sequence[str], users: Sequence[str] = ()
    ) -> None:
        place, owners = (
            (self._plugin_id, fix_surrogates(collection), fix_surrogates(source)),
            as_text(list(users)),
        )
        scope = self._scope(collection)

        def add(rows: list[tuple[str, str]], db: Any) -> None:
            for text, terms in rows:
                [(number,)] = db.execute(_ADD, (*place, owners, text))
                db.execute(_ADD_WORDS, (number, scope, terms))

        while await self._database.write(lambda db: db.execute(_REMOVE, (*place, ROWS_AT_ONCE)).rowcount):
            self._nearest.changed()
        for start in range(0, len(texts), ROWS_AT_ONCE):
            rows = await asyncio.to_thread(_with_words, source, texts[start : start + ROWS_AT_ONCE], start)
            await self._database.write(partial(add, rows))
            self._additions += 1

    async def search(self, collection: str, query: str, limit: int = 5) -> list[Passage]:
        scope, wanted = self._scope(collection), max(limit, CANDIDATES)
        meaning = await self._meaning_of(query)

        def find(db: Any) -> list[Passage]:
            rankings = [words.best_matches(self._database.words, db, scope, query, wanted)]
            if meaning:
                rankings.append(self._nearest.find(db, scope, *meaning, wanted))
            scores: dict[int, float] = defaultdict(float)
            for ranking in rankings:
                for rank, number in enumerate(ranking):
                    scores[number] += 1 / (RANK_OFFSET + rank)
            best = sorted(scores, key=lambda number: -scores[number])[:limit]
            return [found for number in best for found in self._select(db, collection, f"AND id = {number}")]

        return await self._database.read(find)

    async def passages(self, collection: str) -> list[Passage]:
        return await self._database.read(lambda db: self._select(db, collection, "ORDER BY id"))

    async def collections(self) -> set[str]:
        rows = await self._database.rows(
            "SELECT DISTINCT collection FROM passages WHERE plugin_id = ?", self._plugin_id
        )
        return {name for (name,) in rows}

    async def embed(self) -> bool:
        if not (client := self._embedder()):
            return True
        model, additions, last = client.model.ref, self._additions, 0
        if self._embedded == (model, additions):
            return True
        while rows := await self._database.rows(_UNEMBEDDED, last, self._plugin_id, model, ROWS_AT_ONCE):
            try:
                found = await _vectors_of(client, [text for _, _, text in rows])
            except ProviderAPIError as error:
                log.warning("some texts are not embedded yet, so only words find them", error=str(error))
                return False
            if client.model.ref != model:  # The owner has just changed it. The next call starts again.
                return True
            await self._database.write(partial(self._add_vectors, model, rows, found))
            self._nearest.changed()
            last = rows[-1][0]
        self._embedded = (model, additions)
        return True

    def _add_vectors(self, model: str, rows: list[Any], found: list[list[float]], db: Any) -> None:
        for row, vector in zip(rows, found, strict=True):
            db.execute(_ADD_VECTOR, (self._scope(row[1]), model, *vectors.packed(vector), *row))

    async def _meaning_of(self, query: str) -> tuple[str, list[float]] | None:
        if not (query.strip() and (client := self._embedder())):
            return None
        try:
            async with asyncio.timeout(QUERY_SECONDS):
                return client.model.ref, (await client.embed([fix_surrogates(query[:2000])]))[0]
        except (ProviderAPIError, TimeoutError) as error:
            log.warning("a search goes by words alone", error=str(error) or "the embedding model is slow")
            return None

    def _select(self, db: Any, collection: str, rest: str) -> list[Passage]:
        sql = f"SELECT source, text, users FROM passages WHERE plugin_id = ? AND collection = ? {rest}"
        rows = db.execute(sql, (self._plugin_id, fix_surrogates(collection)))
        return [Passage(source, text, loads(users)) for source, text, users in rows]

    def _scope(self, collection: str) -> str:
        """Digits, which the stemmer leaves alone."""
        return str(
            int.from_bytes(hashlib.sha256(dumps([self._plugin_id, fix_surrogates(collection)])).digest()[:8])
        )


async def _vectors_of(client: EmbeddingModelClient, texts: list[str]) -> list[list[float]]:
    """A model that takes only short texts reads their beginnings, or one long text would hold up all."""
    while True:
        try:
            return await client.embed(texts)
        except ProviderAPIError as error:
            length = max(map(len, texts)) // 2
            if error.kind not in ("too_long", "refused") or length < SHORTEST_EMBEDDED:
                raise
            texts = [text[:length] for text in texts]


def _with_words(source: str, texts: Sequence[str], start: int) -> list[tuple[str, str]]:
    return [
        (text, words.indexed(text, source, is_first=number == 0))
        for number, text in enumerate(map(fix_surrogates, texts), start)
    ]
