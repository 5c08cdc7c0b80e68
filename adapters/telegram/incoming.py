"""Telegram's messages as Roost's."""

from collections.abc import Iterator

import telegram
from telegram import MessageEntity

from core.adapter import media_class
from core.adapter.incoming import as_event
from core.adapter.recent import Recent
from core.chat import (
    At,
    BaseMessageElement,
    Group,
    Image,
    Message,
    MessageChain,
    Occurrence,
    Record,
    Reply,
    Session,
    Sticker,
    Text,
    User,
    Video,
)


class Incoming:
    def __init__(self, adapter: str, me: telegram.User) -> None:
        self._adapter = adapter
        self._me = me
        self._handle = f"@{me.username}".lower()
        self._ids = Recent[str, str]()
        """By `@username`, which the Bot API cannot look up."""

    def message(self, message: telegram.Message, *, is_edit: bool = False) -> Message | None:
        """None for a service message, or a command that is addressed to another bot."""
        sender = _sender(message)
        if sender is None or not (is_edit or _addressee(message) in (None, self._handle)):
            return None
        if username := sender.extra.get("username"):
            self._ids[f"@{username}".lower()] = sender.user_id
        words, names_me = self._words(message)
        chain = MessageChain([*words, *self._attachments(message)])
        if chain.is_empty() and not names_me:
            return None
        if chain.is_empty():
            chain.at(self._me.id, self._me.first_name)
        if origin := message.forward_origin:  # Somebody else's words, and so no command either.
            chain[:0] = [Text(f"[Forwarded from {_author(origin)}] ")]
        if quoted := _replied_to(message):
            chain[:0] = [self._quotation(quoted, message.quote)]
        session, group = self._place(message.chat, topic_of(message))
        return Message(
            message_id=str(message.message_id),
            self_id=str(self._me.id),
            chain=chain,
            timestamp=int(((is_edit and message.edit_date) or message.date).timestamp()),
            sender=sender,
            session=session,
            group=group,
            is_mentioned=group is None or names_me or bool(quoted and quoted.from_user == self._me),
            raw_message=message,
            extra={"album": message.media_group_id} if message.media_group_id else None,
        )

    def event(
        self,
        occurrence: Occurrence,
        chat: telegram.Chat,
        topic: str,
        message_id: str,
        sender: User,
        time: float,
        raw: object,
    ) -> Message:
        place = self._place(chat, topic)
        message = Message(message_id, str(self._me.id), MessageChain(), int(time), sender, *place)
        message.raw_message = raw
        return as_event(message, occurrence)

    def _place(self, chat: telegram.Chat, topic: str) -> tuple[Session, Group | None]:
        is_private, place = chat.type == "private", f"{chat.id}/{topic}" if topic else str(chat.id)
        session = Session(self._adapter, "dm" if is_private else "gm", place, chat.effective_name)
        return session, None if is_private else Group(str(chat.id), chat.title)

    def _words(self, message: telegram.Message) -> tuple[list[BaseMessageElement], bool]:
        """The text without the bot's name, and whether that was in it."""
        units = (message.text or message.caption or "").encode("utf-16-le")

        def cut(start: int, end: int) -> str:
            return units[2 * start : 2 * end].decode("utf-16-le", "replace")

        elements: list[BaseMessageElement] = []
        text, done, names_me = "", 0, False
        known_ids = self._ids if cut(0, 1) == "/" else {}  # A command may take a user as an argument.
        for entity in message.entities or message.caption_entities:
            start, end = entity.offset, entity.offset + entity.length
            if start < done:
                continue
            before, covered = cut(done, start), cut(start, end)
            if entity.type == entity.BOT_COMMAND and covered.lower().endswith(self._handle):
                text, names_me = text + before + covered[: -len(self._handle)], True
            elif self._is_my_name(entity, covered):
                text, names_me = text + before, True
                end += cut(end, end + 1) == " "
            elif entity.type == entity.TEXT_MENTION and entity.user:
                elements += [Text(text + before), At(entity.user.id, covered)]
                text = ""
            elif entity.type == entity.MENTION and (user_id := known_ids.get(covered.lower())):
                elements += [Text(text + before), At(user_id, covered[1:])]
                text = ""
            elif entity.type == entity.TEXT_LINK:
                text += f"{before}[{covered}]({entity.url})"
            else:
                continue
            done = end
        elements.append(Text((text + cut(done, len(units))).rstrip()))
        return [element for element in elements if element.repr], names_me

    def _is_my_name(self, entity: MessageEntity, covered: str) -> bool:
        return entity.user == self._me or (entity.type == entity.MENTION and covered.lower() == self._handle)

    def _quotation(self, quoted: telegram.Message, excerpt: telegram.TextQuote | None) -> Reply:
        text = excerpt.text if excerpt else quoted.text or quoted.caption or ""
        chain = MessageChain([*([Text(text)] if text else []), *self._attachments(quoted)])
        reply = Reply(quoted.message_id, text or None, chain)
        if author := _sender(quoted):
            reply.sender_id, reply.sender_name = author.user_id, author.nickname
        return reply

    def _attachments(self, message: telegram.Message) -> Iterator[BaseMessageElement]:
        if message.photo:
            largest = max(message.photo, key=lambda photo: photo.width)
            yield Image.on_platform(self._adapter, largest.file_id, size=largest.file_size, mime="image/jpeg")
        elif sticker := message.sticker:
            still = sticker.thumbnail if sticker.is_animated or sticker.is_video else None
            element = Sticker.on_platform(self._adapter, (still or sticker).file_id, mime="image/webp")
            element.sticker_id, element.caption = sticker.file_id, sticker.emoji
            yield element
        elif video := message.video or message.animation or message.video_note:
            yield Video.on_platform(self._adapter, video.file_id, size=video.file_size, mime="video/mp4")
        elif voice := message.voice:
            yield Record.on_platform(self._adapter, voice.file_id, size=voice.file_size, mime=voice.mime_type)
        elif file := message.document or message.audio:
            yield media_class(file.mime_type).on_platform(
                self._adapter, file.file_id, name=file.file_name, size=file.file_size, mime=file.mime_type
            )
        elif place := message.location:
            yield Text(f"[Location {place.latitude}, {place.longitude}]")
        elif contact := message.contact:
            yield Text(f"[Contact {contact.first_name}, {contact.phone_number}]")
        elif poll := message.poll:
            yield Text(f"[Poll {poll.question}: {' / '.join(option.text for option in poll.options)}]")


def topic_of(message: telegram.Message) -> str:
    # Outside topics, `message_thread_id` only links a chain of replies.
    return str(message.message_thread_id) if message.is_topic_message else ""


def sender_of(who: telegram.User | telegram.Chat) -> User:
    if isinstance(who, telegram.Chat):
        return User(str(who.id), who.title)
    return User(str(who.id), who.full_name, {"username": who.username}, who.is_bot)


def _sender(message: telegram.Message) -> User | None:
    # For an anonymous admin, or someone who writes as a channel, `from_user` is one of Telegram's own bots.
    if not (who := message.sender_chat or message.from_user):
        return None
    sender = sender_of(who)
    if message.sender_chat == message.chat:
        sender.extra["role"] = "admin"
    return sender


def _author(origin: telegram.MessageOrigin) -> str | None:
    match origin:
        case telegram.MessageOriginUser(sender_user=user):
            return user.full_name
        case telegram.MessageOriginHiddenUser(sender_user_name=name):
            return name
        case telegram.MessageOriginChat(sender_chat=chat) | telegram.MessageOriginChannel(chat=chat):
            return chat.effective_name
    return "elsewhere"


def _addressee(message: telegram.Message) -> str | None:
    """The `@name` in a command that opens the message."""
    for entity in (message.entities or message.caption_entities)[:1]:
        if entity.type == entity.BOT_COMMAND and entity.offset == 0:
            command = (message.text or message.caption or "")[: entity.length]
            return command[command.index("@") :].lower() if "@" in command else None
    return None


def _replied_to(message: telegram.Message) -> telegram.Message | None:
    """Telegram links each message of a topic to the one that opened it, which is no reply."""
    quoted = message.reply_to_message
    if quoted is None or quoted.forum_topic_created:
        return None
    return None if message.is_topic_message and quoted.message_id == message.message_thread_id else quoted
