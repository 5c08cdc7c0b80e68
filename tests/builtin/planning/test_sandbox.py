"""Each limit under each sandbox, against files, processes and servers that the test makes."""

import asyncio
import socket
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from core.builtin.interpreter import sandbox
from tests.builtin.planning.scripts import run
from tests.processes import is_alive

pytestmark = pytest.mark.slow

ATTEMPTS = """
import os, socket
def attempt(*actions):
    for action in actions:
        try:
            action()
            print("allowed")
        except OSError:
            print("refused")
"""


@pytest.fixture(params=["bubblewrap", "landlock"])
def confined(request, enable):
    if request.param == "bubblewrap":
        request.getfixturevalue("bubblewrap")
    return lambda settings="": enable(f'sandbox = "{request.param}"\n{settings}')


async def attempts(bot, *actions, **where):
    code = f"{ATTEMPTS}\nattempt({', '.join(f'lambda: {action}' for action in actions)})"
    return (await run(bot, code, **where)).split()


def descendants(word):
    found = []
    for process in psutil.Process().children(recursive=True):
        try:
            found += [process] if word in process.cmdline() else []
        except psutil.Error:
            continue
    return found


async def test_code_reaches_no_server(bot, confined):
    await confined()
    with (
        TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as local,
    ):
        udp.bind(("127.0.0.1", 0))
        local.bind(f"{folder}/socket")
        pair = "socket.socketpair(type=socket.SOCK_DGRAM)[0]"
        assert await attempts(
            bot,
            f"socket.create_connection({tcp.getsockname()}, 2)",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            f"{pair}.sendto(b'x', {local.getsockname()!r})",
            "__import__('asyncio').run(__import__('asyncio').sleep(0))",
        ) == ["refused", "refused", "refused", "allowed"]


async def test_code_has_nothing_of_the_bot_or_of_other_chats(bot, confined, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", "/the-bots-own")  # One that other workers do inherit.
    await confined()
    config = bot.home / "config.toml"
    before = config.read_text(), config.stat().st_mode
    theirs = await run(bot, "open('.mine', 'w').close(); import os; os.path.abspath('.mine')", bot.group())
    assert Path(theirs).exists()
    assert await attempts(
        bot,
        f"open({str(config)!r}).read()",
        f"open({str(config)!r}, 'r+')",
        f"open({theirs!r})",
        f"os.listdir({str(Path(theirs).parent)!r})",
        "open(np.__file__, 'a')",
        "open('.mine', 'w')",
    ) == [*["refused"] * 5, "allowed"]
    await run(bot, f"os.chmod({str(config)!r}, 0o777)")
    assert (config.read_text(), config.stat().st_mode) == before
    assert await run(bot, "'the-bots-own' in str(os.environ)") == "False"
    assert await run(bot, f"os.symlink({str(config)!r}, 'link.txt')") == "The code ran, with no output."

    bystander = await asyncio.create_subprocess_exec("sleep", "600")
    try:
        assert await attempts(bot, f"os.kill({bystander.pid}, 0)") == ["refused"]
    finally:
        bystander.kill()
        await bystander.wait()


async def test_time_is_limited(bot, confined):
    await confined("timeout = 1")
    assert "timed out after 1 s" in await run(bot, "kept = 7\nwhile True: pass")
    assert await run(bot, "kept") == "7"
    deaf = "import signal, time; signal.signal(signal.SIGALRM, signal.SIG_IGN); time.sleep(600)"
    assert (await run(bot, deaf)).startswith("Error: the code timed out after 1 s. Its variables are lost")
    assert (await run(bot, "'kept' in dir()")).startswith("False\n\nNote: this is a new session")


async def test_memory_is_limited(bot, confined):
    await confined("memory_mb = 512")
    assert "MemoryError" in await run(bot, "kept = 7; big = bytearray(600 * 2**20)")
    assert await run(bot, "kept") == "7"
    shared = "import mmap, time; m = mmap.mmap(-1, 520 * 2**20); m[::4096] = bytes(133120); time.sleep(25)"
    assert "over 512 MB of memory" in await run(bot, shared)


async def test_processes_are_limited_and_end_with_the_interpreter(bot, confined):
    await confined("max_processes = 4")
    start = "import subprocess; _ = [subprocess.Popen(['sleep', '654']) for _ in range({})]"
    assert await run(bot, start.format(3)) == "The code ran, with no output."
    sleepers = descendants("654")
    assert len(sleepers) == 3
    assert await attempts(bot, "os.setsid()") == ["refused"]
    assert "more than 4 processes" in await run(bot, start.format(1))
    await bot.until(lambda: not any(is_alive(process.pid) for process in sleepers))


async def test_disk_is_limited(bot, confined):
    await confined("disk_mb = 4")
    write = "for name in {!r}: open('.' + name, 'wb').write(bytes({} * 2**19))"
    assert await run(bot, "import resource; resource.getrlimit(resource.RLIMIT_FSIZE)") == str((2**22,) * 2)
    await run(bot, write.format("a", 1))
    assert "over 4 MB of disk" in await run(bot, write.format("bcd", 4))
    left = await run(bot, "import os; os.listdir()")
    assert "'.a'" in left
    assert "'.d'" not in left
    nameless = (
        "import tempfile; fs = [tempfile.TemporaryFile() for _ in 'ab']; [f.truncate(2**22) for f in fs]"
    )
    assert "over 4 MB of disk" in await run(bot, nameless)


async def test_without_a_sandbox_it_refuses_to_start_unless_told(bot, enable, monkeypatch, tmp_path):
    (tmp_path / "confine.py").write_text("raise SystemExit('this kernel has none')")
    with monkeypatch.context() as machine:
        machine.setattr(sandbox, "CONFINE", tmp_path / "confine.py")
        machine.setenv("PATH", str(tmp_path))
        await bot.configure("[plugins.interpreter]\nenabled = true")
    info = bot.info("interpreter")
    assert (info.state, info.tools) == ("failed", [])
    assert 'sandbox = "none"' in info.error
    await enable('sandbox = "none"')
    assert "[bot]" in await run(bot, f"open({str(bot.home / 'config.toml')!r}).read()")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has these sandboxes.")
def test_a_home_inside_a_system_folder_is_left_out(tmp_path, monkeypatch):
    for name in ("usr/lib", "usr/src/app", "usr/src/other"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "usr/shortcut").symlink_to(tmp_path / "usr/src/app")
    monkeypatch.setattr(sandbox, "SYSTEM", [tmp_path / "usr"])
    readable = {path for path in sandbox.readable_paths(tmp_path / "usr/src/app") if tmp_path in path.parents}
    assert readable == {tmp_path / "usr/lib", tmp_path / "usr/src/other"}
