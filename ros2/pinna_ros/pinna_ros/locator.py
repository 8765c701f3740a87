"""A connection to pinna serve that waits for no line, and comes back by itself."""

import json
import socket
import time
from typing import Any

Line = dict[str, Any]

RETRY_S = 1.0
GONE_AFTER_S = 3.0  # lines come in silence too


class Locator:
    def __init__(self, host: str, port: int) -> None:
        self.address = (host, port)
        self.trouble = "not connected yet"  # "" while lines come
        self.connection: socket.socket | None = None
        self.unread = b""
        self.deadline_s = 0.0  # for the next try, or for the next line

    def new_lines(self) -> list[Line]:
        try:
            if self.connection is None and time.monotonic() >= self.deadline_s:
                self.connection = socket.create_connection(self.address, timeout=RETRY_S)
                self.connection.setblocking(False)
                self.deadline_s = time.monotonic() + GONE_AFTER_S
            return self.read(self.connection) if self.connection else []
        except (OSError, ValueError) as error:
            self.close()
            self.trouble = str(error)
            return []

    def read(self, connection: socket.socket) -> list[Line]:
        try:
            received = connection.recv(1 << 16)
        except BlockingIOError:
            if time.monotonic() > self.deadline_s:
                raise TimeoutError(f"no line for {GONE_AFTER_S:g} s") from None
            return []
        if not received:
            raise ConnectionError("the connection was closed")
        *texts, self.unread = (self.unread + received).split(b"\n")
        if texts:
            self.trouble, self.deadline_s = "", time.monotonic() + GONE_AFTER_S
        return [json.loads(text) for text in texts]

    def close(self) -> None:
        if self.connection:
            self.connection.close()
        self.connection, self.unread, self.deadline_s = None, b"", time.monotonic() + RETRY_S
