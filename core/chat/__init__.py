"""Messages, their elements, sessions and chat events. Part of the public plugin API."""

from core.chat.chain import MessageChain
from core.chat.codec import decode_chain, encode_chain
from core.chat.elements import (
    At,
    BaseMessageElement,
    ElementType,
    Emoji,
    Forward,
    Json,
    Notice,
    Poke,
    Reply,
    Text,
)
from core.chat.events import (
    ChatEvent,
    KiraCustomEvent,
    KiraExceptionEvent,
    KiraFinalResult,
    KiraMessageBatchEvent,
    KiraMessageEvent,
    KiraStepResult,
)
from core.chat.media import File, Image, Media, MediaError, Record, Sticker, Video
from core.chat.message import AdapterInfo, Group, KiraIMMessage, KiraIMSentResult, Session, User
from core.chat.tags import BaseTag, RootTagAction, TagSet

__all__ = [
    "AdapterInfo",
    "At",
    "BaseMessageElement",
    "BaseTag",
    "ChatEvent",
    "ElementType",
    "Emoji",
    "File",
    "Forward",
    "Group",
    "Image",
    "Json",
    "KiraCustomEvent",
    "KiraExceptionEvent",
    "KiraFinalResult",
    "KiraIMMessage",
    "KiraIMSentResult",
    "KiraMessageBatchEvent",
    "KiraMessageEvent",
    "KiraStepResult",
    "Media",
    "MediaError",
    "MessageChain",
    "Notice",
    "Poke",
    "Record",
    "Reply",
    "RootTagAction",
    "Session",
    "Sticker",
    "TagSet",
    "Text",
    "User",
    "Video",
    "decode_chain",
    "encode_chain",
]
