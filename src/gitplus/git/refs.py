"""Reads refs, and moves them by compare-and-swap."""

import os
import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from itertools import count
from typing import NamedTuple
from zlib import crc32

from gitplus.errors import StorageError
from gitplus.git import packed
from gitplus.git.files import locks, sync_folder
from gitplus.git.repository import Repository
from gitplus.git.updater import DURABLY, QUIETLY, Updater

_LOOSE = re.compile(rb"([0-9a-f]{40}|[0-9a-f]{64})\n").fullmatch
_OURS = ("refs/hub/", "refs/meta/")
_FEW = 500
_TURN_SECONDS = 3.0
_STALE_LOCK_SECONDS = 2.0
_ATTEMPTS = 4
_TURNS = 64


class Move(NamedTuple):
    """A ref's expected and wanted value. None is a ref that does not exist."""

    old: str | None
    new: str | None


class Moved(StorageError):
    """Another writer moved a ref first."""


def read(repository: Repository, ref: str) -> str | None:
    """The hex id that `ref` names. Ours are read with no process, if refs are kept in files."""
    try:
        with open(f"{repository.git_dir}/{ref}", "rb") as file:
            if loose := _LOOSE(file.read()):
                return loose[1].decode()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        if repository.refs_are_files and ref.startswith(_OURS):
            return packed.starting_with(repository.git_dir, ref).get(ref)
    try:
        return repository.git("show-ref", "--verify", "--hash", ref).decode().strip()
    except StorageError as error:
        if "not a valid ref" in error.problem:
            return None
        raise


def read_many(repository: Repository, refs: Collection[str]) -> dict[str, str]:
    """Those of the refs that exist, read one by one or by their folders, whichever is quicker."""
    if len(refs) > (_FEW if repository.refs_are_files else 2):
        found = under(repository, *{ref.rpartition("/")[0] for ref in refs})
        return {ref: found[ref] for ref in refs if ref in found}
    return {ref: oid for ref in refs if (oid := read(repository, ref))}


def under(repository: Repository, *prefixes: str) -> dict[str, str]:
    """Every ref in the folders `prefixes`, with its hex id, also if its object is missing."""
    if not repository.refs_are_files:
        listing = os.fsdecode(repository.git("for-each-ref", "--format=%(refname) %(objectname)", *prefixes))
        return {ref: oid for ref, _, oid in (line.partition(" ") for line in listing.split("\n") if line)}
    found: dict[str, str] = {}
    for folder in (prefix.rstrip("/") + "/" for prefix in prefixes):
        # Loose refs first, as Git reads them: one that is packed meanwhile is then found in the second place.
        loose = dict(_loose(f"{repository.git_dir}/", folder))
        found |= packed.starting_with(repository.git_dir, folder) | loose
    return found


def loose_under(repository: Repository, *folders: str) -> tuple[dict[str, str], str]:
    """The refs in `folders` that are files, and a stamp that changes when any other does. It is empty if unsure."""
    if not repository.refs_are_files:
        return {}, ""
    found = {ref: oid for folder in folders for ref, oid in _loose(f"{repository.git_dir}/", folder)}
    return found, packed.stamp(repository.git_dir)


def names_in(repository: Repository, folder: str) -> set[str]:
    """The last parts of the refs that lie directly in `folder`. No file is opened, so a broken one is among them."""
    names = set()
    if repository.refs_are_files:
        with suppress(FileNotFoundError, NotADirectoryError):
            names = {entry.name for entry in os.scandir(f"{repository.git_dir}/{folder}") if _is_ref(entry)}
    others = (
        packed.starting_with(repository.git_dir, folder) if repository.refs_are_files else under(repository, folder)
    )
    return names.union(name for ref in others if "/" not in (name := ref[len(folder) :]))


def _is_ref(entry: os.DirEntry[str]) -> bool:
    return not (entry.is_dir() or entry.name.endswith(".lock") or entry.name[0] == ".")


def _loose(root: str, folder: str) -> Iterator[tuple[str, str]]:
    try:
        entries = list(os.scandir(root + folder))
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        if entry.is_dir():
            yield from _loose(root, f"{folder}{entry.name}/")
        elif _is_ref(entry):
            try:
                descriptor = os.open(entry.path, os.O_RDONLY)
            except FileNotFoundError:
                continue
            found = _LOOSE(os.read(descriptor, 128))
            os.close(descriptor)
            if found:
                yield folder + entry.name, found[1].decode()


def queue_of(ref: str) -> str:
    """Refs with the same answer share a turn."""
    return str(crc32(os.fsencode(ref)) % _TURNS)


@contextmanager
def turn(repository: Repository, refs: Iterable[str]) -> Iterator[bool]:
    """Queue behind other Git+ writers of these refs, so that races are rare. Yields whether the turn came.

    This is a courtesy and never a lock-out: a stalled writer is waited for briefly, and `move` stays the arbiter.
    """
    folder = repository.git_dir / "gitplus" / "turns"
    with locks((folder / queue_of(ref) for ref in refs), _TURN_SECONDS) as mine:
        yield mine


def move(repository: Repository, moves: Mapping[str, Move], *, my_turn: bool, updater: Updater | None = None) -> None:
    """Move all the refs or none, durably. Raises Moved if one does not have its expected value."""
    absent = "0" * (64 if repository.object_format == "sha256" else 40)
    script = "".join(f"update {ref} {new or absent} {old or absent}\n" for ref, (old, new) in moves.items())
    deadline = time.monotonic() + 2 * _STALE_LOCK_SECONDS
    for attempt in count(1):
        try:
            with nullcontext(updater) if updater else Updater(repository) as git:
                git.commit(script)
            break
        except StorageError as error:
            if any(read(repository, ref) != old for ref, (old, _) in moves.items()):
                raise Moved(error.problem) from None
            # A `git pack-refs` beside us can fail an update in other ways too, which a new process gets past.
            if attempt >= _ATTEMPTS and ("File exists" not in error.problem or time.monotonic() > deadline):
                raise
            if my_turn:
                _clear_stale_locks(repository, moves)
    for folder in {(repository.git_dir / ref).parent for ref in moves}:
        with suppress(FileNotFoundError, NotADirectoryError):  # Packed since, or kept in a reftable.
            sync_folder(folder)


def pack(repository: Repository) -> None:
    """Pack every loose ref. Git would by default remove the files before their replacement is on disk."""
    repository.git(*QUIETLY, *DURABLY, "pack-refs", "--all")


def _clear_stale_locks(repository: Repository, refs: Iterable[str]) -> None:
    """Git holds a ref's lock for milliseconds. While it is our turn, an old one was left by a killed process."""
    for ref in refs:
        lock = repository.git_dir / f"{ref}.lock"
        with suppress(FileNotFoundError):
            if abs(time.time() - lock.stat().st_mtime) > _STALE_LOCK_SECONDS:
                lock.unlink()
