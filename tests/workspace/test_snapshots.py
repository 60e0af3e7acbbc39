"""A snapshot is the tree that `git add --all` would make, and the user's repository never learns of it."""

import os
import shutil
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitplus.context import caps
from gitplus.context.private import MAX_FILE_BYTES, PrivateStore
from gitplus.context.snapshots import Snapshots
from gitplus.git.repository import Repository
from tests.support.sandbox import Sandbox


def write(sandbox, files):
    for name, text in files.items():
        path = sandbox.repo / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def commit(sandbox, files, *options):
    write(sandbox, files)
    sandbox.git("add", "--force", *files)
    sandbox.git("commit", "-qm", "Work", *options)


def snapshots_of(sandbox):
    return Snapshots(PrivateStore(Repository.discover(sandbox.repo)))


def private(sandbox, *arguments):
    return sandbox.git("--git-dir", sandbox.repo / ".git/gitplus-private", *arguments)


def names(sandbox, snapshot):
    return private(sandbox, "ls-tree", "-r", "--name-only", snapshot.tree).split()


def by_git(sandbox):
    sandbox.git("add", "--all")
    return sandbox.git("write-tree")


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_equals_what_git_would_stage_and_leaves_no_trace(tmp_path, object_format):
    sandbox = Sandbox.create(tmp_path, f"--object-format={object_format}")
    commit(sandbox, {".gitignore": "*.log\n", "kept.log": "1", "a": "1", "gone": "1", "turns/x": "1", "flat": "1"})
    write(sandbox, {".git/hooks/post-index-change": "#!/bin/sh\ntouch fired\n"})
    (sandbox.repo / ".git/hooks/post-index-change").chmod(0o755)

    def theirs():
        files = [path for path in (sandbox.repo / ".git").rglob("*") if "gitplus-private" not in path.parts]
        return {path: path.read_bytes() for path in files if path.is_file()}

    before = theirs()
    with snapshots_of(sandbox) as snapshots:
        assert snapshots.first().tree == sandbox.git("rev-parse", "HEAD^{tree}")
        for name in ("gone", "flat"):
            (sandbox.repo / name).unlink()
        shutil.rmtree(sandbox.repo / "turns")
        write(sandbox, {"kept.log": "2", "new.log": "2", "a": "22", "flat/deep": "2", 'é *\n"x': "2", "-n": "2"})
        (sandbox.repo / "turns").symlink_to("flat")
        (sandbox.repo / "a").chmod(0o755)
        snapshot = snapshots.take()
    assert theirs() == before
    assert not (sandbox.repo / "fired").exists()
    assert snapshot == (by_git(sandbox), 0)


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(["a", "a/b", "a/c", "d"]), st.sampled_from("12-+")), max_size=6))
def test_any_series_of_edits(tmp_path_factory, steps):
    sandbox = Sandbox.create(tmp_path_factory.mktemp("edits"))
    with snapshots_of(sandbox) as snapshots:
        snapshot = snapshots.take()
        for name, action in steps:
            if action == "+":
                sandbox.git("add", "--all")
            else:
                if (sandbox.repo / "a").is_file():
                    (sandbox.repo / "a").unlink()
                sandbox.run("rm", "-rf", name)
                write(sandbox, {} if action == "-" else {name: action})
            snapshot = snapshots.take()
    assert snapshot.tree == by_git(sandbox)


def test_a_merge_conflict_and_a_nested_repository(sandbox):
    commit(sandbox, {"a": "0"})
    sandbox.git("checkout", "-qb", "other")
    commit(sandbox, {"a": "1"})
    sandbox.git("checkout", "-q", "main")
    commit(sandbox, {"a": "2"})
    sandbox.git("merge", "other", status=1)
    sandbox.git("init", "-q", "nested")
    with snapshots_of(sandbox) as snapshots:
        snapshot = snapshots.take()
    assert names(sandbox, snapshot) == ["a"]
    assert "<<<<<<<" in private(sandbox, "show", f"{snapshot.tree}:a")


def test_a_file_that_becomes_ignored_leaves(sandbox):
    write(sandbox, {".env": "secret"})
    with snapshots_of(sandbox) as snapshots:
        assert names(sandbox, snapshots.take()) == [".env"]
        write(sandbox, {".gitignore": ".env\n"})
        assert names(sandbox, snapshots.take()) == [".gitignore"]


def test_the_first_snapshot_leaves_out_what_came_after_its_moment(sandbox):
    commit(sandbox, {"a": "1", "sub/gone": "1"})
    write(sandbox, {"early": "1"})
    time.sleep(0.02)
    with snapshots_of(sandbox) as snapshots:
        write(sandbox, {"a": "22", "late": "1"})
        (sandbox.repo / "sub/gone").unlink()
        sandbox.git("add", "--all")
        first = snapshots.first()
        assert snapshots.changes(first.tree, snapshots.take().tree) == [b"a", b"late", b"sub/gone"]


def test_a_huge_file_gets_a_stand_in_and_a_touched_one_is_no_change(sandbox):
    commit(sandbox, {"big": "x" * (MAX_FILE_BYTES + 1)})
    with open(sandbox.repo / "huge", "wb") as file:
        file.truncate(100 * 2**20)
    with snapshots_of(sandbox) as snapshots:
        snapshot = snapshots.take()
        os.utime(sandbox.repo / "big", (1, 1))
        assert snapshots.take() == snapshot
    assert snapshot.omitted == 1
    assert private(sandbox, "show", f"{snapshot.tree}:huge").startswith("git+ omitted this file: 104857600 bytes")


def test_a_flood_goes_whole_and_its_neighbours_stay():
    flood = [b"src/made/%d/%d" % divmod(number, 100) for number in range(70_000)]
    assert caps.uncrowded([b"README", *flood, b"src/new.py"]) == [b"README", b"src/new.py"]
    assert caps.uncrowded([b"%d" % number for number in range(70_000)]) == []


def test_changes_outlive_the_users_gc_and_stay_out_of_a_mirror(sandbox):
    commit(sandbox, {"same": "0"})
    commit(sandbox, {"a": "committed"})
    write(sandbox, {"staged": "staged"})
    sandbox.git("add", "staged")
    time.sleep(0.02)
    with snapshots_of(sandbox) as snapshots:
        first = snapshots.first()
        write(sandbox, {"a": "uncommitted"})
        last = snapshots.take()
        snapshots.changes(first.tree, last.tree)
    sandbox.git("reset", "-q", "--hard", "HEAD~")
    (sandbox.repo / ".git/ORIG_HEAD").unlink()
    sandbox.git("reflog", "expire", "--expire=now", "--all")
    sandbox.git("gc", "-q", "--prune=now")
    sandbox.fsck()
    shown = private(sandbox, "show", f"{first.tree}:a", f"{first.tree}:staged", f"{last.tree}:a", f"{last.tree}:same")
    assert shown == "committedstageduncommitted0"
    sandbox.git("init", "-q", "--bare", "../mirror")
    sandbox.git("push", "-q", "--mirror", "../mirror")
    assert "committed" not in sandbox.git("-C", "../mirror", "cat-file", "--batch-all-objects", "--batch")


def test_prune_spares_what_is_pinned(sandbox):
    store = PrivateStore(Repository.discover(sandbox.repo))
    write(sandbox, {"a": "held"})
    with Snapshots(store) as snapshots:
        tree = snapshots.take().tree
    dropped = store.write(b"dropped")
    store.pin("one", [tree])
    store.pin("two", [dropped])
    store.forget("two")
    store.prune()
    assert store.repository.ask("show", dropped) == "dropped"
    store.prune(leeway=0)
    assert store.repository.ask("show", dropped) is None
    assert store.repository.ask("show", f"{tree}:a") == "held"
