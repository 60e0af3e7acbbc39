"""Which sessions worked on a branch, however it is named."""

from collections.abc import Iterable

from gitplus.git import revisions
from gitplus.git.repository import Repository
from gitplus.ledger.store import Store
from gitplus.work.gists import gists

_HEADS, _REMOTES = "refs/heads/", "refs/remotes/"


def spellings(checkout: Repository, branch: str) -> set[str]:
    """What a record may call the branch. It need not exist any more; `HEAD` and `origin/NAME` must."""
    names = {branch, f"refs/{branch}", *filter(None, [revisions.full_name(checkout, branch)])}
    names.update([name.split("/", 3)[-1] for name in names if name.startswith(_REMOTES)])
    short = {name.removeprefix(_HEADS) for name in names}
    return short | {_HEADS + name for name in short}


def sessions_on(store: Store, branch: str, among: Iterable[str]) -> list[str]:
    """Those `among` the sessions that opened on the branch or produced it, in the same order. No trace is read."""
    wanted, known = spellings(store.checkout, branch), gists(store)
    return [name for name in among if name in known and not wanted.isdisjoint(known[name].branches)]
