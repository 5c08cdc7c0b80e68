"""Ranking a chat's messages by a query's words. All are read, since an index would cost each a write."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Iterable

from core.base.words import fold, split_words

QUERY_WORDS = 32


def best_matches(query: str, texts: Iterable[tuple[int, str]], limit: int) -> list[int]:
    """The ids of the texts that hold the most and the rarest words. Of equals, the highest id comes first."""
    words = split_words(query[:500], skip_common=True) or split_words(query[:500])
    patterns = {word: _pattern(word) for word in list(dict.fromkeys(words))[:QUERY_WORDS]}
    found, total = {}, 0
    for number, text in texts:
        total += 1
        folded = fold(text)
        if held := [word for word, pattern in patterns.items() if word in folded and pattern.search(folded)]:
            found[number] = held
    counts = Counter(word for held in found.values() for word in held)
    weights = {word: math.log(1 + total / count) for word, count in counts.items()}
    return heapq.nlargest(
        limit, found, key=lambda number: (sum(map(weights.__getitem__, found[number])), number)
    )


def _pattern(word: str) -> re.Pattern[str]:
    """A Latin word also finds those that start with it, as "meet" finds "meeting"."""
    return re.compile(("(?<![a-z0-9])" if word.isascii() else "") + re.escape(word))
