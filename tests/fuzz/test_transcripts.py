"""Transcripts, hook payloads, events and lines of token usage end in facts that can be stored, or in a refusal."""

import json
from contextlib import suppress
from unittest.mock import Mock

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitplus.capture import events, normalize, routing, token_usage
from gitplus.capture.hooks import payloads
from gitplus.capture.hooks.witness import Witness
from gitplus.capture.transcripts import files, search
from gitplus.errors import BadInput
from gitplus.otlp.decode import decode
from gitplus.otlp.request import Request
from gitplus.records import ids
from tests.cli.test_trace_record import EXAMPLES
from tests.fuzz.bending import assert_storable, bent, bent_lines, torn
from tests.transcripts.logs import FIXTURES

CANARY = "CANARY with words"
RESULTS = {
    "tool_response": {"stdout": CANARY, "file": {"content": CANARY}, "llmContent": CANARY, "error": {"type": "bad"}},
    "toolResult": {"resultType": "success", "textResultForLlm": f"{CANARY} with exit code 1>"},
}
PAYLOAD = {"session_id": "s", "transcript_path": "/s.jsonl", "tool_name": "bash", "tool_use_id": "t", "timestamp": 1}
USAGE = {"timestamp": "2026-01-01T00:00:00Z", "provider": "anthropic", "model": "m", "status": 200, "duration_ms": 5}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("transcripts") / "t.jsonl"


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_transcript_reads_alike_whole_and_in_two_parts(path, agent):
    sources = [
        list(map(json.loads, one.read_text().splitlines())) for one in sorted(FIXTURES.glob(f"{agent}/**/*.jsonl"))
    ]

    @given(st.one_of(map(bent_lines, sources)), st.floats(0, 1))
    def check(data, share):
        def read(*ends):
            cursor, facts, broken = None, [], []
            for end in ends:
                path.write_bytes(data[:end])
                cursor, new, more = files.read_on(path, cursor, "import")
                cursor = msgspec.msgpack.decode(msgspec.msgpack.encode(cursor), type=files.Cursor | None)
                facts, broken = facts + new, broken + more
            assert_storable(*facts)
            return {fact.tool.call_id for fact in facts if hasattr(fact, "tool")}, broken

        assert read(len(data)) == read(int(share * len(data)), len(data))
        if head := files.read_head(path):
            assert ids.is_session(search.Family(head).session)

    check()


@given(st.sampled_from(list(payloads.EVENTS)), bent(PAYLOAD | RESULTS | {"trigger": "auto", "agent_id": None}))
def test_a_hook_keeps_no_words(agent, payload):
    facts = []
    witness = Witness(facts.extend, Mock(), alone=True)
    for hook in payloads.EVENTS[agent]:
        if event := payloads.event(agent, hook, payload):
            witness.hear(json.loads(json.dumps(event | {"time": 5})))
    witness.finish()
    assert_storable(*facts)
    assert CANARY not in repr(facts)


@given(st.sampled_from(list(EXAMPLES)).flatmap(lambda kind: bent({"type": kind, "": None} | EXAMPLES[kind])))
def test_an_event_is_stored_or_refused(event):
    with suppress(BadInput):
        assert_storable(*events.parse(json.dumps(event).encode(), lambda revision: None))


@given(bent_lines([USAGE | {"input_tokens": 100, "output_tokens": 5, "cache_read_tokens": 40}]) | torn(b"{}"))
def test_a_line_of_token_usage_is_stored_or_refused(line):
    with suppress(BadInput):
        request = token_usage.as_request(Request("traces", "json", line))
        for harvest in normalize.normalize(request, decode(request), routing.fixed("s"), None).values():
            assert_storable(*harvest.facts)
