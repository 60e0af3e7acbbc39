"""Lets a client on stdio use a server that speaks Streamable HTTP, with sessions or without."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from contextlib import suppress
from threading import Semaphore, Thread
from typing import Any

import httpx2

from gitplus.workflow.gateway.backend import SESSION, VERSION, Backend
from gitplus.workflow.gateway.body import Body
from gitplus.workflow.gateway.calls import Call, Tracer
from gitplus.workflow.gateway.messages import (
    CANCELLED,
    INITIALIZE,
    MAX_BYTES,
    VERSION_KEY,
    Frame,
    RequestId,
    failure,
    scalar,
    text,
)
from gitplus.workflow.gateway.routing import Routing
from gitplus.workflow.gateway.stdio import lines
from gitplus.workflow.runtime.mirror import write_all

LINGER_SECONDS = 10
"""How long answers are still waited for once the client has closed its end."""
_GOODBYE_SECONDS = 1
_MAX_RESUMES = 3
_READ_AHEAD = 64
_TOO_LONG = f"a message may have {MAX_BYTES // 2**20} MiB"


class Bridge:
    """Requests run side by side. Notifications and responses are posted in the order in which they came."""

    def __init__(self, backend: Backend, tracer: Tracer, say: Callable[[str], None]) -> None:
        self._backend, self._tracer, self._say = backend, tracer, say
        self._session = self._stateless_version = ""
        self._routing = Routing()
        self._requests: dict[RequestId | None, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._opening: asyncio.Task[None] | None = None

    async def serve(self) -> None:
        for standard in (0, 1):
            os.set_blocking(standard, True)
        queue, room = asyncio.Queue[bytes | None](), Semaphore(_READ_AHEAD)
        loop, limit = asyncio.get_running_loop(), asyncio.timeout(None)

        def put(line: bytes | None) -> None:
            queue.put_nowait(line)
            if line is None:
                with suppress(RuntimeError):  # A signal came first.
                    limit.reschedule(loop.time() + LINGER_SECONDS)

        try:
            async with limit:
                Thread(target=_read, args=(loop, put, room), daemon=True).start()
                while (line := await queue.get()) is not None:
                    room.release()
                    await self._take(Frame(line))
                if self._requests:
                    await asyncio.wait(self._requests.values())
        except TimeoutError:
            self._say(f"the server had not answered everything {LINGER_SECONDS} s after the client closed")
        finally:
            for task in self._tasks:
                task.cancel()
            if self._session:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._exchange("DELETE", self._headers(), b"", []), _GOODBYE_SECONDS)

    async def _take(self, frame: Frame) -> None:
        if not frame.messages:
            return _tell(failure(None, "a batch is empty", -32600))
        first = frame.messages[0]
        if self._opening and not self._opening.done() and not first.is_response and first.method != CANCELLED:
            await asyncio.wait([self._opening])
        if first.method == INITIALIZE:
            self._session = self._stateless_version = self._tracer.version = ""
        self._stateless_version = text(first.meta, VERSION_KEY) or self._stateless_version
        calls, headers = self._tracer.from_client(frame, self._session), self._headers()
        if self._stateless_version and first.method:
            headers |= self._routing.headers(first)
        carried = {name: text(first.meta, name).strip() for name in ("traceparent", "tracestate", "baggage")}
        headers |= {name: value for name, value in carried.items() if value and _fits_header(value)}
        if calls:
            task = self._requests[calls[0].id] = self._start(self._request(headers, frame.encode(), calls))
            task.add_done_callback(lambda _: self._requests.pop(calls[0].id, None))
            self._opening = task if first.method == INITIALIZE else self._opening
            return None
        cancelled = self._requests.get(scalar(first.params, "requestId")) if first.method == CANCELLED else None
        # Without sessions, closing a request's stream is the only way to cancel it.
        if not (first.method == CANCELLED and self._stateless_version):
            _, problem = await self._exchange("POST", headers, frame.encode(), [])
            if problem:
                self._say(f"a message that takes no answer was not delivered: {problem}")
        if cancelled:
            cancelled.cancel()
        if first.method == "notifications/initialized":
            self._start(self._listen())
        return None

    async def _request(self, headers: dict[str, str], data: bytes, calls: list[Call]) -> None:
        """Every request gets an answer, if only ours."""
        unanswered = {call.id for call in calls}
        body, problem = await self._exchange("POST", headers, data, calls, unanswered)
        last, failures = "", 0
        while unanswered and failures < _MAX_RESUMES and (place := (body and body.last_event) or last):
            failures, last = failures + 1 if place == last else 0, place
            await asyncio.sleep(body.retry if body else 1)
            body, problem = await self._exchange("GET", self._headers(last), b"", [], unanswered)
        self._backend.end(calls, "connection_closed")
        for request in unanswered:
            _tell(failure(request, problem or "the server closed the stream without an answer"))

    async def _listen(self) -> None:
        """The stream on which a server sends what belongs to no request. It need not offer one."""
        last, failures, session = "", 0, self._session
        while failures < _MAX_RESUMES and session == self._session:
            body, _ = await self._exchange("GET", self._headers(last), b"", [])
            if body and not body.streamed:
                return
            failures, last = 0 if body else failures + 1, (body and body.last_event) or last
            await asyncio.sleep(max(body.retry, 0.1) if body else 1)

    async def _exchange(
        self,
        method: str,
        headers: dict[str, str],
        data: bytes,
        calls: list[Call],
        unanswered: set[RequestId | None] | None = None,
    ) -> tuple[Body | None, str]:
        """One HTTP request, whose messages go to the client as they come. Returns what went wrong, if anything."""
        body, bare = None, [] if calls else [self._tracer.begin("", None, "")]
        try:
            encoded = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
            response = await self._backend.send(method, encoded, data, calls or bare)
            self._backend.end(bare, "")
            try:
                if calls and calls[0].method == INITIALIZE:
                    self._session = response.headers.get(SESSION, "")
                body = Body(response)
                async for chunk in response.aiter_bytes():
                    for message in body.feed(chunk):
                        self._pass(message, calls, unanswered)
                    if body.overflowed:
                        return None, _TOO_LONG
                    if method == "GET" and unanswered == set():
                        break
                for message in body.rest():
                    self._pass(message, calls, unanswered)
            finally:
                await response.aclose()
        except httpx2.RequestError as error:
            return body, f"{self._backend.url.host} did not answer ({type(error).__name__})"
        return body, "" if response.is_success else _refusal(response.status_code, SESSION in headers)

    def _pass(self, data: bytes, calls: list[Call], unanswered: set[RequestId | None] | None) -> None:
        """An error page is no message, and an error that names no request is for the one that was posted."""
        frame = Frame(data)
        for message in frame.messages:
            if message.is_response and unanswered is not None:
                stray = message.id not in unanswered and "error" in message.top and "jsonrpc" in message.top
                if stray and len(calls) == 1 and unanswered:
                    return self._pass(message.answering(calls[0].id), calls, unanswered)
                if "jsonrpc" in message.top:
                    unanswered.discard(message.id)
                if self._stateless_version and calls and calls[0].method == "tools/list":
                    self._routing.learn(message)
            elif message.is_response and "error" in message.top:
                return None
        if any("jsonrpc" in message.top for message in frame.messages):
            self._tracer.from_server(frame, self._session, calls)
            _tell(data.replace(b"\r", b" ").replace(b"\n", b" "))
        return None

    def _headers(self, last_event: str = "") -> dict[str, str]:
        given = {
            "accept": "application/json, text/event-stream",
            "content-type": "application/json",
            SESSION: self._session,
            VERSION: self._stateless_version or self._tracer.version,
            "last-event-id": last_event,
        }
        return {name: value for name, value in given.items() if value and _fits_header(value)}

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task


def _read(loop: asyncio.AbstractEventLoop, put: Callable[[bytes | None], None], room: Semaphore) -> None:
    with suppress(RuntimeError):  # The loop has closed.
        with suppress(OSError), open(0, "rb", closefd=False) as source:
            for line, whole in lines(source):
                if whole and line.strip():
                    room.acquire()
                    loop.call_soon_threadsafe(put, line.strip())
                elif not whole and line.endswith(b"\n"):
                    loop.call_soon_threadsafe(_tell, failure(None, _TOO_LONG, -32600))
        loop.call_soon_threadsafe(put, None)


def _tell(message: bytes) -> None:
    with suppress(OSError):
        write_all(1, message + b"\n")


def _fits_header(value: str) -> bool:
    return value.isascii() and value.isprintable()


def _refusal(status: int, in_session: bool) -> str:
    remedy = {401: ": pass its credential with --header", 404: ": the session has ended" * in_session}
    return f"the server answered HTTP {status}{remedy.get(status, '')}"
