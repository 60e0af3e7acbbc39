"""Whatever a job's files, variables and GitHub's replies hold, the job keeps its spans and an item gets a result."""

import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from opentelemetry.trace import get_current_span
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from gitplus.errors import BadInput
from gitplus.workflow.extended.root import finish
from gitplus.workflow.github import GitHub
from gitplus.workflow.outcomes import telemetry
from gitplus.workflow.outcomes.evaluation import evaluate_all
from gitplus.workflow.outcomes.items import read_items
from gitplus.workflow.outcomes.rules import RULES
from gitplus.workflow.outcomes.source import Source, find_source
from gitplus.workflow.runtime.conclusion import conclude
from gitplus.workflow.runtime.context import from_traceparent
from gitplus.workflow.runtime.runner import Runner
from gitplus.workflow.runtime.setup import set_up
from gitplus.workflow.validator.files import validate_all
from tests.support import otlp
from tests.workflow.conftest import scripted  # noqa: F401
from tests.workflow.extended import ALL
from tests.workflow.mutants import FEWER, SCALARS, mistyped, reshaped
from tests.workflow.outcomes.github import LATER, MERGED, PERSON, line
from tests.workflow.support import GITHUB, SPAN, TRACE, in_file

BYTES = [b"", b"\n", b"\r", b"\0", b"\xff", b"\xef\xbb\xbf", b'"', b"{", b"[" * 2000, b"\\ud800", b"9" * 30, b"-"]
SETUP = otlp.traces(
    otlp.span("gh-aw.agent.setup", {"gh-aw.run.id": "7", "a": [1.5]}, spanId=SPAN, events=[otlp.event("e", {"b": 1})]),
    otlp.span("mine.run", {"cicd.pipeline.task.name": "a"}, parentSpanId=SPAN, status={"code": 2, "message": "m"}),
    scope="gh-aw",
)
REQUEST = {"request_id": "a", "timestamp": LATER, "model": "m", "input_tokens": 5, "output_tokens": 2}
FILES = {
    "event.json": {
        "issue": {"number": 1},
        "label": {"name": "a"},
        "inputs": {"aw_context": {"repo": "a/b", "hop_id": 1}},
    },
    "aw_info.json": {"engine_id": "claude", "model": "m", "staged": True, "context": {"item_type": "issue"}},
    "agent_output.json": {"items": [{"type": "noop"}], "errors": ["a", {"message": "b"}], "warnings": []},
    "agent_usage.json": {"input_tokens": 5, "primary_model": "m", "ai_credits": 1.5},
    "sandbox/firewall/logs/api-proxy-logs/token-usage.jsonl": REQUEST,
    "experiments/assignments.json": {"a": "b"},
    "github_rate_limits.jsonl": {"remaining": 1, "resource": "core"},
    "agent_cli_start_ms.txt": 1,
    "otel.jsonl": SETUP,
}


def damaged(valid):
    return reshaped(valid).map(otlp.as_json) | mistyped(otlp.as_json(valid), BYTES)


@given(st.sampled_from(list(FILES)).flatmap(lambda name: st.tuples(st.just(name), damaged(FILES[name]))), st.booleans())
@example(("event.json", b'{"label": {"name": "\\ud800"}}'), False)
@example(("experiments/assignments.json", b'{"\\ud800": "\\ud800"}'), False)
@FEWER
def test_no_file_of_a_job_costs_it_its_spans(change, adopted):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        env = GITHUB | ALL | dict.fromkeys(("GITPLUS_WORKFLOW_DIR", "RUNNER_TEMP"), name) | {"GITHUB_JOB": "agent"}
        env |= {"GITHUB_EVENT_PATH": f"{name}/event.json", "GITHUB_ENV": f"{name}/env", "GITHUB_OUTPUT": f"{name}/env"}
        env |= {"GITPLUS_ADOPT": "true", "TRACEPARENT": f"00-{TRACE}-{SPAN}-01"} if adopted else {}
        for file, data in [*((file, otlp.as_json(valid)) for file, valid in FILES.items()), change]:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(data)
            os.utime(folder / file, (2**32, 2**32))
        said = []
        for act in (set_up, conclude):
            act(runner := Runner(env))
            env |= dict(one.split("=", 1) for one in (folder / "env").read_text().splitlines())
            said += runner.diagnostics
        spans = in_file(Path(env["artifact-path"], "otel.jsonl"))
        finish(runner := Runner(env), folder)
    assert {told["event"] for told in said + runner.diagnostics} <= {"gh_aw.context.invalid"}
    assert {"gh-aw.agent.conclusion", "agent"} <= {span.name for span in spans}
    assert any(span.id == env["span-id"] for span in spans)


METRICS = {"name": "a.duration", "sum": {"dataPoints": [{"attributes": otlp.attributes({"a": "b"}), "asInt": 1}]}}
LINES = [SETUP, otlp.logs(otlp.log("a", {"b": "c"})), {"resourceMetrics": [{"scopeMetrics": [{"metrics": [METRICS]}]}]}]


@given(st.sampled_from(LINES).flatmap(damaged) | st.binary())
@example(b'{"resourceMetrics": [{"\\ud800": 1}]}')
def test_a_damaged_line_of_a_mirror_hides_no_other(data):
    with tempfile.NamedTemporaryFile() as file:
        (path := Path(file.name)).write_bytes(b"\xef\xbb\xbf" + otlp.as_json(SETUP) + b"\r\n" + data)
        found = validate_all([path], 3)[file.name]
        assert any(finding.line == 1 and "gh-aw.job.name" in finding.message for finding in found)
        assert find_source([path], 7).run_id == 7
        assert find_source([path], 7).root


@given(mistyped(f"00-{TRACE}-{SPAN}-01", ["", "0", "f", "F", "-", "ff", "01", "\n", "٣", "-a", "0" * 20]) | st.text())
@example(f"01-{TRACE}-{SPAN}-02-more")
@example(f"00-{TRACE}-{SPAN}-01-more")
def test_a_traceparent_reads_as_in_opentelemetrys_own_propagator(text):
    theirs = get_current_span(TraceContextTextMapPropagator().extract({"traceparent": text.strip()})).get_span_context()
    expected = (f"{theirs.trace_id:032x}", f"{theirs.span_id:016x}", theirs.trace_flags.sampled)
    assert from_traceparent(text.strip()) == (expected if theirs.is_valid else None)


ITEM = line("", url="https://github.com/example/demo/issues/1#issuecomment-9", labelsAdded=["a"], labelsBefore=[])
ITEM |= {"metadata": {"run_id": 1, "requested_reviewers": ["reviewer"]}, "after_state": {"title": "t", "base": "b"}}
ENTRY = {"id": 1, "user": PERSON, "actor": PERSON, "event": "closed", "created_at": LATER, "submitted_at": LATER}
THING = MERGED | {"state_reason": "not_planned", "conclusion": "failure", "commits": 1, "reactions": {"+1": 1}}
THING |= {"title": "t", "body": "b", "base": {"ref": "b"}, "head": {"sha": "c"}, "labels": [{"name": "a"}]}
REPLIES = {"one": THING, "list": [ENTRY | {"name": "a", "commit": {"committer": {"date": LATER}}}]}
REPLY_HEADERS = st.dictionaries(
    st.sampled_from(["link", "location", "retry-after", "x-ratelimit-reset", "content-encoding", "content-length"]),
    st.sampled_from(["", "1", "²", "-1", "gzip", "9" * 40, "/moved", '<>; rel="next"', "<:[>; rel=next", "/\x7f"]),
    max_size=2,
)


@pytest.fixture
def api(scripted):  # noqa: F811
    def answer(target, headers, body):
        replies, status, extra = given_now["answer"]
        return status, extra, replies["list" if "per_page" in target else "one"]

    given_now = {}
    given_now["url"] = scripted(answer)
    return given_now


def evaluate(api, data, answer):
    api["answer"] = answer
    with tempfile.TemporaryDirectory() as folder, suppress(BadInput):
        (path := Path(folder, "items.jsonl")).write_bytes(data)
        github = GitHub({"GITHUB_API_URL": api["url"]}, 5, lambda _: None, lambda _: None)
        found = evaluate_all(read_items(path, None), github)
        for one in found:
            one.first = True
            assert re.fullmatch(r"[\w ,]+", f"{one.fact.kind} {one.fact.detail}", re.ASCII)
            assert (one.fact.resolution_seconds or 0) >= 0
        telemetry.export({"GITPLUS_WORKFLOW_DIR": folder}, Source(), found, "")
        assert not found or len(in_file(Path(folder, "otel.jsonl"))) == len(found) + 1


@given(st.sampled_from(list(RULES)).flatmap(lambda kind: damaged(ITEM | {"type": kind})) | st.binary())
@FEWER
def test_a_damaged_item(api, data):
    evaluate(api, data, (REPLIES, 200, {}))


@given(
    st.sampled_from(list(RULES)),
    st.fixed_dictionaries(
        {name: st.just(valid) | reshaped(valid, SCALARS) | damaged(valid) for name, valid in REPLIES.items()}
    ),
    st.sampled_from([200, 200, 200, 204, 301, 403, 404, 500]),
    st.just({}) | REPLY_HEADERS,
)
@FEWER
def test_a_damaged_reply_from_github(api, kind, replies, status, headers):
    evaluate(api, otlp.as_json(ITEM | {"type": kind}), (replies, status, headers))
