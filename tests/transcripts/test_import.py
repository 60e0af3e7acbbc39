"""`git+ import`, on the transcripts of real runs against the scripted model server."""

import shutil
import sys

import pytest

from tests.transcripts.logs import CHILD, PARENT, answer, at, counted, install, served, write

LIVE = {
    "type": "invocation-telemetry",
    "capture": {"transport": "otel"},
    "conversation": {"externalId": PARENT},
    "usage": {"source": "provider", "inputTokens": 101, "outputTokens": 10},
}


def total(sandbox):
    """`usage` and `session list` must agree."""
    listed = [counted(session["usage"]) for session in sandbox.json("session", "list")["sessions"]]
    summed = counted(sandbox.json("usage")["total"])
    assert {key: sum(one[key] for one in listed) for key in summed} == summed
    return summed


def project(sandbox, name=PARENT):
    return sandbox.home / ".claude" / "projects" / "p" / f"{name}.jsonl"


@pytest.mark.parametrize(("agent", "variable"), [("claude", "CLAUDE_CONFIG_DIR"), ("codex", "CODEX_HOME")])
def test_resumes_forks_sub_agents_and_compactions_add_up_to_the_ledger(sandbox, tmp_path, agent, variable):
    ledger = install(agent, tmp_path / "agent", sandbox.repo)
    sandbox.env[variable] = str(tmp_path / "agent")
    sessions = sandbox.json("import")["sessions"]
    assert total(sandbox) == served(ledger)
    assert [one["id"] for one in sandbox.json("session", "list")["sessions"]] == sessions[::-1]

    audits = [sandbox.audit(session) for session in sessions]
    assert {(audit["coverage"], audit["imported"], audit["branch"]) for audit in audits} == {
        ("unknown", True, "refs/heads/main")
    }
    assert {call["capture"]["transport"] for audit in audits for call in audit["invocations"]} == {"import"}
    assert [one["type"] for audit in audits for one in audit["operations"]] == ["context-compaction"]
    tools = [tool for call in audits[0]["invocations"] for tool in call["operations"]]
    assert [tool["outcome"]["status"] for tool in tools[:2]] == ["ok", "error"]
    assert len(audits[0]["lanes"]) == 2
    assert "imported" in sandbox.gitplus("session", "show").stdout
    assert "imported" in sandbox.gitplus("session", "list").stdout
    assert not sandbox.holds("CANARY")
    assert not sandbox.holds(str(tmp_path))

    refs = sandbox.git("for-each-ref")
    sandbox.git("pack-refs", "--all")
    sandbox.gitplus("import")
    shutil.rmtree(sandbox.repo / ".git" / "gitplus")
    sandbox.gitplus("import")
    assert sandbox.git("for-each-ref") == refs


def test_only_this_repositorys_folders_and_worktrees_count(sandbox):
    sandbox.git("commit", "-qm", "start", "--allow-empty")
    sandbox.git("worktree", "add", "-q", "../linked")
    sandbox.git("init", "-q", "nested")
    folders = ["repo", "repo/since/deleted", "linked/sub", "repo/nested", "repo-two", "."]
    for number, folder in enumerate(folders):
        write(project(sandbox, number), [answer(number, sessionId=str(number), cwd=str(sandbox.home / folder))])
    assert sandbox.at(sandbox.home / "linked").json("import")["calls"] == 3
    assert sandbox.json("usage")["total"]["inputTokens"] == 100 + 101 + 102
    assert sandbox.json("import", project(sandbox, 4))["calls"] == 1


def test_a_transcript_that_grew_adds_to_its_session(sandbox):
    first = sandbox.json("import", write(project(sandbox), [answer(1, 2)]))
    assert sandbox.json("import", write(project(sandbox), [answer(1, 300), answer(2)]))["sessions"] == first["sessions"]
    assert total(sandbox)["outputTokens"] == 310
    assert "branch" not in sandbox.audit()


def test_a_fork_is_told_from_its_original_within_one_write_and_across_two(sandbox):
    own = {"cwd": str(sandbox.repo)}
    for number in range(120):
        copied = {1: [0], 119: [0, 50]}.get(number, [])
        rows = [answer(n, requestId=f"req_{n:024}", sessionId=f"s{number}", **own) for n in (number, *copied)]
        write(sandbox.home / f".claude/projects/p/{number}.jsonl", rows)
    imported = sandbox.json("import")
    assert (len(imported["sessions"]), imported["calls"], imported["alreadyRecorded"]) == (120, 120, 3)


def test_a_server_that_reuses_ids_is_not_taken_for_a_fork(sandbox):
    again = write(project(sandbox, CHILD), [answer(1, timestamp=at(500))])
    assert sandbox.json("import", write(project(sandbox), [answer(1)]), again)["calls"] == 2
    assert total(sandbox)["invocations"] == 2


@pytest.mark.parametrize("live_first", [True, False])
def test_a_call_that_was_seen_live_counts_once(sandbox, live_first):
    path = write(project(sandbox), [answer(1), answer(2)])
    if live_first:
        sandbox.record(LIVE)
    assert sandbox.json("import", path)["alreadyRecorded"] == live_first
    if not live_first:
        sandbox.record(LIVE)
    assert total(sandbox)["inputTokens"] == 203


@pytest.mark.parametrize("whole", [True, False])
def test_a_call_that_was_redacted_does_not_come_back(sandbox, whole):
    [record] = sandbox.record(LIVE)
    sandbox.gitplus("redact", *(["--session", "s"] if whole else [record]), "--reason", "mistake")
    assert sandbox.json("import", write(project(sandbox), [answer(1)]))["sessions"] == []
    [imported] = sandbox.json("import", write(project(sandbox), [answer(2)]))["sessions"]
    assert total(sandbox)["inputTokens"] == 102
    sandbox.gitplus("redact", "--session", imported, "--reason", "mistake")
    fork = write(project(sandbox, CHILD), [answer(2, sessionId=CHILD)])
    assert sandbox.json("import", fork, project(sandbox))["sessions"] == []


def test_compressed_transcripts_are_read(sandbox):
    zstd = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    ledger = install("codex", sandbox.home / ".codex", sandbox.repo)
    for path in list(sandbox.home.rglob("rollout-*")):
        path.with_suffix(".jsonl.zst").write_bytes(zstd.compress(path.read_bytes()))
        path.unlink()
    sandbox.gitplus("import")
    assert total(sandbox) == served(ledger)


def test_what_is_no_transcript_is_named_and_the_rest_is_imported(sandbox):
    assert "no transcript of this repository" in sandbox.gitplus("import").stderr
    assert sandbox.git("for-each-ref") == ""
    other, good = write(project(sandbox, "other"), [[1], {}]), write(project(sandbox), [answer(1)])
    said = sandbox.gitplus("import", other, "absent", good, status=2).stderr
    assert all(part in said for part in ("other.jsonl is not a", "Cannot read absent", "imported 1 call into"))
