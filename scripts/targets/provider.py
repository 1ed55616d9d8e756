"""A quick stand-in for a model. The prompt `sleep S` waits, and `gather N` waits for N like it."""

from __future__ import annotations

import asyncio
import json
import re
import sys

MESSAGE = {"role": "assistant", "content": "word " * 100}
REPLY = json.dumps(
    {
        "id": "mock",
        "object": "chat.completion",
        "created": 1,
        "model": "mock",
        "choices": [{"index": 0, "message": MESSAGE, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 400, "completion_tokens": 100, "total_tokens": 500},
    }
)
HEAD = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(REPLY)}\r\n\r\n"
gathered: list[asyncio.Event] = []


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while True:
            length = re.search(rb"(?i)content-length: *(\d+)", await reader.readuntil(b"\r\n\r\n"))
            body = await reader.readexactly(int(length[1]) if length else 0)
            if asked := re.search(rb'"sleep (\d+)"', body):
                await asyncio.sleep(int(asked[1]))
            elif asked := re.search(rb'"gather (\d+)"', body):
                gathered.append(own := asyncio.Event())
                if len(gathered) == int(asked[1]):
                    for event in gathered:
                        event.set()
                    gathered.clear()
                await own.wait()
            writer.write((HEAD + REPLY).encode())
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main() -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", int(sys.argv[1]), backlog=1024)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
