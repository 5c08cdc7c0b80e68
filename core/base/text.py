"""Small operations on text."""

import hashlib
from collections.abc import Iterable

_CURLY_QUOTES = frozenset("“”‘’„＂＇「」`")
_HALF_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0x3000: 0x20, ord("。"): ord(".")}


def half_width(text: str) -> str:
    """With ASCII in the place of its wide forms, which Chinese keyboards type. NFKC would make 10² 102."""
    return text if text.isascii() else text.translate(_HALF_WIDTH)


def fix_surrogates(text: str) -> str:
    """Replace halves of surrogate pairs, which can be neither stored nor sent."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def shorten(text: str, limit: int) -> str:
    """Keep the start and the end of a long text, and say how much is missing between them."""
    if len(text) <= limit:
        return text
    tail = limit // 4
    head = limit - tail
    return f"{text[:head]}\n[... {len(text) - limit} characters truncated ...]\n{text[len(text) - tail :]}"


def suggestion(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence, with a leading space, that names the nearest known name; empty when none is near."""
    from difflib import get_close_matches

    return "".join(f' Did you mean "{near}"?' for near in get_close_matches(name, list(known), 1, cutoff))


def trim(text: str) -> str:
    """Without white space at either end, but for the indent of a drawing or of code in several lines."""
    bare = text.strip()
    indent = text[: len(text) - len(text.lstrip())].rpartition("\n")[2] if "\n" in bare else ""
    return indent + bare if len(indent) > 1 else bare


def unquoted(text: str) -> str:
    """Without the quotes that a word processor, a Chinese keyboard or Markdown puts round a value."""
    bare = text.strip()
    is_quoted = len(bare) > 1 and bare[0] in _CURLY_QUOTES and bare[-1] in _CURLY_QUOTES
    return bare[1:-1] if is_quoted and _CURLY_QUOTES.isdisjoint(bare[1:-1]) else text


def digest(text: str, length: int = 16) -> str:
    """The start of its SHA-256, as a name for a file or a mark in a name."""
    return hashlib.sha256(text.encode()).hexdigest()[:length]
