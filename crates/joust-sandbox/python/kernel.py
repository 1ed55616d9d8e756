"""The system calls that Python does not wrap. Their numbers are the same on x86-64 and Arm."""

import ctypes
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager

LIBC = ctypes.CDLL(None, use_errno=True)
MS_NOSUID_NODEV, MS_REMOUNT, MS_BIND = 2 | 4, 32, 4096
SYS_MOUNT_SETATTR, AT_FDCWD, AT_RECURSIVE, MOUNT_ATTR_RDONLY = 442, -100, 0x8000, 1
PR_SET_DUMPABLE, PR_CAPBSET_DROP = 4, 24
CAPABILITY_VERSION = 0x20080522

User = tuple[int, int]


def _check(result: int, doing: str) -> None:
    if result < 0:
        raise OSError(f"cannot {doing}: {os.strerror(ctypes.get_errno())}")


def mount(kind: str, target: str, options: str, flags: int = 0) -> None:
    name, flags = kind.encode(), flags | MS_NOSUID_NODEV
    result = LIBC.mount(name, os.fsencode(target), name, ctypes.c_ulong(flags), options.encode())
    _check(result, f"mount {kind} at {target}")


def bind(source: str, target: str) -> None:
    flags = ctypes.c_ulong(MS_BIND)
    _check(
        LIBC.mount(os.fsencode(source), os.fsencode(target), None, flags, None), f"bind {target}"
    )


def seal(writable: list[str]) -> None:
    """Makes every other mount read-only, the image's own volumes among them."""
    _set_attributes("/", AT_RECURSIVE, MOUNT_ATTR_RDONLY, 0)
    for path in writable:
        _set_attributes(path, 0, 0, MOUNT_ATTR_RDONLY)


def _set_attributes(path: str, flags: int, add: int, remove: int) -> None:
    change, word = struct.pack("4Q", add, remove, 0, 0), ctypes.c_long
    arguments = word(AT_FDCWD), os.fsencode(path), word(flags), change, word(len(change))
    _check(LIBC.syscall(word(SYS_MOUNT_SETATTR), *arguments), f"set the flags of {path}")


def _prctl(option: int, value: int) -> int:
    return int(LIBC.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))


def hide_self() -> None:
    """Shuts this process's memory and descriptors even to its own user."""
    _check(_prctl(PR_SET_DUMPABLE, 0), "hide the supervisor")


def owner(path: str) -> User:
    status = os.stat(path)
    return status.st_uid, status.st_gid


@contextmanager
def writing_as(user: User) -> Iterator[None]:
    LIBC.setfsgid(user[1])
    LIBC.setfsuid(user[0])
    try:
        yield
    finally:
        LIBC.setfsuid(0)
        LIBC.setfsgid(0)


def become(user: User) -> None:
    if user != (os.getuid(), os.getgid()):
        os.setgroups([])
        os.setgid(user[1])
        os.setuid(user[0])


def give_up_privileges(user: User) -> None:
    """Also for user 0, which is what a rootless engine calls its own user."""
    with open("/proc/sys/kernel/cap_last_cap") as last:
        for capability in range(int(last.read()) + 1):
            _check(_prctl(PR_CAPBSET_DROP, capability), "drop a capability")
    become(user)
    header = ctypes.create_string_buffer(struct.pack("Ii", CAPABILITY_VERSION, 0))
    _check(LIBC.capset(header, bytes(24)), "drop the capabilities")
