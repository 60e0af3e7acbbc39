"""Takes erased and replaced content out of the store, and nothing that anything else still holds."""

from collections.abc import Sequence

from gitplus.batching import batched
from gitplus.errors import StorageError
from gitplus.git import refs
from gitplus.git.erase import Eraser
from gitplus.git.reader import kinds, reachable
from gitplus.git.repository import Repository
from gitplus.git.shelf import Shelf
from gitplus.ledger import content, content_tree
from gitplus.ledger.store import Store
from gitplus.progress import step, track
from gitplus.records import ids

_COMMITS_AT_ONCE = 20_000


def purge(store: Store, named: set[str], count_litter: bool) -> int:
    """Nothing goes that any commit but an old content commit leads to, be it a dropped stash, nor what an index has."""
    records, shelf = store.records, Shelf(store.records)
    (records.objects_dir / "pack").mkdir(exist_ok=True)
    with shelf.exclusively(60) as mine:
        with content.writing(store, 60) as quiet:
            if not (mine and quiet):
                raise StorageError("Another process is still writing content", "Run `git+ gc` to finish erasing.")
            eraser, tips = Eraser(records, shelf), set(refs.under(records, ids.CONTENT_REFS).values())
        commits = _every_commit(records)
        old = {oid for part in track("Finding old content", commits) for oid in _content_commits(records, part)} - tips
        doomed = set(reachable(records, [oid for oid, kind in kinds(records, named).items() if kind != "commit"]))
        litter = set(reachable(records, old))

        def spare(live: Sequence[str]) -> None:
            doomed.difference_update(live)
            litter.difference_update(live)

        for part in track("Finding what is still held", commits if doomed or litter else ()):
            spare(reachable(records, [oid for oid in part.decode().split() if oid not in old], "--no-walk"))
        if doomed or litter:
            spare(reachable(records, (), "--no-walk", "--all", "--reflog", "--indexed-objects"))
        with step("Erasing"):
            gone = eraser.erase(doomed, litter)
    return len(gone if count_litter else gone & doomed)


def _every_commit(records: Repository) -> list[bytes]:
    """Their ids, one a line, in parts that bound Git's memory and ours. Those that no ref leads to are among them."""
    asked = ("cat-file", "--batch-all-objects", "--unordered", "--buffer", "--batch-check=%(objecttype) %(objectname)")
    with step("Listing objects"), records.spawn(*asked, stdin=None) as git:
        assert git.stdout
        lines = (line[7:] for line in git.stdout if line.startswith(b"commit "))
        parts = list(map(b"".join, batched(lines, _COMMITS_AT_ONCE)))
    if git.returncode:
        raise StorageError("Git cannot list this repository's objects, so nothing was erased", "Run `git fsck`.")
    return parts


def _content_commits(records: Repository, commits: bytes) -> set[str]:
    asked = ("rev-list", "--no-walk", "--max-parents=0", "--no-commit-header", "--format=%H %s", "--stdin")
    found = (line.partition(" ") for line in records.git(*asked, stdin=commits).decode(errors="replace").split("\n"))
    return {oid for oid, _, subject in found if subject.startswith(content_tree.SUBJECT)}
