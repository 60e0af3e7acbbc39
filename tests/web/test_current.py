"""A server that stays open says what a new command would, whatever happens to the repository meanwhile."""

from hypothesis import given
from hypothesis import strategies as st

from gitplus.ledger import history
from gitplus.ledger.store import Store
from gitplus.web.desk import House
from gitplus.web.flight import MAX_COLUMNS, Entry, lay_out
from tests.web.scene import call

REF = "refs/hub/trace/s"


def test_it_follows_appends_packing_prices_redaction_and_a_rewind(sandbox, ui):
    def current():
        served = ui.get("sessions/s")
        assert served == sandbox.audit("s")
        assert ui.get("sessions")["sessions"][0]["usage"] == served["usage"]
        return served

    assert ui.get("sessions")["sessions"] == ui.get("commits")["commits"] == ui.get("tree")["entries"] == []
    before = ui.get("pulse")
    first, _ = sandbox.record(call(), call("own"))
    assert ui.get("pulse") != before
    assert current()["usage"]["unpricedModels"] == ["own"]
    sandbox.git("pack-refs", "--all")
    sandbox.git("config", "gitplus.price.own.input", "1")
    sandbox.git("config", "gitplus.price.own.output", "1")
    assert "unpricedModels" not in current()["usage"]
    sandbox.record(call())
    assert ui.get(f"sessions/s/records/{first}")["verdict"] == "verified"
    sandbox.gitplus("redact", first, "--reason", "wrong")
    assert current()["usage"]["invocations"] == 2
    assert "redacted" in ui.get(f"sessions/s/records/{first}", 404)["problem"]
    sandbox.git("update-ref", REF, f"{REF}~2")
    assert [problem["kind"] for problem in current()["problems"]] == ["rewound"]
    [advice] = ui.get("sessions/s/overview")["advice"]
    assert f"git update-ref {REF}" in advice["nextStep"]
    assert ui.get("sessions?trust=damaged")["total"] == 1
    sandbox.gitplus("verify", "--forget")
    assert current()["problems"] == []


def test_a_new_record_costs_one_check_and_a_new_page_none(sandbox, monkeypatch):
    sandbox.record(*(call() for _ in range(20)))
    house, checked, check = House(sandbox.repo), [], history.verified_signers

    def counting(payload, signatures):
        checked.extend([payload] * (b"invocation-telemetry" in payload))
        return check(payload, signatures)

    monkeypatch.setattr(history, "verified_signers", counting)
    assert house.desk().flight("s") is house.desk().flight("s")
    sandbox.record(call())
    assert house.desk().flight("s").session.usage.invocations == house.desk().index.summaries()[0].usage.invocations
    assert len(checked) == len(set(checked)) == 21


def test_rereading_a_joined_history_gives_what_reading_it_gives(sandbox):
    sandbox.record(call(), call(), call())
    records, ours = Store.open(sandbox.repo).records, sandbox.git("rev-parse", REF)
    earlier = history.read_history(records, REF, ours)
    sandbox.git("update-ref", REF, f"{REF}~2")
    sandbox.record(call("other"))
    theirs, empty = sandbox.git("rev-parse", REF), sandbox.git("mktree")
    for head in (theirs, sandbox.git("commit-tree", empty, "-p", ours, "-p", theirs, "-m", "Join"), earlier[0].oid):
        assert history.reread_history(records, REF, head, earlier) == history.read_history(records, REF, head)


def test_rows_keep_the_signed_order_whatever_the_clocks_say(sandbox, ui):
    def at(second, agent):
        return call(f"m{second}", agent={"name": agent}, timing={"endUnixNano": 1_700_000_000 * 10**9 + second * 10**9})

    sandbox.record(at(50, "a"), at(10, "b"), at(40, "a"), at(5, "b"))
    rows = [(row["model"], row["column"]) for row in ui.get("sessions/s/rows")["rows"]]
    assert rows == [("m50", 0), ("m10", 1), ("m40", 0), ("m5", 1)]


def test_a_compaction_is_marked_once_and_in_its_place_however_late_it_is_recorded(sandbox, ui):
    def ended(second):
        return {"timing": {"endUnixNano": (1_700_000_000 + second) * 10**9}}

    compacted = {"context": {"compacted": True}}
    sandbox.record(call(**ended(1)), call(**ended(2)), call(**ended(4), **compacted), call(**ended(5), **compacted))
    assert ui.get("sessions/s/overview")["compactions"] == [2]
    sandbox.record({"type": "context-compaction", "evidence": "reported", **ended(3)})
    assert ui.get("sessions/s/overview")["compactions"] == [2]


@given(st.lists(st.sampled_from("abcdefghijkl"), max_size=60))
def test_a_lanes_line_is_unbroken_and_its_own(lanes):
    entries = [Entry("", type("Row", (), {"lane": lane}), index, index) for index, lane in enumerate(lanes)]
    lay_out(entries, {})
    for index, (lane, entry) in enumerate(zip(lanes, entries, strict=True)):
        if lane in lanes[index + 1 :]:
            following = lanes.index(lane, index + 1)
            assert entries[following].column == entry.column
            assert all(entry.column in one.above for one in entries[index + 1 : following + 1])
            between = {one.column for one in entries[index + 1 : following]}
            assert entry.column == MAX_COLUMNS - 1 or entry.column not in between
    assert not entries or entries[-1].below == ()
