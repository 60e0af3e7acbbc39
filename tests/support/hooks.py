"""Plays an agent that fires hooks."""

import json
import time

CANARY = "CANARY"
CONVERSATION = "0a1b2c3d-0000-4000-8000-00000000000a"


def payload(sandbox, conversation=CONVERSATION, **fields):
    transcript = sandbox.home / "transcripts" / f"{conversation}.jsonl"
    common = {"session_id": conversation, "transcript_path": str(transcript), "cwd": str(sandbox.repo)}
    return json.dumps(common | {"prompt": f"{CANARY}-prompt", "tool_input": {"command": CANARY}} | fields)


def fire(sandbox, agent, hook, **fields):
    done = sandbox.run(sandbox.home / ".config/gitplus/hook", agent, hook, stdin=payload(sandbox, **fields))
    assert (done.stdout, done.stderr) == ("", "")


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def settle(repo):
    """Wait for the recorders that hooks started."""
    until(lambda: not any(path.is_fifo() for path in (repo / ".git/gitplus/hooks").glob("*")))


def operations(audit, kind):
    """Those of one type, with or without an Invocation, in ledger order."""
    everything = [*audit["operations"], *(op for row in audit["invocations"] for op in row["operations"])]
    return sorted((op for op in everything if op["type"] == kind), key=lambda op: op["position"])
