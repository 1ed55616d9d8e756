"""joust's supervisor: process 1 of a container, driven over its standard streams."""

import os
import signal
import sys

import job
import prepare
import wire

try:
    # Only as process 1 does its end take every other process with it.
    if os.getpid() != 1:
        raise OSError("the container has no process namespace of its own")
    # Process 1 is deaf to every signal that it has no handler for.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    plan, _ = wire.receive()
    {"job": job.run, "prepare": prepare.run}[plan["is"]](plan)
except (EOFError, BrokenPipeError):
    sys.exit()
except Exception as error:
    wire.send("failed", why=str(error))
# An engine can lose output that is still on its way when a container ends.
while os.read(0, wire.CHUNK):
    pass
