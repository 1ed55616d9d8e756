"""Carries the job's connections to the gateway over the standard streams.

Each direction of a line has one piece under way until it is `taken`, so a side that does not
read holds up nothing else. An empty piece says that no more will come.
"""

import itertools
import socket

import wire


class Line:
    def __init__(self, number: int, connection: socket.socket) -> None:
        self.number, self.connection = number, connection
        self.unwritten = bytearray()
        self.may_read = True

    def read(self) -> None:
        try:
            piece = self.connection.recv(wire.CHUNK)
        except OSError:
            piece = b""
        self.may_read = False
        wire.send("piece", piece, line=self.number)

    def write(self) -> None:
        try:
            del self.unwritten[: self.connection.send(self.unwritten)]
        except BlockingIOError:
            pass
        except OSError:
            self.unwritten.clear()
        if not self.unwritten:
            wire.send("taken", line=self.number)


class Relay:
    def __init__(self, port: int, most_lines: int) -> None:
        self.listener = socket.create_server(("127.0.0.1", port), backlog=128)
        self.most_lines = most_lines
        self.lines: dict[int, Line] = {}
        self.numbers = itertools.count()

    def waits_for(self) -> tuple[list[int], list[int]]:
        """The descriptors to read and to write. Lines beyond the limit wait in the backlog."""
        lines = self.lines.values()
        listening = [self.listener.fileno()] if len(lines) < self.most_lines else []
        return (
            listening + [line.connection.fileno() for line in lines if line.may_read],
            [line.connection.fileno() for line in lines if line.unwritten],
        )

    def serve(self, readable: list[int], writable: list[int]) -> None:
        for line in self.lines.values():
            if line.connection.fileno() in readable:
                line.read()
            if line.connection.fileno() in writable:
                line.write()
        if self.listener.fileno() in readable:
            line = Line(next(self.numbers), self.listener.accept()[0])
            line.connection.setblocking(False)
            line.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.lines[line.number] = line
            wire.send("opened", line=line.number)

    def hear(self, head: wire.Head, body: bytearray) -> None:
        line = self.lines.get(head["line"])
        if line is None:
            return
        if head["is"] == "taken":
            line.may_read = True
        elif body:
            line.unwritten = body
        else:
            self.lines.pop(line.number).connection.close()
            wire.send("closed", line=line.number)
