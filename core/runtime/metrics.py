"""Counts since the start. `core.web` shows them to Prometheus."""

from bisect import bisect_left
from collections import defaultdict

from core.llm.client import CallRecord

TURN_BUCKETS = (0.01, 0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, float("inf"))


class Metrics:
    def __init__(self) -> None:
        self.messages: dict[str, int] = defaultdict(int)
        self.turns: dict[str, int] = defaultdict(int)
        self.sends: dict[str, int] = defaultdict(int)
        self.model_calls: dict[str, int] = defaultdict(int)
        self.model_failures: dict[str, int] = defaultdict(int)
        self.input_tokens: dict[str, int] = defaultdict(int)
        self.output_tokens: dict[str, int] = defaultdict(int)
        self.turn_buckets = [0] * len(TURN_BUCKETS)
        self.turn_seconds = 0.0

    def count_turn(self, outcome: str, seconds: float) -> None:
        self.turns[outcome] += 1
        self.turn_buckets[bisect_left(TURN_BUCKETS, seconds)] += 1
        self.turn_seconds += seconds

    def count_call(self, call: CallRecord) -> None:
        self.model_calls[call.model] += 1
        self.model_failures[call.model] += call.error is not None
        self.input_tokens[call.model] += call.input_tokens or 0
        self.output_tokens[call.model] += call.output_tokens or 0
