import asyncio
import os
from typing import NoReturn

from adapters.irc.connection import Connection, connect
from adapters.irc.incoming import read_message
from adapters.irc.login import Login
from adapters.irc.protocol import TEXT_FORMAT, Line, fold
from adapters.irc.settings import IrcSettings
from core.adapter import Adapter, AdapterHost, Outgoing, Piece, RefusedError, UnavailableError, log, unpack
from core.adapter.recent import Recent
from core.chat import BaseMessageElement, Media, MessageChain, Text

_CANNOT_JOIN = {"403", "405", "470", "471", "473", "474", "475", "476", "477", "489"}
_CANNOT_SEND = {"401", "403", "404", "486", "716"}
_LOST = "The connection to the IRC server was lost."


class IrcAdapter(Adapter):
    Settings = IrcSettings
    platform = "IRC"
    message_types = ["text", "at"]
    settings: IrcSettings

    def __init__(self, name: str, settings: IrcSettings, host: AdapterHost) -> None:
        super().__init__(name, settings, host)
        self._channels = {fold(entry.split()[0]): entry.split() for entry in settings.channels}
        """Each channel's name as the owner spells it, and its key if it has one."""
        self._nicks = Recent[str, str]()
        """The nick under which each user last spoke in private."""
        self._connection: Connection | None = None
        self._unconfirmed: dict[str, tuple[str, asyncio.Future[Exception | None]]] = {}

    async def run(self) -> NoReturn:
        async with connect(self.settings) as connection:
            login = Login(connection, self.settings)
            await login.run()
            self.self_id = login.nick
            for channel in self._channels.values():
                connection.write("JOIN", *channel)
            self._connection = connection
            self.host.connected()
            try:
                while True:
                    self._take(await connection.read(), connection, "account-tag" in login.capabilities)
            finally:
                self._connection = None
                for token in self._unconfirmed:
                    self._settle(token, UnavailableError(_LOST))

    async def send(self, message: Outgoing) -> None:
        if (connection := self._connection) is None:
            raise UnavailableError(_LOST)
        chat = message.session.session_id
        target = chat if message.session.is_group else self._nicks.get(chat, chat.removeprefix("~"))
        _, piece = unpack(message.chain)
        assert isinstance(piece, Piece)
        try:
            connection.write("PRIVMSG", target, piece.markup)
        except ValueError as error:
            raise RefusedError(str(error)) from None
        # IRC acknowledges nothing, but it keeps order: the PONG shows that the line arrived. Waiting for it
        # also holds the bot to the server's own pace.
        token = os.urandom(4).hex()
        outcome: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()
        self._unconfirmed[token] = fold(target), outcome
        connection.write("PING", token)
        try:
            if failure := await outcome:
                raise failure
        finally:
            del self._unconfirmed[token]

    def split(self, chain: MessageChain) -> list[MessageChain]:
        return TEXT_FORMAT.split(MessageChain(map(_as_text, chain.message_list)))

    async def check(self) -> str:
        async with connect(self.settings) as connection:
            login = Login(connection, self.settings)
            await login.run()
        return f"Logged in to {self.settings.server} as {login.nick}."

    def _take(self, line: Line, connection: Connection, has_accounts: bool) -> None:
        is_own = fold(line.nick) == fold(self.self_id)
        match line.command, line.params:
            case "PRIVMSG", [target, _] if not is_own:
                self._receive(line, target, has_accounts)
            case "PONG", _:
                self._settle(line.text, None)
            case "NICK", [nick] if is_own:
                self.self_id = nick
            case "NICK" | "QUIT", _ if fold(line.nick) == fold(self.settings.nick):
                connection.write("NICK", self.settings.nick)  # Often the bot's own last connection held it.
            case "INVITE", [_, channel] if fold(channel) in self._channels:
                connection.write("JOIN", *self._channels[fold(channel)])
            case "KICK", [channel, nick, *_] if fold(nick) == fold(self.self_id):
                log.warning("kicked from a channel; invite the bot back", adapter=self.name, channel=channel)
            case code, [_, target, *_] if code in _CANNOT_JOIN | _CANNOT_SEND:
                self._refused(line, target)

    def _receive(self, line: Line, target: str, has_accounts: bool) -> None:
        is_private = fold(target) == fold(self.self_id)
        if not is_private and target[:1] not in "#&+!":
            return  # A broadcast, or a message for a channel's operators alone.
        channel = None if is_private else self._channels.get(fold(target), [target])[0]
        if message := read_message(line, self.self_id, channel, has_accounts):
            if is_private:
                self._nicks[message.sender.user_id] = line.nick
            self.host.receive(message)

    def _refused(self, line: Line, target: str) -> None:
        waiting = [token for token, (sent_to, _) in self._unconfirmed.items() if sent_to == fold(target)]
        if waiting and line.command in _CANNOT_SEND:
            self._settle(waiting[0], RefusedError(f"{target}: {line.text}"))
        else:
            log.warning("a channel cannot be used", adapter=self.name, channel=target, reason=line.text)

    def _settle(self, token: str, failure: Exception | None) -> None:
        if token in self._unconfirmed and not (outcome := self._unconfirmed[token][1]).done():
            outcome.set_result(failure)


def _as_text(element: BaseMessageElement) -> BaseMessageElement:
    """IRC carries no files, so a link or a name stands for one."""
    if not isinstance(element, Media):
        return element
    if element.file.startswith(("http://", "https://")) and not element.origin:
        return Text(f"\n<{element.file}>\n")
    return Text(f"\n[{element.type.name}{f' {element.name}' if element.name else ''}]\n")
