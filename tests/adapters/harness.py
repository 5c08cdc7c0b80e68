"""One adapter and its connection on a fake, under a host whose commits the test controls."""

import asyncio
import itertools
import json

from core.adapter import Activity, Answered, MenuCommand, Outgoing
from core.base.net import download
from core.chat import Action, MessageChain, Session
from core.platforms.connection import Connection

_KEYS = itertools.count()


class State(dict):
    async def get(self, key, default=None):
        return json.loads(self[key]) if key in self else default

    async def set(self, key, value):
        self[key] = json.dumps(value)

    async def delete(self, key):
        self.pop(key, None)


class Harness:
    def __init__(self, adapter_class, fake, stack) -> None:
        self.fake = fake
        self.received = []
        self.alerts = []
        self.routes = {}
        self.moves = []
        self.state = State()
        self.secrets = set()
        self.strangers = set()
        """The users whom `allows` refuses."""
        self.chats = []
        """What `recent_chats` gives."""
        self.oldest = 0
        """What `answers_from` gives."""
        self.menu = [MenuCommand("help", "List the commands")]
        self.may_commit = asyncio.Event()
        self.may_commit.set()
        self._adapter_class = adapter_class
        self.running = None
        stack.push_async_callback(self.stop)
        stack.callback(lambda: self.may_commit.set())

    async def start(self, **settings):
        """Start the adapter, in the place of one that is running."""
        await self.stop()
        self.launch(**settings)
        await self.fake.find_webhook(self.routes)
        await self.fake.until(lambda: self.connection.state != "connecting")
        return self

    def launch(self, **settings):
        """Start it without waiting. A setting of None takes one of the fake's away."""
        table = {**self.fake.settings, "send_rate_limit": 0, **settings}
        given = {key: value for key, value in table.items() if value is not None}
        self.adapter = self._adapter_class("it", self._adapter_class.Settings(**given), self)
        self.connection = Connection(self.adapter, self.alerts.append)
        self.running = asyncio.create_task(self.connection.run())
        self.running.add_done_callback(lambda _: self.fake.changed())
        return self

    async def reaches(self, state):
        await self.fake.until(lambda: self.connection.state == state)
        return self

    async def stop(self):
        if self.running:
            self.running.cancel()
            await asyncio.wait([self.running])

    async def message(self, number=1):
        await self.fake.until(lambda: len(self.received) >= number)
        return self.received[number - 1]

    async def hear(self, text=""):
        """The first message that the host was given with this text in it."""
        return await self.fake.until(
            lambda: next((m for m in self.received if text in m.chain.render()), None)
        )

    @property
    def texts(self):
        return [message.chain.plain_text for message in self.received]

    async def send(self, sid, *content, is_answer=True, key=None):
        """Gives the ids of its parts. It answers the chat's newest message, where there is a reply window."""
        session, answers = Session.parse(sid), self.newest(sid)
        return [
            await self.connection.send(Outgoing(session, part, key or str(next(_KEYS)), is_answer, answers))
            for part in self.adapter.split(MessageChain.of(*content))
        ]

    async def deliver(self, chat, *content, is_answer=False):
        """Send as a plugin does, to a chat such as "dm:1"."""
        return await self.send(f"it:{chat}", *content, is_answer=is_answer)

    def newest(self, sid):
        here = [m for m in self.received if self.adapter.has_reply_window and m.session_on("it").sid == sid]
        return next(filter(None, map(Answered.of, reversed(here))), None)

    async def event(self, kind, number=1):
        """The report of the first event of this kind from the user, or of a later one."""

        def found():
            events = [m for m in self.received if m.occurrence and m.occurrence.kind == kind]
            return [m for m in events if m.sender.user_id != m.self_id][number - 1 :]

        return (await self.fake.until(found))[0]

    async def act(self, sid, kind, **fields):
        await self.connection.act(Session.parse(sid), Action(kind, **fields), f"action-{next(_KEYS)}")

    def show(self, sid, kind, text=""):
        self.adapter.observe(Session.parse(sid), Activity(kind, text))

    # What follows is the AdapterHost.

    def receive(self, message):
        self.received.append(message)
        self.fake.changed()
        return asyncio.ensure_future(self.may_commit.wait())

    async def recent_chats(self):
        return self.chats

    def answers_from(self, session):
        return self.oldest

    def add_secret(self, value, *, replaces=""):
        self.secrets = self.secrets - {replaces} | {value}

    def allows(self, user_id, group_id=None):
        return user_id not in self.strangers

    def is_stopping(self):
        return False

    def may_send(self):
        return True

    def may_claim(self, user_id):
        return False

    async def chat_moved(self, old, new):
        self.moves.append((old.sid, new.sid))
        self.fake.changed()

    def connected(self):
        self.connection.connected()
        self.fake.changed()

    def disconnected(self, reason, *, alert=False):
        self.connection.disconnected(reason, alert=alert)
        self.fake.changed()

    def commands(self):
        return self.menu

    def route(self, method, path, handler, *, public=False):
        self.routes[path] = handler

    async def download(self, url, **options):
        return (await download(url, max_bytes=2**20, **options)).data
