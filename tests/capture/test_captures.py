"""Recordings of real producers give the same totals in any order, split any way, and across a restart."""

import json
import random
from pathlib import Path

import pytest

from gitplus.audit.reader import Reader
from gitplus.capture import routing
from gitplus.capture.recorder import Recorder
from gitplus.otlp.decode import decode
from gitplus.otlp.files import read_requests
from gitplus.otlp.signals import Export, Group

OWN = Path(__file__).parents[1] / "fixtures"


def requests_in(folder):
    return [request for file in sorted(folder.glob("[0-9]*")) for _, request in read_requests(str(file))]


def split(requests, rng):
    """Every signal, dealt at random into a dozen requests."""
    exports = [Export() for _ in range(12)]
    for request in requests:
        for group in decode(request).groups:
            for item in group.items:
                rng.choice(exports).groups.append(Group(group.origin, group.resource, [item]))
    return exports


def calls(sandbox, session, *receivers):
    for requests in receivers:
        with sandbox.writer(lasting=True) as writer:
            recorder = Recorder(writer, routing.fixed(session), "sdk-export")
            for request in requests:
                recorder.record([request])
            recorder.close()
    with Reader(writer.store) as reader:
        usages = [row.call.fact.usage for row in reader.session(session).projection.invocations]
    return sorted([usage.input_tokens, usage.output_tokens] if usage else [0, 0] for usage in usages)


def check(sandbox, monkeypatch, folder):
    requests, rng = requests_in(folder), random.Random(folder.name)
    in_order = calls(sandbox, f"{folder.name}-in-order", requests)
    exports = split(requests, rng)
    with monkeypatch.context() as patch:
        # The parts are already decoded; what is under test comes after decoding.
        patch.setattr("gitplus.capture.recorder.decode", lambda request: exports.pop())
        assert calls(sandbox, f"{folder.name}-split", requests[:1] * 6, requests[:1] * 6) == in_order, folder.name
    return in_order


@pytest.mark.parametrize("agent", ["claude", "codex", "copilot", "gemini", "opencode"])
def test_our_own_recordings(sandbox, monkeypatch, agent):
    assert any(map(any, check(sandbox, monkeypatch, OWN / agent)))


def test_the_shared_captures(sandbox, monkeypatch, shared):
    for folder in sorted((shared / "captures").iterdir()):
        found, expected = check(sandbox, monkeypatch, folder), json.loads((folder / "expected.json").read_text())
        assert expected["invocations"][0] <= len(found) <= expected["invocations"][1], folder.name
        # Where two readings are accepted, the first is the model server's own.
        assert [pair for pair in found if any(pair)] == sorted(accepted[0] for accepted in expected["usage"]), (
            folder.name
        )


def test_opencode_misses_no_parent_though_its_http_span_never_comes(sandbox):
    sandbox.gitplus("ingest", *sorted((OWN / "opencode").glob("0*")), "--session", "s", "--unsampled")
    assert sandbox.audit("s")["coverage"] == "complete"
