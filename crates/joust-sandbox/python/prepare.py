"""Runs one of the operator's own commands, such as an install, and ends it if joust goes."""

import os
import threading

import kernel
import wire


def run(plan: wire.Head) -> None:
    # Slow to import, and a job needs neither.
    import subprocess
    import tempfile

    kernel.become(kernel.owner(plan["owned"]))
    orphaned = threading.Thread(target=_follow_joust, daemon=True)
    orphaned.start()
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            code = subprocess.call(
                plan["command"],
                cwd=plan["dir"],
                env={"HOME": tempfile.mkdtemp(), **plan["env"]},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
            )
        except FileNotFoundError as error:
            return wire.send("missing", path=error.filename)
        wire.send_file("result", output)
        wire.send_file("log", errors)
    wire.send("ended", end={"Exited": code} if code >= 0 else {"Signalled": -code})


def _follow_joust() -> None:
    os.read(0, 1)
    os._exit(0)
