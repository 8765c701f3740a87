"""A connection to a port of pinna serve that never waits for data, and comes back by itself."""

import json
import math
import socket
import time
from typing import Any

Line = dict[str, Any]

RETRY_S = 1.0
GONE_AFTER_S = 3.0  # lines and samples come in silence too


class Link:
    def __init__(self, host: str, port: int) -> None:
        self.address = (host, port)
        self.trouble = "not connected yet"  # "" while it works
        self.connection: socket.socket | None = None
        self.unread = b""
        self.deadline_s = 0.0  # for the next try, or for the next data

    def new_lines(self) -> list[Line]:
        self.exchange(b"", GONE_AFTER_S)
        *texts, self.unread = self.unread.split(b"\n")
        try:
            return [json.loads(text) for text in texts]
        except ValueError:
            self.close("what it sends is not JSON")
            return []

    def new_samples(self) -> bytes:
        """Only whole ones, of 16 bits."""
        self.exchange(b"", GONE_AFTER_S)
        whole = len(self.unread) // 2 * 2
        samples, self.unread = self.unread[:whole], self.unread[whole:]
        return samples

    def send(self, line: Line) -> None:
        """To a port that answers nothing."""
        self.exchange(json.dumps(line).encode() + b"\n", math.inf)
        self.unread = b""

    def exchange(self, outgoing: bytes, patience_s: float) -> None:
        try:
            if self.connection is None and time.monotonic() >= self.deadline_s:
                self.connection = socket.create_connection(self.address, timeout=RETRY_S)
                self.connection.setblocking(False)
                self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                self.deadline_s = time.monotonic() + patience_s
            if self.connection is None:
                return
            if outgoing:
                self.connection.sendall(outgoing)
                self.trouble = ""
            self.receive(self.connection, patience_s)
        except OSError as error:
            self.close(str(error))

    def receive(self, connection: socket.socket, patience_s: float) -> None:
        try:
            received = connection.recv(1 << 16)
        except BlockingIOError:
            if time.monotonic() > self.deadline_s:
                raise TimeoutError(f"nothing has come for {patience_s:g} s") from None
            return
        if not received:
            raise ConnectionError("the connection was closed")
        self.unread += received
        self.trouble, self.deadline_s = "", time.monotonic() + patience_s

    def close(self, trouble: str) -> None:
        if self.connection:
            self.connection.close()
        self.trouble = f"port {self.address[1]}: {trouble}"
        self.connection, self.unread, self.deadline_s = None, b"", time.monotonic() + RETRY_S
