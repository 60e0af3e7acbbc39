"""Repository Views: the files of a commit, or those of the work tree as they are now."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from gitplus.context.private import PrivateStore
from gitplus.context.snapshots import Snapshots
from gitplus.errors import BadInput
from gitplus.git import revisions
from gitplus.git.repository import Repository
from gitplus.records import ids
from gitplus.records.context_pack import View


class OpenView(NamedTuple):
    """A view, and the repository that reads it. `left_out` counts the changed files whose content it lacks.

    With a `draft`, the view's uncommitted objects are gone once it is closed, unless an exposure has kept them.
    """

    view: View
    repository: Repository
    draft: PrivateStore | None = None
    left_out: int = 0


@contextmanager
def open_view(checkout: Repository, revision: str | None = None, *, untracked: bool = False) -> Iterator[OpenView]:
    """The view of a revision, or else of the tracked files on disk. A bare repository has those of its HEAD."""
    if revision is not None or checkout.work_tree is None:
        yield OpenView(_committed(checkout, "HEAD" if revision is None else revision), checkout)
        return
    with PrivateStore(checkout).draft() as draft:
        with Snapshots(draft, untracked=untracked) as snapshots:
            snapshot = snapshots.take()
        yield OpenView(on_head(checkout, snapshot.tree), draft.repository, draft, snapshot.omitted)


def on_head(checkout: Repository, tree: str) -> View:
    """The view that a snapshot's tree gives on the commit that is checked out."""
    base = revisions.peel(checkout, "HEAD", "commit")
    return View(base=base and ids.qualify(base), tree=ids.qualify(ids.bare(tree)))


def _committed(checkout: Repository, revision: str) -> View:
    base = revisions.resolve(checkout, revision)
    if not (base and (tree := revisions.peel(checkout, base, "tree"))):
        raise BadInput(f"{revision!r} names no commit", "Give a branch, a tag or a commit id.")
    return View(base=ids.qualify(base), tree=ids.qualify(tree))
