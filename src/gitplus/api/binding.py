"""Names an exposure on the span of the next model call, whichever instrumentation starts that span.

Many spans say what they are only after they have started. So each one that might be a call is marked, until one
turns out to be. The mark means nothing on any other span.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from weakref import WeakSet

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor, TracerProvider

from gitplus.capture.dialects import dialect_for
from gitplus.capture.dialects.values import Malformed
from gitplus.errors import reason
from gitplus.otlp import signals
from gitplus.records.trace import InvocationTelemetry

ATTRIBUTE = "gitplus.exposure"

_log = logging.getLogger("gitplus")
_watched: WeakSet[TracerProvider] = WeakSet()


@dataclass
class _Binding:
    """`call` has the ids of the call's span and of those inside it: a second instrumentation tells of it there."""

    exposure: str
    call: set[int] = field(default_factory=set)
    spent: bool = False


_pending: ContextVar[_Binding | None] = ContextVar("gitplus.exposure", default=None)


@contextmanager
def bound(exposure: str | None, provider: object) -> Iterator[None]:
    """Bind for this thread or task, and the tasks that it starts."""
    provider = provider or trace.get_tracer_provider()
    if not isinstance(provider, TracerProvider):
        _log.warning("git+: the exposure is not bound: no tracer provider of the OpenTelemetry SDK is set")
    elif provider not in _watched:
        _watched.add(provider)
        provider.add_span_processor(_Marker())
    binding = _Binding(exposure) if exposure else None
    token = _pending.set(binding)
    try:
        yield
    finally:
        _pending.reset(token)
        if binding:  # A task that was started in the block may outlive it.
            binding.spent = True


class _Marker(SpanProcessor):
    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        binding = _pending.get()
        if not binding or binding.spent or ATTRIBUTE in (span.attributes or {}):
            return
        if binding.call and not (span.parent and span.parent.span_id in binding.call):
            return
        span.set_attribute(ATTRIBUTE, binding.exposure)
        if binding.call or _claims(span, binding):
            binding.call.add(span.get_span_context().span_id)

    def on_end(self, span: ReadableSpan) -> None:
        binding = _pending.get()
        if binding and not binding.spent and ATTRIBUTE in (span.attributes or {}) and _claims(span, binding):
            binding.spent = True


def _claims(span: ReadableSpan, binding: _Binding) -> bool:
    """Whether the span, as it stands, would be recorded as the exposure's call.

    This runs twice for every span of the block, so the span goes to its dialect as it is, and is never encoded.
    """
    scope, service = span.instrumentation_scope, str(span.resource.attributes.get("service.name", ""))
    named = (scope.name, scope.version or "", scope.schema_url or "") if scope else ("", "", "")
    try:
        facts = dialect_for(signals.Origin(service, *named), None).read(_as_signal(span)) or ()
    except Malformed:
        return False
    except Exception as error:
        _log.warning("git+: a span could not be read: %s", reason(error))
        return False
    return any(isinstance(fact, InvocationTelemetry) and fact.exposure == binding.exposure for fact in facts)


def _as_signal(span: ReadableSpan) -> signals.Span:
    own = span.get_span_context() or trace.INVALID_SPAN_CONTEXT
    return signals.Span(
        trace_id=f"{own.trace_id:032x}",
        span_id=f"{own.span_id:016x}",
        parent_id=f"{span.parent.span_id:016x}" if span.parent else None,
        name=span.name,
        kind=span.kind.value + 1,  # OTLP keeps 0 for a kind that is not given.
        start=span.start_time or 0,
        end=span.end_time or 0,
        status=span.status.status_code.value,
        flags=0,
        trace_state="",
        shed=0,
        attributes=_attributes(span.attributes),
        events=[signals.Event(event.name, event.timestamp, _attributes(event.attributes)) for event in span.events],
    )


def _attributes(told: Mapping[str, object] | None) -> signals.Attributes:
    pairs = ((key, list(value) if isinstance(value, tuple) else value) for key, value in (told or {}).items())
    return {key: value for key, value in pairs if isinstance(value, str | int | float | list)}
