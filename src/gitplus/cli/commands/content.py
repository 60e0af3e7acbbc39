"""`git+ content`."""

from contextlib import suppress
from pathlib import Path

import click
import msgspec

from gitplus.audit.session import Reader
from gitplus.cli import options, terminal
from gitplus.cli.sheet import DOUBT, Row, show_rows
from gitplus.errors import GitPlusError
from gitplus.ledger.content import Contents, State
from gitplus.ledger.parcel import TEXT
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.team.redaction import locate
from gitplus.trust.verdicts import Verdict, fates, judge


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
    store = Store.open(repo)
    ref, found, history = locate(store, record, None)
    with Reader(store) as reader:
        verdict = next((v for judged, v in judge(ref, history, reader.membership) if judged is found), Verdict.VERIFIED)
        gone = fates(ref, history, reader.membership)
    if verdict.is_damage:
        raise GitPlusError(f"That record is {verdict}, so its content is not shown", "`git+ verify` says what to do.")
    pieces: dict[str, dict[str, object]] = {}
    rows = [] if verdict.counts else [Row("notice", [verdict.replace("-", " ")], DOUBT)]
    with Contents(store, ids.name_of(ref), gone) as contents:
        for role, named in ((found.envelope and found.envelope.content) or {}).items():
            state, data = contents.read(found.oid, named)
            pieces[role] = {"id": named, "state": state}
            rows.append(Row(role, [named if state is State.PRESENT else state.replace("-", " ")]))
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                if role == TEXT and data:
                    text = {k: v for k, v in msgspec.json.decode(data, type=dict[str, object]).items() if k != "salt"}
                    pieces[role]["fields"] = text
                    rows += [
                        Row(name, list(map(_worded, v if isinstance(v, list) else [v]))) for name, v in text.items()
                    ]
    if as_json:
        terminal.show_json({"record": ids.qualify(found.oid), "trust": verdict, "content": pieces})
    else:
        show_rows(rows or [Row(None, ["That record names no content."])])


def _worded(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
