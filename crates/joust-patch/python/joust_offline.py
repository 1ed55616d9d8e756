"""Keeps code that wants the network from waiting for it."""

from __future__ import annotations

import socket
import time
from typing import Any

SHORTEST_WAIT = 0.5


def fail_at_once() -> None:
    """Skips the wait that follows a failed look-up. No later try could succeed."""
    look_up = socket.getaddrinfo
    sleep = time.sleep

    def looking_up(*arguments: Any, **named: Any) -> Any:
        try:
            return look_up(*arguments, **named)
        except socket.gaierror:
            failed = time.monotonic()

            def waiting(seconds: Any) -> None:
                if time.sleep is waiting:
                    time.sleep = sleep
                if seconds < SHORTEST_WAIT or time.monotonic() - failed > SHORTEST_WAIT:
                    sleep(seconds)

            if time.sleep is sleep:
                time.sleep = waiting
            raise

    socket.getaddrinfo = looking_up
