import asyncio
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from core.workers import CallError, Launch, Table, Worker, WorkerError
from core.workers.processes import running
from tests.processes import is_alive

PROGRAM = b"""
import asyncio, os, re, subprocess, sys, threading

class Program:
    def __init__(self, host, greeting=""):
        self.host, self.greeting, self.count = host, greeting, 0

    def echo(self, value):
        return value

    def run(self, code):
        return eval(code)

    def tally(self):
        self.count += 1
        return self.count

    def ask(self, name):
        return self.host.ask(name, word="hello").result()

    def hang(self):
        helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        self.host.ask("hanging", pids=[os.getpid(), helper.pid])
        re.match("(a+)+$", "a" * 99 + "b")  # Holds the interpreter's lock.

    def hog(self):
        self.kept = b"x" * 200_000_000
        threading.Event().wait()

    async def wait(self):
        self.host.ask("waiting")
        await asyncio.Event().wait()
"""


@pytest.fixture
async def make(tmp_path):
    workers = []

    def make(offers=None, **changes):
        path = str(tmp_path / "program.py")
        launch = Launch(
            "sample",
            Path(sys.executable),
            path,
            tmp_path,
            tmp_path / "cache",
            sources={path: PROGRAM},
            **changes,
        )
        workers.append(Worker(launch, offers))
        return workers[-1]

    yield make
    for worker in workers:
        worker.close()
        await worker.wait_stopped()


def run(worker, code):
    return worker.call("run", {"code": code})


async def gone(*pids):
    async with asyncio.timeout(30):
        while any(map(is_alive, pids)):  # noqa: ASYNC110 - the end of a stranger's child has no event
            await asyncio.sleep(0.02)


@pytest.mark.parametrize(
    "value",
    [
        {"text": "héllo \ud83d\n", "big": 2**80, "none": None, "list": [1.5, True, float("inf")]},
        {"$roost": "bytes", "start": 0, "end": 1},
        [b"\x00\xff", Table(b"a,b\n1,2\n", "csv", "1 row"), "x" * 3_000_000],
    ],
    ids=["plain", "looks like a tag", "binary and large"],
)
async def test_values_cross_unchanged(make, value):
    assert await make().call("echo", {"value": value}) == value


async def test_the_worker_calls_back_into_the_host(make):
    async def shout(word):
        return word.upper()

    worker = make()
    assert await worker.call("ask", {"name": "shout"}, offers={"shout": shout}) == "HELLO"
    with pytest.raises(CallError, match="does not offer shout"):
        await worker.call("ask", {"name": "shout"})


async def test_prints_go_to_the_log_and_reading_finds_nothing(make):
    with capture_logs() as records:
        worker = make()
        assert await run(worker, "[print('one'), os.write(1, b'two\\n'), sys.stdin.read()][2]") == ""
        with pytest.raises(WorkerError):
            await run(worker, "os._exit(0)")
    assert [(record["event"], record["plugin"]) for record in records[:2]] == [
        ("one", "sample"),
        ("two", "sample"),
    ]


async def test_only_its_own_variables_reach_it(make, monkeypatch, tmp_path):
    monkeypatch.setenv("SOME_SERVICE", "secret")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:secret@127.0.0.1:1")
    monkeypatch.setenv("HF_HUB_TOKEN", "secret")
    variables = await run(make(variables={"model": "small"}), "dict(os.environ)")
    assert "secret" not in str(variables)
    assert (variables["model"], variables["HOME"]) == ("small", str(tmp_path / "cache"))


async def test_an_exception_or_an_exit_call_leaves_it_running(make):
    worker = make()
    await worker.call("tally")
    with pytest.raises(CallError, match=r"program.py, line 12: ModuleNotFoundError") as caught:
        await run(worker, "__import__('absent.part')")
    assert caught.value.missing == "absent"
    with pytest.raises(CallError, match="SystemExit: 3"):
        await run(worker, "sys.exit(3)")
    assert await worker.call("tally") == 2


async def test_a_crash_costs_one_call_and_the_loss_of_state_is_told_once(make):
    worker, losses = make(), []

    def tally(chat):
        return worker.call("tally", chat=chat, on_loss=lambda why: losses.append((chat, why)))

    results = await asyncio.gather(
        tally("a"), run(worker, "os._exit(7)"), tally("a"), tally("a"), tally("b"), return_exceptions=True
    )
    assert [str(result) for result in results] == ["1", "the worker crashed (exit code 7)", "1", "2", "3"]
    assert losses == [("a", "the worker crashed (exit code 7)")]


async def test_a_cancelled_call_ends_the_process_and_its_children(make):
    worker, pids = make(), asyncio.Queue()
    call = asyncio.create_task(worker.call("hang", offers={"hanging": lambda **sent: pids.put(sent["pids"])}))
    family = await pids.get()
    call.cancel()
    await gone(*family)
    assert await worker.call("tally") == 1


async def test_a_cancelled_call_spares_the_one_beside_it(make):
    worker, asked, release = make(calls_at_once=2), asyncio.Queue(), asyncio.Event()

    async def hold(word):
        await asked.put(word)
        return await release.wait()

    calls = [
        asyncio.create_task(worker.call("ask", {"name": "hold"}, offers={"hold": hold})) for _ in range(2)
    ]
    await asked.get(), await asked.get()
    calls[0].cancel()
    await asyncio.wait(calls[:1])
    release.set()
    assert await calls[1] is True


async def test_a_coroutine_is_cancelled_without_ending_the_worker(make):
    worker, waiting = make(is_async=True), asyncio.Queue()
    await worker.call("tally")
    call = asyncio.create_task(worker.call("wait", offers={"waiting": lambda: waiting.put(1)}))
    await waiting.get()
    call.cancel()
    await asyncio.wait([call])
    assert await worker.call("tally") == 2


async def test_runaway_memory_costs_one_call(make):
    worker = make(memory_mb=100)
    with pytest.raises(WorkerError, match="over 100 MB"):
        await worker.call("hog")
    assert await worker.call("tally") == 1


async def test_an_idle_worker_stops_and_the_next_call_is_told(make):
    worker, losses = make(idle_timeout=0.2), []
    await worker.call("tally", chat="a")
    await worker.wait_stopped()
    assert await worker.call("tally", chat="a", on_loss=losses.append) == 1
    assert losses == ["the worker stopped after 0.2 s without a call"]


async def test_the_command_can_be_wrapped(make):
    relay = "import os, subprocess, sys; os.environ['WRAPPED'] = 'yes'; subprocess.run(sys.argv[1:])"
    worker = make(wrap=lambda command, variables: [sys.executable, "-c", relay, *command])
    assert await run(worker, "os.environ['WRAPPED']") == "yes"


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (["no-such-program"], "could not be started"),
        ([sys.executable, "-c", "print('not a frame'); input()"], "cannot be read"),
    ],
)
async def test_a_command_that_is_no_worker_gives_an_error(make, command, reason):
    with pytest.raises(WorkerError, match=reason):
        await make(wrap=lambda *_: command, variables={"PYTHONIOENCODING": "ascii"}).call("tally")


@pytest.mark.skipif(os.name != "posix", reason="process groups")
async def test_a_busy_worker_ends_when_the_host_is_killed(tmp_path):
    script = f"""
        import asyncio, sys
        from pathlib import Path
        from core.workers import Launch, Worker

        async def hanging(pids):
            print(*pids, flush=True)

        async def main():
            here = Path({str(tmp_path)!r})
            sources = {{"p.py": {PROGRAM!r}}}
            launch = Launch("sample", Path(sys.executable), "p.py", here, here, sources=sources)
            await Worker(launch).call("hang", offers={{"hanging": hanging}})

        asyncio.run(main())
    """
    host = await asyncio.create_subprocess_exec(
        sys.executable,
        "-c",
        textwrap.dedent(script),
        stdout=asyncio.subprocess.PIPE,
        cwd=Path(__file__).parents[2],
    )
    pids = [int(pid) for pid in (await host.stdout.readline()).split()]
    assert len(pids) == 2
    host.kill()
    await host.wait()
    await gone(*pids)


async def test_a_process_with_unread_output_leaves_no_pipe_open():
    async with running([sys.executable, "-c", "print('x' * 10**7)"], stdout=subprocess.PIPE) as process:
        await process.stdout.read(1)
    assert process._transport.is_closing()
