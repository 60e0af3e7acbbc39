"""Collector mode on a real OpenTelemetry Collector. See `make test-collector`."""

import json
from pathlib import Path

import pytest

from gitplus.otlp.destination import Destination
from gitplus.otlp.export import Exporter
from gitplus.otlp.request import Request
from gitplus.workflow.extended import collector
from tests.support import otlp
from tests.workflow.conftest import backend, down, second  # noqa: F401
from tests.workflow.extended import ALL, points, records, run_agent, spans_at
from tests.workflow.support import SECRET, Job, endpoints, in_file

pytestmark = pytest.mark.collector
PROGRAM = str(Path(__file__).parents[2] / "build" / "collector" / "otelcol")


def test_all_three_signals_fan_out_through_the_collector(sandbox, backend, second, down):  # noqa: F811
    second.refusals += [503]
    header = f"{SECRET}${{env:PATH}}$$: #"
    trusted = endpoints((backend.url, f"x-key={header}"), (down, "x-key=other"), (f"{second.url}/v1/traces", "n=00123"))
    job = Job(sandbox, trusted=trusted, GH_AW_OTLP_MODE="collector", GITPLUS_COLLECTOR=PROGRAM, **ALL).setup()
    run_agent(job, otlp.traces(otlp.chat(100, 10)))
    assert not backend.deliveries
    job.conclude()
    mirrored = sorted(span.id for span in in_file(job.artifact / "otel.jsonl"))
    assert sorted(span.id for span in in_file(job.artifact / collector.AUDIT)) == mirrored
    for inbox, own in ((backend, (header, None)), (second, (None, "00123"))):
        assert sorted(span.id for span in spans_at(inbox)) == mirrored
        assert {(sent.headers.get("x-key"), sent.headers.get("n")) for sent in inbox.deliveries} == {own}
        assert not any("gitplus" in sent.headers["user-agent"] for sent in inbox.deliveries)
        assert sum(point.sum for name, _, point in points(inbox.requests) if name.endswith("token.usage")) == 110
        assert {name for name, _, _ in records(inbox.requests)} == {"gh_aw.export.failure"}
    assert [told["complete"] for told in job.manifest["endpoints"]] == [True, False, True]
    kept = "".join(path.read_text() for path in job.artifact.iterdir())
    assert SECRET not in kept
    assert backend.url not in kept


@pytest.mark.parametrize(
    ("sampled", "coverage", "calls"),
    [(None, "complete", 20), ("traces", "complete", 20), ("traces/audit", "degraded", 10)],
)
def test_only_a_sampler_ahead_of_the_audit_branch_weakens_coverage(sandbox, backend, sampled, coverage, calls):  # noqa: F811
    (port, counters), audit, path = collector.free_ports(), sandbox.home / "audit.jsonl", sandbox.home / "otelcol.yaml"
    settings, variables = collector.configuration({1: Destination(backend.url)}, port, counters, audit)
    settings = json.loads(json.dumps(settings))
    if sampled:
        settings["processors"]["probabilistic_sampler"] = {"mode": "proportional", "sampling_percentage": 50}
        settings["service"]["pipelines"][sampled]["processors"].insert(0, "probabilistic_sampler")
    path.write_text(json.dumps(settings))
    token = "ghp_madeup0123456789abcdefghij"
    spans = [otlp.chat(told={"note": token}, traceId=f"{n + 1:018x}" + "0f"[n % 2] * 14) for n in range(20)]
    with collector.started(PROGRAM, path, variables, port):
        Exporter(Destination(f"http://127.0.0.1:{port}")).send(
            Request("traces", "json", json.dumps(otlp.traces(*spans)).encode())
        )
    assert [span.told["note"] for span in spans_at(backend)] == ["[REDACTED]"] * (10 if sampled == "traces" else 20)
    sandbox.gitplus("ingest", audit, "--stage", "local-collector", "--unsampled")
    found = sandbox.audit()
    assert (found["coverage"], len(found["invocations"])) == (coverage, calls)
