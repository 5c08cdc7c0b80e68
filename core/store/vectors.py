"""Nearest vectors without a numerical library: their signs pick a few, and those are compared in full."""

import heapq
import math
import struct
from operator import mul
from sqlite3 import Connection

SHORTLIST = 50


def packed(vector: list[float]) -> tuple[bytes, bytes]:
    """Its signs, and itself at length 1."""
    length = math.hypot(*vector) or 1
    signs = _signs(vector).to_bytes(len(vector) // 8 + 1)
    return signs, struct.pack(f"<{len(vector)}f", *[number / length for number in vector])


def nearest(db: Connection, scope: str, model: str, vector: list[float], limit: int) -> list[int]:
    """The ids of the passages that are most like the vector, best first."""
    wanted, layout = _signs(vector), struct.Struct(f"<{len(vector)}f")
    rows = db.execute("SELECT id, signs FROM passage_vectors WHERE scope = ? AND model = ?", (scope, model))
    distances = [((int.from_bytes(signs) ^ wanted).bit_count(), number) for number, signs in rows]
    ids = ",".join(str(number) for _, number in heapq.nsmallest(max(SHORTLIST, limit), distances))
    scored = [
        (sum(map(mul, layout.unpack(data), vector)), number)
        for number, data in db.execute(f"SELECT id, vector FROM passage_vectors WHERE id IN ({ids})")
        if len(data) == layout.size
    ]
    return [number for score, number in heapq.nlargest(limit, scored) if score > 0]


def _signs(vector: list[float]) -> int:
    return int("0" + "".join(["1" if number > 0 else "0" for number in vector]), 2)
