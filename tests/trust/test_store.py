"""`git+ store move`."""

import pytest

from gitplus.git import rehousing
from gitplus.records import ids
from gitplus.records.trace import Tool, ToolOperation
from gitplus.team import relocating
from tests.trust.team import Person, Team
from tests.trust.test_erasing import keep_bytes


def objects(person):
    return person.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()


def finding(person):
    [found] = [one for one in person.json("doctor")["checks"] if one["check"] == "records"]
    return found


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_everything_works_as_before_and_the_repository_is_rid_of_it(tmp_path, object_format):
    team = Team(tmp_path, f"--object-format={object_format}")
    ann, far = team.clone("ann"), Person.create(tmp_path / "far", "--bare", f"--object-format={object_format}")
    ann.git("commit", "-q", "--allow-empty", "-m", "Start")
    own, regret = objects(ann), ann.note("a customer's name")
    ann.note("fine")
    ann.sync()
    ann.git("gc", "-q")
    before = ann.json("session", "list"), ann.json("search", "customer")

    moved = ann.gitplus("store", "move", "--remote", far.repo)
    assert "a store of their own" in " ".join(moved.stdout.split())
    assert (ann.git("for-each-ref", "refs/hub", "refs/meta"), objects(ann)) == ("", own)
    ann.fsck()
    assert "refs/hub" not in (ann.repo / ".git/info/refs").read_text()
    assert (ann.json("session", "list"), ann.json("search", "customer")) == before
    ann.gitplus("sync")
    assert far.notes() == ["a customer's name", "fine"]
    ann.redact(regret)
    assert not ann.holds("a customer's name")

    moved_on = Person(ann.home, ann.repo.rename(ann.home / "elsewhere"))
    assert (moved_on.notes(), moved_on.kinds()) == (["fine"], {"redacted"})
    moved_on.at(moved_on.store.records.git_dir).fsck()
    moved_on.git("push", "-q", "--prune", "origin", "refs/hub/*:refs/hub/*", "refs/meta/trust/*:refs/meta/trust/*")
    assert team.server.git("for-each-ref") == ""


def test_the_user_s_work_that_rests_on_an_object_of_ours_stays(ann):
    for name in ("committed", "staged", "stashed"):
        keep_bytes(ann, name.encode())
    for name, then in (("committed", ["commit", "-qm", "Add"]), ("stashed", ["stash", "-q"]), ("staged", ["status"])):
        (ann.repo / name).write_text(name)
        ann.git("add", name)
        ann.git(*then)
    dropped = ann.git("rev-parse", "stash")
    ann.git("stash", "drop")
    ann.gitplus("store", "move", ann.home / "records")
    assert [ann.git("show", name) for name in ("HEAD:committed", ":staged", f"{dropped}:stashed")] == [
        "committed",
        "staged",
        "stashed",
    ]
    ann.fsck()


def test_records_that_came_in_a_mirror_clone_move_too(team, ann):
    ann.git("clone", "-q", "--mirror", "--no-local", team.server.repo, ann.home / "mirror.git")
    mirror = Person(ann.home, ann.home / "mirror.git")
    mirror.gitplus("store", "move")
    assert (objects(mirror), mirror.notes("founding"), mirror.kinds()) == ([], ["first"], set())


def test_the_store_opens_where_git_finds_no_bare_repository_by_itself(ann):
    ann.git("config", "--global", "safe.bareRepository", "explicit")
    ann.gitplus("store", "move")
    assert ann.json("session", "show")["notes"] == ["first"]


def test_nothing_moves_from_under_a_writer(ann):
    with ann.writer(lasting=True):
        assert "is recording" in ann.gitplus("store", "move", status=1).stderr
    assert not ann.json("store", "show")["separate"]


def test_a_record_that_is_added_during_the_copy_comes_along(ann, monkeypatch):
    copy, late = rehousing.copy_objects, ["late"]

    def copying(*arguments):
        copy(*arguments)
        if late:
            ann.note(late.pop(), "founding")

    monkeypatch.setattr(rehousing, "copy_objects", copying)
    relocating.move(ann.store, None)
    assert (ann.notes("founding"), ann.heads()) == (["first", "late"], {})


def test_a_move_that_was_cut_short_is_finished_by_the_next(ann, monkeypatch):
    monkeypatch.setattr(relocating, "_clear", lambda *_: None)
    relocating.move(ann.store, None)
    ann.note("since", "founding")
    assert "still in your repository" in ann.gitplus("doctor", status=1).stdout.replace("\n" + " " * 22, " ")
    ann.gitplus("store", "move")
    assert (objects(ann), ann.notes("founding"), finding(ann)["status"]) == ([], ["first", "since"], "ok")


def test_records_from_before_a_store_was_set_by_hand_are_never_dropped(ann):
    ann.git("config", "gitplus.store", ann.home / "by-hand")
    ann.git("config", "--unset", "gitplus.genesis")
    ann.note("new")
    said = ann.gitplus("store", "move", status=1).stderr
    ann.run(*said.split("`")[1].split())
    ann.gitplus("store", "move")
    assert (objects(ann), ann.notes("founding"), ann.notes()) == ([], ["first"], ["new"])


def test_a_bad_place_is_refused_and_nothing_changes(ann):
    heads = ann.heads()
    for arguments, why in (([ann.home], "not an empty"), (["records"], "work tree"), (["--remote", "x"], "no remote")):
        assert why in ann.gitplus("store", "move", *arguments, status=2).stderr
    assert (ann.heads(), ann.json("store", "show")["separate"]) == (heads, False)


def test_doctor_says_when_it_is_time(ann):
    assert finding(ann)["status"] == "ok"
    with ann.writer() as writer:
        step = [ToolOperation(tool=Tool("edit"))]
        writer.append({f"{ids.TRACE_REFS}s{number}": step for number in range(relocating.CROWDED_FROM)})
    assert "git+ store move" in finding(ann)["detail"]
