"""JSON-RPC messages, read only as deep as tracing needs. Arguments and results stay the bytes that they were."""

from typing import Any

import msgspec
from msgspec import Raw

from gitplus.workflow.runtime.payload import UNREADABLE

MAX_BYTES = 64 * 2**20
"""The longest message that is read."""
CANCELLED = "notifications/cancelled"
INITIALIZE = "initialize"
TOOL_CALL = "tools/call"
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"

Members = dict[str, Raw]
RequestId = str | int | float

_members = msgspec.json.Decoder(Members).decode
_batch = msgspec.json.Decoder(list[Raw]).decode
_scalar = msgspec.json.Decoder(str | int | float | bool | None).decode


def members(raw: bytes | Raw | None) -> Members | None:
    """An object's members. What is absent has none, and what is no object gives `None`."""
    try:
        return {} if raw is None else _members(raw)
    except UNREADABLE:
        return None


def scalar(holder: Members | None, name: str) -> Any:
    """A member that is text, a number or a boolean."""
    try:
        return _scalar(holder[name]) if holder and name in holder else None
    except UNREADABLE:
        return None


def text(holder: Members | None, name: str) -> str:
    return value if isinstance(value := scalar(holder, name), str) else ""


class Message:
    """A request has a `method` and an `id`, a notification only the first, and a response only the second."""

    __slots__ = ("id", "meta", "method", "params", "raw", "top")

    def __init__(self, raw: bytes | Raw) -> None:
        self.raw = raw
        self.top = members(raw) or {}
        self.method = text(self.top, "method")
        self.id: RequestId | None = scalar(self.top, "id")
        self.params = members(self.top.get("params"))
        self.meta = None if self.params is None else members(self.params.get("_meta"))

    @property
    def is_request(self) -> bool:
        return bool(self.method) and self.id is not None

    @property
    def is_response(self) -> bool:
        return not self.method and ("result" in self.top or "error" in self.top)

    def answering(self, request: RequestId | None) -> bytes:
        """This response, under another request's id."""
        return msgspec.json.encode({**self.top, "id": request})

    def carry(self, traceparent: str, *, keep_state: bool) -> None:
        """Put a trace context in `_meta`, unless `params` or `_meta` is something other than an object."""
        if self.params is not None and self.meta is not None:
            meta = {name: value for name, value in self.meta.items() if keep_state or name != "tracestate"}
            params = {**self.params, "_meta": {**meta, "traceparent": traceparent}}
            self.raw = msgspec.json.encode({**self.top, "params": params})


class Frame:
    """One line or body: a message, or a batch of them. Anything else reads as a message of no kind."""

    __slots__ = ("_batched", "_data", "messages")

    def __init__(self, data: bytes) -> None:
        self._data = data
        try:
            batch = _batch(data) if data[:64].lstrip().startswith(b"[") else None
        except UNREADABLE:
            batch = None
        self._batched = batch is not None
        self.messages = [Message(data)] if batch is None else [Message(item) for item in batch]

    def encode(self) -> bytes:
        """The bytes that came, unless a request now carries our context."""
        if not self._batched:
            return bytes(self.messages[0].raw)
        changed = any(isinstance(message.raw, bytes) for message in self.messages)
        return b"[%b]" % b",".join(bytes(message.raw) for message in self.messages) if changed else self._data


def failure(request: RequestId | None, problem: str, code: int = -32603) -> bytes:
    """The gateway's own answer to a request that the server did not answer."""
    error = {"code": code, "message": f"git+ mcp: {problem}"}
    return msgspec.json.encode({"jsonrpc": "2.0", "id": request, "error": error})
