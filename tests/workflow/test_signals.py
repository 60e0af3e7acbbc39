"""The builders of metrics and logs, read back with the official protobuf classes."""

from gitplus.otlp.recode import to_message
from gitplus.otlp.request import Request
from gitplus.workflow.runtime.context import Context
from gitplus.workflow.runtime.delivery import dispatch
from gitplus.workflow.runtime.endpoints import destination
from gitplus.workflow.runtime.logs import MAX_RECORDS, Logs
from gitplus.workflow.runtime.metrics import Metrics
from gitplus.workflow.runtime.redaction import Redactor
from gitplus.workflow.runtime.runner import Runner
from tests.workflow.support import SECRET, SPAN, TRACE


def test_points_add_up_and_reach_the_path_beside_the_traces(backend):
    metrics = Metrics({"service.name": "gh-aw.demo", "gh-aw.run.id": "7"})
    for value, span in ((1, None), (30, Context(TRACE, SPAN)), (10, Context(TRACE, "1" * 16))):
        metrics.count("items", "{item}", value, {"type": "a", "unknown": None})
        metrics.observe("waits", "s", value, (1, 10), {}, span)
    work = {1: (destination(f"{backend.url}/v1/traces", {}), [(metrics.encode(), len(metrics))])}
    assert dispatch(Runner({}), "metrics", work, 30)[1].whole
    assert backend.deliveries[0].path == "/v1/metrics"
    (source,) = to_message(backend.requests[0]).resource_metrics
    assert [pair.key for pair in source.resource.attributes] == ["service.name"]
    items, waits = source.scope_metrics[0].metrics
    assert [(point.as_int, len(point.attributes)) for point in items.sum.data_points] == [(41, 1)]
    (point,) = waits.histogram.data_points
    assert (point.count, point.sum, point.min, point.max, point.bucket_counts) == (3, 41, 1, 30, [1, 1, 1])
    assert [exemplar.span_id.hex() for exemplar in point.exemplars] == [SPAN]


def test_logs_are_filtered_and_bounded():
    logs = Logs({}, Redactor([SECRET]))
    for _ in range(MAX_RECORDS + 2):
        logs.add("gh_aw.tool.error", "error", {"message": f"a {SECRET}"}, Context(TRACE, SPAN))
    (source,) = to_message(Request("logs", "json", logs.encode())).resource_logs
    records = source.scope_logs[0].log_records
    assert (len(records), source.resource.attributes[0].value.int_value) == (MAX_RECORDS, 2)
    assert (records[0].event_name, records[0].trace_id.hex()) == ("gh_aw.tool.error", TRACE)
    assert records[0].attributes[0].value.string_value == "a [REDACTED]"
