"""AstrBot's conversations as chats' histories and transcripts."""

from __future__ import annotations

import json
import re
from collections import Counter
from typing import Any

from core.agent.fitting import repaired
from core.base.fastjson import Json
from core.base.text import fix_surrogates
from core.chat import Message, MessageChain, Session, Text, User
from core.formats.astrbot.importer.folder import Conversation, DataFolder
from core.formats.astrbot.importer.platforms import Platforms
from core.formats.migration.base import Migration
from core.formats.migration.tables import table, tables
from core.llm.message import Messages
from core.store import PastTurn

PLACEHOLDERS = {"image_url": "[Image]", "audio_url": "[Voice]", "input_audio": "[Voice]"}
SPEAKER = re.compile(r"(?:<system_reminder>|^\s*\[)User ID: ([^,\s]+), Nickname: ([^\n<\]]*)(?:\]\n)?")


def current_conversations(source: DataFolder) -> dict[str, Conversation]:
    """By chat. Where none was ever selected, the latest is taken."""
    found = {}
    for each in source.conversations:
        if table(source.preferences, "umo", each.origin).get("sel_conv_id", each.id) == each.id:
            found[each.origin] = each
    return found


def plan_history(source: DataFolder, platforms: Platforms, migration: Migration) -> None:
    """A chat's other conversations join its transcript, but not what the model is sent."""
    current, unplaced, ended = current_conversations(source), Counter[str](), 0
    for each in source.conversations:
        with migration.part(f"a conversation of {each.origin}"):
            saved = json.loads(each.content or "null") or []
            if not isinstance(saved, list):
                raise ValueError("it is not a list of messages")
            if not (turns := _turns(tables(saved))):
                continue
            if (chat := platforms.chat(each.origin) or _discord_chat(each, turns, platforms)) is None:
                unplaced[each.origin.partition(":")[0]] += 1
                continue
            is_current = current.get(each.origin) is each
            ended += not is_current
            migration.history.setdefault(chat.sid, []).extend(
                [_past_turn(turn, speaker, each, chat, is_current) for speaker, turn in turns]
            )
    for name, count in unplaced.items():
        why = "AstrBot did not note whose they are" if name in platforms else "it was not carried over"
        migration.left_out.append(f"the conversations on the platform {name} ({count}): {why}")
    if ended:
        migration.left_out.append(
            f"earlier conversations ({ended}): they are in the transcript, but not sent to the model"
        )


def _discord_chat(
    conversation: Conversation, turns: list[tuple[User | None, Messages]], platforms: Platforms
) -> Session | None:
    platform = platforms.of(conversation.origin)
    user = next((speaker for speaker, _ in turns if speaker), None)
    is_private = ":FriendMessage:" in conversation.origin
    return Session(platform.name, "dm", user.user_id) if platform and user and is_private else None


def _turns(saved: list[Json]) -> list[tuple[User | None, Messages]]:
    """Each starts with a user's message, and has its speaker if AstrBot noted that."""
    turns: list[tuple[User | None, Messages]] = []
    for message in saved:
        role, text = message.get("role"), _text(message.get("content"))
        if message.get("_no_save"):
            continue
        if role == "user":
            speaker = None
            if found := [*SPEAKER.finditer(text)]:
                speaker = User(found[-1][1], found[-1][2])
                text = text[found[0].end() :] if found[0][0].endswith("]\n") else text
            turns.append((speaker, [{"role": role, "content": _without(text, "system_reminder") or "…"}]))
        elif role == "assistant" and turns:
            calls = [call for each in tables(message.get("tool_calls")) if (call := _call(each))]
            answer = {"role": role, "content": _without(text, "think") or None}
            turns[-1][1].append(answer | ({"tool_calls": calls} if calls else {}))
        elif role == "tool" and turns:
            turns[-1][1].append({"role": role, "tool_call_id": message.get("tool_call_id"), "content": text})
    return [(speaker, repaired(messages)) for speaker, messages in turns]


def _text(content: Any) -> str:
    if isinstance(content, list):
        parts = (
            part.get("text") if part.get("type") == "text" else PLACEHOLDERS.get(str(part.get("type")))
            for part in tables(content)
        )
        content = "\n".join(str(part) for part in parts if part)
    return fix_surrogates(content) if isinstance(content, str) else ""


def _without(text: str, tag: str) -> str:
    first, *rest = text.split(f"<{tag}>")
    after = (part.partition(f"</{tag}>") for part in rest)
    return (first + "".join(tail if end else f"<{tag}>{head}" for head, end, tail in after)).strip()


def _call(call: Json) -> Json | None:
    function = table(call, "function")
    if not (isinstance(call.get("id"), str) and call["id"] and function.get("name")):
        return None
    try:
        arguments = function.get("arguments")
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        arguments = {}
    text = fix_surrogates(json.dumps(table(arguments), ensure_ascii=False))
    return {
        "id": call["id"],
        "type": "function",
        "function": {"name": str(function["name"]), "arguments": text},
    }


def _past_turn(
    messages: Messages, speaker: User | None, conversation: Conversation, chat: Session, is_current: bool
) -> PastTurn:
    """AstrBot keeps no time for a message, so each gets that of its conversation's last."""
    owner = conversation.origin.split(":", 2)[2].rpartition("_")[0] if chat.is_group else chat.session_id
    senders = {"user": speaker or User(owner or "unknown"), "assistant": User("bot", is_bot=True)}
    time = conversation.updated
    transcript = [
        Message("", "bot", MessageChain([Text(each["content"])]), int(time), senders[each["role"]], chat)
        for each in messages
        if each["role"] in senders and each["content"]
    ]
    if speaker and chat.is_group:
        messages[0]["content"] = f"{speaker.nickname} ({speaker.user_id}): {messages[0]['content']}"
    return PastTurn(time, messages if is_current else [], transcript)
