"""`complete` needs positive evidence, and each known loss takes it away."""

import json

import pytest

from tests.support import otlp

CALL = {"type": "invocation-telemetry"}
HEALTH = {"type": "trace-health", "source": "otel", "sampling": "none", "transformed": False, "dropped": 0}


def ingested(sandbox, *spans, options=("--unsampled",)):
    sandbox.gitplus("ingest", *options, "-", stdin=json.dumps(otlp.traces(*spans)))
    return sandbox.audit()


def test_without_a_word_on_sampling_coverage_is_unknown(sandbox):
    assert ingested(sandbox, otlp.chat(), options=())["coverage"] == "unknown"


def test_a_parent_in_another_process_is_no_orphan(sandbox):
    assert ingested(sandbox, otlp.chat(parent=otlp.span(), flags=0x301))["coverage"] == "complete"


@pytest.mark.parametrize(
    ("span", "reason"),
    [
        (otlp.chat(traceState="vendor=1,ot=th:8"), "sampled"),
        (otlp.chat(told={"SampleRate": 10}), "sampled"),
        (otlp.chat(droppedAttributesCount=2), "SDK's limits"),
        (otlp.chat(parent=otlp.span()), "1 parent span never arrived"),
        (otlp.span("llm", {"acme.input_tokens": 4}), "could not be understood"),
    ],
)
def test_signs_of_loss_in_the_telemetry_degrade_it(sandbox, span, reason):
    audit = ingested(sandbox, otlp.chat(traceState="ot=th:0"), span)
    [given] = audit["coverageReasons"]
    assert audit["coverage"] == "degraded"
    assert reason in given


@pytest.mark.parametrize(
    ("change", "coverage"),
    [
        ({}, "complete"),
        ({"sampling": "tail"}, "degraded"),
        ({"transformed": True}, "degraded"),
        ({"dropped": 1}, "degraded"),
    ],
)
def test_a_harnesss_own_health_record_counts(sandbox, change, coverage):
    sandbox.record(CALL, HEALTH, HEALTH | change)
    assert sandbox.audit()["coverage"] == coverage


def test_a_lane_is_whole_only_once_its_writer_has_closed_it(sandbox):
    with otlp.Server(sandbox, "--session", "s", "--unsampled") as server:
        server.send(otlp.traces(otlp.chat()))
        audit = sandbox.audit()
        assert (audit["coverage"], [problem["kind"] for problem in audit["problems"]]) == ("unknown", ["not-closed"])
    assert sandbox.audit()["coverage"] == "complete"


def test_an_altered_record_is_not_summed_and_hides_no_other(sandbox):
    usage = {"usage": {"source": "provider", "inputTokens": 5}}
    sandbox.record(CALL | usage, HEALTH, CALL | usage)
    ref = "refs/hub/trace/s"
    forged = sandbox.run("git", "show", f"{ref}:event.json").stdout.replace('"inputTokens": 5', '"inputTokens": 5000')
    blob = sandbox.git("hash-object", "-w", "--stdin", stdin=forged)
    entries = sandbox.git("ls-tree", ref).replace(sandbox.git("rev-parse", f"{ref}:event.json"), blob)
    commit = sandbox.git("commit-tree", sandbox.git("mktree", stdin=entries + "\n"), "-p", f"{ref}^", "-m", "x")
    sandbox.git("update-ref", ref, commit)
    audit = sandbox.audit()
    assert (audit["usage"]["inputTokens"], audit["coverage"]) == (5, "degraded")
    assert (f"sha1:{commit}", "altered") in [(problem["record"], problem["kind"]) for problem in audit["problems"]]
