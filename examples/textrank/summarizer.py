"""TextRank: keeps the sentences that have most in common with the others, in their own order."""

import math
import re
from collections import Counter

SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")  # Each Chinese character counts as one.
DAMPING = 0.85
ROUNDS = 30


class SummarizerPlugin:
    def summarize(self, batch, ratio):
        return [summary_of(text, ratio) for text in batch]


def summary_of(text, ratio):
    sentences = list(dict.fromkeys(filter(None, map(str.strip, SENTENCE_END.split(text)))))
    ranks = rank([set(WORD.findall(sentence.lower())) for sentence in sentences])
    room, kept = ratio * sum(map(len, sentences)), []
    for index in sorted(range(len(sentences)), key=lambda index: -ranks[index]):
        if kept and room < len(sentences[index]) / 2:
            break
        kept.append(index)
        room -= len(sentences[index])
    return [sentences[index] for index in sorted(kept)]


def rank(sentences):
    """PageRank over the words that sentences share. A rare word weighs more, so no stop list is needed."""
    counts = Counter(word for words in sentences for word in words)
    weight = {word: math.log(len(sentences) / count) for word, count in counts.items()}
    links = [
        {
            index: sum(map(weight.get, shared)) / math.log(1 + len(ours) + len(theirs))
            for index, theirs in enumerate(sentences)
            if theirs is not ours and (shared := ours & theirs)
        }
        for ours in sentences
    ]
    totals = [sum(own.values()) or 1 for own in links]
    ranks = [1.0] * len(sentences)
    for _ in range(ROUNDS):
        ranks = [
            1 - DAMPING + DAMPING * sum(ranks[other] * link / totals[other] for other, link in own.items())
            for own in links
        ]
    return ranks
