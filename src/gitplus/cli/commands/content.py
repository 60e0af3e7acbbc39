"""`git+ content`."""

from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from gitplus.cli import options, terminal
from gitplus.cli.sheet import DOUBT, Row, show_rows
from gitplus.ledger.content import State
from gitplus.ledger.store import Store
from gitplus.team.inspection import Inspected, inspect


@click.command("content")
@click.argument("record")
@options.as_json
@options.repo
def command(record: str, as_json: bool, repo: Path | None) -> None:
    """Show the text and other content that a record names.

    Content that is not here reads as redacted, expired or not shared.

    \b
    Example:
      git+ content sha1:1a2b3c4d
    """
    found = inspect(Store.open(repo), record)
    if as_json:
        terminal.show_json(found._asdict())
    else:
        show_rows(list(_rows(found)) or [Row(None, ["That record names no content."])])


def _rows(found: Inspected) -> Iterator[Row]:
    if not found.trust.counts:
        yield Row("notice", [found.trust.replace("-", " ")], DOUBT)
    for role, piece in found.content.items():
        yield Row(role, [piece.id if piece.state is State.PRESENT else piece.state.replace("-", " ")])
        for name, value in (piece.fields or {}).items():
            yield Row(name, list(map(_worded, value if isinstance(value, list) else [value])))


def _worded(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
