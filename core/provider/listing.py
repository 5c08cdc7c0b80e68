"""What a provider's list says of its models, and which of them to offer first."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PureWindowsPath

MOST_NAMED = 20

_NOT_FOR_CHAT = (
    r"(?i)embed|rerank|whisper|transcribe|moderation|realtime|dall-e|davinci|babbage|turbo-instruct"
    r"|computer-use|minilm|orpheus"
    r"|(?<![a-z])(tts|audio|live|image|imagen|sora|veo|lyria|bge|(safe)?guard)(?![a-z])"
)
_SPECIAL = r"(?i)\b(preview|exp|beta|free|batch|codex|search|research|robotics|nano|lite)\b"
_INEXPENSIVE = r"(?i)\b(mini|flash|haiku|luna|small)\b"


@dataclass
class ListedModel:
    name: str
    context_size: int | None = None
    created: float = 0
    is_chat: bool = True
    is_retiring: bool = False
    lacks_tools: bool = False
    is_loaded: bool = True
    """Until a server has loaded a model, its context size is a guess."""
    is_llama_cpp: bool = False
    """It serves one model, which answers to any name."""


def is_chat_name(name: str) -> bool:
    """Most lists do not say what a model is for. llama.cpp's names are paths, with either slash."""
    return not re.search(_NOT_FOR_CHAT, PureWindowsPath(name).name)


def first_size(*values: object) -> int | None:
    return next((value for value in values if type(value) is int and value >= 256), None)


def find(models: Iterable[ListedModel], name: str) -> ListedModel | None:
    names = (name.removeprefix("models/"), f"{name}:latest")
    return next((model for model in models if model.name in names or model.is_llama_cpp), None)


def chat_models(models: Iterable[ListedModel]) -> list[str]:
    """First is the newest inexpensive one that is meant to stay. The words only decide the order."""

    def rank(model: ListedModel) -> tuple[object, ...]:
        name = model.name
        version = re.search(r"\d+(\.\d+)?", name)
        flaws = (model.is_retiring, model.lacks_tools, bool(re.search(_SPECIAL, name)))
        return *flaws, not re.search(_INEXPENSIVE, name), -model.created, -float(version[0] if version else 0)

    return [model.name for model in sorted(models, key=rank) if model.is_chat]


def in_words(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more
