"""Feishu has its own set of reactions. Plugins get those that look like an emoji as that character."""

import re

from core.adapter import RefusedError

# fmt: off
_CHARACTERS = {
    "THUMBSUP": "👍", "ThumbsDown": "👎", "OK": "👌", "THANKS": "🙏", "MUSCLE": "💪", "APPLAUSE": "👏",
    "SMILE": "🙂", "LAUGH": "😄", "LOL": "😂", "LOVE": "😍", "THINKING": "🤔", "CRY": "😢", "SOB": "😭",
    "ANGRY": "😠", "HEART": "❤️", "HEARTBROKEN": "💔", "ROSE": "🌹", "PARTY": "🎉", "Fire": "🔥",
    "CheckMark": "✅", "CrossMark": "❌", "Hundred": "💯", "Trophy": "🏆", "GLANCE": "👀", "WAVE": "👋",
}
# fmt: on
_NAMES = {character[0]: name for name, character in _CHARACTERS.items()}


def character_of(name: str) -> str:
    return _CHARACTERS.get(name, f":{name}:")


def name_of(emoji: str) -> str:
    if re.fullmatch(r":\w+:", emoji):
        return emoji[1:-1]
    if name := _NAMES.get(re.sub("[🏻🏼🏽🏾🏿\ufe0f]", "", emoji)):
        return name
    raise RefusedError(f'Feishu has no reaction "{emoji}". Give a common emoji, or a name such as ":DONE:".')
