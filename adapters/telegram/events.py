"""What one update tells: a message, or events."""

from __future__ import annotations

import time
from collections.abc import Iterator

import telegram

from adapters.telegram.actions import is_present
from adapters.telegram.incoming import Incoming, sender_of, topic_of
from core.adapter.incoming import as_event
from core.adapter.recent import Recent
from core.chat import Media, Message, Occurrence

SAME_CHANGE_SECONDS = 60


class Events:
    """It outlasts connections, because it remembers what Telegram does not repeat."""

    def __init__(self) -> None:
        self._topics = Recent[tuple[str, int], str]()
        """A reaction does not say which topic its message is in."""
        self._contents = Recent[tuple[int, int], int]()
        self._presence = Recent[tuple[int, int], tuple[bool, float]]()

    def note_topic(self, chat: str, message_id: int, topic: str) -> None:
        if topic:
            self._topics[chat, message_id] = topic

    def read(self, update: telegram.Update, incoming: Incoming) -> Iterator[Message]:
        key = f"update-{update.update_id}"
        if raw := update.message:
            self.note_topic(str(raw.chat.id), raw.message_id, topic_of(raw))
            for user in (*raw.new_chat_members, *filter(None, [raw.left_chat_member])):
                yield from self._member(incoming, key, raw, user, is_in=not raw.left_chat_member)
            if message := incoming.message(raw):
                self._note_content(raw, message)
                yield message
        elif raw := update.edited_message:
            if (message := incoming.message(raw, is_edit=True)) and self._note_content(raw, message):
                yield as_event(message, Occurrence("message_edited", key))
        elif change := update.chat_member:
            if (is_in := is_present(change.new_chat_member)) != is_present(change.old_chat_member):
                yield from self._member(incoming, key, change, change.new_chat_member.user, is_in=is_in)
        elif reaction := update.message_reaction:
            yield from self._reactions(incoming, key, reaction)
        elif press := update.callback_query:
            yield from self._press(incoming, press)

    def _note_content(self, raw: telegram.Message, message: Message) -> bool:
        """Returns whether it has changed. Telegram also calls a reaction or a moved location an edit."""
        files = [element.size for element in message.chain if isinstance(element, Media)]
        links = [entity.url for entity in raw.entities or raw.caption_entities]
        place, content = (raw.chat.id, raw.message_id), hash((raw.text, raw.caption, *files, *links))
        known, self._contents[place] = self._contents.get(place), content
        return known != content

    def _member(
        self,
        incoming: Incoming,
        key: str,
        source: telegram.Message | telegram.ChatMemberUpdated,
        user: telegram.User,
        *,
        is_in: bool,
    ) -> Iterator[Message]:
        """A large group may have no service messages, and only an admin gets `chat_member`. Many get both."""
        now = source.date.timestamp()
        was_in, then = self._presence.get((source.chat.id, user.id), (None, 0))
        self._presence[source.chat.id, user.id] = is_in, now
        if was_in != is_in or abs(now - then) > SAME_CHANGE_SECONDS:
            occurrence = Occurrence("member_joined" if is_in else "member_left", f"{key}-{user.id}")
            yield incoming.event(occurrence, source.chat, "", "", sender_of(user), now, source)

    def _reactions(
        self, incoming: Incoming, key: str, change: telegram.MessageReactionUpdated
    ) -> Iterator[Message]:
        if not (actor := change.user or change.actor_chat):
            return
        old, new = _emoji(change.old_reaction), _emoji(change.new_reaction)
        topic = self._topics.get((str(change.chat.id), change.message_id), "")
        for emoji in [*sorted(old - new), *sorted(new - old)]:
            occurrence = Occurrence("reaction", f"{key}-{emoji}", emoji, removed=emoji in old)
            where = change.chat, topic, str(change.message_id)
            yield incoming.event(occurrence, *where, sender_of(actor), change.date.timestamp(), change)

    def _press(self, incoming: Incoming, press: telegram.CallbackQuery) -> Iterator[Message]:
        if not (press.data and (under := press.message)):
            return
        topic = self._topics.get((str(under.chat.id), under.message_id), "")
        if isinstance(under, telegram.Message):
            topic, keys = topic_of(under), under.reply_markup
            # A changed client can send any data.
            if keys and all(key.callback_data != press.data for row in keys.inline_keyboard for key in row):
                return
        occurrence = Occurrence("button", press.id, press.data)
        where = under.chat, topic, str(under.message_id)
        yield incoming.event(occurrence, *where, sender_of(press.from_user), time.time(), press)


def _emoji(reactions: tuple[telegram.ReactionType, ...]) -> set[str]:
    """Custom and paid reactions have none."""
    found = (each.emoji for each in reactions if isinstance(each, telegram.ReactionTypeEmoji))
    return {"❤️" if emoji == "❤" else str(emoji) for emoji in found}  # As keyboards write it.
