"""ROUGE: how much of a reference's wording a text shares, from 0 to 1. Words are not stemmed."""

import re
from collections import Counter
from itertools import pairwise
from typing import Literal

from pydantic import Field

WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")  # Each Chinese character counts as one.


class MetricPlugin:
    def evaluate(
        self,
        batch,
        variant: Literal["1", "2", "l"] = Field(
            "1", description="Count single words, pairs of words, or the longest common subsequence."
        ),
        measure: Literal["f1", "precision", "recall"] = "f1",
    ):
        return [score(hypothesis, reference, variant, measure) for hypothesis, reference in batch]


def score(hypothesis, reference, variant, measure):
    ours, theirs = WORD.findall(hypothesis.lower()), WORD.findall(reference.lower())
    if variant == "2":
        ours, theirs = list(pairwise(ours)), list(pairwise(theirs))
    shared = longest_common(ours, theirs) if variant == "l" else (Counter(ours) & Counter(theirs)).total()
    lengths = {"precision": len(ours), "recall": len(theirs), "f1": (len(ours) + len(theirs)) / 2}
    return shared / lengths[measure] if shared else 0.0


def longest_common(ours, theirs):
    row = [0] * (len(theirs) + 1)
    for word in ours:
        above, row = row, [0]
        for index, other in enumerate(theirs):
            row.append(above[index] + 1 if word == other else max(above[index + 1], row[index]))
    return row[-1]
