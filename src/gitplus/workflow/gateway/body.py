"""The messages in an HTTP response: one JSON document, or server-sent events."""

import codecs
import re
from collections.abc import Iterator

import httpx2

from gitplus.workflow.gateway.messages import MAX_BYTES

_LINE_END = re.compile(rb"\r\n|\r|\n")


class Body:
    """Finds the messages as the bytes come.

    `last_event` and `retry` are what it takes to resume a stream. A message past the limit sets `overflowed`.
    """

    def __init__(self, response: httpx2.Response) -> None:
        self.streamed = response.headers.get("content-type", "").lower().startswith("text/event-stream")
        self.last_event, self.retry, self.overflowed = "", 1.0, False
        self._line, self._data, self._event, self._id = bytearray(), bytearray(), b"", b""
        self._after_return, self._mark = False, codecs.BOM_UTF8

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        if self.streamed and chunk:
            skip, self._after_return = self._after_return and chunk.startswith(b"\n"), chunk.endswith(b"\r")
            *whole, chunk = _LINE_END.split(chunk[skip:])
            for end in whole:
                line, self._line = bytes(self._line) + end, bytearray()
                line, self._mark = line.removeprefix(self._mark), b""
                yield from self._take(line)
        self._line += chunk
        if len(self._line) + len(self._data) > MAX_BYTES:
            self.overflowed, self._line, self._data = True, bytearray(b":"), bytearray()

    def rest(self) -> Iterator[bytes]:
        if not (self.streamed or self.overflowed) and self._line.strip():
            whole, self._line = bytes(self._line), bytearray()
            yield whole

    def _take(self, line: bytes) -> Iterator[bytes]:
        name, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._data += value + b"\n"
        elif name == b"event":
            self._event = value
        elif name == b"id" and b"\0" not in value:
            self._id = value
        elif name == b"retry" and value.isdigit():
            self.retry = min(float(value[:9]) / 1000, 60)
        elif not line:
            data, event, self._data, self._event = bytes(self._data).strip(), self._event, bytearray(), b""
            self.last_event = self._id.decode() if self._id.isascii() else ""
            if data and event in (b"", b"message"):
                yield data
