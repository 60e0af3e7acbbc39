"""Seeded model-call spans, shaped like those of the official OpenAI instrumentation and varied like real ones."""

import json
import random
import string
import time

from google.protobuf.message import Message

from gitplus.otlp.recode import to_message, with_message
from gitplus.otlp.request import Request
from tests.support import otlp

_CALL_IDS = ("response.id", "response_id", "request_id", "call.id", "call_id", "tool_use_id")
_MODELS = [
    ("openai", "gpt-4o", "gpt-4o-2024-08-06", "chatcmpl-"),
    ("openai", "gpt-5-mini", "gpt-5-mini-2025-08-07", "resp_"),
    ("anthropic", "claude-sonnet-4-5", "claude-sonnet-4-5-20250929", "msg_"),
]


def requests(count, spans_each, seed=1):
    """`count` requests as dictionaries. Calls come in traces of ten."""
    rng = random.Random(seed)
    now = time.time_ns()
    made = 0
    for _ in range(count):
        spans = []
        for _ in range(spans_each):
            if made % 10 == 0:
                trace, parent = rng.randbytes(16).hex(), rng.randbytes(8).hex()
                model = rng.choice(_MODELS)
            made += 1
            now += rng.randrange(10**5, 10**6)
            spans.append(_call(rng, model, trace, parent, now))
        scope = {"scope": "opentelemetry.instrumentation.genai.openai", "version": "1.3b0"}
        yield otlp.traces(*spans, schema="https://opentelemetry.io/schemas/1.37.0", **scope)


def fill(sandbox, session, calls, seed=1):
    """Record a session of `calls` Invocations."""
    size = min(calls, 500)
    lines = "".join(json.dumps(request) + "\n" for request in requests(calls // size, size, seed))
    sandbox.gitplus("ingest", "--session", session, "-", stdin=lines)


def _call(rng, model, trace, parent, end):
    provider, requested, answered, prefix = model
    taken = int(rng.lognormvariate(9, 1.2)) + 10
    told = {
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": requested,
        "gen_ai.response.model": answered,
        "gen_ai.response.id": prefix + "".join(rng.choices(string.ascii_letters + string.digits, k=28)),
        "gen_ai.response.finish_reasons": [rng.choice(["stop", "tool_calls"])],
        "gen_ai.usage.cache_read.input_tokens": rng.randrange(taken) if rng.random() < 0.7 else None,
        "server.address": "api.example.invalid",
        "server.port": 443,
    }
    times = {"startTimeUnixNano": str(end - rng.randrange(10**8, 10**10)), "endTimeUnixNano": str(end)}
    ids = {"traceId": trace, "spanId": rng.randbytes(8).hex(), "parentSpanId": parent}
    return otlp.chat(taken, int(rng.lognormvariate(5, 1)) + 1, told, **times, **ids)


def real_requests(folders, rounds, seed=1):
    """The requests that real agents sent, saved in `folders`, with new ids and later times in each round."""
    rng, files = random.Random(seed), sorted(path for folder in folders for path in folder.glob("[0-9][0-9][0-9].*"))
    originals = [
        Request(signal, "json" if kind == "json" else "protobuf", path.read_bytes())
        for path in files
        for _, signal, kind in [path.name.split(".")]
    ]
    for number in range(1, rounds + 1):
        salt = rng.randbytes(16)
        for request in originals:
            _renew(message := to_message(request), salt, number * 600 * otlp.SECOND)
            yield with_message(request, message)


def _renew(message, salt, later):
    for field, value in message.ListFields():
        if field.name.endswith(("trace_id", "span_id")):
            setattr(message, field.name, bytes(a ^ b for a, b in zip(value, salt, strict=False)))
        elif field.name.endswith("time_unix_nano"):
            setattr(message, field.name, value + later)
        elif field.name == "key" and value.endswith(_CALL_IDS) and message.value.string_value:
            message.value.string_value += salt.hex()[:8]
        elif field.message_type:
            for inner in [value] if isinstance(value, Message) else value:
                _renew(inner, salt, later)
