"""Fingerprints leave only for pushed lines, count only if signed, and go with their session."""

import time
from zlib import crc32

import pytest

from gitplus.context.private import PrivateStore
from gitplus.ledger.store import Store
from gitplus.links import indexing, strokes
from gitplus.links.journal import Journals
from gitplus.links.text import Text, bare, line_hash
from tests.support.pilot import Desk, Pilot
from tests.support.why import START, function, linked, writers

SECRET = "password = 'correct horse'\n"


def shared_marks(sandbox):
    """Every mark in any object of a repository."""
    dump = sandbox.git("cat-file", "--batch-all-objects", "--batch").encode(errors="surrogateescape")
    found = (strokes.decode(b"git+lines/1 " + part, "") for part in dump.split(b"git+lines/1 ")[1:])
    return {mark[:5] for every in found for stroke in every for mark in stroke.marks}


def marks_of(text):
    text = Text(text.encode())
    return {text.mark(place)[:5] for place in range(len(text.lines))}


@pytest.fixture
def pushed(desk):
    desk.publish()
    with Pilot(desk, "s") as pilot:
        pilot.append("app.py", function("agent") + SECRET)
    desk.write("app.py", START + function("agent"))
    desk.commit("Work")
    desk.git("push", "-q")
    return desk


def test_nothing_is_shared_of_lines_that_were_not_pushed_not_even_as_neighbours(pushed):
    origin = pushed.at(pushed.home / "origin.git")
    pushed.append("app.py", SECRET)
    pushed.commit("Not pushed")
    assert "content" in pushed.gitplus("sync", "--dry-run").stdout
    assert shared_marks(pushed) == set()
    pushed.gitplus("sync")
    before = shared_marks(origin)
    assert len(before) == 3
    assert before <= marks_of(START + function("agent"))
    assert shared_marks(pushed) == before  # So `git push --mirror` has nothing more to take.
    assert pushed.json("sync")["sent"] == {}
    pushed.git("push", "-q")
    pushed.gitplus("sync")
    assert len(shared_marks(origin) - before) == 1


def test_a_push_to_another_remote_shares_nothing_with_this_one(pushed):
    pushed.git("init", "-q", "--bare", pushed.home / "private.git")
    pushed.git("remote", "add", "private", pushed.home / "private.git")
    pushed.append("app.py", SECRET)
    pushed.commit("For the private remote")
    pushed.git("push", "-q", "private", "main")
    pushed.gitplus("sync", "private")
    pushed.gitplus("sync")
    assert shared_marks(pushed.at(pushed.home / "origin.git")) <= marks_of(START + function("agent"))


def test_a_remote_for_records_alone(pushed):
    pushed.git("init", "-q", "--bare", records := pushed.home / "records.git")
    pushed.gitplus("sync", records)
    clone = pushed.clone("clone")
    clone.git("config", "gitplus.store", pushed.home / "store.git")
    clone.gitplus("sync", records)
    assert writers(clone) == {"agent": "s"}


@pytest.mark.parametrize("whole", [True, False])
def test_redaction_takes_the_fingerprints_everywhere_and_for_good(pushed, whole):
    pushed.gitplus("sync")
    clone = pushed.clone("clone")
    clone.gitplus("sync")
    assert writers(clone) == {"agent": "s"}
    target = ["--session", "s"] if whole else [pushed.git("rev-parse", "refs/hub/session/s")]
    pushed.gitplus("redact", *target, "--reason", "private")
    for _ in range(2):
        pushed.gitplus("sync")
    clone.gitplus("sync")
    for sandbox in (pushed, clone):
        assert (shared_marks(sandbox), writers(sandbox)["agent"]) == (set(), None if whole else "s?")
        sandbox.fsck()
    if whole:
        assert linked(pushed) == {}
        own = Desk(pushed.repo, pushed.repo)  # The remote keeps unreachable objects until its own gc.
        assert not own.holds("git+lines/1")
        assert not own.holds("correct horse")


@pytest.mark.parametrize("whole", [True, False])
def test_no_checksum_of_a_path_or_a_line_outlives_redaction(pushed, whole):
    with Pilot(pushed, "s") as pilot:
        pilot.append("layoffs.txt", SECRET)
    with Pilot(pushed, "other") as pilot:
        pilot.append("app.py", function("other"))
    pushed.gitplus("sync")
    line, path = line_hash(bare(SECRET.encode()).strip()), crc32(b"layoffs.txt")
    traces = [b"%012x" % line, line.to_bytes(6), b"%08x" % path, b"layoffs.txt".hex().encode(), b"layoffs.txt"]

    def holders():
        folders = [pushed.repo / ".git" / name for name in ("gitplus", "gitplus-private/lines")]
        files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
        return {file.name[:5] for file in files if any(t in file.name.encode() + file.read_bytes() for t in traces)}

    assert holders() >= {"links", f"{path:08x}"[:5]}
    target = ["--session", "s"] if whole else [pushed.git("rev-parse", "refs/hub/session/s")]
    pushed.gitplus("redact", *target, "--reason", "private")
    pushed.gitplus("gc")
    assert holders() == set()
    assert [name.split()[0] for name in Journals(pushed.repo / ".git").latest_on(b"app.py")] == ["other"]


def test_an_index_at_rest_lists_no_refs_and_still_sees_each_change(pushed, monkeypatch):
    def at_rest():
        time.sleep(0.06)
        writers(pushed)
        with monkeypatch.context() as patch:
            patch.delattr(indexing, "_stale")
            return writers(pushed)

    assert at_rest() == {"agent": "s"}
    pushed.gitplus("sync")
    Journals(pushed.repo / ".git").erase("s")
    pushed.git("pack-refs", "--all")
    assert at_rest() == {"agent": "s"}
    pushed.git("update-ref", "-d", "refs/hub/session/s")
    with Pilot(pushed, "later") as pilot:
        pilot.append("app.py", function("later"))
    assert at_rest() == {"agent": None, "later": "later"}


def test_a_key_that_is_not_admitted_claims_nothing(pushed, tmp_path):
    pushed.gitplus("sync")
    Desk.create(tmp_path / "other")
    pushed.git("clone", "-q", pushed.home / "origin.git", tmp_path / "other/clone")
    other = Desk(tmp_path / "other", tmp_path / "other/clone")
    other.now = pushed.now
    with Pilot(other, "theirs") as pilot:
        pilot.append("app.py", function("stranger"))
    other.commit("Theirs")
    other.git("push", "-q")
    other.gitplus("sync")
    pushed.git("pull", "-q")
    pushed.gitplus("sync")
    assert (linked(pushed), writers(pushed)) == ({}, {"agent": "s", "stranger": "theirs?"})
    [possible] = pushed.json("why")["possible"]
    assert [doubt["kind"] for doubt in possible["doubts"]] == ["signer-not-admitted"]
    [key] = {problem["signer"] for problem in possible["problems"]}
    pushed.gitplus("hub", "grant", key, "--earlier")
    assert writers(pushed) == {"agent": "s", "stranger": "theirs"}


def test_a_damaged_index_or_journal_costs_no_answer(pushed):
    assert writers(pushed) == {"agent": "s"}
    [index] = (pushed.repo / ".git/gitplus").glob("links-*.sqlite")
    index.write_bytes(b"damaged" * 1000)
    [journal] = (pushed.repo / ".git/gitplus-private/lines").glob("s *")
    journal.write_bytes(journal.read_bytes() + b"+ tool x y\n\xff\n+ tool 1 1 - 61 zz\n")
    assert writers(pushed) == {"agent": "s"}


def test_gc_removes_the_pointers_of_a_journal_that_is_gone(sandbox):
    journals = Journals(sandbox.repo / ".git")
    sandbox.record({"type": "tool-operation", "tool": {"name": "edit"}})
    PrivateStore(Store.open(sandbox.repo).checkout)
    journals.write("live 1", [])
    for name, path in (("live 1", b"both"), ("gone 1", b"both"), ("gone 1", b"alone")):
        journals.point(name, path)
    sandbox.gitplus("gc")
    assert journals.latest_on(b"both") == ["live 1"]
    assert len(list(sandbox.repo.glob(".git/gitplus-private/lines/by-path/*"))) == 1
