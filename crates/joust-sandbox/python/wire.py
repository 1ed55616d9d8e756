"""Messages on the standard streams: two lengths, a JSON head, and a body."""

import json
import os
import struct
import sys
from typing import Any, BinaryIO

CHUNK = 64 << 10
LENGTHS = struct.Struct(">IQ")

Head = dict[str, Any]


def receive() -> tuple[Head, bytearray]:
    head, body = LENGTHS.unpack(_read(LENGTHS.size))
    return json.loads(_read(head)), _read(body)


def _read(length: int) -> bytearray:
    # Unbuffered, so that `poll` knows whether a message is waiting.
    read = bytearray()
    while len(read) < length:
        chunk = os.read(0, min(CHUNK, length - len(read)))
        if not chunk:
            raise EOFError
        read += chunk
    return read


def send(kind: str, body: bytes = b"", **fields: object) -> None:
    _begin(kind, len(body), fields)
    sys.stdout.buffer.write(body)
    sys.stdout.buffer.flush()


def send_file(kind: str, source: BinaryIO, **fields: object) -> None:
    """In pieces, since the job may have left no memory to hold it in."""
    left = source.seek(0, os.SEEK_END)
    source.seek(0)
    _begin(kind, left, fields)
    for start in range(0, left, CHUNK):
        sys.stdout.buffer.write(source.read(min(CHUNK, left - start)))
    sys.stdout.buffer.flush()


def _begin(kind: str, length: int, fields: Head) -> None:
    head = json.dumps({"is": kind, **fields}).encode()
    sys.stdout.buffer.write(LENGTHS.pack(len(head), length) + head)
