"""The notes, decisions and branches of all sessions, from trusted records whose text is here. No trace is read."""

from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.document import Document
from gitplus.records.session import SessionProduced
from gitplus.work import sessions
from gitplus.work.folds import folded
from gitplus.work.reading import Reading
from gitplus.work.sessions import Decision


class Note(Document):
    """`commit` is the last one that its session had produced by then."""

    text: str
    record: str
    commit: str | None = None


class Gist(Document):
    notes: list[Note]
    decisions: list[Decision]
    branches: list[str]
    prompt: str | None = None
    """The start of the first."""


class Asked(Document):
    session: str
    decision: Decision


def gists(store: Store) -> dict[str, Gist]:
    """Each session that has a session ref."""
    return folded(store, ids.SESSION_REFS, Gist, _fold)


def list_decisions(store: Store, *, only_open: bool = False) -> list[Asked]:
    """The decisions of all sessions, newest first. An `Asked` is its own JSON document."""
    found = [Asked(name, decision) for name, gist in gists(store).items() for decision in gist.decisions]
    wanted = [asked for asked in found if not only_open or asked.decision.chose is None]
    return sorted(wanted, key=lambda asked: asked.decision.id, reverse=True)


def _fold(reading: Reading) -> Gist:
    trusted, notes, commit = list(reading.trusted()), [], None
    for record, _ in trusted:
        if isinstance(produced := record.fact, SessionProduced):
            commit = produced.commits[-1] if produced.commits else commit
            notes += [Note(produced.note, ids.qualify(record.oid), commit)] if produced.note else []
    work = sessions.fold(trusted)
    return Gist(notes, work.decisions, work.branches, work.prompts[0].prompt[:400] if work.prompts else None)
