"""How `git+ hub` signs: with one key, or with a quorum."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from gitplus.audit.finding import authority_of
from gitplus.cli import options, terminal
from gitplus.ledger import keys
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer

quorum = click.option(
    "--key", "key_paths", type=options.PATH, multiple=True, help="Sign with this key. Repeat for a quorum."
)


@contextmanager
def signing(repo: Path | None, key_paths: tuple[Path, ...], *, may_found: bool = False) -> Iterator[Writer]:
    """A writer for a change of authority. Unless it `may_found` one, the repository must have a genesis."""
    store = Store.open(repo)
    if not may_found:
        authority_of(store)
    with Writer.open(store, terminal.say, key_paths[0] if key_paths else None) as writer:
        writer.cosigners = list(map(keys.load, key_paths[1:]))
        yield writer
