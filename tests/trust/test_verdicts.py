import json
import shutil
import tarfile

import pytest

from gitplus.ledger import keys
from gitplus.records import ids
from gitplus.records.document import Fact
from gitplus.records.trace import Tool, ToolOperation
from tests.trust.team import Person

REF = "refs/hub/session/s"


@pytest.fixture
def records(ann):
    """Four records, whose heads this clone has forgotten, as a stranger's would have."""
    oids = [ann.note(f"n{number}") for number in range(4)]
    shutil.rmtree(ann.store.state / "heads")
    return oids


def found(person, status=1):
    """The problems, on which `verify` and `session show` must agree."""
    checked = json.loads(person.gitplus("verify", "s", "--json", status=status).stdout)["problems"]
    assert checked == person.json("session", "show", "s")["problems"]
    return [problem["kind"] for problem in checked]


def test_altered(ann, records):
    ann.rechain(REF, [ann.edited(records[1], '"pulls": []', '"pulls": ["9"]'), *records[2:]], records[0])
    assert found(ann) == ["altered"]
    assert ann.notes() == ["n0"]
    assert ann.json("session", "show", "s")["verifiedRecords"] == 3


@pytest.mark.parametrize(
    ("kept", "order", "kind", "verified"),
    [
        (1, [2, 3], "dropped", 3),
        (0, [1, 2, 3], "dropped", 3),
        (2, [1, 2, 3], "repeated", 4),
        (4, [1], "repeated", 4),
        (1, [2, 1, 3], "reordered", 4),
        (2, [3, 2], "reordered", 4),
    ],
)
def test_a_break_in_the_order_is_named_and_costs_no_good_record(ann, records, kept, order, kind, verified):
    ann.rechain(REF, [records[place] for place in order], records[kept - 1] if kept else None)
    assert set(found(ann)) == {kind}
    assert ann.json("session", "show", "s")["verifiedRecords"] == verified


def test_unknown_signer(ann, tmp_path):
    keys.create(tmp_path / "keys/other")
    ann.note("good")
    ann.gitplus("session", "produce", "--session", "s", "--note", "forged", "--key", tmp_path / "keys/other")
    assert found(ann) == ["unknown-signer"]
    assert ann.notes() == ["good"]


def test_a_key_that_introduced_itself_waits_to_be_admitted(team, ann):
    bob = team.clone("bob")
    bob.sync()
    bob.gitplus("session", "open", "--session", "s")
    assert found(bob, status=0) == ["signer-not-admitted"]


def test_wrong_session_and_wrong_repository(team, ann):
    ann.git("update-ref", REF, "refs/hub/session/founding")
    assert found(ann) == ["wrong-session"]
    stranger = team.clone("stranger")
    stranger.note("elsewhere")
    ann.git("fetch", "-q", stranger.repo, f"+{REF}:{REF}")
    assert found(ann) == ["wrong-repository"]


def test_rewound_stays_on_record_until_it_is_forgotten(ann):
    first, second = ann.note("one"), ann.note("two")
    ann.git("update-ref", REF, first)
    ann.note("three")
    assert found(ann) == ["rewound"]
    assert second in ann.gitplus("verify", status=1).stdout
    ann.gitplus("verify", "--forget")


def test_a_fresh_clone_notices_a_missing_lane_or_session(team, ann):
    first, _ = ann.note("one"), ann.note("two")
    ann.sync()
    team.server.git("update-ref", REF, first)
    (late := team.clone("late")).sync()
    assert found(late) == ["missing-lane"]
    team.server.git("update-ref", "-d", REF)
    (later := team.clone("later")).sync()
    assert found(later) == ["missing-session"]
    ann.sync()
    later.sync()
    assert found(later, status=0) == []


def test_only_an_outside_pin_shows_a_rollback_of_everything(team, ann):
    before = team.server.heads()
    ann.note("later")
    ann.sync()
    latest = ann.json("verify")["checkpoint"]
    for ref in team.server.heads():
        team.server.git("update-ref", *([ref, before[ref]] if ref in before else ["-d", ref]))
    (fresh := team.clone("fresh")).sync()
    fresh.gitplus("verify")
    assert "missing lane" in fresh.gitplus("verify", "--checkpoint", latest, status=1).stdout


def test_not_closed(ann):
    with ann.writer(lasting=True) as writer:
        writer.append({ids.TRACE_REFS + "s": [ToolOperation(tool=Tool("grep"))]})
        assert found(ann, status=0) == ["not-closed"]
    assert found(ann, status=0) == []


def test_missing_objects(ann, records):
    lost = ann.git("rev-parse", f"{records[1]}:event.json")
    kept = [oid for oid in ann.git("rev-list", "--objects", "--no-object-names", "--all").split() if oid != lost]
    packs = ann.repo / ".git/objects/pack"
    old = list(packs.iterdir())
    ann.git("pack-objects", "-q", packs / "pack", stdin="\n".join(kept) + "\n")
    for path in old:
        path.unlink()
    assert found(ann) == ["missing-objects"]
    assert ann.notes() == ["n0", "n2", "n3"]


def test_redacted_and_unknown_types_are_no_damage(ann, records):
    class Later(Fact, tag="from-a-later-version"):
        pass

    ann.redact(records[1])
    with ann.writer() as writer:
        writer.append({REF: [Later()]})
    assert found(ann, status=0) == ["redacted", "unknown-type"]


def test_a_changed_genesis_is_refused(team, ann):
    stranger = team.clone("stranger")
    stranger.note("mine")
    assert "is pinned" in ann.gitplus("verify", "--genesis", stranger.json("verify")["repo"], status=1).stderr
    before = ann.heads()
    stranger.git("push", "-q", "origin", "+refs/meta/trust/*:refs/meta/trust/*")
    assert "is pinned" in ann.gitplus("sync", status=1).stderr
    assert ann.heads() == before
    ann.git("fetch", "-q", "origin", "+refs/meta/trust/*:refs/meta/trust/*")
    for command in (["verify"], ["session", "show"]):
        assert "is pinned" in ann.gitplus(*command, status=1).stderr


def test_a_long_trace_goes_on_recording_and_has_a_bound_of_its_own(ann):
    ann.git("config", "gitplus.maxRecords", "3")
    tool = {"type": "tool-operation", "tool": {"name": "edit"}}
    ann.record(*[tool] * 5)
    assert ann.kinds() == set()
    ann.git("config", "gitplus.maxTraceRecords", "4")
    assert len(ann.record(tool)) == 1
    assert ann.kinds() == {"too-long"}


@pytest.mark.parametrize("moment", ["before-gc", "after-gc"])
def test_the_reference_repositories_open(shared, tmp_path, moment):
    upstream, user = shared / "fixtures/upstream", Person.create(tmp_path / "user")
    if moment == "before-gc":
        user.git("clone", "-q", "--mirror", upstream / "before-gc.bundle", "repo.git")
    else:
        with tarfile.open(upstream / "after-gc.tar.gz") as archive:
            archive.extractall(user.repo, filter="data")
    user = user.at(user.repo / "repo.git")
    expected = {"01a2d540-1e78": ["redacted"], "01a2d540-2e9e": ["revoked"]}
    for path in (upstream / "show-after-gc").glob("session-*.json"):
        theirs = json.loads(path.read_text())
        ours = user.json("session", "show", theirs["session"])
        assert [problem["kind"] for problem in ours["problems"]] == expected.get(theirs["session"][:13], [])
        if theirs["session"].startswith("01a2d540-2e9e"):
            assert (ours["prompts"], ours["untrusted"]["prompts"]) == ([], theirs["prompts"])
            continue
        for decision in ours["decisions"]:
            assert decision.pop("note")  # The reference stores it, but does not show it.
        for name in ("agent", "prompts", "commits", "refs", "pulls", "notes", "decisions"):
            assert ours[name] == theirs[name]
        assert {name: ours["usage"].get(name, 0) for name in theirs["usage"]} == theirs["usage"]
        assert [problem["record"] for problem in ours["problems"]] == theirs["redacted"]
    checked = json.loads(user.gitplus("verify", "--json", status=1).stdout)
    kinds = [problem["kind"] for problem in checked["problems"]]
    assert kinds == ["redacted", "revoked"]
    assert (checked["sessions"], checked["orderAttested"]) == (5, False)


@pytest.mark.parametrize(
    ("kept", "author", "after_drops"),
    [("2456", "Test", [2, 4]), ("246", "Test", [2, 4, 6]), ("23456", "Test", [2]), ("2456", "Renamed", [2])],
)
def test_every_drop_is_named_that_can_be_proved(ann, kept, author, after_drops):
    ann.git("config", "user.name", "Test")
    ann.git("config", "user.email", "test@example.invalid")
    written = [ann.note(str(number)) for number in range(7)]
    ann.git("config", "user.name", author)
    ann.rechain(REF, [written[int(place)] for place in kept], written[0])
    edited = dict(zip(ann.git("rev-list", "--reverse", REF).split()[1:], map(int, kept), strict=True))
    assert sorted(edited[oid] for kind, oid in ann.verdicts("s") if kind == "dropped") == after_drops
