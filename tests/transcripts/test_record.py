"""Recording one transcript into one session, as it grows."""

import json
import random

import pytest

from gitplus.capture import routing
from gitplus.capture.recorder import Recorder
from gitplus.capture.transcripts.files import with_sub_agents
from gitplus.capture.transcripts.record import record_files
from gitplus.records import ids
from tests.transcripts.logs import CHILD, FIXTURES, PARENT, START, answer, row, running_total, write


@pytest.fixture
def record(sandbox):
    with sandbox.writer() as writer:
        recorder = Recorder(writer, routing.fixed("s"), None)
        yield lambda path, session="s": record_files(recorder, with_sub_agents(path), session, "transcript")


def calls_and_output(sandbox):
    usage = sandbox.audit("s")["usage"]
    return usage["invocations"], usage["outputTokens"]


@pytest.mark.parametrize("step", [1, 3])
def test_rows_that_share_a_message_id_are_one_call(sandbox, record, tmp_path, step):
    rows = [answer(1, output) for output in (2, 2, 300)]
    for start in range(0, 3, step):
        record(write(tmp_path / "t.jsonl", rows[start : start + step]))
    assert calls_and_output(sandbox) == (1, 300)


def test_a_claude_sub_agent_that_replays_20_calls_adds_its_own_one(sandbox, record, tmp_path):
    record(path := write(tmp_path / "t.jsonl", map(answer, range(20))))
    rows = [answer(number, isSidechain=True, agentId="a1", requestId=f"req_{number}") for number in range(21)]
    write(tmp_path / "t" / "subagents" / "agent-a1.jsonl", rows)
    assert record(path).calls == 1
    assert [call["lane"] for call in sandbox.audit("s")["invocations"]] == ["main"] * 20 + ["sub-agent"]


@pytest.mark.parametrize("evidence", ["ordinal", "turn id", "pause"])
def test_a_codex_sub_agent_that_replays_20_calls_adds_its_own_one(sandbox, record, tmp_path, evidence):
    def turn(born):
        named = {"turn_id": ids.derived_id(START + born, b"")} if evidence == "turn id" else {}
        return row(60, "turn_context", model="gpt-5", **named)

    bound = {"subagent_history_start_ordinal": 22} if evidence == "ordinal" else {}
    rows = [row(60, "session_meta", id=CHILD, forked_from_id=PARENT, **bound), turn(1)]
    rows += [*(running_total(60, calls) for calls in range(1, 21)), turn(60_001), running_total(60, 20)]
    rows += [running_total(63 if evidence == "pause" else 60, 21)] * 2
    record(write(tmp_path / "t.jsonl", [one | {"ordinal": place} for place, one in enumerate(rows)]))
    assert calls_and_output(sandbox) == (1, 10)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_file_that_grows_by_any_bytes_reads_as_the_whole_does(sandbox, record, tmp_path, agent):
    source = min(path for path in (FIXTURES / agent).rglob("*.jsonl") if "subagents" not in path.parts)
    data, path = source.read_bytes(), tmp_path / source.name
    for end in [*sorted(random.Random(1).sample(range(len(data)), 25)), len(data)]:
        path.write_bytes(data[:end])
        assert record(path).faults == []
    assert not record(path).sessions
    record(path, "whole")
    grown, whole = sandbox.audit("s"), sandbox.audit("whole")
    assert grown["usage"] == whole["usage"]
    assert [len(call["operations"]) for call in grown["invocations"] if "operations" in call] == [
        len(call["operations"]) for call in whole["invocations"] if "operations" in call
    ]


def test_a_rewritten_file_and_a_deleted_session_are_read_again(sandbox, record, tmp_path):
    record(path := write(tmp_path / "t.jsonl", [answer(1), answer(2)]))
    path.unlink()
    assert record(write(path, [answer(3), answer(2), answer(4)])).calls == 2
    sandbox.git("update-ref", "-d", "refs/hub/trace/s")
    assert record(path).calls == 3


def test_a_broken_row_costs_only_itself_and_weakens_coverage(sandbox, record, tmp_path):
    rows = [answer(1, cwd="\ud83d"), answer(2, -5), answer(3)]
    text = "\ufeff" + "\r\n\r\n".join([*map(json.dumps, rows), "{cut", json.dumps(answer(4))])
    (path := tmp_path / "t.jsonl").write_text(text)
    [fault] = record(path).faults
    assert "2 rows could not be read" in fault
    assert calls_and_output(sandbox) == (3, 30)
    assert "degraded" in str(sandbox.audit("s")["coverage"])


def test_an_advisor_is_a_call_of_its_own(sandbox, record, tmp_path):
    steps = [{"type": "message"}, {"type": "advisor_message", "model": "other", "input_tokens": 9, "output_tokens": 5}]
    record(write(tmp_path / "t.jsonl", [answer(1, usage={"iterations": steps})] * 2))
    assert calls_and_output(sandbox) == (2, 15)
