"""Copies our objects to another repository, and then takes them out of the user's without harm to what is theirs."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from gitplus.batching import batched
from gitplus.errors import StorageError
from gitplus.git.erase import Eraser
from gitplus.git.objects import id_lines
from gitplus.git.reader import kinds, reachable
from gitplus.git.repository import Repository
from gitplus.git.shelf import Shelf
from gitplus.progress import step, track

_HEADS_A_WALK = 2000
_PATIENCE = 60


def copy_objects(source: Repository, target: Repository, heads: Collection[str]) -> None:
    """Give `target` our packs, and whatever else the `heads` lead to: a mirror clone, say, brings no pack of ours."""
    tips, new, lender = sorted(heads), Shelf(target), target.objects_dir / "info/alternates"
    with _alone(source) as old, TemporaryDirectory(dir=target.objects_dir) as stage:
        for name in track("Copying packs", old.packs().keys() - new.packs().keys()):
            for part in (f"{name}.pack", f"{name}.idx"):
                with open(shutil.copy(source.objects_dir / "pack" / part, stage), "rb") as copy:
                    os.fsync(copy.fileno())
        new.adopt(Path(stage))
        lender.write_bytes(os.fsencode(source.objects_dir) + b"\n")
        options = ("--revs", "--quiet", "--non-empty", "--honor-pack-keep", "--missing=allow-any", f"{stage}/pack")
        for some in track("Checking that nothing is left out", list(batched(tips, _HEADS_A_WALK))):
            target.git("-c", "core.fsync=pack,pack-metadata", "pack-objects", *options, stdin=id_lines(some))
            new.adopt(Path(stage))
        lender.unlink()


def drop_objects(source: Repository, target: Repository) -> None:
    """Remove from `source` our packs and what else `target` has, but for what a ref, an index or any commit holds.

    Git never writes an object that it has, so the user's own history may rest on one in a pack of ours.
    """
    with _alone(source) as shelf, step("Clearing the old place"):
        eraser, ours = Eraser(source, shelf), list(shelf.packs())
        others = [index.stem for index in source.objects_dir.glob("pack/pack-*.idx") if index.stem not in ours]
        theirs = {path.parent.name + path.name for path in source.objects_dir.glob("??/[0-9a-f]*")}
        theirs.update(*(shelf.ids(name).decode().split() for name in others))
        moved = kinds(target, theirs).keys()
        commits = [oid for oid, kind in kinds(source, theirs - moved).items() if kind == "commit"]
        live = set(reachable(source, commits, "--all", "--reflog", "--indexed-objects"))
        eraser.replace_ours(kinds(source, live - theirs))
        Eraser(source, shelf).erase(moved - live, set())


@contextmanager
def _alone(repository: Repository) -> Iterator[Shelf]:
    shelf = Shelf(repository)
    with shelf.exclusively(_PATIENCE) as alone:
        if not alone:
            raise StorageError("Another process is still merging packs", "Try again in a minute.")
        yield shelf
