"""An agent that no `run` encloses is recorded through its hooks."""

import json
import sys

import pytest

from gitplus.capture.hooks import payloads
from tests.support.hooks import CANARY, fire, operations, payload, settle, until


@pytest.fixture
def enabled(sandbox):
    sandbox.gitplus("enable", "--yes")
    return sandbox


def sessions(sandbox):
    return sandbox.json("session", "list")["sessions"]


def test_a_turn(enabled):
    def use(name, call, hook="PostToolUse", **fields):
        fire(enabled, "claude", hook, tool_name=name, tool_use_id=call, **fields)

    fire(enabled, "claude", "UserPromptSubmit")
    for call in ("r1", "r2"):
        use("Read", call, tool_response={"file": {"content": CANARY}})
    use("Edit", "e", "PreToolUse")
    (enabled.repo / "new").write_text("text")
    use("Edit", "e", tool_response={"newString": CANARY})
    until(lambda: "workspace" in enabled.gitplus("session", "show", "--audit", status=None).stdout)
    use("Bash", "b", "PostToolUseFailure", error=f"Exit code 2\n{CANARY}")
    use("Grep", "g", tool_response={"content": "é", "truncated": True})
    fire(enabled, "claude", "PreCompact", trigger="manual")
    fire(enabled, "claude", "PostCompact", trigger="auto", compact_summary=CANARY)
    fire(enabled, "claude", "Stop", last_assistant_message=CANARY)
    settle(enabled.repo)

    audit = enabled.audit()
    tools = {op["tool"]["callId"]: op for op in operations(audit, "tool-operation")}
    assert tools["r1"]["id"] == tools["r2"]["id"], "successful reads share a record"
    assert tools["r1"]["result"] == {"bytes": len(CANARY)}
    assert tools["e"]["mutation"]["paths"] == 1
    assert (tools["b"]["outcome"]["errorType"], tools["b"]["result"]) == ("nonzero_exit", {"exitCode": 2})
    assert tools["g"]["result"] == {"bytes": 2, "truncated": True}
    assert [(op["evidence"], op["reason"]) for op in operations(audit, "context-compaction")] == [("observed", "auto")]
    assert "fired hooks, but sent no telemetry" in audit["coverageReasons"][0]
    assert "nothing was captured" in enabled.gitplus("session", "show").stdout
    assert audit["problems"] == []
    assert not enabled.holds(CANARY)
    enabled.fsck()


def test_turns_share_a_session_and_a_lane_and_lose_nothing_between_recorders(enabled):
    for turn in range(12):
        fire(enabled, "gemini", "AfterTool", tool_name=f"tool{turn}")
        fire(enabled, "gemini", "AfterAgent")
        if turn % 4 == 0:
            settle(enabled.repo)
    settle(enabled.repo)
    audit = enabled.audit()
    assert [op["tool"]["name"] for op in audit["operations"]] == [f"tool{turn}" for turn in range(12)]
    assert (len(sessions(enabled)), len(audit["lanes"])) == (1, 1)


def test_each_repository_gets_its_own_and_one_that_is_not_enabled_nothing(enabled):
    enabled.git("commit", "-q", "--allow-empty", "-m", "Start")
    enabled.git("worktree", "add", "-q", "../linked")
    (enabled.home / "linked/sub").mkdir()
    for name in ("second", "repo/inner"):
        enabled.git("init", "-q", enabled.home / name)
    second, inner = enabled.at(enabled.home / "second"), enabled.at(enabled.repo / "inner")
    second.gitplus("enable")
    places = {"first": enabled.at(enabled.home / "linked/sub"), "second": second, "inner": inner}
    for hook in ("AfterTool", "SessionEnd"):
        for name, place in places.items():
            fire(place, "gemini", hook, tool_name=name, conversation=name)
    for name, place in (("first", enabled), ("second", second)):
        settle(place.repo)
        assert [op["tool"]["name"] for op in place.audit()["operations"]] == [name]
    assert list((inner.repo / ".git").glob("gitplus*")) == []


def test_an_event_that_names_70_000_paths_makes_a_small_record(enabled):
    paths = [f"{CANARY}/{number}" for number in range(70_000)]
    fire(enabled, "claude", "PostToolUse", tool_name="Glob", tool_response={"filenames": paths, "truncated": True})
    fire(enabled, "claude", "Stop")
    settle(enabled.repo)
    assert [op["result"] for op in enabled.audit()["operations"]] == [{"truncated": True}]
    assert not enabled.holds(CANARY)


def test_a_session_that_only_ends_is_not_recorded(enabled):
    fire(enabled, "claude", "SessionEnd")
    settle(enabled.repo)
    assert sessions(enabled) == []


@pytest.mark.parametrize("text", ["", "[]", "{", '{"session_id": 1}', "[" * 100_000, '"\udcff"'], ids=range(6))
def test_a_bad_payload_never_blocks_the_agent(enabled, text):
    assert enabled.gitplus("hook", "claude", "PreToolUse", stdin=text).stdout == ""


def test_a_turn_that_cannot_be_signed_is_named_by_doctor(enabled):
    enabled.git("config", "gitplus.key", "/nowhere")
    fire(enabled, "gemini", "AfterAgent")
    settle(enabled.repo)
    checks = json.loads(enabled.gitplus("doctor", "--json", status=1).stdout)["checks"]
    assert {"signing", "last turn"} <= {check["check"] for check in checks if "/nowhere" in check["detail"]}


def test_a_hook_loads_nothing_slow(sandbox):
    command = [sys.executable, "-X", "importtime", "-m", "gitplus", "hook", "codex", "Stop"]
    loaded = {line.split()[-1] for line in sandbox.run(*command, stdin=payload(sandbox)).stderr.splitlines()}
    assert "gitplus.capture.hooks.entry" in loaded
    assert not loaded & {"click", "msgspec", "subprocess", "dataclasses"}


def test_a_compaction_that_may_not_happen_is_none():
    for agent, hook in (("gemini", "PreCompress"), ("copilot", "preCompact"), ("codex", "PreCompact")):
        assert payloads.event(agent, hook, {"session_id": "s"}) is None


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "copilot"])
def test_real_payloads(shared, agent):
    events = []
    for line in (shared / "captures" / f"{agent}-rough" / "hooks.jsonl").read_text().splitlines():
        given = json.loads(line)
        is_result = "toolName" in given and ("toolResult" in given or "error" in given)
        events.append(payloads.event(agent, given.get("hook_event_name", "postToolUse" * is_result), given))
    tools = [event for event in events if event and event["kind"] == "after"]
    assert len(tools) == (3 if agent == "codex" else 6)
    assert [tool["exit"] for tool in tools if "exit" in tool] == ([] if agent == "codex" else [2])
    assert len({tool["session"] for tool in tools}) == 1
    assert CANARY not in json.dumps(events)
