import json
import shutil
from collections import Counter

import pytest

from gitplus.otlp.recode import to_message
from tests.workflow.outcomes.github import CLOSED, MERGED, OPEN, TOKEN, line, untouched, write
from tests.workflow.support import SECRET, Job, decoded, endpoints, in_file

ITEMS = "safe-output-items.jsonl"
PULLS = [line("create_pull_request", n, url=f"https://github.com/example/demo/pull/{n}?k=CANARY") for n in (1, 2, 3)]


def finished_run(sandbox, *lines, run="1001"):
    """The downloaded artifacts of a run whose agent cost $3, which has been ingested."""
    sandbox.git("config", "gitplus.price.own.input", "3")
    sandbox.git("config", "gitplus.price.own.output", "0")
    job = Job(sandbox, GITHUB_RUN_ID=run, GH_AW_INFO_MODEL="own", GH_AW_INFO_ENGINE_ID="codex").setup()
    job.file("agent_usage.json", {"input_tokens": 1_000_000, "output_tokens": int(run)})
    shutil.copytree(job.conclude().artifact, sandbox.repo / run / "otel-agent")
    write(sandbox.repo / run / "items" / ITEMS, *lines)
    sandbox.gitplus("ingest", f"{run}/otel-agent/otel.jsonl")
    return job.spans["gh-aw.agent.setup"]


def points(backend):
    """Each metric's total by result, and every key that any point or its resource has."""
    totals, keys = Counter(), set()
    for source in (s for one in backend.requests if one.signal == "metrics" for s in to_message(one).resource_metrics):
        keys.update(pair.key for pair in source.resource.attributes)
        for metric in source.scope_metrics[0].metrics:
            for point in (*metric.sum.data_points, *metric.histogram.data_points):
                told = {pair.key: pair.value.string_value for pair in point.attributes}
                keys.update(told)
                name = metric.name.removeprefix("gh_aw.outcome.")
                totals[name, told.get("gh-aw.outcome.result")] += point.as_int if metric.HasField("sum") else point.sum
    return totals, keys


def test_t_ot_010_outcomes_are_a_linked_trace_and_never_count_twice(sandbox, github, backend):
    setup = finished_run(sandbox, *PULLS, {"type": "noop"})
    github.things |= {"pulls/1": MERGED | {"additions": 4, "title": "CANARY"}, "pulls/2": OPEN, "pulls/3": CLOSED}
    github.things |= untouched(1)
    folder = sandbox.home / "collector"
    env = (
        github.env | endpoints((backend.url, f"Authorization=Bearer {SECRET}")) | {"GITPLUS_WORKFLOW_DIR": str(folder)}
    )
    assert "3 new records" in sandbox.gitplus("workflow", "outcomes", "1001", env=env).stdout

    root, *spans = decoded(request for request in backend.requests if request.signal == "traces")
    assert {(span.name, span.raw.kind, span.parent) for span in spans} == {("gh-aw.outcome.evaluate", 1, root.id)}
    assert {(link.trace_id.hex(), link.span_id.hex()) for s in spans for link in s.raw.links} == {
        (setup.trace, setup.id)
    }
    assert (root.trace != setup.trace, root.parent) == (True, "")
    assert {key.removeprefix("gh-aw.outcome."): value for key, value in spans[0].told.items()} == {
        "type": "create_pull_request",
        "result": "accepted",
        "source_run_id": "1001",
        "run_id": 1001,
        "source_workflow": "Demo",
        "workflow": "Demo",
        "repo": "example/demo",
        "url": "https://github.com/example/demo/pull/1",
        "detail": "merged",
        "created_at": "2026-03-01T10:00:00.400Z",
        "event": "push",
        "zero_touch": True,
        "resolution_sec": 3600,
        "additions": 4,
    }
    assert backend.signals == {"traces", "metrics", "logs"}
    assert len(in_file(folder / "otel.jsonl")) == 4
    both = sandbox.home / "both.jsonl"
    both.write_text((sandbox.repo / "1001/otel-agent/otel.jsonl").read_text() + (folder / "otel.jsonl").read_text())
    assert sandbox.json("workflow", "validate", both)["findings"] == []
    usage = sandbox.json("usage")["outcomes"]
    assert (usage["results"], usage["costPerAcceptedUsd"]) == ({"accepted": 1, "pending": 1, "rejected": 1}, 3)

    sent, heads = len(backend.requests), sandbox.git("for-each-ref")
    assert "0 new records" in sandbox.gitplus("workflow", "outcomes", "1001", env=env).stdout
    assert (len(backend.requests), sandbox.git("for-each-ref")) == (sent, heads)

    github.things["pulls/2"] = MERGED
    sandbox.gitplus("workflow", "outcomes", "1001", env=env)
    github.things |= untouched(2)
    sandbox.gitplus("workflow", "outcomes", "1001", env=env)
    totals, keys = points(backend)
    assert totals == {
        ("evaluations", "accepted"): 2,
        ("evaluations", "pending"): 1,
        ("evaluations", "rejected"): 1,
        ("zero_touch", None): 2,
        ("resolution.duration", "accepted"): 7200,
        ("resolution.duration", "rejected"): 3600,
    }
    assert keys == {"service.name", "service.version", "gh-aw.workflow.name"} | {
        f"gh-aw.outcome.{k}" for k in ("type", "result", "source_workflow")
    }
    assert "Cost per accepted change: $1.50" in sandbox.gitplus("usage").stdout
    assert [one["result"] for one in sandbox.json("session", "show")["outcomes"]] == ["accepted"] * 2 + ["rejected"]
    assert "2 accepted" in sandbox.gitplus("session", "show").stdout
    sandbox.gitplus("verify")
    sandbox.fsck()
    shutil.rmtree(sandbox.repo / "1001")
    for secret in ("CANARY", TOKEN, SECRET):
        assert not sandbox.holds(secret)
        assert not [request for request in backend.requests if secret.encode() in request.body]


def test_cost_per_accepted_change_takes_in_waste_and_leaves_out_unknown_cost(sandbox, github):
    github.things |= {"pulls/1": MERGED, "pulls/2": CLOSED, "pulls/3": MERGED}
    for run, pull in zip(("1", "2"), PULLS, strict=False):
        finished_run(sandbox, pull, run=run)
        sandbox.gitplus("workflow", "outcomes", run, env=github.env)
    finished_run(sandbox, run="4")
    alone = write(sandbox.home / ITEMS, PULLS[2])
    assert "cost is unknown" in sandbox.gitplus("workflow", "outcomes", alone, "--run-id", "3", env=github.env).stderr
    report = sandbox.json("usage", "--by", "session")
    assert report["outcomes"] == {
        "results": {"accepted": 2, "rejected": 1},
        "sessions": 3,
        "costUsd": 6,
        "costPerAcceptedUsd": 6,
        "acceptedWithoutCost": 1,
    }
    assert Counter(row.get("outcomes", {}).get("costPerAcceptedUsd") for row in report["rows"]) == {3: 1, None: 2}
    shown = sandbox.gitplus("usage", "--by", "session").stdout
    assert "PER ACCEPTED" in shown
    assert max(map(len, shown.splitlines())) <= 80


def test_an_item_recorded_before_its_run_was_ingested_counts_once(sandbox, github, backend):
    github.things["pulls/1"], env = MERGED, github.env | endpoints(backend.url)
    sandbox.gitplus("workflow", "outcomes", write(sandbox.home / ITEMS, PULLS[0]), "--run-id", "1001", env=env)
    finished_run(sandbox, PULLS[0])
    sandbox.gitplus("workflow", "outcomes", "1001", env=env)
    assert points(backend)[0]["evaluations", "accepted"] == 1
    usage = sandbox.json("usage")["outcomes"]
    assert (usage["results"], usage["costPerAcceptedUsd"]) == ({"accepted": 1}, 3)


def test_an_error_replaces_no_result_and_a_dry_run_writes_nothing(sandbox, github, backend):
    github.things["pulls/1"], env = MERGED, github.env | endpoints(backend.url)
    command = ["workflow", "outcomes", write(sandbox.home / ITEMS, PULLS[0]), "--run-id", "1", "--json"]
    assert json.loads(sandbox.gitplus(*command, "--dry-run", env=env).stdout)["results"] == {"accepted": 1}
    assert (sandbox.git("for-each-ref"), backend.requests) == ("", [])
    sandbox.gitplus(*command, env=github.env)
    assert "refused the token" in sandbox.gitplus(*command, env=env | {"GH_TOKEN": "other"}, status=1).stderr
    assert [span.status.code for span in backend.spans] == [0, 2]
    assert sandbox.json("usage")["outcomes"]["results"] == {"accepted": 1}


def test_in_a_job_a_step_without_credentials_sends_nothing_itself(sandbox, github, backend):
    job = Job(sandbox, trusted=endpoints((backend.url, f"k={SECRET}")), OTEL_EXPORTER_OTLP_ENDPOINT=backend.url).setup()
    github.things["pulls/1"] = OPEN
    write(job.folder / ITEMS, PULLS[0])
    assert json.loads(job.run("git+", "workflow", "outcomes", "--json", env=github.env).stdout)["runId"] == 1001
    spans = job.conclude().spans
    assert spans["gh-aw.outcome.evaluate"].trace != spans["gh-aw.agent.setup"].trace
    assert {delivery.headers.get("k") for delivery in backend.deliveries} == {SECRET}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [(["absent"], "Cannot read"), (["empty"], "no safe-output-items"), ([ITEMS], "run is not known")],
)
def test_wrong_use(sandbox, github, arguments, said):
    write(sandbox.repo / ITEMS, PULLS[0])
    (sandbox.repo / "empty").mkdir()
    assert said in sandbox.gitplus("workflow", "outcomes", *arguments, env=github.env, status=2).stderr
    assert not github.asked
