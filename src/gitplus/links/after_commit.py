"""Lists new commits in their sessions. A Git hook starts it, and gives it a line `OLD NEW`, or `NEW`, for each."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack

from gitplus.errors import GitPlusError, reason
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.links import commits, journal, settling
from gitplus.links.index import LinkIndex
from gitplus.links.trailer import running_session


def record(store: Store, made: list[list[str]]) -> None:
    """A trailer is taken at its word only for a session of this machine, and on a commit that was made here."""
    earlier = {entry[min(1, len(entry) - 1)]: entry[0] for entry in made}

    def vouched(index: LinkIndex) -> Iterator[tuple[str, list[str]]]:
        own = {running_session(str(store.checkout.git_dir)), *map(journal.session_of, index.journals())}
        listings = index.listings(list(earlier.values()))
        for commit in commits.listed(store.checkout, list(earlier), "--no-walk"):
            was = earlier[commit.oid]
            for session in own.intersection(commit.trailers):
                if session and (was == commit.oid or (session, True) in listings.get(was, ())):
                    yield session, [commit.oid]

    with ExitStack() as cleanup:
        settling.record(store, lambda: cleanup.enter_context(Writer.open(store, lambda message: None)), None, vouched)


if __name__ == "__main__":
    try:
        record(Store.open(), [line.split() for line in sys.stdin if line.strip()])
    except (GitPlusError, OSError) as error:
        sys.exit(f"git+: the commit was not listed in its session, which `git+ sync` makes up for: {reason(error)}")
