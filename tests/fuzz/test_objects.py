"""Commits, trees, pack indexes and the container, with Git as the reference."""

import subprocess
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitplus.errors import StorageError
from gitplus.git.objects import object_id, parse_commit, parse_tree
from gitplus.git.pack import BLOB, COMMIT, Pack, indexed_ids
from gitplus.ledger.container import Sealer
from gitplus.ledger.history import open_record
from gitplus.records.sshsig import SecretKey, verified_signers
from tests.support.mutation import mutated

few = settings(max_examples=max(settings.default.max_examples // 5, 20))
KEY = SecretKey(bytes(32))
A, B, C = "a" * 40, "b" * 40, "c" * 40
A_COMMIT = f"tree {A}\nparent {B}\nparent {C}\nauthor A <a> 1 +0000\ncommitter A <a> 1 +0000\n\nparent {A}\n".encode()
names = st.binary(min_size=1, max_size=8).filter(lambda name: b"\0" not in name and b"/" not in name)


@pytest.fixture(scope="module")
def git(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")

    def run(*arguments, stdin=b""):
        return subprocess.run(["git", *arguments], cwd=folder, input=stdin, capture_output=True, check=True).stdout

    run("init", "--bare", "--object-format=sha1")
    return run


@few
@given(st.dictionaries(names, st.binary(min_size=20, max_size=20).filter(any).map(bytes.hex), max_size=5))
def test_a_tree_that_git_makes_parses_to_its_entries(git, entries):
    listing = b"".join(b"100644 blob %b\t%b\0" % (oid.encode(), name) for name, oid in entries.items())
    tree = git("mktree", "-z", "--missing", stdin=listing).strip()
    assert parse_tree(git("cat-file", "tree", tree), 20) == entries


@given(mutated(st.just(b"100644 a\0%b40000 b c\0%b" % (bytes(20), b" " * 20))))
def test_a_damaged_tree_gives_only_whole_ids(data):
    assert all(len(oid) == 40 for oid in parse_tree(data, 20).values())


@given(mutated(st.just(A_COMMIT), [b"\n", b" ", b"\nauthor ", b"parent ", b"--all", b"HEAD"]))
def test_a_damaged_commit_gives_only_the_ids_that_git_would_follow(data):
    tree, parents = parse_commit(data)
    assert all(bytes.fromhex(oid) and len(oid) in (40, 64) for oid in filter(None, [tree, *parents]))
    start = "".join([f"tree {tree}\n" * bool(tree), *(f"parent {parent}\n" for parent in parents)]).encode()
    assert data.lower().startswith(start)
    if data.startswith(A_COMMIT[: A_COMMIT.index(b"author ") + 7]):
        assert (tree, parents) == (A, (B, C))


@few
@given(st.sets(st.binary(max_size=4), min_size=1, max_size=9), st.sampled_from(["sha1", "sha256"]), st.data())
def test_an_index_gives_its_ids_or_is_refused_if_damaged(blobs, object_format, data):
    pack = Pack(object_format, {})
    oids = sorted(pack.add(BLOB, blob).hex() for blob in blobs)
    index = pack.finish()[2]
    assert indexed_ids(index, object_format).decode().split() == oids
    with suppress(StorageError):
        assert indexed_ids(data.draw(mutated(st.just(index))), object_format).decode().split() == oids


class Held:
    """Stands in for a pack and for the reader of its objects."""

    def __init__(self):
        self.objects = {}

    def add(self, kind, data):
        oid = object_id("sha1", b"blob" if kind == BLOB else b"commit" if kind == COMMIT else b"tree", data)
        self.objects[oid] = data
        return bytes.fromhex(oid)

    def expect(self, *_):
        pass

    def get(self, oid, kind):
        return self.objects.get(oid)


@given(st.binary(max_size=40), st.lists(st.sampled_from([A, B]), max_size=2), st.integers(0, 3), st.data())
def test_a_container_opens_as_sealed_and_no_damage_gets_another_payload_verified(body, parents, part, data):
    held = Held()
    oid = Sealer(held, "refs/hub/trace/s", [KEY], b"A <a>").seal(body, b"subject", parents)
    record = open_record(held, b"event", oid)
    assert (record.payload, list(record.parents)) == (body, parents)
    assert verified_signers(body, record.signatures) == (KEY.fingerprint,)
    victim = list(held.objects)[part]
    held.objects[victim] = data.draw(mutated(st.just(held.objects[victim])))
    damaged = open_record(held, b"event", oid)
    assert damaged.payload == body or not verified_signers(damaged.payload, damaged.signatures)
