"""Moves the records out of the user's repository, into a bare one of their own.

The new store is built aside and takes over in one step, by the setting. Only then is the old place cleared, so a move
that is cut short loses nothing, and the next one finishes it.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from gitplus.audit.finding import session_names
from gitplus.batching import batched
from gitplus.errors import BadInput, StorageError
from gitplus.git import refs, rehousing
from gitplus.git.files import locks, sync_folder
from gitplus.git.reader import Objects, kinds, reachable
from gitplus.git.repository import Repository
from gitplus.git.shelf import Shelf
from gitplus.git.staging import discard
from gitplus.git.transit import without_secrets
from gitplus.ledger.content_tree import ContentTree
from gitplus.ledger.removals import removed
from gitplus.ledger.store import SETTING, Store
from gitplus.progress import step
from gitplus.records import ids
from gitplus.records.document import Document
from gitplus.team import erasure, remotes
from gitplus.team.founding import FORMER_REFS
from gitplus.team.moving import REFS_AT_ONCE, move_many
from gitplus.team.turn import alone

DEFAULT_FOLDER = "gitplus-records"
CROWDED_FROM = 1000
"""Sessions. From about here, their refs are most of what a small fetch or push costs."""
_ROUNDS = 3
_STATE = ("*.sqlite*", "heads", "spared", "forgotten", "erasing")


class Place(Document):
    """Where the records are. `bytes` are those of our packs; `left_behind` counts our refs in the user's repository."""

    path: str
    separate: bool
    sessions: int
    bytes: int
    remote: str | None = None
    left_behind: int = 0

    @property
    def advice(self) -> str | None:
        """Why `git+ store move` should be run, if it should."""
        if self.left_behind:
            return "Some records are still in your repository, where nothing reads them. Run `git+ store move`."
        if not self.separate and self.sessions >= CROWDED_FROM:
            return f"{self.sessions:,} sessions slow your own fetch, push and gc. Run `git+ store move`."
        return None


def place(store: Store) -> Place:
    records, separate = store.records, store.records is not store.checkout
    names = session_names(store)
    left = len(_ours(store.checkout)) if separate else 0
    size, remote = sum(Shelf(records).packs().values()), store.checkout.setting("gitplus.remote")
    return Place(str(records.git_dir), separate, len(names), size, remote and without_secrets(remote), left)


def move(store: Store, path: Path | None, remote: str | None = None) -> None:
    """Move the records to `path`, or to a folder in the Git directory, and have `sync` use `remote` if one is given."""
    remote = remote and remotes.choose(store.checkout, remote)
    old = Store(store.checkout, store.checkout)
    wanted = Path(os.path.realpath(path)) if path else None
    with alone(old):
        if store.records is store.checkout:
            store = _take_over(old, wanted or old.checkout.git_dir / DEFAULT_FOLDER)
        elif wanted not in (None, store.records.git_dir):
            raise BadInput(
                f"The records are in a store of their own already, {store.records.git_dir}",
                f"To put that elsewhere, move the folder and run `git config {SETTING} PATH`.",
            )
        if remote:
            old.checkout.git("config", "--local", "--", "gitplus.remote", remote)
        _clear(old, store)
    removed(store)  # Its file names the object store, and the next agent should not wait for a new one.


def _take_over(old: Store, path: Path) -> Store:
    checkout, draft = old.checkout, path.with_name(f"{path.name}.partial")
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise BadInput(f"{path} is not an empty folder", f"Name a new one. To use a store that exists, set {SETTING}.")
    if checkout.work_tree and path.is_relative_to(checkout.work_tree) and not path.is_relative_to(checkout.git_dir):
        raise BadInput(f"{path} is in the work tree, where it could be committed", "Name a folder outside it, or none.")
    with _no_writer(old):
        shutil.rmtree(draft, ignore_errors=True)
    try:
        new, copied = Store(checkout, Repository.create_bare(draft, checkout.object_format)), dict[str, str]()
        for _ in range(_ROUNDS):
            heads = _ours(checkout)
            changed = {ref: refs.Move(copied.get(ref), head) for ref, head in heads.items() if copied.get(ref) != head}
            rehousing.copy_objects(checkout, new.records, {heads[ref] for ref in changed})
            _move_refs(new, changed, "Copying refs")
            refs.pack(new.records)
            copied = heads
            with _no_writer(old):
                if _ours(checkout) == copied:
                    return _switch(old, draft, path)
        raise StorageError("Records keep being added, so nothing was moved", "Try again when no agent is running.")
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _switch(old: Store, draft: Path, path: Path) -> Store:
    checkout, inside = old.checkout, path.parent == old.checkout.git_dir
    draft.rename(path)
    sync_folder(path.parent)
    # A relative setting still holds when the repository's folder is moved.
    checkout.git("config", "--local", SETTING, os.path.relpath(path, checkout.home) if inside else str(path))
    return Store(checkout, Repository.discover(path, ours=True))


def _clear(old: Store, new: Store) -> None:
    """Nothing goes from the old place that the new one lacks."""
    checkout = old.checkout
    with _no_writer(old):
        left = _ours(checkout)
        if lacking := _lacking(left, checkout, new):
            raise StorageError(
                f"The repository has records that its store lacks, on {min(lacking)}",
                f"Bring them over with `git+ sync --fetch-only {checkout.git_dir}`, then run this again.",
            )
        new.state.mkdir(exist_ok=True)
        for kept in [found for pattern in _STATE for found in old.state.glob(pattern)]:
            if not (new.state / kept.name).exists():
                shutil.move(kept, new.state)
        for stale in [found for pattern in (*_STATE, "redaction*.json") for found in old.state.glob(pattern)]:
            discard(stale)
        _move_refs(old, {ref: refs.Move(head, None) for ref, head in left.items()}, "Removing the old refs")
    if private := erasure.private_store(old):  # It borrows objects from the user's repository.
        pinned = [oid for session in private.sessions() for oid in private.pins(session)]
        for some in batched(kinds(new.records, reachable(private.repository, pinned)), 10):
            private.keep(some)
    rehousing.drop_objects(checkout, new.records)
    if (checkout.git_dir / "info/refs").exists():  # `git gc` lists the refs and packs for plain HTTP.
        checkout.git("update-server-info")


def _lacking(heads: Mapping[str, str], source: Repository, new: Store) -> list[str]:
    """The refs that hold something which the new store does not."""
    there = refs.read_many(new.records, heads)
    if not (differing := [ref for ref, head in heads.items() if there.get(ref) != head]):
        return []
    gone = removed(new).records
    with Objects(source) as theirs, Objects(new.records) as ours:

        def is_held(ref: str) -> bool:
            if ref.startswith(ids.CONTENT_REFS):
                only_there = ContentTree(theirs, heads[ref]).entries() - ContentTree(ours, there.get(ref)).entries()
                return all(entry.record in gone for entry in only_there)
            return ref in there and new.records.ask("merge-base", "--is-ancestor", heads[ref], there[ref]) == ""

        return [ref for ref in differing if not is_held(ref)]


def _ours(repository: Repository) -> dict[str, str]:
    return remotes.held(repository) | refs.under(repository, FORMER_REFS)


def _move_refs(store: Store, moves: Mapping[str, refs.Move], name: str) -> None:
    with step(name, len(moves)) as reached:
        done = 0
        for batch in batched(sorted(moves), REFS_AT_ONCE):
            move_many(store, {ref: moves[ref] for ref in batch}, my_turn=False)
            reached(done := done + len(batch))


@contextmanager
def _no_writer(store: Store) -> Iterator[None]:
    with locks([store.writers], patience=2) as quiet:
        if not quiet:
            raise StorageError(
                "Something is recording in this repository", "End its `git+ run`, `serve` or agent, and try again."
            )
        yield
