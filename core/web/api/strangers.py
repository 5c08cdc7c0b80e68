"""Those who wrote to the bot and were not on its allow list."""

from __future__ import annotations

from aiohttp import web

from core.base.errors import RoostError
from core.base.fastjson import Json
from core.chat import Message
from core.config.references import escaped
from core.host import Host
from core.web.reading import Body, body_of
from core.web.saving import read_tables, save
from core.web.server import SERVER


class Admission(Body):
    chat: str


async def index(host: Host, _: web.Request) -> list[Json]:
    strangers = []
    await host.store.flush()
    for entry in await host.store.browser.strangers():
        message = entry.message
        platform = host.platforms.running.get(entry.sid.partition(":")[0])
        user, group = message.sender, message.group
        ids = (user.user_id, group.group_id if group else None)
        if platform and not platform.allows(*ids) and set(ids).isdisjoint(platform.settings.deny):
            title = group.group_name if group else user.nickname
            strangers.append(
                {"chat": entry.sid, "title": title, "is_group": bool(group), "time": entry.received}
            )
    return strangers


async def admit(host: Host, request: web.Request) -> Json:
    chat = (await body_of(request, Admission)).chat
    await host.store.flush()
    found = await host.store.browser.messages(chat, limit=1) if chat else []
    name = chat.partition(":")[0]
    table = (await read_tables(host))[1].get("adapters", {}).get(name)
    if not (found and table):
        raise web.HTTPNotFound(text=f'Nobody has written from "{chat}".')
    allowed = table.get("allow", [])
    allowed = allowed if isinstance(allowed, list) else [allowed]
    if (key := _key_of(found[0].message)) not in allowed:
        await save(host, request.app[SERVER], {("adapters", name, "allow"): [*allowed, key]})
    return {}


def _key_of(message: Message) -> str:
    key = str(message.group.group_id if message.group else message.sender.user_id)
    if key == "*":
        raise RoostError('The id "*" would admit everybody. If that is meant, add it to allow yourself.')
    return str(escaped(key))  # A stranger's id must not be read as a variable.
