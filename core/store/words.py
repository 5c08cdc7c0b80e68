"""Searching by words. Roost splits them itself, since no database does for scripts without spaces."""

from typing import Any

from core.base.words import split_words
from core.store.database import WordIndex

QUERY_WORDS = 48
FREQUENT = 1500
"""A word that so many passages of a collection hold says little about any of them."""
WORDS_FORMAT = 5
"""The database's format in which `split_words` last changed. An older one needs `reindex`."""

_PASSAGES = """
    SELECT id, words, text, source, NOT EXISTS (
        SELECT 1 FROM passages e WHERE e.id < p.id
        AND e.plugin_id = p.plugin_id AND e.collection = p.collection AND e.source = p.source
    ) FROM passages p JOIN passage_words w ON w.rowid = id WHERE id > ? ORDER BY id LIMIT 1000"""


def indexed(text: str, source: str, is_first: bool) -> str:
    """A source's name finds its first text alone. In all of them, its words would tell none apart."""
    name = source if is_first and not source.isdecimal() else ""  # A number says nothing of what it holds.
    return " ".join(split_words(f"{name} {text}"))


def reindex(db: Any) -> None:
    """Split every passage again, and store the words that have changed."""
    last = 0
    while rows := db.execute(_PASSAGES, (last,)).fetchall():
        for number, stored, text, source, is_first in rows:
            if (words := indexed(text, source, is_first)) != stored:
                db.execute("UPDATE passage_words SET words = ? WHERE rowid = ?", (words, number))
        last = rows[-1][0]


def best_matches(index: WordIndex, db: Any, scope: str, query: str, limit: int) -> list[int]:
    """The ids of the passages that BM25 ranks first."""
    words = split_words(query[:2000], skip_common=True) or split_words(query[:2000])
    words = list(dict.fromkeys(words))[:QUERY_WORDS]
    # Ranking costs as much as there are matches, so a word that is everywhere only fills what is left.
    rare = [word for word in words if index.count(db, scope, word, FREQUENT) < FREQUENT]
    found = index.rank(db, scope, rare, limit) if rare else []
    if len(found) < limit and rare != words:
        found += index.rank(db, scope, words, limit)
    return list(dict.fromkeys(found))[:limit]
