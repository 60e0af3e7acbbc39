"""Refs read the same as Git reads them, loose, packed or both."""

import random

from gitplus.git import refs
from gitplus.git.repository import Repository


def test_refs_read_as_git_reads_them(sandbox):
    rng = random.Random(3)
    commits = []
    for number in range(3):
        sandbox.git("commit", "--allow-empty", "-qm", str(number))
        sandbox.git("tag", "-am", "peeled", f"v{number}")
        commits += [sandbox.git("rev-parse", name) for name in ("HEAD", f"v{number}")]
    folders = ["refs/hub/a/", "refs/hub/a-b/", "refs/hub/trace/", "refs/meta/z/"]
    names = [rng.choice(folders) + "".join(rng.choices("ab-é0", k=rng.randrange(1, 4))) + "x" for _ in range(120)]
    repository, packed = Repository.discover(sandbox.repo), sandbox.repo / ".git/packed-refs"

    def write(some):
        sandbox.git("update-ref", "--stdin", stdin="".join(f"update {r} {rng.choice(commits)}\n" for r in set(some)))

    def compare():
        held = dict(map(str.split, sandbox.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines()))
        assert {ref: refs.read(repository, ref) for ref in names} == {ref: held.get(ref) for ref in names}
        assert refs.read_many(repository, names * 5) == {ref: held[ref] for ref in names if ref in held}
        for folder in (*folders, "refs/hub/0/", "refs/tags/", "refs/zzz/", "refs/a/"):
            inside = {ref: oid for ref, oid in held.items() if ref.startswith(folder)}
            assert refs.under(repository, folder) == inside
            assert refs.names_in(repository, folder) == {ref.removeprefix(folder) for ref in inside}

    packed.touch()
    compare()
    write(names[:60])
    sandbox.git("pack-refs", "--all")
    compare()
    write(names[40:90])
    compare()
    unsorted = [line for line in packed.read_text().splitlines(keepends=True) if line[0] not in "#^"]
    packed.write_text("".join(rng.sample(unsorted, len(unsorted))))
    compare()
