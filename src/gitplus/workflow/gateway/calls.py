"""Follows the client's requests to their ends. It runs while the client waits, so spans are made elsewhere."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from gitplus.workflow.gateway.messages import (
    CANCELLED,
    INITIALIZE,
    TOOL_CALL,
    VERSION_KEY,
    Frame,
    Message,
    RequestId,
    members,
    scalar,
    text,
)
from gitplus.workflow.runtime.context import Context, from_traceparent

MAX_OPEN = 10_000
_SERVER_KEY = "io.modelcontextprotocol/serverInfo"
_CALL_IDS = ("claudecode/toolUseId", "callId")
"""Where Claude Code and Codex put the id that the model gave to a tool call."""


@dataclass(slots=True, eq=False)
class Call:
    """One request. `outbound` is the context that the server was given. `method` is empty for bare HTTP requests."""

    method: str
    id: RequestId | None
    parent: Context
    outbound: Context
    start: int
    link: Context | None = None
    tool: str = ""
    tool_call_id: str = ""
    version: str = ""
    session: str = ""
    server: str = ""
    http_method: str = ""
    http_status: int | None = None
    code: int | None = None
    error: str = ""
    result_bytes: int | None = None
    end: int = 0


class Tracer:
    """`ambient` is the parent of a request that names none. With `one_trace`, no request may leave its trace.

    With `record_all`, a parent that is not sampled is overruled. `finished` hears of each call as it ends.
    """

    def __init__(
        self,
        ambient: Context,
        finished: Callable[[Call], None] | None,
        warn: Callable[[], None] = lambda: None,
        *,
        one_trace: bool = False,
        record_all: bool = False,
    ) -> None:
        self.version = self.server = ""
        self._ambient, self._finished, self._warn = ambient, finished, warn
        self._one_trace, self._record_all = one_trace, record_all
        self._open: dict[tuple[str, RequestId | None], Call] = {}

    def from_client(self, frame: Frame, session: str = "", traceparent: str = "") -> list[Call]:
        """Start a call for each request, which then carries its context. `traceparent` is the HTTP request's."""
        calls = []
        for message in frame.messages:
            if message.is_request:
                calls.append(self._begin(message, session, traceparent))
            elif message.method == CANCELLED:
                self.end(self._open.get((session, scalar(message.params, "requestId"))), "cancelled")
        return calls

    def from_server(self, frame: Frame, session: str = "", among: list[Call] | None = None) -> None:
        """End the calls that are answered. Clients without sessions share ids, so HTTP says which can be meant."""
        for message in frame.messages:
            if message.is_response:
                named = (call for call in among or () if call.id == message.id)
                if call := next(named, None) or self._open.get((session, message.id)):
                    self._answer(call, message)

    def begin(self, method: str, request: RequestId | None, traceparent: str) -> Call:
        given, link = from_traceparent(traceparent) if traceparent else None, None
        if traceparent and not given:
            self._warn()
        if given and self._one_trace and given.trace_id != self._ambient.trace_id:
            given, link = None, given
        parent = given or self._ambient
        if self._record_all and not parent.sampled:
            parent = parent._replace(sampled=True)
        return Call(method, request, parent, parent.child(), time.time_ns(), link)

    def end(self, call: Call | None, error: str = "") -> None:
        """A call ends once."""
        if call and not call.end:
            call.end, call.error, call.server = time.time_ns(), call.error or error, self.server
            for key in ((call.session, call.id), ("", call.id)):
                if self._open.get(key) is call:
                    self._open.pop(key, None)
            if self._finished:
                self._finished(call)

    def close(self) -> None:
        for call in list(self._open.values()):
            self.end(call, "connection_closed")

    @property
    def tracing(self) -> bool:
        """With nowhere to send spans, nothing is changed: the server would be given a parent that never appears."""
        return self._finished is not None

    def _begin(self, message: Message, session: str, traceparent: str) -> Call:
        own = text(message.meta, "traceparent")
        valid = bool(own and from_traceparent(own))
        call = self.begin(message.method, message.id, own if valid else traceparent or own)
        call.session, call.version = session, text(message.meta, VERSION_KEY) or self.version
        if message.method == TOOL_CALL:
            call.tool = text(message.params, "name")
            call.tool_call_id = next(filter(None, (text(message.meta, key) for key in _CALL_IDS)), "")
        if self.tracing:
            message.carry(call.outbound.traceparent, keep_state=valid and not call.link)
        if len(self._open) >= MAX_OPEN:
            self.end(next(iter(self._open.copy().values()), None), "unanswered")
        self._open[session, call.id] = call
        return call

    def _answer(self, call: Call, message: Message) -> None:
        if error := members(message.top.get("error")):
            code = scalar(error, "code")
            call.code = code if type(code) is int and abs(code) < 2**31 else None
            return self.end(call, "_OTHER" if call.code is None else str(call.code))
        result = members(raw := message.top.get("result")) or {}
        if call.method in (INITIALIZE, "server/discover"):
            about = result.get("serverInfo") or (members(result.get("_meta")) or {}).get(_SERVER_KEY)
            self.server = text(members(about), "name") or self.server
        if call.method == INITIALIZE:
            self.version = call.version = text(result, "protocolVersion")
        call.result_bytes = len(raw) if raw is not None else None
        return self.end(call, "tool_error" if call.method == TOOL_CALL and scalar(result, "isError") is True else "")
