import json
import shutil
from zlib import crc32

import pytest

from gitplus.context.private import PrivateStore
from gitplus.errors import GitPlusError
from gitplus.ledger.parcel import Parcel
from gitplus.ledger.removals import removed
from gitplus.records import ids
from gitplus.records.payload import Redacted
from gitplus.records.session import SessionProduced
from gitplus.records.trace import WorkspaceTransition
from tests.support import otlp

REF = "refs/hub/session/s"
TOKEN = "ghp_" + "madeup0123456789" * 2


def keep_bytes(person, data, session="s"):
    with person.writer() as writer:
        parcel = Parcel(writer.store)
        fact = SessionProduced(commits=[], refs=[], pulls=[], content={"render": (name := parcel.blob(data))})
        [[record]] = writer.append({ids.SESSION_REFS + session: [fact]}, parcel=parcel).values()
    return record, name


def test_redacted_text_leaves_every_clone_and_a_stale_one_cannot_bring_it_back(team, ann, bob, tmp_path):
    regret, _ = ann.note("a customer's name"), ann.note("fine")
    ann.sync()
    bob.sync()
    said = ann.gitplus("redact", f"sha1:{regret[:10]}", "--reason", "a mistake").stdout
    assert "facts in the chain" in said
    assert "a host" in said
    assert not ann.holds("a customer's name")
    ann.sync()
    bob.note("from a stale clone")
    bob.sync()
    ann.sync()
    team.server.gitplus("gc")
    for person in (ann, bob, team.server):
        assert not person.holds("a customer's name")
        assert person.notes() == ["fine", "from a stale clone"]
        person.git("gc", "-q")
        person.fsck()
    ann.git("bundle", "create", "-q", tmp_path / "all.bundle", "--all")
    ann.git("clone", "-q", "--mirror", "--no-local", ".", tmp_path / "mirror")


def test_erasing_from_the_users_own_pack_spares_all_that_is_theirs(team, ann):
    regret = ann.note("a customer's name")
    ann.sync()
    eve = team.clone("eve")
    (file := eve.repo / "file").write_text("committed")
    eve.git("add", "file")
    eve.git("commit", "-qm", "work")
    file.write_text("stashed and dropped")
    eve.git("stash", "-q")
    stash = eve.git("rev-parse", "stash")
    eve.git("fetch", "-q", "origin", "refs/hub/*:refs/hub/*", "refs/meta/*:refs/meta/*")
    eve.git("gc", "-q")
    eve.git("stash", "drop", "-q")
    reflog = eve.git("reflog")
    for record in (regret, keep_bytes(ann, b"committed")[0], keep_bytes(ann, b"stashed and dropped")[0]):
        ann.redact(record)
    ann.sync()
    eve.sync()
    eve.gitplus("gc")
    assert not eve.holds("a customer's name")
    assert (eve.git("show", f"{stash}:file"), eve.git("reflog")) == ("stashed and dropped", reflog)
    eve.fsck()
    eve.git("gc", "-q")


def test_bytes_that_a_live_record_shares_stay_until_it_goes_too(ann):
    (first, _), (second, _) = keep_bytes(ann, b"one render"), keep_bytes(ann, b"one render", "t")
    assert len(ann.redact(first).erased.spared) == 1
    assert ann.holds("one render")
    ann.redact(second)
    assert not ann.holds("one render")


def test_a_whole_session_goes_with_what_others_still_hold_but_not_what_follows(ann, bob):
    ann.note("early words")
    bob.note("unsynced words")
    ann.gitplus("redact", "s", "--reason", "wrong repository")
    ann.note("a new start")
    for person in (ann, bob, ann):
        person.sync()
    for person in (ann, bob):
        assert (person.notes(), person.kinds()) == (["a new start"], {"redacted"})
        assert not person.holds("early words")
        assert not person.holds("unsynced words")


def test_others_records_take_the_capability_and_revocation_undoes_no_tombstone(team, ann, bob):
    record = ann.note("ann's words")
    ann.sync()
    bob.sync()
    with pytest.raises(GitPlusError, match="another key"):
        bob.redact(record)
    with bob.writer() as writer:
        writer.append({REF: [Redacted(target="", target_commit=ids.qualify(record), reason="no right yet")]})
    bob.sync()
    ann.sync()
    assert (ann.notes(), removed(ann.store).records) == (["ann's words"], {})
    ann.grant(bob, "hub.session", "hub.redact", earlier=True)  # No record ref moves.
    assert removed(ann.store).records == {record: "redacted"}
    ann.revoke(bob)
    ann.sync()
    assert (ann.notes(), ann.holds("ann's words")) == ([], False)


def test_retention_expires_content_everywhere_and_keeps_the_facts(ann, bob, monkeypatch):
    now = ids.now_ms()
    with monkeypatch.context() as past:
        past.setattr(ids, "now_ms", lambda: now - 91 * 86_400_000)
        old = ann.note("old words")
    ann.note("new words")
    ann.sync()
    bob.sync()
    ann.git("config", "gitplus.retention", "90")
    assert "gitplus.retention" in ann.gitplus("gc", status=2).stderr
    ann.git("config", "gitplus.retention", "90D")
    ann.gitplus("gc")
    for person in (ann, bob):
        person.sync()
        shown = person.json("session", "show", "s")
        assert (shown["notes"], shown["problems"]) == (["new words"], [])
        assert shown["absentText"] == [{"record": f"sha1:{old}", "state": "expired"}]
        assert not person.holds("old words")


def test_snapshots_leave_the_private_store(ann):
    private = PrivateStore(ann.store.checkout)
    trees = []
    for text in ("draft one", "draft two", "draft three"):
        entry = f"100644 blob {private.write(text.encode())}\tfile\n"
        trees.append(private.repository.git("mktree", stdin=entry.encode()).decode().strip())
    private.pin("s", trees)
    one, two, three = map(ids.qualify, trees)
    steps = [
        WorkspaceTransition(before_tree=one, after_tree=two),
        WorkspaceTransition(before_tree=two, after_tree=three),
    ]
    with ann.writer() as writer:
        [[first, _]] = writer.append({ids.TRACE_REFS + "s": steps}).values()
    ann.redact(first)
    assert [ann.holds(f"draft {number}") for number in ("one", "two", "three")] == [False, True, True]
    ann.redact(session="s")
    assert not ann.holds("draft t")


def test_a_reason_cannot_hold_a_secret(ann):
    ann.gitplus("redact", ann.note("words"), "--reason", f"leaked {TOKEN}", status=2)
    assert not ann.holds(TOKEN)


@pytest.mark.parametrize("harm", ["missing", "empty", "cut", "edited", "stale", "foreign", "folder"])
def test_a_bad_cache_never_says_that_nothing_was_removed(ann, tmp_path, harm):
    cache = ann.store.state / "redaction.json"
    record, name = keep_bytes(ann, b"a render")
    assert not removed(ann.store).forbids(name)
    stale = cache.read_text()
    ann.redact(record)
    ann.note("and then more")
    assert removed(ann.store).forbids(name)
    whole = cache.read_text()
    edited = json.loads(whole)
    del edited["refs"][REF]["marks"]

    compact = json.dumps(edited["refs"], separators=(",", ":"))
    foreign = f'{{"key":"/another/repository","checksum":{crc32(compact.encode())},"refs":{compact}}}'
    texts = {"empty": "", "cut": whole[:-20], "edited": json.dumps(edited), "stale": stale, "foreign": foreign}
    cache.unlink()
    if harm == "folder":
        cache.mkdir()
    elif harm in texts:
        cache.write_text(texts[harm])
    found = removed(ann.store)
    assert (found.redacted, found.unread) == ({name}, set())


def test_a_short_walk_fails_closed_and_is_not_kept(ann, tmp_path):
    record, name = keep_bytes(ann, b"a render")
    packs = ann.repo / ".git/objects/pack"
    before = set(packs.iterdir())
    with ann.writer() as writer:
        writer.append({REF: [Redacted(target="", target_commit=ids.qualify(record), reason="a mistake")]})
    aside = [shutil.move(path, tmp_path) for path in set(packs.iterdir()) - before]
    assert removed(ann.store).forbids("anything at all")
    for path in aside:
        shutil.move(path, packs)
    found = removed(ann.store)
    assert (found.forbids(name), found.forbids("anything else")) == (True, False)


def test_prompts_are_captured_only_when_asked_for_and_never_with_their_secrets(ann):
    messages = [
        {"role": "user", "parts": [{"content": f"deploy ACME-4711 with\n{TOKEN}"}], "password": "hunter2hunter2"}
    ]
    told = {"gen_ai.input.messages": json.dumps(messages), "gen_ai.output.messages": "it is deployed"}
    request = json.dumps(otlp.traces(otlp.chat(10, 2, told)))
    ann.gitplus("ingest", "--session", "off", "-", stdin=request)
    assert not ann.holds("it is deployed")
    ann.git("config", "gitplus.captureContent", "true")
    ann.git("config", "gitplus.secretPattern", "ACME-[0-9]+")
    for _ in range(2):
        ann.gitplus("ingest", "--session", "on", "-", stdin=request)
    [call] = ann.audit("on")["invocations"]
    [record] = call["records"]
    assert ann.json("content", record)["content"]["text"]["fields"] == {
        "input": [
            {"role": "user", "parts": [{"content": "deploy [redacted] with\n[redacted]"}], "password": "[redacted]"}
        ],
        "output": "it is deployed",
    }
    ann.redact(record)
    assert ann.json("content", record)["content"]["text"]["state"] == "redacted"
    assert not any(map(ann.holds, (TOKEN, "ACME-4711", "hunter2", "it is deployed")))


def test_redacting_an_invocation_takes_each_sighting_of_the_call(ann):
    call = {"type": "invocation-telemetry", "response": {"id": "resp_1"}}
    first, _ = ann.record(call, call | {"usage": {"source": "provider", "inputTokens": 7}})
    assert len(ann.audit("s")["invocations"]) == 1
    assert ann.redact(first).records == 2
    assert ann.audit("s")["invocations"] == []
