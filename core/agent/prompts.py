"""The prompt of a turn: its sections before the `llm_request` hook, and its messages after."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import lru_cache, partial
from typing import Any

from core.agent.conversation import Conversation
from core.agent.fitting import BYTES_PER_TOKEN
from core.agent.loop import Agent
from core.agent.replies import Replies
from core.base.clock import Clock
from core.base.text import shorten
from core.bus import Bus
from core.chat import BatchEvent, Image, Message, TagSet
from core.config import ChatSettings, Config
from core.llm import DYNAMIC_PROMPT_NAMES, LLMRequest, Prompt
from core.llm.message import Messages
from core.llm.request import join_prompts, section_texts
from core.runtime.registry import Registry
from core.store.turns import Turns
from core.tools import Toolbox

TAG_INSTRUCTIONS = """\
You may write your reply as tags. Each <msg> is sent as one chat message, and <msg/> alone sends nothing:
<msg><text>first message</text></msg><msg><text>second message</text></msg>
"""
POST_CHARS = 1000
RECENT_SECONDS = 300
"""A message that is older when the model reads it is shown with its time."""
GROUP_NOTE = "Each message starts with its sender. Do not start your own that way."


@dataclass(eq=False, repr=False)
class Prompts:
    _config: Callable[[], Config]
    _clock: Clock
    _turns: Turns
    _registry: Registry
    _bus: Bus
    _toolbox: Toolbox
    _agent: Agent
    _replies: Replies

    async def build(
        self, event: BatchEvent, messages: Messages, posts: Sequence[Message]
    ) -> Conversation | None:
        """Fires `llm_request`, and returns None if a handler stops it.

        `messages` are the turn's so far, and `posts` what plugins have sent to the chat since the last one.
        """
        config, now, sid = self._config(), self._clock.now(), event.sid
        settings, model = config.for_chat(sid), self._agent.model_for(event).model
        small, hold_bytes = model.small, model.context_size * BYTES_PER_TOKEN // 2 if model.caches else 0
        history = await self._turns.messages(sid, settings.history_turns, hold_bytes)
        lines, pause, time = user_prompts(event, with_ids=settings.tags), [], None
        if not small:
            zone = config.timezone
            lines = _with_posts_and_times(lines, posts, now, zone)
            pause, time = _pause_note(self._turns.latest_start(sid), now), time_note(int(now // 60), zone)
        request = LLMRequest(history, [*pause, *lines.values()], system_sections(event, settings, time))
        request.tool_set.tools = self._toolbox.offered(event, bundled=not small)
        await self._bus.emit("llm_request", event, request, tags := self._replies.new_tags(event))
        if event.is_stopped:
            return None
        self._toolbox.withhold(event, request.tool_set)
        if explains_tags := self._replies.add_plugins_tags(tags) or settings.tags:
            describe_tags(request, tags)
        system, text = system_and_input(request)
        may_stream = event.streaming and not explains_tags and self._registry.live.allows_streaming
        conversation = Conversation(
            request, messages, settings.max_steps, system, text, tags, explains_tags, may_stream
        )
        if messages:
            conversation.steps = sum(message["role"] == "assistant" for message in messages)
        else:
            messages.append(user_message(event.messages, request))
        if len(lines) > 1 and len(lines) > len(askers := set(event.askers)):
            context = {message: prompt for message, prompt in lines.items() if message not in askers}
            conversation.drop_context = partial(_drop_context, conversation, event, context)
        if hold_bytes:
            conversation.on_new_tools = partial(self._move_on, event.sid, request, settings.history_turns)
        return conversation

    def _move_on(self, sid: str, request: LLMRequest, turns: int) -> None:
        """Drop the old turns that were kept only for the prompt cache, since new tools invalidate that."""
        left = [message for turn in self._turns.cache.move_on(sid, turns) for message in turn.messages()]
        if left and (history := request.message_dicts())[: len(left)] == left:  # A hook may have changed it.
            request.messages = history[len(left) :]

    def build_without_model(self, event: BatchEvent) -> Conversation:
        request = LLMRequest(user_prompt=user_prompts(event, with_ids=False).values())
        return Conversation(
            request, [user_message(event.messages, request)], tags=self._replies.new_tags(event)
        )


@lru_cache(maxsize=1)
def time_note(minute: int, zone: tzinfo | None) -> str:
    """For this minute since the epoch."""
    return f"[It is {datetime.fromtimestamp(minute * 60, UTC).astimezone(zone):%A %Y-%m-%d %H:%M %z}.]"


def system_sections(event: BatchEvent, settings: ChatSettings, now: str | None) -> dict[str, str]:
    """The texts of those that Roost fills, in the order of `SECTION_NAMES`. Without `now`, it fills fewer."""
    texts = {"persona": settings.persona, "attention": settings.prompt}
    if now:
        session, platform = event.session, event.adapter.platform
        title = f' "{_one_line(session.session_title)}"' if session.session_title else ""
        if session.is_group:
            texts["chat_env"] = f"[Group chat{title} on {platform}. Your id is {event.self_id}. {GROUP_NOTE}]"
        else:
            texts["chat_env"] = f"[Private chat with{title or ' a user'} on {platform}.]"
        texts["time"] = now
    return texts


def user_prompts(event: BatchEvent, *, with_ids: bool) -> dict[Message, Prompt]:
    labelled = with_ids or event.session.is_group
    return {
        each: Prompt(f"{_label(each) if labelled else ''}{each.message_str or ''}", "message", "system")
        for each in event.messages
    }


def describe_tags(request: LLMRequest, tags: TagSet) -> None:
    text = TAG_INSTRUCTIONS
    for heading, found in (("Inside a <msg>", tags.get_all()), ("Outside any <msg>", tags.get_all_root())):
        if found:
            text += f"{heading}:\n" + "".join(f"- <{tag.name}>: {tag.description}\n" for tag in found)
    section = request.section("format")
    section.content = f"{text}{section.content}"


def user_message(messages: Iterable[Message], request: LLMRequest) -> dict[str, Any]:
    """The turn's input as the history keeps it."""
    kept = join_prompts([prompt for prompt in request.user_prompt if prompt.persist])
    message: dict[str, Any] = {"role": "user", "content": kept or "[no text]"}
    if images := [image.path for each in messages for image in each.chain.find_all(Image) if image.path]:
        message["images"] = images
    return message


def system_and_input(request: LLMRequest) -> tuple[str, str]:
    """The system prompt, and the turn's input as the model gets it: after the sections that keep changing."""
    stable = changing = ""
    for name, text in section_texts(request):
        if name in DYNAMIC_PROMPT_NAMES:
            changing += text
        else:
            stable += text
    for prompt in request.user_prompt:
        changing += prompt.to_string() if prompt.content else ""
    return stable.strip(), changing.strip()


def _with_posts_and_times(
    lines: dict[Message, Prompt], posts: Sequence[Message], now: float, zone: tzinfo | None
) -> dict[Message, Prompt]:
    for post in posts:
        text = shorten(post.chain.render(), POST_CHARS)
        lines[post] = Prompt(f"[You sent this to the chat: {text}]", "message", "system")
    for message, prompt in lines.items():
        if 0 < message.timestamp < now - RECENT_SECONDS:
            moment = datetime.fromtimestamp(message.timestamp, UTC).astimezone(zone)
            prompt.content = f"[{moment:%a %H:%M}] {prompt.content}"
    if not posts:
        return lines
    return dict(sorted(lines.items(), key=lambda pair: (pair[0].timestamp, pair[0] not in posts)))


def _pause_note(last_turn: float | None, now: float) -> list[Prompt]:
    """It stays in the history, whose turns have no times of their own."""
    if not last_turn or (hours := round((now - last_turn) / 3600)) < 1:
        return []
    span = f"{hours} h" if hours < 48 else f"{round(hours / 24)} days"
    return [Prompt(f"[About {span} since the last exchange.]", "pause", "system")]


def _drop_context(
    conversation: Conversation, event: BatchEvent, context: dict[Message, Prompt], tokens: int
) -> bool:
    size, request = sum(len(prompt.content.encode()) for prompt in context.values()), conversation.request
    dropped = set()
    while context and (size > tokens * BYTES_PER_TOKEN or not tokens):
        dropped.add(prompt := context.pop(next(iter(context))))
        size -= len(prompt.content.encode())
    if dropped:
        request.user_prompt = [prompt for prompt in request.user_prompt if prompt not in dropped]
        conversation.messages[0] = user_message([*context, *event.askers], request)
        conversation.input = system_and_input(request)[1]
    return bool(dropped)


def _label(message: Message) -> str:
    sender = message.sender
    return f"{_one_line(sender.nickname or 'user')} (id {sender.user_id}, message {message.message_id}): "


def _one_line(name: str) -> str:
    return " ".join(str(name).split())[:64]
