"""Records what passes through the tap: an exposure as a request leaves, and the request's facts once it has ended."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import httpx2

from gitplus.capture.dialects import values
from gitplus.capture.exposure.exposer import Exposer, Sent
from gitplus.capture.exposure.formats import Answer, Prompt, read_answer
from gitplus.capture.shapes import Json, parsed, table
from gitplus.capture.tap.proxy import MAX_RECORDED_BYTES, Exchange
from gitplus.errors import BadInput, TooLarge
from gitplus.privacy.labels import error_class
from gitplus.records import trace

_RETRY_WITHIN = 120 * 10**9
_SUMMARY_START = 400


class TappedCalls:
    """A request that repeats a failed one, byte for byte, shares its exposure, which makes the two one call's attempts.

    `on_request` hears of each request at once. `compactions` says whether to record them: a coding agent reports its
    own.
    """

    def __init__(self, exposer: Exposer, on_request: Callable[[], None], *, compactions: bool) -> None:
        self._exposer, self._on_request, self._compactions = exposer, on_request, compactions
        self._flying: dict[Exchange, Sent] = {}
        self._failed: dict[int, tuple[int, Sent]] = {}

    def hear(self, exchange: Exchange, ended: bool) -> None:
        """Called on the tap's thread, so it only queues."""
        self._exposer.later(partial(self._ended if ended else self._began, exchange), "call-lost", len(exchange.body))
        if not ended:
            self._on_request()

    def _began(self, exchange: Exchange) -> None:
        self._failed = {key: one for key, one in self._failed.items() if one[0] > exchange.start - _RETRY_WITHIN}
        if self._failed and (retried := self._failed.pop(_likeness(exchange), None)):
            self._flying[exchange] = retried[1]
            return
        capture = trace.Capture(trace.TAP, mapping=f"{exchange.api.name}/1")
        self._flying[exchange] = sent = Sent(capture, exchange.start)
        self._exposer.attempt(partial(self._exposer.examine_now, sent, partial(_prompt, exchange)))
        if sent.summarized and self._compactions:
            when = trace.Timing(end_unix_nano=sent.moment)
            compaction = trace.ContextCompaction(capture=capture, timing=when, evidence="observed", strategy="summary")
            self._exposer.add(compaction)
        self._exposer.attempt(partial(self._exposer.write_now, sent))

    def _ended(self, exchange: Exchange) -> None:
        if (sent := self._flying.pop(exchange, None)) is None:
            return
        answer = _answer(exchange)
        if sent.turn:
            sent.turn.reply = "".join(answer.text).strip()[:_SUMMARY_START]
        outcome = _outcome(exchange, answer)
        if outcome.status == "error":
            self._failed[_likeness(exchange)] = exchange.end, sent
        self._exposer.add(_fact(sent, exchange, answer, outcome))


def _likeness(exchange: Exchange) -> int:
    return hash((exchange.api.name, exchange.in_path.get("model"), exchange.body))


def _decoded(data: bytes, coding: str) -> bytes:
    """Raises BadInput."""
    plain = bytearray()
    try:
        for chunk in httpx2.Response(200, headers={"content-encoding": coding}, content=iter([data])).iter_bytes():
            plain += chunk
            if len(plain) > MAX_RECORDED_BYTES:
                raise TooLarge(f"The body is over {MAX_RECORDED_BYTES >> 20} MiB")
    except (httpx2.DecodingError, UnicodeError):
        raise BadInput("The body is not in the coding that it names") from None
    return bytes(plain)


def _prompt(exchange: Exchange) -> Prompt:
    return exchange.api.prompt(table(parsed(_decoded(exchange.body, exchange.coding))) | exchange.in_path)


def _answer(exchange: Exchange) -> Answer:
    """A reply that cannot be read leaves its call with no usage, which the audit says."""
    with suppress(BadInput, values.Malformed):
        if exchange.size <= MAX_RECORDED_BYTES:
            body = _decoded(b"".join(exchange.chunks), exchange.noted.get("content-encoding", ""))
            return read_answer(exchange.api, body)
    return Answer()


def _outcome(exchange: Exchange, answer: Answer) -> trace.Outcome:
    """An agent may hang up as soon as it has the last event, and that is no failure."""
    if exchange.status and exchange.status >= 300:
        return trace.Outcome("error", str(exchange.status))
    error = answer.fields.get("error") or (None if "finish" in answer.fields else exchange.failure)
    return trace.Outcome("error", error_class(error)) if error else trace.Outcome("ok")


def _fact(sent: Sent, exchange: Exchange, answer: Answer, outcome: trace.Outcome) -> trace.InvocationTelemetry:
    request_id = exchange.noted.get("request-id") or exchange.noted.get("x-request-id")
    fields: Json = answer.fields | {"provider": exchange.api.provider, "requested_model": sent.model}
    fields["request_id"] = request_id
    first = exchange.first_chunk if outcome.status == "ok" else None
    usage = None
    with suppress(values.Malformed):
        usage = values.usage(fields)
    return trace.InvocationTelemetry(
        capture=sent.capture,
        timing=trace.Timing(exchange.start, exchange.end, first and max(0, first - exchange.start) // 10**6),
        exposure=sent.record,
        operation=trace.Operation(exchange.api.operation),
        model=values.model(fields),
        response=values.response(fields),
        usage=usage,
        outcome=outcome,
    )
