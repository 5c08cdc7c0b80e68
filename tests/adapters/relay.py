"""A network between the bot and a server, which a test can break."""

import asyncio
from contextlib import suppress


class Relay:
    def __init__(self, server_port: int) -> None:
        self.is_open = True
        """Whether new connections get through."""
        self.requests = b""
        """All that the bot has sent."""
        self._server_port = server_port
        self._live: set[asyncio.StreamWriter] = set()
        self._writers: list[asyncio.StreamWriter] = []

    async def __aenter__(self):
        self._listener = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port = self._listener.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._listener.close()
        self.cut()

    def cut(self) -> None:
        """Both sides see their connections close."""
        for writer in self._writers:
            writer.transport.abort()

    def freeze(self) -> None:
        """The present connections stay open, and carry nothing any more."""
        self._live.clear()

    def passes(self, data: bytes, *, to_bot: bool) -> bool:
        """A test may replace this, to lose some of the traffic."""
        return True

    async def _accept(self, from_bot, to_bot) -> None:
        if not self.is_open:
            to_bot.close()
            return
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._server_port)
        self._writers += [to_bot, to_server]
        self._live |= {to_bot, to_server}
        await asyncio.gather(self._carry(from_bot, to_server, False), self._carry(from_server, to_bot, True))

    async def _carry(self, reader, writer, to_bot) -> None:
        with suppress(OSError):
            while data := await reader.read(2**16):
                if writer in self._live and self.passes(data, to_bot=to_bot):
                    self.requests += b"" if to_bot else data
                    writer.write(data)
        if writer in self._live:
            writer.close()
