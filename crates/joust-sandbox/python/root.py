"""The job's file system: the image, read-only, with the tools, the inputs and the workspace in it.

The supervisor works in the folder where the engine mounted the host's files, and covers it, so
its relative paths lead where no job can follow.
"""

import os
import shutil
from pathlib import Path

import kernel
import wire

PRIVATE = "/joust/.private"
SCRATCH, UPPER, BASE = "scratch", "scratch/upper", "layers/0"
FILES_ALLOWED = 100_000


def build(plan: wire.Head, user: kernel.User) -> None:
    os.umask(0o022)
    os.chdir(PRIVATE)
    os.makedirs(BASE, exist_ok=True)
    _empty(SCRATCH)
    _empty(plan["inputs"])
    for number, place in enumerate(_writable(plan)):
        _bind(_scratch_folder(str(number), user), place)
    _mount_workspace(plan, user)

    # A tool can lie in a hidden folder, and the other way round.
    shown = [(path, f"tools/{number}") for number, path in enumerate(plan["tools"])]
    hidden = [(path, "") for path in [*plan["hidden"], "/sys", "/run/secrets"]]
    for path, source in sorted(shown + hidden):
        if source:
            _bind(source, path)
        elif os.path.isdir(path):
            _empty(path)

    # The engine's would name the host's own hosts, and programs expect their user to have a name.
    Path("hosts").write_text("127.0.0.1 localhost joust\n::1 localhost\n")
    Path("passwd").write_text(
        f"nobody:x:{user[0]}:{user[1]}::/tmp:/bin/sh\nroot:x:0:0::/:/bin/sh\n"
    )
    for name in ["hosts", "passwd"]:
        _bind(name, f"/etc/{name}")


def finish(plan: wire.Head) -> None:
    """What joust put in the scratch does not count against the job."""
    now = os.statvfs(SCRATCH)
    size = (now.f_blocks - now.f_bfree) * now.f_frsize + plan["disk_bytes"]
    options = f"size={size},nr_inodes={now.f_files - now.f_ffree + FILES_ALLOWED}"
    kernel.mount("tmpfs", SCRATCH, options, kernel.MS_REMOUNT)
    _empty(PRIVATE)
    kernel.seal([*_writable(plan), plan["workspace"], SCRATCH, "/proc", "/dev/pts"])


def is_full() -> bool:
    now = os.statvfs(SCRATCH)
    return now.f_bfree == 0 or now.f_ffree == 0


def _writable(plan: wire.Head) -> list[str]:
    return [plan["tmp"], "/var/tmp", "/dev/shm", os.path.dirname(plan["result"]), *plan["scratch"]]


def _empty(path: str) -> None:
    os.makedirs(path, exist_ok=True)
    kernel.mount("tmpfs", path, "mode=755")


def _bind(source: str, target: str) -> None:
    os.makedirs(target if os.path.isdir(source) else os.path.dirname(target), exist_ok=True)
    if not os.path.exists(target):
        Path(target).touch()
    kernel.bind(source, target)


def _scratch_folder(name: str, user: kernel.User) -> str:
    folder = f"{SCRATCH}/{name}"
    os.mkdir(folder)
    os.chown(folder, *user)
    return folder


def _mount_workspace(plan: wire.Head, user: kernel.User) -> None:
    layers = [f"layers/{number}" for number in range(plan["layers"])]
    upper, work = _scratch_folder("upper", user), _scratch_folder("work", user)
    if plan["copy"]:
        with kernel.writing_as(user):
            for layer in layers:
                shutil.copytree(layer, upper, symlinks=True, dirs_exist_ok=True)
        return _bind(upper, plan["workspace"])
    is_rootful = Path("/proc/self/uid_map").read_text().split() == ["0", "0", str(2**32 - 1)]
    marks = "redirect_dir=on" if is_rootful else "userxattr"
    lower = ":".join(reversed(layers or [BASE]))
    os.makedirs(plan["workspace"], exist_ok=True)
    options = f"lowerdir={lower},upperdir={upper},workdir={work},{marks}"
    kernel.mount("overlay", plan["workspace"], options)


def put(top: str, head: wire.Head, body: bytearray) -> None:
    """Writes or deletes one file, and follows no link on the way to it."""
    path = Path(top, head["path"])
    folders = [Path(top, folder) for folder in Path(head["path"]).parents][:-1]
    for link in filter(Path.is_symlink, folders):
        raise OSError(f"`{head['path']}` lies behind the link `{link.relative_to(top)}`")
    if os.path.lexists(path):
        path.unlink()
    if head["file"] == "none":
        # As git does: a folder goes with its last file.
        for folder in folders:
            if folder.is_dir() and not os.listdir(folder):
                folder.rmdir()
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if head["file"] == "link":
        return path.symlink_to(body.decode())
    path.write_bytes(body)
    path.chmod(0o755 if head["file"] == "executable" else 0o644)
    if head.get("modified"):
        os.utime(path, (head["modified"], head["modified"]))
