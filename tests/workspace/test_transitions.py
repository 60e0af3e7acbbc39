"""What `git+ run` records of the work tree, and of hooks that fire under it."""

import sys
from pathlib import Path

from tests.support.hooks import operations

AGENT = Path(__file__).with_name("scripted_agent.py")


def fly(sandbox, *statements):
    sandbox.gitplus("run", "--", sys.executable, AGENT, *statements)
    return sandbox.audit()


def transitions(audit):
    return operations(audit, "workspace-transition")


def changed(sandbox, transition):
    trees = [transition[side].partition(":")[2] for side in ("beforeTree", "afterTree")]
    return sandbox.git("--git-dir=.git/gitplus-private", "diff", "--name-only", *trees).split()


def test_any_child_has_its_changes_recorded_however_quick(sandbox):
    (sandbox.repo / "mine").write_text("from before")
    sandbox.gitplus("run", "--", "sh", "-c", "echo uncommitted > new")
    [transition] = transitions(sandbox.audit())
    assert (changed(sandbox, transition), transition["paths"], transition.get("operation")) == (["new"], 1, None)
    assert "uncommitted" not in sandbox.git("cat-file", "--batch-all-objects", "--batch")
    assert list((sandbox.repo / ".git/gitplus-private/scratch").iterdir()) == []
    sandbox.fsck()


def test_no_change_is_no_transition(sandbox):
    (sandbox.repo / "mine").write_text("from before")
    sandbox.gitplus("run", "--", "git", "add", "mine")
    assert transitions(sandbox.audit()) == []


def test_each_tool_gets_the_transition_that_it_caused(sandbox):
    audit = fly(
        sandbox,
        "call = otlp.chat()",
        "send(call, tool('edit', 'one', 'a', 'b', parent=call)); await_transitions(1)",
        "send(tool('read', 'look'), tool('bash', 'two', 'c')); await_transitions(2)",
        "time.sleep(0.05); Path('by-hand').touch()",
    )
    found, tools = transitions(audit), {op["tool"]["callId"]: op for op in operations(audit, "tool-operation")}
    assert [changed(sandbox, one) for one in found] == [["a", "b"], ["c"], ["by-hand"]]
    assert [one.get("operation") for one in found] == [tools["one"]["id"], tools["two"]["id"], None]
    assert tools["one"]["mutation"] == {key: found[0][key] for key in ("paths", "beforeTree", "afterTree")}
    assert found[0] in audit["invocations"][0]["operations"]


def test_two_tools_between_snapshots_are_not_told_apart(sandbox):
    [transition] = transitions(fly(sandbox, "send(tool('edit', 'one', 'a'), tool('edit', 'two', 'a'))"))
    assert transition.get("operation") is None


def test_a_flood_and_a_huge_file_are_capped_and_marked(sandbox):
    flood = (
        "os.mkdir('made')",
        "for n in range(70_000): os.link(f'made/{n - n % 100}', f'made/{n}') if n % 100 else Path(f'made/{n}').touch()",
        "open('huge', 'wb').truncate(100 * 2**20); Path('edit').touch()",
    )
    audit = fly(sandbox, "time.sleep(0.05)", *flood, "send(otlp.chat())")
    last = transitions(audit)[-1]
    assert (changed(sandbox, last), last["omitted"], len(audit["invocations"])) == (["edit", "huge"], 70_001, 1)
    assert "capped: 70,001 files omitted" in sandbox.gitplus("session", "show", "--audit").stdout
    sizes = sandbox.git("cat-file", "--batch-all-objects", "--batch-check=%(objectsize)").split()
    assert max(map(int, sizes)) < 4096


def test_a_failed_snapshot_costs_no_record_and_is_said(sandbox):
    (sandbox.repo / ".git/index").write_text("damaged")
    done = sandbox.gitplus("run", "--", sys.executable, AGENT, "send(otlp.chat())")
    audit = sandbox.audit()
    assert "the work tree's last changes were not recorded" in done.stderr
    assert (len(audit["invocations"]), audit["coverage"], audit["problems"]) == (1, "degraded", [])


def test_a_hook_and_a_span_of_one_tool_call_are_one_operation(sandbox):
    sandbox.gitplus("enable", "--yes")
    audit = fly(
        sandbox,
        "hook('codex', 'PostToolUse', tool_name='Bash', tool_use_id='one', tool_response='four')",
        "hook('gemini', 'AfterTool', tool_name='edit')",
        "send(otlp.chat(), tool('exec_command', 'one'), tool('edit', 'two'))",
    )
    tools = [(op["tool"]["name"], op.get("result")) for op in operations(audit, "tool-operation")]
    assert tools == [("exec_command", {"bytes": 4}), ("edit", None)]
    assert (audit["coverage"], len(sandbox.json("session", "list")["sessions"])) == ("complete", 1)


def test_hooks_without_telemetry(sandbox):
    audit = fly(sandbox, "hook('gemini', 'AfterTool', tool_name='edit')")
    assert [op["capture"]["stage"] for op in operations(audit, "tool-operation")] == ["hook"]
    assert "the agent fired hooks, but sent no telemetry" in audit["coverageReasons"][0]
    assert audit["coverage"] != "complete"
    assert "costUsd" not in audit["usage"]
