"""The webhook's entries as messages."""

import re
from collections.abc import Iterator

from core.adapter import Json, media_class
from core.adapter.incoming import as_event
from core.adapter.recent import Recent
from core.chat import At, BaseMessageElement, Group, Message, MessageChain, Occurrence, Reply, Text, User


class Incoming:
    def __init__(self, name: str) -> None:
        self._name = name
        self._reactions: Recent[tuple[str, str], str] = Recent()
        """WhatsApp does not say which emoji was taken back. A user has one on a message at most."""

    def read(self, item: Json, contacts: list[Json], self_id: str) -> Iterator[Message]:
        kind, context, group_id = item["type"], item.get("context") or {}, item.get("group_id")
        base = Message(
            item["id"],
            self_id,
            MessageChain(),
            int(item["timestamp"]),
            _sender(item, contacts),
            group=Group(group_id) if group_id else None,
            raw_message=item,
        )
        if kind == "reaction":
            target, emoji = item[kind]["message_id"], item[kind].get("emoji", "")
            before = self._reactions.get((target, base.sender.user_id), "")
            self._reactions[target, base.sender.user_id] = emoji
            if not emoji or before not in ("", emoji):
                yield as_event(
                    base, Occurrence("reaction", f"{item['id']} removed", before, removed=True), target
                )
            if emoji:
                yield as_event(base, Occurrence("reaction", item["id"], emoji), target)
        elif kind == "interactive" and item[kind]["type"] in ("button_reply", "list_reply"):
            base.extra = {"reply_handle": item["id"]}  # A press opens the window, as a message does.
            choice = item[kind][item[kind]["type"]]["id"]
            yield as_event(base, Occurrence("button", item["id"], choice), context.get("id", ""))
        elif kind == "edit":
            base.chain = MessageChain(self._content(item[kind]["message"], self_id))
            yield as_event(base, Occurrence("message_edited", item["id"]), item[kind]["original_message_id"])
        elif kind == "revoke":
            yield as_event(base, Occurrence("message_deleted", item["id"]), item[kind]["original_message_id"])
        elif kind not in ("system", "request_welcome"):
            quoted = [Reply(context["id"], sender_id=context.get("from"))] if context.get("id") else []
            base.chain = MessageChain([*quoted, *self._content(item, self_id)])
            is_named = any(isinstance(element, At) for element in base.chain)
            base.is_mentioned = not group_id or is_named or context.get("from") == self_id
            yield base

    def _content(self, item: Json, self_id: str) -> Iterator[BaseMessageElement]:
        kind = item["type"]
        part = item.get(kind) or {}
        if kind == "text":
            yield from _text(part["body"], self_id)
        elif kind in ("image", "video", "audio", "document", "sticker"):
            mime = part.get("mime_type", "").partition(";")[0] or None
            element = media_class(mime, is_voice=kind == "audio")
            yield from _text(part.get("caption") or "", self_id)
            yield element.on_platform(self._name, part["id"], name=part.get("filename"), mime=mime)
        elif kind == "location":
            place = (part.get(key) for key in ("name", "address", "latitude", "longitude"))
            yield Text(f"[Location {', '.join(str(each) for each in place if each is not None)}]")
        elif kind == "contacts":
            for card in part:
                phones = (phone.get("phone", "") for phone in card.get("phones") or ())
                yield Text(f"[Contact {', '.join([card['name']['formatted_name'], *phones])}]")
        elif kind == "button":  # Of a template that another program has sent.
            yield Text(part["text"])
        else:
            yield Text(f"[A message that cannot be read here: {part.get('type') or kind}]")


def _sender(item: Json, contacts: list[Json]) -> User:
    """By phone number. Someone who hides theirs has an id such as "US.123"."""
    user_id = item.get("from") or item["from_user_id"]
    contact = next((each for each in contacts if user_id in (each.get("wa_id"), each.get("user_id"))), {})
    return User(user_id, (contact.get("profile") or {}).get("name"))


def _text(text: str, self_id: str) -> Iterator[BaseMessageElement]:
    """The API marks no mentions. They are in the text, as "@" and a number."""
    for index, part in enumerate(re.split(rf"@\+?{self_id}(?!\d)", text)):
        if index:
            yield At(self_id)
        if part:
            yield Text(part)
