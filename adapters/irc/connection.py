"""A connection to the server that notices when it has gone silent."""

import asyncio
import base64
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import unquote, urlsplit

from adapters.irc.protocol import Line, encode, parse
from adapters.irc.settings import IrcSettings
from core.adapter import SetupError, UnavailableError, split_address

CONNECT_TIMEOUT = 10.0
CHECK_TLS = "Check server and tls: port 6697 usually needs tls = true, and 6667 tls = false."


class ConnectionLostError(UnavailableError):
    pass


class ClosedByServerError(UnavailableError):
    pass


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, heartbeat: float) -> None:
        self._reader = reader
        self._writer = writer
        self._heartbeat = heartbeat

    def write(self, command: str, *params: str) -> None:
        self._writer.write(encode(command, *params))

    async def read(self) -> Line:
        """The next line that is no PING. Raises UnavailableError when there will be none."""
        while True:
            match parse(await self._read_raw()):
                case Line(command="PING") as ping:
                    self.write("PONG", ping.text)
                case Line(command="ERROR") as error:
                    raise ClosedByServerError(f"The IRC server closed the connection: {error.text}")
                case Line() as line:
                    return line

    async def _read_raw(self) -> bytes:
        for _ in range(2):
            try:
                async with asyncio.timeout(self._heartbeat):
                    raw = await self._reader.readline()
            except TimeoutError:
                self.write("PING", "alive")
                continue
            if not raw.endswith(b"\n"):
                raise ConnectionLostError("The connection to the IRC server has closed.")
            return raw
        raise ConnectionLostError("The IRC server does not answer any more.")


@asynccontextmanager
async def connect(settings: IrcSettings) -> AsyncIterator[Connection]:
    context = await asyncio.to_thread(_tls_context, settings.ca_file) if settings.tls else None
    try:
        async with asyncio.timeout(CONNECT_TIMEOUT):
            reader, writer = await _open(settings, context)
    except ssl.SSLCertVerificationError as error:
        raise UnavailableError(
            f"The certificate of {settings.server} is not trusted ({error.verify_message}). "
            "For a server of your own, name its authority's certificate in ca_file."
        ) from None
    except (OSError, EOFError) as error:
        raise UnavailableError(
            f"{settings.server} cannot be reached ({str(error) or 'no answer'}). {CHECK_TLS}"
        ) from None
    try:
        yield Connection(reader, writer, settings.heartbeat)
    finally:
        if not writer.is_closing():
            writer.write(encode("QUIT", "Goodbye"))
        writer.close()


def _tls_context(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise SetupError(f"ca_file cannot be used ({error}). Give the path of a PEM certificate.") from None


async def _open(
    settings: IrcSettings, context: ssl.SSLContext | None
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    host, port = split_address(settings.server)
    if not settings.proxy:
        return await asyncio.open_connection(host, port, ssl=context)
    proxy = urlsplit(settings.proxy)
    secure = proxy.scheme == "https"
    reader, writer = await asyncio.open_connection(
        proxy.hostname, proxy.port or (443 if secure else 80), ssl=secure
    )
    try:
        request = f"CONNECT {settings.server} HTTP/1.1\r\nHost: {settings.server}\r\n"
        if proxy.username:
            login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode())
            request += f"Proxy-Authorization: Basic {login.decode()}\r\n"
        writer.write(f"{request}\r\n".encode())
        status = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").partition("\r\n")[0]
        if status.split()[1:2] != ["200"]:
            raise UnavailableError(f'The proxy answered "{status}" for {settings.server}. Check proxy.')
        if context:
            await writer.start_tls(context, server_hostname=host)
    except BaseException:
        writer.close()
        raise
    return reader, writer
