"""From a job's mirror to signed Git, and `ingest` of gh-aw's files."""

import json
from types import SimpleNamespace

import pytest

from gitplus.records.ids import timestamp
from tests.support import otlp
from tests.support.sandbox import Sandbox
from tests.workflow.extended import run_agent
from tests.workflow.history import fresh_clone, with_origin
from tests.workflow.support import GITHUB, Job, in_file

TOKEN = "ghp_madeup0123456789abcdefghij"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    sandbox = Sandbox.create(tmp_path_factory.mktemp("team"))
    origin, key = with_origin(sandbox)
    mirrors = run_agent(Job(sandbox).setup(), otlp.traces(otlp.chat(100, 10), otlp.chat(20, 2))).conclude().artifact
    base = sandbox.git("rev-parse", "HEAD")
    sandbox.git("commit", "-qm", f"Change {TOKEN}", "--allow-empty")
    sandbox.git("push", "-q", "origin", "main")
    pull = {"number": 5, "base": {"sha": base}, "head": {"sha": sandbox.git("rev-parse", "HEAD")}}
    return SimpleNamespace(sandbox=sandbox, origin=origin, key=key, mirrors=mirrors, pull=pull)


def record(team, run, *options, source=None, clone=(), status=0, **env):
    """Returns the log and the summary."""
    runner = fresh_clone(team.sandbox, team.origin, f"runner{run}", *clone)
    event, summary = runner.home / "event.json", runner.home / "summary.md"
    pull = team.pull | {"head": team.pull["head"] | {"repo": {"full_name": source}}}
    event.write_text(json.dumps({"pull_request": pull} if source else {}))
    given = {"GITHUB_RUN_ID": run, "GITHUB_EVENT_PATH": str(event), "GITHUB_STEP_SUMMARY": str(summary)}
    env = GITHUB | given | {"GITPLUS_KEY": team.key} | env
    done = runner.gitplus("workflow", "record", team.mirrors, *options, env=env, status=status)
    assert not runner.holds(team.key.splitlines()[3])
    return done.stdout + done.stderr, summary.read_text()


def is_recorded(team, run):
    return bool(team.sandbox.git("ls-remote", "origin", f"refs/hub/trace/ci-{run}-1"))


def test_a_run_is_signed_and_never_complete(team):
    _, summary = record(team, "1", "--verify", "--policy", clone=["--depth=1"])
    assert all(text in summary for text in ("`ci-1-1`", "**verify** passed", "**policy** passed"))
    reader = fresh_clone(team.sandbox, team.origin, "reader")
    reader.gitplus("sync", "--fetch-only")
    reader.gitplus("verify")
    audit = reader.audit("ci-1-1")
    assert (len(audit["invocations"]), audit["usage"]["inputTokens"], audit["coverage"]) == (2, 120, "unknown")
    assert "could have edited" in json.dumps(audit)


def test_a_forks_pull_request_gets_a_notice_and_its_checks(team):
    log, summary = record(team, "2", "--verify", "--comment", source="other/demo")
    assert "::notice::This pull request comes from a fork" in log
    assert "::warning" not in log
    assert "**verify** passed" in summary
    assert not is_recorded(team, "2")


def test_a_key_that_is_missing_or_not_admitted_is_a_warning(team, sandbox):
    for run, key in (("3", ""), ("4", sandbox.gitplus("hub", "ci-key").stdout)):
        log, summary = record(team, run, GITPLUS_KEY=key)
        assert "git+ hub ci-key" in log
        assert "not recorded" in summary
        assert not is_recorded(team, run)


def test_one_comment_is_kept_and_the_policy_is_a_check(team, scripted):
    comments, paths = [{"id": 1, "body": "<!-- git+ why -->", "user": {"type": "User"}}], []

    def github(path, headers, body):
        assert headers["authorization"] == "Bearer made-up"
        if body:
            paths.append(path)
            comments[1:] = [{"id": 2, "user": {"type": "Bot"}, **json.loads(body)}]
        return 200, {}, {} if body else comments

    api = {"GITHUB_API_URL": scripted(github), "GH_TOKEN": "made-up"}
    record(team, "5", "--comment", source="example/demo", GITPLUS_KEY="", **api)
    team.sandbox.gitplus("policy", "set", "--require-provenance")
    team.sandbox.gitplus("sync")
    try:
        _, summary = record(team, "6", "--comment", "--policy", source="example/demo", status=1, GITPLUS_KEY="", **api)
    finally:
        team.sandbox.gitplus("policy", "set", "--no-require-provenance")
        team.sandbox.gitplus("sync")
    assert paths == ["/repos/example/demo/issues/5/comments", "/repos/example/demo/issues/comments/2"]
    assert "**policy** failed" in summary
    assert TOKEN not in summary + comments[1]["body"]


def test_token_usage_takes_the_place_of_a_mirrors_totals(sandbox):
    job = Job(sandbox, GH_AW_INFO_ENGINE_ID="claude").setup()
    job.run("git+", "workflow", "job", "agent", "--", "sleep", "0.01")
    job.file("agent_usage.json", {"input_tokens": 999, "output_tokens": 999})
    mirror = job.conclude().artifact / "otel.jsonl"
    (ended,) = (span.raw.end_time_unix_nano for span in in_file(mirror) if span.name == "gh-aw.agent.agent")
    line = {"timestamp": timestamp(ended // 10**6 - 1), "model": "m", "status": 200, "duration_ms": 2}
    line |= {"input_tokens": 100, "output_tokens": 5, "cache_read_tokens": 40, "cache_write_tokens": 0}
    lines = [
        line | {"request_id": "a", "provider": "anthropic"},
        line | {"request_id": "b", "provider": "openai"},
        line | {"request_id": "c", "provider": "copilot", "input_tokens_include_cache": False},
        line | {"request_id": "d", "provider": "copilot", "cache_write_tokens": 200},
    ]
    usage = sandbox.home / "token-usage.jsonl"
    usage.write_bytes(b"\xef\xbb\xbf" + "\r\n\r\n".join(map(json.dumps, [*lines, lines[0]])).encode())
    sandbox.gitplus("ingest", mirror, usage, "--unsampled")
    audit = sandbox.audit()
    assert sorted(row["runtime"]["usage"]["inputTokens"] for row in audit["invocations"]) == [100, 140, 140, 340]
    assert audit["coverage"] == "unknown"
    usage.write_text(json.dumps(lines[0] | {"timestamp": 7}))
    assert "token-usage.jsonl:1: A line" in sandbox.gitplus("ingest", usage, status=2).stderr
