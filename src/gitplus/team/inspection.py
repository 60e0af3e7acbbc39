"""One record's content, as `git+ content` shows it."""

from typing import NamedTuple

import msgspec

from gitplus.audit.reader import Reader
from gitplus.errors import GitPlusError
from gitplus.ledger.content import Contents, State
from gitplus.ledger.parcel import TEXT
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.team.redaction import locate
from gitplus.trust.verdicts import Verdict, fates, judge


class Piece(msgspec.Struct, omit_defaults=True):
    """An object that a record names. `fields` are those of its free text, if it is that and is here."""

    id: str
    state: State
    fields: dict[str, object] | None = None


class Inspected(NamedTuple):
    """`content` has a piece for each role."""

    record: str
    trust: Verdict
    content: dict[str, Piece]


def inspect(store: Store, wanted: str) -> Inspected:
    """The content of the record that `wanted` names. That of a damaged one is refused."""
    ref, record, history = locate(store, wanted, None)
    with Reader(store) as reader:
        verdict = next((v for one, v in judge(ref, history, reader.membership) if one is record), Verdict.VERIFIED)
        gone = fates(ref, history, reader.membership)
    if verdict.is_damage:
        raise GitPlusError(f"That record is {verdict}, so its content is not shown", "`git+ verify` says what to do.")
    pieces = {}
    with Contents(store, ids.name_of(ref), gone) as contents:
        for role, named in ((record.envelope and record.envelope.content) or {}).items():
            state, data = contents.read(record.oid, named)
            pieces[role] = Piece(named, state, _fields(data) if role == TEXT and data else None)
    return Inspected(ids.qualify(record.oid), verdict, pieces)


def _fields(data: bytes) -> dict[str, object] | None:
    try:
        return {
            name: value for name, value in msgspec.json.decode(data, type=dict[str, object]).items() if name != "salt"
        }
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
