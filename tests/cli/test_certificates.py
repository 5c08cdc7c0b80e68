"""The bot reads the system's certificates late, and must trust exactly what it would have."""

import asyncio
import os
import ssl
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import RawTestServer

CLIENT = """
import ssl, sys
from core.cli.certificates import import_aiohttp

import_aiohttp()
import aiohttp

async def main():
    async with aiohttp.ClientSession() as http:
        for url in sys.argv[2:]:
            try:
                print((await http.get(url)).status)
            except aiohttp.ClientConnectorCertificateError:
                print("refused")

for context in (aiohttp.connector._SSL_CONTEXT_VERIFIED, ssl.create_default_context()):
    print(len(context.get_ca_certs()))
__import__(sys.argv[1]).run(main())
"""


@asynccontextmanager
async def https(authority):
    async def answer(request):
        return web.Response()

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    await (server := RawTestServer(answer)).start_server(ssl=context)
    async with server:
        yield str(server.make_url("/"))


@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
async def test_the_authorities_are_read_at_the_first_connection(tmp_path, loop):
    pytest.importorskip(loop)
    (trusted := trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    async with https(trusted) as known, https(trustme.CA()) as unknown:
        client = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", CLIENT, loop, known, unknown, known),
            cwd=Path(__file__).parents[2],
            env=os.environ | {"SSL_CERT_FILE": str(tmp_path / "ca.pem")},
            stdout=asyncio.subprocess.PIPE,
        )
        output, _ = await client.communicate()
    assert output.decode().split() == ["0", "1", "200", "refused", "200"]
