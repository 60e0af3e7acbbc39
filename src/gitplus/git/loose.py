"""Moves loose refs without a process, under the `.lock` files that Git itself takes.

Asking Git costs as much as all the rest of a small append. Anything out of the ordinary is still left to it.
"""

import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress

from gitplus.git import refs
from gitplus.git.files import sync_folder, write_durably
from gitplus.git.repository import Repository
from gitplus.git.staging import Staging

_MOST_REFS = 64  # Each takes a file descriptor.


class _Declined(Exception):
    pass


def advance(repository: Repository, moves: Mapping[str, refs.Move]) -> bool:
    """Do what `refs.move` does. Returns False, with nothing changed, if that is needed after all."""
    plain = repository.refs_are_files
    if not plain or repository.setting("core.sharedrepository") or len(moves) > _MOST_REFS:
        return False
    paths = [f"{repository.git_dir}/{ref}" for ref in moves]
    moved = 0
    try:
        # The flush comes first, so that the locks are held for microseconds, and a kill seldom leaves one.
        with Staging(repository).draft() as draft, ExitStack() as locked:
            drafts = {f"{draft}.{place}": f"{move.new}\n".encode() for place, move in enumerate(moves.values())}
            write_durably(drafts, 0o666)
            for source, path, (ref, move) in zip(drafts, paths, moves.items(), strict=True):
                os.link(source, f"{path}.lock")
                locked.callback(os.unlink, f"{path}.lock")
                if move.new is None or refs.read(repository, ref) != move.old:
                    raise _Declined
            for source, path in zip(drafts, paths, strict=True):
                os.rename(source, path)
                moved += 1
    except (OSError, _Declined):
        if moved:
            raise
        return False
    for folder in set(map(os.path.dirname, paths)):
        with suppress(FileNotFoundError):  # Packed since.
            sync_folder(folder)
    return True
