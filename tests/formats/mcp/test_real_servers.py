"""The MCP project's own servers."""

import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from core.testing import call
from core.workers.processes import running
from tests.chatting import together, use

pytestmark = pytest.mark.slow

EVERYTHING = "@modelcontextprotocol/server-everything"
EXAMPLE = Path(__file__).parents[3] / "examples" / "mcp" / "server.py"
ON_LOOPBACK = """
const net = require("net"), listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, then) { return listen.call(this, +port, "127.0.0.1", then); };
"""
"""The server has no setting for its address, and one of its tools shows its variables."""


def table(command, *args):
    return f"[mcp.s]\ncommand = {json.dumps(str(command))}\nargs = {json.dumps([*map(str, args)])}"


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    if not (npm := shutil.which("npm")):
        pytest.skip("server-everything needs Node.js")
    folder = tmp_path_factory.mktemp("npm")
    options = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--prefer-offline"]
    subprocess.run([npm, "install", *options, f"{EVERYTHING}@2026.8.31"], check=True)
    return folder / "node_modules" / EVERYTHING / "dist" / "index.js"


async def test_time(bot):
    await bot.configure(table(sys.executable, "-m", "mcp_server_time", "--local-timezone", "UTC"))
    result = await use(
        bot, "s__convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo"
    )
    assert "T21:00:00+09:00" in result
    assert (await use(bot, "s__get_current_time", timezone="Mars/Olympus")).startswith("Error")


async def test_the_example(bot):
    await bot.configure(table(sys.executable, EXAMPLE))
    assert await use(bot, "s__to_fahrenheit", celsius=100) == "212.0"


@pytest.mark.timeout(300)
async def test_pictures_and_resources(everything, bot):
    await bot.configure(table("node", everything, "stdio"))
    assert "is 5" in await use(bot, "s__get-sum", a=2, b=3)
    picture = re.search(r"\S+\.png", await use(bot, "s__get-tiny-image"))[0]
    assert Path(picture).read_bytes().startswith(b"\x89PNG")
    assert "This is a plaintext resource" in await use(bot, "s__get-resource-reference", resourceType="Text")
    blob = (await use(bot, "s__get-resource-reference", resourceType="Blob")).splitlines()[-1]
    assert b"This is a base64 blob" in Path(blob).read_bytes()
    assert (await use(bot, "s__get-resource-links", count=2)).count("demo://resource/") == 2


@pytest.mark.timeout(300)
@pytest.mark.parametrize(
    ("transport", "path", "ready"), [("streamableHttp", "mcp", b"listening"), ("sse", "sse", b"running")]
)
async def test_a_restart_over_http(everything, bot, tmp_path, transport, path, ready):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (preload := tmp_path / "loopback.cjs").write_text(ON_LOOPBACK)

    @asynccontextmanager
    async def serving():
        command = [shutil.which("node"), "--require", preload, everything, transport]
        variables = {"PORT": str(port), "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
        async with running(command, env=variables, stderr=asyncio.subprocess.PIPE) as process:
            await process.stderr.readuntil(ready)
            yield

    async with serving():
        await bot.configure(f'[mcp.s]\nurl = "http://127.0.0.1:{port}/{path}"')
        assert await use(bot, "s__echo", message="one") == "Echo: one"
    async with serving():
        assert await use(bot, "s__echo", message="two") == "Echo: two"
    assert "connection to the MCP server failed" in await use(bot, "s__echo", message="three")
    async with serving():
        assert await use(bot, "s__echo", message="four") == "Echo: four"


MEETING = """
import asyncio
from mcp.server import MCPServer

server, both_here = MCPServer("meeting"), asyncio.Barrier(2)

@server.tool(annotations={"readOnlyHint": True})
async def look(key: str) -> str:
    await both_here.wait()
    return key

server.run()
"""


async def test_tools_that_only_read_run_side_by_side(bot):
    await bot.configure(table(sys.executable, "-c", MEETING))
    await bot.until(lambda: bot.info("mcp-s").tools)
    bot.model.will(together(call("s__look", key="a"), call("s__look", key="b")), "done")
    await bot.private().ask("go")
    assert bot.model.last.results == ["a", "b"]
