"""The native hierarchy, metrics, logs and content capture, as a backend receives them."""

import json
import random
import shutil
import time
from collections import Counter

import pytest

from gitplus.errors import BadInput
from gitplus.otlp.request import Request
from gitplus.workflow.compiler import mcp
from gitplus.workflow.contract.sources import load
from gitplus.workflow.extended import measures
from gitplus.workflow.extended.calls import Call
from gitplus.workflow.extended.hierarchy import _call
from gitplus.workflow.extended.root import finish
from gitplus.workflow.outlet import Outlet, Quiet
from gitplus.workflow.runtime import attributes
from gitplus.workflow.runtime.context import Context
from gitplus.workflow.runtime.job import span as new_span
from gitplus.workflow.runtime.metrics import Metrics
from gitplus.workflow.runtime.redaction import MAX_CONTENT, Redactor
from gitplus.workflow.runtime.runner import Runner
from gitplus.workflow.validator.files import validate_all
from tests.support import otlp
from tests.workflow.extended import ALL, contains, points, records, run_agent, spans_at
from tests.workflow.support import (
    GITHUB,
    SECRET,
    SPAN,
    TRACE,
    Job,
    compiled,
    endpoints,
    in_file,
    markdown,
    write,
)

SECRETS = {
    "known format": "AKIAMADEUP0123456789",
    "header": "Authorization: Custom madeupheader",
    "bearer": "Bearer madeup0123456789bearer",
    "GitHub token": "ghp_madeup0123456789abcdefghij",
    "private key": "-----BEGIN PRIVATE KEY-----\nmadeupkey\n-----END PRIVATE KEY-----",
    "password": "password=madeuppassword",
    "URL": "postgres://app:madeuplogin@db.example/app",
    "connection string": "Server=db;AccountKey=madeupaccount;",
    "repository's": "ACME-madeup77",
    "exporter's": SECRET,
}


def traces():
    failed = {"code": 2}
    return otlp.traces(
        otlp.chat(100, 10, events=[otlp.event("gen_ai.attempt", told) for told in ({"error.type": "429"}, {})]),
        otlp.chat(20, 2, {"error.type": "503"}, status=failed),
        otlp.tool("read", {"error.type": "denied"}, status=failed),
    )


def end_run(sandbox, jobs, needs, **env):
    """The last job, which is given the artifacts of `jobs`."""
    last = Job(sandbox, "gitplus-finish", jobs[0].trusted, **ALL | env)
    for number, job in enumerate(jobs):
        shutil.copytree(job.artifact, last.temp / "mirrors" / str(number))
    given = {"GITPLUS_NEEDS": needs, "GITPLUS_PARENT": jobs[0].outputs["next-traceparent"]}
    last.run("git+", "workflow", "job", "finish", last.temp / "mirrors", env=last.trusted | given)
    return last


def test_a_run_has_its_hierarchy_metrics_and_logs(sandbox, backend, down):
    job = Job(sandbox, trusted=endpoints(backend.url, down), TRACEPARENT="broken", **ALL).setup()
    run_agent(job, otlp.traces(), status=1)
    run_agent(job, traces())
    job.file("agent_output.json", {"items": [{"type": "create_issue"}] * 2 + [{"type": "mine"}], "errors": ["x"]})
    job.file("agent_usage.json", {"ai_credits": 1.5})
    job.conclude("failure", GH_AW_DETECTION_CONCLUSION="failure")
    last = end_run(sandbox, [job], "agent failure\nlint skipped\nslow cancelled")

    spans = spans_at(backend)
    by_id, root = {span.id: span for span in spans}, next(span for span in spans if span.name == "RUN Demo")
    assert [span for span in spans if span.parent not in by_id] == [root]
    native = [span for span in spans if span.told.keys() & {"gitplus.restates", "cicd.pipeline.task.name"}]
    assert all(contains(by_id[span.parent], span) for span in native)
    assert Counter((by_id[span.parent].name, span.name, span.raw.kind) for span in native) == {
        **{("RUN Demo", name, 1): 1 for name in ("agent", "lint", "slow")},
        ("agent", "invoke_agent codex", 1): 2,
        ("invoke_agent codex", "chat gpt-4o", 3): 2,
        ("invoke_agent codex", "execute_tool read", 1): 1,
    }
    tasks = {span.name: span for span in native if span.parent == root.id}
    results = {name: span.told["cicd.pipeline.task.run.result"] for name, span in tasks.items()}
    assert results == {"agent": "failure", "lint": "skip", "slow": "cancellation"}
    assert (root.raw.kind, root.raw.status.code, root.told["error.type"]) == (2, 2, "failure")
    assert {event.name.removeprefix("gh_aw.") for event in tasks["agent"].raw.events} == {
        *("job.setup.completed", "job.finalization.started", "agent.retry", "policy.decision", "export.failure")
    }

    assert [event.name for span in native if span.name == "chat gpt-4o" for event in span.raw.events] == [
        "gh_aw.model.retry"
    ]

    found = points(backend.requests)

    def total(name, field, **wanted):
        chosen = [point for metric, told, point in found if metric == name and wanted.items() <= told.items()]
        assert all(point.exemplars[0].span_id.hex() in by_id for point in chosen)
        return sum(getattr(point, field) for point in chosen)

    assert [total("gen_ai.client.token.usage", "sum", **{"gen_ai.token.type": t}) for t in ("input", "output")] == [
        120,
        12,
    ]
    assert total("gen_ai.client.operation.duration", "count", **{"error.type": "503"}) == 1
    assert total("gh_aw.agent.turns", "sum") == 2
    assert total("gh_aw.workflow.output.items", "as_int", **{"gh-aw.output.type": "create_issue"}) == 2
    assert total("gh_aw.ai.credits.usage", "as_double") == 1.5
    assert total("gh_aw.otlp.export.failures", "as_int", **{"gh-aw.otlp.endpoint_class": "secondary"}) == 3
    assert total("cicd.pipeline.run.errors", "as_int") == 1
    lasted = (root.raw.end_time_unix_nano - root.raw.start_time_unix_nano) / 1e9
    assert total("cicd.pipeline.run.duration", "sum") == pytest.approx(lasted)
    active = [point for name, _, point in points(backend.requests) if name == "cicd.pipeline.run.active"]
    steps = [(root.raw.start_time_unix_nano, 1), (root.raw.end_time_unix_nano, -1)]
    assert [(point.time_unix_nano, point.as_int) for point in active] == steps

    logged = records(backend.requests)
    assert {name.removeprefix("gh_aw.") for name, _, _ in logged} == {
        *("export.failure", "export.retry", "context.invalid", "policy.decision"),
        *("agent.error", "model.error", "tool.error"),
    }
    assert [told["error.type"] for name, told, _ in logged if name == "gh_aw.model.error"] == ["429", "503"]
    assert all(record.span_id.hex() in by_id for _, _, record in logged)
    files = [path for one in (job, last) for path in one.artifact.glob("*.jsonl")]
    assert len(files) == 6
    assert json.loads(sandbox.gitplus("workflow", "validate", "--level=3", "--json", *files).stdout)["findings"] == []
    sandbox.gitplus("ingest", *files)
    assert len(sandbox.audit()["invocations"]) == 2


def test_level_3_is_additive(sandbox, backend, second):
    """Ids and times apart. The caller's context gives the setup span a parent at both levels."""
    seen = []
    for inbox, level in ((backend, {}), (second, ALL)):
        env = {"GH_AW_INFO_ENGINE_ID": "codex", "TRACEPARENT": f"00-{TRACE}-{SPAN}-01"} | level
        job = run_agent(Job(sandbox, trusted=endpoints(inbox.url), **env).setup(), traces())
        job.run("git+", "workflow", "span", "probe")
        job.conclude()
        spans = spans_at(inbox)
        names = {span.id: span.name for span in spans} | {SPAN: "caller"}
        shapes = Counter(
            repr((span.name, span.trace, names.get(span.parent), span.raw.kind, span.raw.status, span.scope))
            + repr((span.told | {"gh-aw.action_minutes": 0}, span.resource, span.raw.events, span.raw.links))
            for span in spans
        )
        handed = json.dumps([{**job.env, "RUNNER_TEMP": "", "GITPLUS_JOB": "", "GITHUB_AW_OTEL_JOB_START_MS": ""}])
        variables = json.loads(handed.replace(job.outputs["span-id"], "SETUP"))[0]
        assert {span.id for span in in_file(job.artifact / "otel.jsonl")} == {span.id for span in spans}
        seen.append((shapes, variables, set(job.outputs), set(job.manifest)))
    (shapes, variables, outputs, manifest), more = seen
    assert (shapes.total(), more[0].total()) == (7, 12)
    assert shapes <= more[0]
    assert variables.items() <= more[1].items()
    assert outputs == more[2]
    assert manifest <= more[3]


def test_compiling_for_level_3_only_adds(tmp_path):
    def within(old, new):
        if isinstance(old, dict):
            return all(within(value, new[key]) for key, value in old.items())
        return len(old) == len(new) and all(map(within, old, new)) if isinstance(old, list) else old == new

    two = {"endpoint": "https://otel.example.com", "headers": {"a": "${{ secrets.A }}"}}
    old = compiled(markdown(tmp_path, two))
    new = compiled(path := markdown(tmp_path, two | {"mode": "auto", "signals": ["logs", "traces"]}))
    assert within(old, new)
    assert new["jobs"]["gitplus-finish"]["needs"] == list(old["jobs"])
    assert (new["env"]["GH_AW_OTLP_MODE"], new["env"]["GH_AW_OTEL_SIGNALS"]) == ("auto", "logs,traces")
    assert list(validate_all([path.with_suffix(".lock.yml")], 3).values()) == [[]]


def test_an_actions_file_gains_the_last_jobs_once(tmp_path):
    config = write(tmp_path, "otlp.yml", "observability: {record: true, otlp: {mode: direct, redact: [a+, b+]}}")
    path = write(tmp_path, "ci.yml", "on: push\njobs:\n  test:\n    runs-on: linux\n    steps:\n      - run: make\n")
    jobs, text = compiled(path, config=str(config))["jobs"], path.read_text()
    assert [(name, job["runs-on"], job.get("permissions")) for name, job in jobs.items()] == [
        ("test", "linux", None),
        ("gitplus-finish", "linux", {}),
        ("gitplus-record", "linux", {"contents": "write"}),
    ]
    assert [name for name, job in jobs.items() if "GITPLUS_KEY" in json.dumps(job)] == ["gitplus-record"]
    assert compiled(path)["env"]["GITPLUS_REDACT"] == "a+\nb+"
    assert path.read_text() == text


def test_parents_contain_their_children_under_skewed_clocks(sandbox, backend):
    """Two legs of a matrix: one whose agent's clock is far off, and one whose runner is an hour ahead."""
    trusted = endpoints(backend.url)
    jobs = [run_agent(Job(sandbox, trusted=trusted, **ALL).setup(), traces(), clock="skewed").conclude()]
    jobs.append(Job(sandbox, **ALL).setup().conclude("cancelled"))
    lines = list(map(json.loads, (path := jobs[1].artifact / "otel.jsonl").read_text().splitlines()))
    for span in (span for line in lines for span in line["resourceSpans"][0]["scopeSpans"][0]["spans"]):
        span.update({key: str(int(span[key]) + 3600 * 10**9) for key in ("startTimeUnixNano", "endTimeUnixNano")})
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    last = end_run(sandbox, jobs, "agent cancelled")
    files = [job.artifact / "otel.jsonl" for job in (*jobs, last)]
    (root,) = in_file(files[-1])
    assert (root.told["cicd.pipeline.result"], root.raw.status.code) == ("cancellation", 0)
    assert [contains(root, span) for file in files for span in in_file(file) if span.name == "agent"] == [True] * 2
    assert not any(validate_all(files, 3).values())
    files[-1].write_text(files[-1].read_text().replace(str(root.raw.end_time_unix_nano), str(time.time_ns())))
    assert [found.message for found in validate_all(files, 3)[str(path)]] == ["a native span is not within its parent"]


def test_a_dispatched_run_has_its_own_trace_and_a_link(sandbox):
    event = sandbox.home / "event.json"
    event.write_text(json.dumps({"inputs": {"aw_context": json.dumps({"traceparent": f"00-{TRACE}-{SPAN}-01"})}}))
    job = Job(sandbox, GITHUB_EVENT_PATH=str(event), **ALL).setup().conclude()
    root = end_run(sandbox, [job], "agent success", GITHUB_EVENT_PATH=str(event)).spans["RUN Demo"]
    assert (root.parent, [(link.trace_id.hex(), link.span_id.hex()) for link in root.raw.links]) == (
        "",
        [(TRACE, SPAN)],
    )
    assert contains(root, job.spans["agent"])
    assert job.spans["agent"].trace == root.trace != TRACE == job.spans["gh-aw.agent.setup"].trace


def test_signals_and_sampling_choose_what_leaves(sandbox, backend, second):
    for inbox, env in (
        (backend, {"GH_AW_OTEL_SIGNALS": "metrics"}),
        (second, {"TRACEPARENT": f"00-{TRACE}-{SPAN}-00"}),
    ):
        job = run_agent(Job(sandbox, trusted=endpoints(inbox.url), **ALL | env).setup(), traces()).conclude()
        assert len(in_file(job.artifact / "otel.jsonl")) == 11
    assert (backend.signals, second.signals) == ({"metrics"}, {"metrics", "logs"})
    assert not any(point.exemplars for _, _, point in points(second.requests))


@pytest.mark.parametrize(("mode", "signals"), [("auto", {"traces", "metrics", "logs"}), ("collector", set())])
def test_without_a_collector_only_auto_exports(sandbox, backend, mode, signals):
    job = Job(sandbox, trusted=endpoints(backend.url), GH_AW_OTLP_MODE=mode, GITPLUS_COLLECTOR="false", **ALL)
    job.setup().conclude()
    assert backend.signals == signals
    assert job.manifest["endpoints"] == [{"endpoint": 1, "complete": bool(signals)}]
    assert "it did not start" in job.log


def test_a_mirror_failure_between_the_trusted_steps_is_logged(sandbox, backend):
    job = Job(sandbox, trusted=endpoints(backend.url), **ALL).setup()
    job.run("git+", "workflow", "span", "probe", env={"GITPLUS_WORKFLOW_DIR": str(job.mirror)})
    with open(f"{job.env['GITPLUS_JOB']}/diagnostics.jsonl", "a") as file:
        file.write('{"event": "my.own.name", "severity": "error"}\n')
    job.conclude()
    assert [name for name, _, _ in records(backend.requests)] == ["gh_aw.mirror.write_failure"]


@pytest.mark.parametrize("authorized", [True, False])
def test_secrets_of_each_class_are_nowhere_even_with_full_content(sandbox, backend, authorized):
    env = {
        "GH_AW_OTEL_CAPTURE_CONTENT": "full",
        "GITPLUS_REDACT": r"ACME-\w+",
        "GITPLUS_ALLOW_CONTENT": str(authorized),
    }
    job = Job(sandbox, trusted=endpoints((backend.url, f"x-key={SECRET}")), **ALL | env).setup()
    others = [secret for secret in SECRETS.values() if secret != SECRET]
    parts = [{"type": "text", "content": text} for text in ("Hello", *SECRETS.values())]
    content = {"gen_ai.input.messages": json.dumps([{"role": "user", "parts": parts}])}
    calls = [otlp.chat(1, 1, content), *(otlp.tool(text, {"error.type": text}, status={"code": 2}) for text in others)]
    run_agent(job, otlp.traces(*calls, *(otlp.chat(1, 1, {"gen_ai.request.model": text}) for text in others)))
    job.run("git+", "workflow", "span", "probe", *(f"-anote{n}={text}" for n, text in enumerate(others)))
    job.file("agent_output.json", {"errors": list(SECRETS.values()), "items": [{"type": text} for text in others]})
    job.conclude()
    (job.folder / "agent_output.json").unlink()
    sandbox.gitplus("ingest", job.artifact / "otel.jsonl")
    kept = [path.read_text() for path in (*job.artifact.iterdir(), *job.folder.glob("*.jsonl"))]
    everything = "".join([*kept, *(request.body.decode() for request in backend.requests), json.dumps(sandbox.audit())])
    assert "madeup" not in everything.lower()
    assert SECRET not in everything
    assert ("Hello" in everything) == authorized
    told = [span.told["gen_ai.input.messages"] for span in spans_at(backend) if "gen_ai.input.messages" in span.told]
    assert [json.loads(text)[0]["parts"][0] for text in told] == [parts[0]] * authorized
    decisions = [told["gh-aw.policy.decision"] for name, told, _ in records(backend.requests) if "policy" in name]
    assert decisions == ["allow" if authorized else "deny"]
    judged = sandbox.gitplus("workflow", "validate", "--level=3", *job.artifact.glob("*.jsonl"))
    assert "conforms at Level 3" in judged.stdout


def test_content_is_bounded_and_stays_json():
    messages = [{"role": "user", "parts": [{"content": f"{number} " + "word " * 999}]} for number in range(100)]
    text = Redactor().content(json.dumps(messages))
    assert len(text) <= MAX_CONTENT
    assert json.loads(text)[-1]["parts"][0]["content"].startswith("99 word")


def test_a_thousand_runs_add_no_metric_series(tmp_path):
    chance, series = random.Random(1), []
    for number in range(1010):
        noise = f"x{chance.getrandbits(24):x}"
        unique = {f"GITHUB_{name}": f"{number}{noise}" for name in ("RUN_ID", "SHA", "ACTOR", "REF", "REPOSITORY")}
        runner = Runner(GITHUB | ALL | unique | {"OTEL_RESOURCE_ATTRIBUTES": f"mine={noise}"})
        model = ("gpt-4o", f"gpt-4o-{noise}", noise)[number % 3]
        told = {"gen_ai.request.model": model, "gen_ai.provider.name": noise, "gen_ai.usage.input_tokens": number}
        span = _call(runner, Call("chat", (1, 9), told, noise), Context(TRACE, SPAN), (1, 9), TRACE)
        measures.of_spans(runner, metrics := Metrics(attributes.resource(runner)), [span])
        requests = [Request("metrics", "json", metrics.encode())]
        if number < 10 or number % 50 == 0:
            folder = tmp_path / str(number)
            places = {"GITPLUS_WORKFLOW_DIR": str(folder), "RUNNER_TEMP": str(folder), "GITPLUS_NEEDS": "a failure"}
            finish(Runner({**runner.environ, **places}), folder)
            requests.append(Request("metrics", "json", (folder / "otel-metrics.jsonl").read_bytes()))
        series.append({(name, *sorted(told.items())) for name, told, _ in points(requests)})
    assert set().union(*series) == set().union(*series[:10])
    assert len(set().union(*series)) == 7


def test_the_validator_finds_what_level_3_forbids(sandbox):
    metrics = Metrics({})
    metrics.observe("gen_ai.client.token.usage", "{token}", 1, [1], {"gh-aw.run.id": "1"})
    (path := sandbox.home / "otel-metrics.jsonl").write_bytes(metrics.encode())
    mirror = Job(sandbox).setup().conclude().artifact / "otel.jsonl"
    found = validate_all([path, mirror], 3)
    assert [[finding.section for finding in findings] for findings in found.values()] == [["11.1", "11.2"], ["2.3"]]


@pytest.mark.parametrize(
    ("front", "problem"),
    [
        ({"permissions": {"contents": "write"}}, "could remove its own record"),
        ({"steps": [{"run": "make", "env": {"K": "${{ secrets.GITPLUS_KEY }}"}}]}, "reads GITPLUS_KEY"),
        ({"env": {"K": "${{ secrets.GITPLUS_KEY }}"}}, "to the agent"),
        ({"mcp-servers": {"a": {"command": "a", "url": "b"}}}, "either"),
        ({"mcp-servers": {"a;b": {"command": "a"}}}, "not a server's name"),
        ({"mcp-servers": {"a": {"command": "a", "allowed": []}}}, "not a list of tools"),
        ({"mcp-servers": {"a": {"command": "a", "env": {"A B": "c"}}}}, "cannot be given"),
        ({"mcp-servers": {"a": {"command": "a"}}, "engine": "gemini"}, "engine gemini"),
    ],
)
def test_what_a_recorded_workflow_may_not_do(tmp_path, front, problem):
    with pytest.raises(BadInput, match=problem):
        compiled(markdown(tmp_path, observability={"record": True}, **front))


def test_an_mcp_servers_values_stay_text_and_stay_its_own(sandbox):
    """A script stands in for the gateway, and shows what it is started with."""
    odd = 'it\'s $(id) `id` "x"'
    servers = {
        "local": {"command": "serve", "args": [odd], "env": {"OWN": odd}},
        "remote": {"url": "https://mcp.example.com", "headers": {"X-Key": "remote-secret"}},
    }
    routes = mcp.routes(load(markdown(sandbox.repo, **{"mcp-servers": servers})), "claude")
    (shown := sandbox.home / "show").write_text('#!/bin/sh\nprintf "%s\\n" "$@"; env')
    shown.chmod(0o700)
    env = routes.env | {"GITPLUS": str(shown)}
    local, remote = (sandbox.run("sh", "-c", run, env=env).stdout.splitlines() for run in routes.scripts.values())
    assert local[:6] == ["mcp", "--name", "local", "--", "serve", odd]
    assert f"OWN={odd}" in local
    assert "remote-secret" not in "".join(local)
    assert remote[3:7] == ["--url", "https://mcp.example.com", "--header", "X-Key: ${GITPLUS_MCP_4}"]
    assert "GITPLUS_MCP_4=remote-secret" in remote
    assert odd not in "".join(remote)


@pytest.mark.parametrize(("mode", "signals"), [("collector", set()), ("direct", {"traces", "metrics"})])
def test_a_step_that_holds_the_headers_does_not_go_round_the_collector(sandbox, backend, mode, signals):
    job = Job(sandbox, GH_AW_OTLP_MODE=mode, GITPLUS_COLLECTOR="absent", **ALL).setup()
    outlet = Outlet(Quiet(job.env | endpoints((backend.url, "a=made-up"))), None, "test")
    outlet.send([new_span("mine", Context(TRACE, SPAN), "", (1, 2), {})], "test")
    outlet.send_encoded("metrics", b"{}", 1)
    assert backend.signals == signals
    assert "mine" in job.conclude().spans
