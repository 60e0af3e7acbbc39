"""With hooks and no telemetry, the model calls come from the agent's transcript."""

import json

from gitplus.records import ids
from tests.support.hooks import CANARY, CONVERSATION, fire, operations, payload, settle


def row(sandbox, kind, at=None, **fields):
    when = ids.timestamp(at or ids.now_ms())
    return json.dumps({"type": kind, "sessionId": CONVERSATION, "cwd": str(sandbox.repo), "timestamp": when, **fields})


def answer(sandbox, number, *content, at=None):
    usage = {"input_tokens": 100 * number, "output_tokens": number}
    message = {"id": f"msg_{number}", "model": "claude-sonnet-4-6", "usage": usage, "content": content}
    return row(sandbox, "assistant", at, message=message)


def append(sandbox, *rows):
    path = sandbox.home / "transcripts" / f"{CONVERSATION}.jsonl"
    path.parent.mkdir(exist_ok=True)
    with open(path, "a") as file:
        file.writelines(f"{line}\n" for line in rows)
    return path


def outputs(audit):
    return [invocation["runtime"]["usage"]["outputTokens"] for invocation in audit["invocations"]]


def test_each_call_tool_and_compaction_counts_once_and_import_adds_none(sandbox):
    sandbox.gitplus("enable", "--yes")
    fire(sandbox, "claude", "UserPromptSubmit")
    fire(sandbox, "claude", "PostToolUse", tool_name="Bash", tool_use_id="toolu_1")
    fire(sandbox, "claude", "PostCompact", trigger="auto")
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": CANARY}
    append(
        sandbox,
        answer(sandbox, 1, {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": CANARY}),
        row(sandbox, "user", message={"content": [result]}),
        row(sandbox, "system", subtype="compact_boundary", compactMetadata={"trigger": "auto"}),
    )
    fire(sandbox, "claude", "Stop")
    settle(sandbox.repo)
    path = append(sandbox, answer(sandbox, 2))
    fire(sandbox, "claude", "SessionEnd")
    settle(sandbox.repo)
    sandbox.gitplus("import", path)
    path.unlink()

    audit = sandbox.audit()
    assert (outputs(audit), len(sandbox.json("session", "list")["sessions"])) == ([1, 2], 1)
    assert operations(audit, "tool-operation") == audit["invocations"][0]["operations"]
    assert [len(operations(audit, kind)) for kind in ("tool-operation", "context-compaction")] == [1, 1]
    assert (audit["coverage"], "transcript" in audit["coverageReasons"][0]) == ("unknown", True)
    assert not sandbox.holds(CANARY)


def test_a_silent_run_takes_its_own_calls_and_an_editor_that_resumes_it_the_rest(sandbox):
    sandbox.gitplus("enable", "--yes")
    hour = 3_600_000
    append(sandbox, answer(sandbox, 1, at=ids.now_ms() - hour), answer(sandbox, 2, at=ids.now_ms() + hour))
    sandbox.gitplus("run", "--session", "run", "--", "git+", "hook", "claude", "Stop", stdin=payload(sandbox))
    assert outputs(sandbox.audit("run")) == [2]
    assert sandbox.audit("run")["coverage"] == "unknown"
    append(sandbox, answer(sandbox, 3))
    fire(sandbox, "claude", "Stop")
    settle(sandbox.repo)
    [editor] = {session["id"] for session in sandbox.json("session", "list")["sessions"]} - {"run"}
    assert outputs(sandbox.audit(editor)) == [1, 3]
