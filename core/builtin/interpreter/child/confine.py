"""`confine.py RULES COMMAND...`: take on limits that cannot be undone, then become the command. Linux only.

It is a program of its own because Landlock and seccomp bind one thread and what that goes on to start.
"""

from __future__ import annotations

import ctypes
import errno
import json
import os
import resource
import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

libc = ctypes.CDLL(None, use_errno=True)

PR_SET_SECCOMP, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 22, 36, 38
OPEN_FILES = 256
THREADS = 64
"""The kernel counts threads as processes, so its limit is this much above the owner's."""

LANDLOCK_CREATE, LANDLOCK_ADD, LANDLOCK_RESTRICT = 444, 445, 446
OLDEST_LANDLOCK = 3
"""Linux 6.2. Before that, a file that may not be written could still be truncated."""
SCOPED_LANDLOCK = 6
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, MAKE_CHAR, MAKE_BLOCK, TRUNCATE = 1, 2, 4, 8, 64, 2048, 16384
ALL_ACCESS = 2 * TRUNCATE - 1
SCOPE_SOCKETS_AND_SIGNALS = 3
DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
MACHINE_FACTS = ("/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu")

ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
"""The column in the tables below, and the kernel's name for it."""
FIRST_UNKNOWN_CALL = 452
"""This and later calls, with which programs can do without, are answered as an older kernel would."""
REFUSED = {
    "socket": (41, 198),
    "io_uring_setup": (425, 425),
    # A process must stay in the group that is ended with the interpreter.
    "setsid": (112, 157),
    "setpgid": (109, 154),
    "unshare": (272, 97),
    # Memory that would outlast it, and what the account's other processes share.
    "shmget": (29, 194),
    "shmat": (30, 196),
    "shmctl": (31, 195),
    "msgget": (68, 186),
    "semget": (64, 190),
    "mq_open": (240, 180),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "setpriority": (141, 140),
    "sched_setscheduler": (144, 119),
    "sched_setattr": (314, 274),
}
SIGNALS = {
    "kill": (62, 129),
    "tkill": (200, 130),
    "tgkill": (234, 131),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "pidfd_send_signal": (424, 424),
}
IGNORED = {
    # Landlock does not guard a file's attributes. These seem to succeed, so that copying a file works.
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "utimensat": (280, 88),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
}
SOCKETPAIR, PRLIMIT, PRCTL = (53, 199), (302, 261), (157, 167)

LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
NUMBER, ARCHITECTURE, FIRST_ARGUMENT, SECOND_ARGUMENT = 0, 4, 16, 24
ALLOW, FAIL = 0x7FFF0000, 0x00050000


def call(function: Any, *arguments: int | bytes | None) -> int:
    result: int = function(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def limit_resources(rules: dict[str, Any]) -> None:
    limits = {
        resource.RLIMIT_DATA: rules["memory"],
        resource.RLIMIT_FSIZE: rules["file_size"],
        resource.RLIMIT_NOFILE: OPEN_FILES,
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_NPROC: tasks_of_account() + rules["processes"] + THREADS,
    }
    for kind, value in limits.items():
        with suppress(ValueError):  # The limit is lower already.
            resource.setrlimit(kind, (value, value))
    os.nice(10)
    call(libc.prctl, PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # Orphans stay where they are counted.


def tasks_of_account() -> int:
    count = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if process.stat().st_uid == os.getuid():
                count += len(list((process / "task").iterdir()))
    return count


def drop_privileges() -> None:
    call(libc.prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call(libc.capset, struct.pack("Ii", 0x20080522, 0), bytes(24))


def landlock(readable: list[str], writable: list[str]) -> bool:
    """Returns whether it keeps signals in, too."""
    version = call(libc.syscall, LANDLOCK_CREATE, None, 0, 1)
    if version < OLDEST_LANDLOCK:
        sys.exit("this kernel's Landlock is too old; it takes Linux 6.2")
    is_scoped = version >= SCOPED_LANDLOCK
    handled = struct.pack("QQQ", ALL_ACCESS, 0, SCOPE_SOCKETS_AND_SIGNALS if is_scoped else 0)
    ruleset = call(libc.syscall, LANDLOCK_CREATE, handled, len(handled), 0)
    for paths, access in (
        ([*readable, *MACHINE_FACTS], EXECUTE | READ_FILE | READ_DIR),
        (DEVICES, READ_FILE | WRITE_FILE | TRUNCATE),
        (writable, ALL_ACCESS & ~(MAKE_CHAR | MAKE_BLOCK)),
    ):
        for path in filter(os.path.exists, paths):
            allowed = access if Path(path).is_dir() else access & ~READ_DIR
            handle = os.open(path, os.O_PATH)
            call(libc.syscall, LANDLOCK_ADD, ruleset, 1, struct.pack("=Qi", allowed, handle), 0)
            os.close(handle)
    call(libc.syscall, LANDLOCK_RESTRICT, ruleset, 0)
    return is_scoped


def filter_calls(errors: dict[int, dict[str, Any]]) -> None:
    """Install a seccomp program, which answers the calls of each table with its error number."""
    column, architecture = ARCHITECTURES[os.uname().machine]
    refuse, allow = (RETURN, 0, 0, FAIL | errno.EPERM), (RETURN, 0, 0, ALLOW)
    program = [(LOAD, 0, 0, ARCHITECTURE), (IF_EQUAL, 1, 0, architecture), refuse, (LOAD, 0, 0, NUMBER)]
    program += [(IF_AT_LEAST, 0, 1, FIRST_UNKNOWN_CALL), (RETURN, 0, 0, FAIL | errno.ENOSYS)]
    for error, table in errors.items():
        for numbers in table.values():
            if numbers[column] is not None:
                program += [(IF_EQUAL, 0, 1, numbers[column]), (RETURN, 0, 0, FAIL | error)]
    for numbers, argument, mask, value, if_so, if_not in (
        (SOCKETPAIR, SECOND_ARGUMENT, 0xF, 1, allow, refuse),  # Streams only: a datagram can go anywhere.
        (PRLIMIT, FIRST_ARGUMENT, 0xFFFFFFFF, 0, allow, refuse),  # Its own limits only.
        (PRCTL, FIRST_ARGUMENT, 0xFFFFFFFF, PR_SET_CHILD_SUBREAPER, refuse, allow),
    ):
        program += [(IF_EQUAL, 0, 5, numbers[column]), (LOAD, 0, 0, argument), (AND, 0, 0, mask)]
        program += [(IF_EQUAL, 0, 1, value), if_so, if_not]
    program.append(allow)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    call(libc.prctl, PR_SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0)


def confine(rules: dict[str, Any]) -> None:
    limit_resources(rules)
    if rules["kind"] == "none":
        return
    drop_privileges()
    is_known = os.uname().machine in ARCHITECTURES and sys.maxsize > 2**32
    if rules["kind"] == "landlock":
        if not is_known:
            sys.exit("it is used on x86-64 and ARM64 only")
        with suppress(OSError):  # As a worker does for itself where it can reach /proc.
            Path("/proc/self/oom_score_adj").write_text("1000")
        is_scoped = landlock(rules["readable"], rules["writable"])
        filter_calls({errno.EPERM: REFUSED if is_scoped else {**REFUSED, **SIGNALS}, 0: IGNORED})
    elif is_known:
        filter_calls({errno.EPERM: REFUSED})


if __name__ == "__main__":
    confine(json.loads(sys.argv[1]))
    os.execv(sys.argv[2], sys.argv[2:])
