"""What the JavaScript helpers run: `python -m gitplus.workflow.runtime.relay`, with one call as JSON on stdin."""

import json
import os
import sys
from contextlib import redirect_stdout
from typing import Any

import msgspec

from gitplus.errors import BadInput
from gitplus.workflow.runtime import context, endpoints, job, mirror, payload
from gitplus.workflow.runtime.custom import FAILURE, log_span, submit
from gitplus.workflow.runtime.runner import Runner

_OPTIONS = {
    "startMs": "start_ms",
    "endMs": "end_ms",
    "traceId": "trace_id",
    "parentSpanId": "parent_span_id",
    "endpoint": "endpoint",
    "isError": "is_error",
    "errorMessage": "error_message",
}


def answer(runner: Runner, call: dict[str, Any]) -> object:
    if call["call"] == "span":
        options = {_OPTIONS[key]: value for key, value in call["options"].items() if key in _OPTIONS}
        return log_span(call["tool"], call["attributes"], **options)
    endpoints.mask(runner)
    try:
        spans = msgspec.convert(call["payload"], payload.Payload)
    except msgspec.ValidationError:
        raise BadInput("it is not an OTLP trace request with valid ids and times") from None
    if call["call"] == "sanitize":
        return msgspec.to_builtins(runner.redactor.payload(spans))
    if call["call"] == "mirror":
        job.record(runner, spans)
    else:
        active = context.active(runner)
        submit(runner, spans, call["urls"], sampled=not active or active.sampled, mirrored=call["mirrored"])
    return None


if __name__ == "__main__":
    step, result = Runner(os.environ), None
    with redirect_stdout(sys.stderr), step.carrying_on(FAILURE, "A custom span was lost"):
        result = answer(step, json.loads(sys.stdin.buffer.read(mirror.MAX_BYTES)))
    print(json.dumps(result))
