"""A scripted agent, and readers of metrics and logs, for the tests of Level 3."""

import json
import sys

from gitplus.otlp.recode import to_message
from tests.workflow.support import _told, decoded

ALL = {"GH_AW_OTEL_SIGNALS": "traces,metrics,logs", "GH_AW_INFO_ENGINE_ID": "codex"}
AGENT = """
import json, os, sys, time, urllib.parse, urllib.request
document = json.load(open(sys.argv[1]))
for span in document["resourceSpans"][0]["scopeSpans"][0]["spans"] if sys.argv[3] == "timely" else ():
    span["startTimeUnixNano"] = str(time.time_ns() - 1000)
    span["endTimeUnixNano"] = str(time.time_ns())
name, _, value = urllib.parse.unquote(os.environ["OTEL_EXPORTER_OTLP_HEADERS"]).partition("=")
url, headers = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"], {name: value, "content-type": "application/json"}
urllib.request.urlopen(urllib.request.Request(url + "/v1/traces", json.dumps(document).encode(), headers))
sys.exit(int(sys.argv[2]))
"""


def run_agent(job, traces, status=0, clock="timely"):
    """With any other `clock`, the spans keep the times that they were built with, which are far from now."""
    (path := job.temp / "sent.json").write_text(json.dumps(traces))
    job.run("git+", "workflow", "job", "agent", "--", sys.executable, "-c", AGENT, path, status, clock, status=status)
    path.unlink()
    return job


def points(requests):
    """Each point as its metric's name, its dimensions with its resource's, and itself."""
    return [
        (metric.name, _told(source.resource.attributes) | _told(point.attributes), point)
        for request in requests
        if request.signal == "metrics"
        for source in to_message(request).resource_metrics
        for scoped in source.scope_metrics
        for metric in scoped.metrics
        for point in getattr(metric, metric.WhichOneof("data")).data_points
    ]


def records(requests):
    """Each log record as its event's name, its attributes, and itself."""
    return [
        (record.event_name, _told(record.attributes), record)
        for request in requests
        if request.signal == "logs"
        for source in to_message(request).resource_logs
        for scoped in source.scope_logs
        for record in scoped.log_records
    ]


def spans_at(backend):
    return decoded(request for request in backend.requests if request.signal == "traces")


def contains(parent, child):
    outer, inner = parent.raw, child.raw
    within = outer.start_time_unix_nano <= inner.start_time_unix_nano
    return child.parent == parent.id and within and inner.end_time_unix_nano <= outer.end_time_unix_nano
