"""Sections 7 to 10: context, and the built-in spans, on decoded payloads."""

import json
import os
import shutil
import sys
import time

import pytest

from gitplus.workflow.validator.files import validate
from tests.support import otlp
from tests.workflow.support import SECRET, SPAN, TRACE, Job, decoded, endpoints, in_file, named

USAGE = {"input_tokens": 1200, "output_tokens": 300, "cache_read_tokens": 50, "cache_write_tokens": 10}
BOTH = """
    workflow.name run.id run.attempt run.actor repository job.name staged engine.id event_name trigger.item_type
    trigger.item_number trigger.label trigger.comment_id frontmatter.source frontmatter.emoji
    frontmatter.body_modified
"""
SETUP = """
    episode.id episode.kind hop.id hop.parent_id origin.event root.repo root.workflow_id deployment.state
    workflow_run.conclusion
"""
CONCLUSION = """
    run.status action_minutes error_count warning_count output.item_count otlp.export_errors tracker.id
    agent.conclusion detection.conclusion detection.reason error.messages output.item_types effective_tokens turns
    error.count github.rate_limit.resource github.rate_limit.reset github.rate_limit.remaining
    github.rate_limit.limit github.rate_limit.used experiment.tone experiments
"""
AGENT = """
    system operation.name workflow.name request.model response.model usage.input_tokens usage.output_tokens
    usage.total_tokens usage.cache_read.input_tokens usage.cache_creation.input_tokens
"""
RESOURCE = """
    service.name service.version github.repository github.run_id github.run_attempt github.actions.run_url
    github.event_name github.ref github.ref_name github.head_ref github.sha github.job github.workflow_ref
    github.actor_id runner.os runner.arch runner.name runner.environment gh-aw.awf.version gh-aw.awmg.version
    deployment.environment gh-aw.workflow.name gh-aw.repository gh-aw.run.id gh-aw.engine.id
"""
GIVEN = """
    GITHUB_REF GITHUB_REF_NAME GITHUB_HEAD_REF GITHUB_SHA GITHUB_WORKFLOW_REF GITHUB_ACTOR_ID RUNNER_OS RUNNER_ARCH
    RUNNER_NAME RUNNER_ENVIRONMENT GH_AW_INFO_AWF_VERSION GH_AW_INFO_AWMG_VERSION GH_AW_INFO_FRONTMATTER_SOURCE
    GH_AW_TRACKER_ID GH_AW_INFO_FRONTMATTER_EMOJI GH_AW_AGENT_CONCLUSION GH_AW_DETECTION_CONCLUSION
    GH_AW_DETECTION_REASON GH_AW_INFO_MODEL
"""
CALLER = """
    item_type item_number trigger_label comment_id hop_id origin_event repo workflow_id deployment_state
    workflow_run_conclusion
"""
SENDER = """
import json, os, sys, urllib.request
headers = dict([os.environ["OTEL_EXPORTER_OTLP_HEADERS"].split("=")]) | {"content-type": "application/json"}
body = sys.argv[1].encode()
urllib.request.urlopen(urllib.request.Request(os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/traces", body, headers))
print(json.dumps(dict(os.environ)))
"""


def as_gh_aw_runs_an_agent(job):
    job.file("agent_cli_start_ms.txt", str(time.time_ns() // 10**6))
    job.file("agent_usage.json", USAGE | {"effective_tokens": 9, "primary_model": "m-1"})
    return job


def test_t_ot_005_context_reaches_steps_and_jobs(sandbox):
    first = Job(sandbox, "activation").setup().conclude()
    setup = first.spans["gh-aw.activation.setup"]
    assert (first.env["GITHUB_AW_OTEL_TRACE_ID"], first.env["GITHUB_AW_OTEL_PARENT_SPAN_ID"]) == (setup.trace, setup.id)
    assert first.env["TRACEPARENT"] == f"00-{setup.trace}-{setup.id}-01"
    assert first.spans["gh-aw.activation.conclusion"].parent == setup.id
    later = Job(sandbox, GITHUB_RUN_ATTEMPT="2").setup(GITPLUS_PARENT=first.outputs["next-traceparent"]).conclude()
    assert (later.spans["gh-aw.agent.setup"].trace, later.spans["gh-aw.agent.setup"].parent) == (setup.trace, setup.id)
    event = sandbox.home / "event.json"
    event.write_text(json.dumps({"inputs": {"aw_context": first.env["GITPLUS_AW_CONTEXT"]}}))
    child = (
        Job(sandbox, GITHUB_RUN_ID="2002", GITHUB_EVENT_PATH=str(event)).setup().conclude().spans["gh-aw.agent.setup"]
    )
    assert (child.trace, child.parent, child.told["gh-aw.episode.id"]) == (setup.trace, setup.id, "1001-1")


def test_t_ot_008_a_matrix_shares_a_trace_and_no_span_id(sandbox):
    jobs = [Job(sandbox, "test").setup() for _ in range(3)]
    for job, status in zip(jobs, ("success", "failure", "cancelled"), strict=True):
        ended = job.conclude(status).spans["gh-aw.test.conclusion"]
        assert (ended.told["gh-aw.run.status"], ended.raw.status.code) == (status, 0 if status == "success" else 2)
        assert ended.told.get("error.type", "success") == status
        assert job.spans["gh-aw.test.setup"].told["gh-aw.job.name"] == "test"
    spans = in_file(jobs[0].mirror)
    assert (len({span.trace for span in spans}), len({span.id for span in spans})) == (1, 6)
    assert all(10**18 < span.raw.start_time_unix_nano <= span.raw.end_time_unix_nano for span in spans)


@pytest.mark.parametrize(
    "env",
    [
        {"TRACEPARENT": f"00-{TRACE}-{'0' * 16}-01"},
        {"TRACEPARENT": f"00-{TRACE}-{SPAN}-01-more"},
        {"GH_AW_SETUP_AW_CONTEXT": json.dumps({"otel_trace_id": TRACE, "otel_parent_span_id": "bad"})},
    ],
)
def test_invalid_context_is_ignored_whole(sandbox, env):
    job = Job(sandbox, **env).setup()
    assert TRACE not in job.log + job.mirror.read_text()
    assert "gh_aw.context.invalid" in job.log


def test_an_unsampled_parent_is_honoured(sandbox, backend):
    job = Job(sandbox, trusted=endpoints(backend.url), TRACEPARENT=f"00-{TRACE}-{SPAN}-00").setup().conclude()
    assert (backend.deliveries, len(job.spans)) == ([], 2)
    assert job.env["TRACEPARENT"][-3:] == job.outputs["next-traceparent"][-3:] == "-00"


@pytest.mark.parametrize(
    ("engine", "system"),
    [("claude", "anthropic"), ("codex", "openai"), ("copilot", "github_models"), ("gemini", "google_vertex_ai")],
)
def test_t_ot_009_the_agent_span_has_its_system_and_tokens(sandbox, engine, system):
    spans = as_gh_aw_runs_an_agent(Job(sandbox, GH_AW_INFO_ENGINE_ID=engine).setup()).conclude().spans
    agent = spans["gh-aw.agent.agent"]
    assert (agent.told["gen_ai.system"], agent.told["gen_ai.usage.total_tokens"], agent.raw.kind) == (system, 1500, 3)
    assert agent.parent == spans["gh-aw.agent.setup"].id
    assert "gen_ai.usage.input_tokens" not in spans["gh-aw.agent.conclusion"].told


def test_t_ot_011_every_shipped_attribute_is_there(sandbox, backend):
    custom = {"langfuse.session.id": "{{ gh-aw.episode.id }}", "gh-aw.run.id": "not mine to change"}
    env = dict.fromkeys(GIVEN.split(), "x") | {
        "GH_AW_INFO_ENGINE_ID": "claude",
        "GH_AW_INFO_BODY_MODIFIED": "false",
        "GH_AW_SETUP_AW_CONTEXT": json.dumps(dict.fromkeys(CALLER.split(), "y")),
        "GH_AW_OTLP_ATTRIBUTES": json.dumps(custom),
        "OTEL_RESOURCE_ATTRIBUTES": "deployment.environment=my%20own",
    }
    job = as_gh_aw_runs_an_agent(Job(sandbox, trusted=endpoints(backend.url), **env).setup())
    job.file("agent_output.json", {"items": [{"type": "noop"}], "errors": [f"failed with ghp_{'a1' * 18}"]})
    job.file("github_rate_limits.jsonl", {"resource": "core", "reset": "soon", "remaining": 1, "limit": 2, "used": 1})
    job.file("sandbox/firewall/logs/api-proxy-logs/token-usage.jsonl", USAGE)
    job.file("experiments/assignments.json", {"tone": "short"})
    job.conclude()
    spans = named(decoded(backend.requests))
    for phase, prefix, names in (
        ("setup", "gh-aw", BOTH + " " + SETUP),
        ("conclusion", "gh-aw", BOTH + " " + CONCLUSION),
        ("agent", "gen_ai", AGENT),
    ):
        span = spans[f"gh-aw.agent.{phase}"]
        assert {f"{prefix}.{name}" for name in names.split()} - span.told.keys() == set()
        assert set(RESOURCE.split()) - span.resource.keys() == set()
        assert (span.scope.name, span.scope.version) == ("gh-aw", span.resource["service.version"])
        assert (span.told["langfuse.session.id"], span.told["gh-aw.run.id"], span.told["gh-aw.run.attempt"]) == (
            "y",
            "1001",
            "1",
        )
        assert span.resource["deployment.environment"] == "my own"
    assert "ghp_" not in job.mirror.read_text()
    assert validate(job.mirror) == validate(job.artifact / "otel.jsonl") == []


def test_another_jobs_usage_is_not_counted_again(sandbox):
    later = Job(sandbox, "conclusion").setup()
    later.file("agent_usage.json", USAGE)
    later.file("sandbox/firewall/logs/api-proxy-logs/token-usage.jsonl", USAGE | {"timestamp": "2020-01-01T00:00:00Z"})
    assert "gen_ai.usage" not in later.conclude().mirror.read_text()
    os.utime(later.folder / "agent_usage.json", (1, 1))
    shutil.rmtree(later.folder / "sandbox")
    assert "gen_ai.usage" not in Job(sandbox).setup().conclude().mirror.read_text()


def test_an_agent_reports_through_our_receiver_without_content_or_credential(sandbox, backend):
    trusted = endpoints((backend.url, f"Authorization=Bearer {SECRET}"))
    job = Job(sandbox, trusted=trusted, TRACEPARENT=f"00-{'7' * 32}-{SPAN}-01", GH_AW_INFO_ENGINE_ID="codex").setup()
    content = {"gen_ai.input.messages": "CANARY", "full_command": "CANARY", "gen_ai.response.finish_reasons": ["stop"]}
    call = otlp.chat(100, 10, content, status={"code": 2, "message": "CANARY"})
    sent = json.dumps(otlp.traces(call, call, otlp.chat(20, 2), otlp.span("CANARY"), resource={"host.name": "CANARY"}))
    done = job.run("git+", "workflow", "job", "agent", "--", sys.executable, "-c", SENDER, sent, env=trusted)
    job.conclude()
    seen = json.loads(done.stdout.splitlines()[1])
    assert SECRET not in done.stdout
    assert "GITHUB_ENV" not in seen
    spans = decoded(backend.requests)
    (agent,) = (span for span in spans if span.name == "gh-aw.agent.agent")
    assert seen["TRACEPARENT"] == f"00-{seen['GITHUB_AW_OTEL_TRACE_ID']}-{seen['GITHUB_AW_OTEL_PARENT_SPAN_ID']}-01"
    assert {span.trace for span in spans} == {seen["GITHUB_AW_OTEL_TRACE_ID"]} == {"7" * 32}
    assert [span.parent for span in spans if span.name == "chat"] == [agent.id] * 2
    assert (agent.told["gen_ai.usage.total_tokens"], agent.told["gh-aw.turns"]) == (132, 2)
    assert agent.told["gen_ai.response.finish_reasons"] == ["stop"]
    assert b"CANARY" not in job.mirror.read_bytes() + b"".join(request.body for request in backend.requests)
    sandbox.gitplus("ingest", job.artifact / "otel.jsonl")
    assert sandbox.audit()["usage"]["inputTokens"] == 120


def test_an_agent_keeps_its_exit_status(sandbox):
    job = Job(sandbox, GH_AW_TIMEOUT_MINUTES="10").setup()
    job.run("git+", "workflow", "job", "agent", "--", "sh", "-c", "exit 3", status=3)
    assert job.conclude("failure").spans["gh-aw.agent.agent"].told["error.type"] == "failure"


def test_a_timeout_is_told_from_a_failure(sandbox):
    ended = Job(sandbox).setup().conclude("failure", GITPLUS_TIMED_OUT="true").spans["gh-aw.agent.conclusion"]
    assert ended.told["gh-aw.run.status"] == "timeout"


def test_gh_aws_setup_span_is_adopted_and_nothing_doubles(sandbox, backend):
    ids = {"GITHUB_AW_OTEL_TRACE_ID": otlp.TRACE, "GITHUB_AW_OTEL_PARENT_SPAN_ID": SPAN}
    job = Job(sandbox, "conclusion", endpoints(backend.url), **ids)
    theirs = otlp.span("gh-aw.conclusion.setup", {"gh-aw.newer": 1}, spanId=SPAN)
    job.file("otel.jsonl", json.dumps(otlp.traces(theirs, scope="gh-aw", version="v1")) + "\n")
    job.setup(GITPLUS_ADOPT="true")
    earlier = otlp.span("gh-aw.agent.setup")
    downloaded = otlp.traces(earlier, otlp.span("old.run", parent=earlier), otlp.span("tool.run", parent=theirs))
    job.file("otel.jsonl", json.dumps(downloaded) + "\n")
    job.conclude()
    spans = named(decoded(backend.requests))
    assert spans.keys() == job.spans.keys() == {"gh-aw.conclusion.setup", "tool.run", "gh-aw.conclusion.conclusion"}
    assert (
        spans["gh-aw.conclusion.setup"].told["gh-aw.newer"],
        spans["gh-aw.conclusion.conclusion"].scope.version,
    ) == (1, "v1")


@pytest.mark.parametrize(
    ("calls", "taken"), [([], 1260), ([otlp.chat(70, 7, at=1)], 70), ([otlp.chat(70, 7, at=99)], 1330)]
)
def test_a_runs_totals_stand_in_only_without_calls(sandbox, calls, taken):
    told = {"gen_ai.system": "anthropic", "gen_ai.provider.name": None, "gen_ai.usage.cache_read.input_tokens": 60}
    run, repeated = otlp.chat(1200, 300, told, at=0, took=10), otlp.chat(1200, 300, told, at=20)
    built_in = otlp.traces(
        run | {"name": "gh-aw.agent.agent"}, repeated | {"name": "gh-aw.safe_outputs.conclusion"}, scope="gh-aw"
    )
    sandbox.gitplus("ingest", "-", stdin=f"{json.dumps(built_in)}\n{json.dumps(otlp.traces(*calls))}\n")
    assert sandbox.audit()["usage"]["inputTokens"] == taken
