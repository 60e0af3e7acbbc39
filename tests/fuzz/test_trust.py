"""The genesis, the trust log, tombstones, the policy, and whatever a remote can hold or say."""

import json
import shutil
import subprocess
from contextlib import suppress

import msgspec
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gitplus.errors import GitPlusError
from gitplus.git import watchdog
from gitplus.git.transit import Transit
from gitplus.ledger.history import read_history, read_membership
from gitplus.records import ids, payload
from gitplus.records.authority import Policy
from gitplus.team import members, policy, redaction
from gitplus.trust.membership import Membership
from gitplus.trust.verdicts import fates, judge
from tests.trust.team import Team

REF = "refs/hub/session/s"
DEEP = "[" * 5000 + "]" * 5000
ODD = ["", "0001-01-01T00:00+23:59", "9999-12-31T23:59-23:59", "sha1:" + "0" * 40, "ssh-ed25519 AAAA", "<deep>"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.sampled_from([*ODD, f'{{"x": {DEEP}}}']),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)
FEW = settings(max_examples=max(8, settings().max_examples // 12))


@st.composite
def mutations(draw, valid):
    """One field changed, added or taken out, or some bytes overwritten."""
    if draw(st.integers(0, 3)) == 0:
        place, noise = draw(st.integers(0, len(valid))), draw(st.binary(max_size=4))
        return valid[:place] + noise + valid[place + len(noise) :]
    document = json.loads(valid)
    name = draw(st.sampled_from([*document, "unknown"]))
    document.pop(name, None)
    if draw(st.integers(0, 5)):
        document[name] = draw(VALUES)
    return json.dumps(document).replace('"<deep>"', DEEP).encode()


def saying(record, text, signer=None):
    envelope, fact = payload.decode(text)
    signers = (signer,) if signer else record.signers
    return msgspec.structs.replace(record, payload=text, envelope=envelope, fact=fact, signers=signers)


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    """Ann is the root, Bob has yielded and may record, and Eve was revoked. Each entry and tombstone is there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder := tmp_path_factory.mktemp("trust")))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        team = Team(folder)
        ann, bob, eve = map(team.clone, ("ann", "bob", "eve"))
        regret = ann.note("a regret")
        bob.note("bob's")
        for person in (ann, bob, ann):
            person.sync()
        ann.grant(bob)
        ann.grant(eve)
        ann.revoke(eve)
        ann.redact(regret)
        with ann.writer() as writer:
            members.enact(writer, [members.root_change(writer.membership().roots, [], [], 1)])
            redaction.collect(writer.store, lambda: writer, ids.now_ms() + 1000)
        ann.redact(session="s")
        ann.note("kept", session="kept")
        ann.sync()
        yield team, ann, bob


def test_a_genesis_is_read_or_refused(people):
    good = read_membership(people[1].store.records)

    @given(mutations(good.founding.payload))
    @example(b'{"x": %b}' % DEEP.encode())
    def check(text):
        with suppress(GitPlusError):
            folded = Membership(saying(good.founding, text), good.log)
            assert bool(folded.members) == (text == good.founding.payload)

    check()


def test_no_entry_breaks_the_fold_and_none_of_a_plain_member_counts(people):
    _, ann, bob = people
    good, key = read_membership(ann.store.records), bob.fingerprint
    history = read_history(ann.store.records, REF, ann.heads()[REF])
    [request] = [json.loads(entry.payload) for entry in good.log if entry.envelope.type == "trust.request"]

    @given(st.sampled_from(good.log).flatmap(lambda entry: mutations(entry.payload)))
    @example(json.dumps(request | {"genesis": f'{{"x": {DEEP}}}'}).encode())
    def check(text):
        last = msgspec.structs.replace(good.log[-1], oid="f" * 40, parents=(good.head,))
        by_bob = Membership(good.founding, [*good.log, saying(last, text, key)])
        assert (by_bob.rights, by_bob.roots) == (good.rights, good.roots)
        by_root = Membership(good.founding, [*good.log, saying(last, text)])
        assert [record for record, _ in judge(REF, history, by_root)] == history

    check()


def test_no_tombstone_removes_what_its_signer_may_not(people):
    _, ann, bob = people
    membership, key = read_membership(ann.store.records), bob.fingerprint
    history = read_history(ann.store.records, REF, ann.heads()[REF])
    stones = [record for record in history if isinstance(record.fact, payload.Tombstone)]
    rest = history[: history.index(stones[0])]
    assert len({type(stone.fact) for stone in stones}) == 3

    @given(st.sampled_from(stones).flatmap(lambda stone: mutations(stone.payload)))
    def check(text):
        edited = [*rest, saying(stones[0], text, key)]
        assert fates(REF, edited, membership).keys() <= {record.oid for record in rest if key in record.signers}
        assert {record.oid for record, _ in judge(REF, edited, membership)} == {record.oid for record in edited}

    check()


def test_an_unsigned_policy_is_read_or_refused(people):
    records = people[1].store.records
    fields = {"required_checks": [], "require_resolved_threads": False, "require_pull_request": False}
    valid = msgspec.json.encode(Policy(protected=["main"], required_approvals=0, require_provenance=True, **fields))

    @FEW
    @given(mutations(valid))
    @example(valid.replace(b"main", b"\xff"))
    @example(b'{"x": %b}' % DEEP.encode())
    def check(text):
        blob = records.git("hash-object", "-w", "--stdin", stdin=text).strip()
        tree = records.git("mktree", stdin=b"100644 blob %b\tpolicy.json\n" % blob).decode().strip()
        rules = policy.Rules(records, {ids.POLICY_REF: people[1].git("commit-tree", tree, "-m", "policy")})
        with suppress(GitPlusError):
            assert rules.policy().require_provenance == json.loads(text.decode(errors="replace")).get(
                "requireProvenance", False
            )

    check()


def test_whatever_a_remotes_ref_points_at_the_records_here_stay_good(people, tmp_path):
    team, ann, _ = people
    server = team.server
    blob = server.git("hash-object", "-w", "--stdin", stdin="no record")
    tree = server.git("mktree", stdin=f"100644 blob {blob}\tfile\n")
    server.git("tag", "-am", "tag", "tag", REF)
    objects = [blob, tree, server.git("commit-tree", tree, "-m", "code"), server.git("rev-parse", "tag")]
    heads = server.heads()
    refs = [*heads, ids.POLICY_REF, "refs/hub/trace/new", "refs/hub/content/new", "refs/hub/session/kept\u2028x"]
    shutil.copytree(team.folder, tmp_path / "before")

    @FEW
    @given(st.sampled_from(refs), st.sampled_from([*objects, *heads.values()]))
    @example(refs[-1], blob)
    def check(ref, oid):
        try:
            server.git("update-ref", ref, oid)
            with suppress(GitPlusError):
                report = ann.sync()
                assert not (report.failed and ref == refs[-1])
            assert (ann.notes("kept"), ann.kinds()) == (["kept"], {"redacted"})
            ann.fsck()
        finally:
            shutil.rmtree(team.folder)
            shutil.copytree(tmp_path / "before", team.folder)

    check()


@given(st.text(st.characters(codec="utf-8", exclude_characters="\n\0")), st.binary())
@example("a\tb\x1c!\tc", b"")
def test_a_refusal_names_its_ref_whatever_the_remote_says(people, reason, said):
    store, out = people[1].store, f"To remote\n!\t{REF}:{REF}\t[remote rejected] ({reason})\nDone\n"
    with pytest.MonkeyPatch.context() as patch, Transit(store.checkout, store.records, "origin") as transit:
        patch.setattr(watchdog, "run", lambda *_: subprocess.CompletedProcess([], 1, out.encode(), said))
        assert list(transit.push({}, {})) == [REF]
