"""Splitting text into words. The search index stores them, so a change here needs a new format."""

import re
import unicodedata
from functools import cache

_COMMON = """a about am an and any are as at be been but by can could did do does for from had has have how i
if in into is it its me my of on or our please s should so t tell than that the their them then there these
they this to us was we were what when where which who why will with would you your"""
_COMMON_WORDS = {*_COMMON.split(), *"的了是在我你他她它们有和吗呢吧啊这那个什么怎么样不一就也都要会能请"}


@cache
def _word() -> re.Pattern[str]:
    """Thai and Lao, kana, Han and Hangul come as runs, in the first group."""
    unspaced = "\u0e01-\u0eff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0002ffff"
    return re.compile(f"([{unspaced}]+)|[^\\W_{unspaced}]+")


def fold(text: str) -> str:
    """In lower case, with one i for Turkish's two, and without the accents that are characters of their own.

    Such an accent would split its word, and the lower case of "İ" has one.
    """
    folded = unicodedata.normalize("NFKC", text).casefold()
    return re.sub("[\u0300-\u036f]", "", folded).replace("ı", "i")


def split_words(text: str, *, skip_common: bool = False) -> list[str]:
    """In lower case. A script without spaces gives each character and each pair, which finds short words."""
    found: list[str] = []
    for match in _word().finditer(fold(text)):
        if run := match[1]:
            found += [
                run[start:end] for end in range(1, len(run) + 1) for start in (end - 2, end - 1) if start >= 0
            ]
        else:
            found.append(match[0])
    return [word for word in found if word not in _COMMON_WORDS] if skip_common else found
