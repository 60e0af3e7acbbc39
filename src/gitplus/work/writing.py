"""Writes what a person or an agent says about a session. The text becomes content, which can be erased."""

from collections.abc import Sequence

from gitplus.errors import BadInput
from gitplus.git import revisions
from gitplus.git.repository import Repository
from gitplus.ledger.parcel import Parcel, scanner_for
from gitplus.ledger.writer import Writer
from gitplus.privacy.labels import MAX_LABEL, label
from gitplus.records import ids
from gitplus.records.session import DecisionRequested, DecisionResolved, SessionFact, SessionOpened, SessionProduced
from gitplus.work.sessions import Decision

_TEXT = {
    SessionOpened: ("prompt",),
    SessionProduced: ("note",),
    DecisionRequested: ("question", "options"),
    DecisionResolved: ("chose", "note"),
}


def write(writer: Writer, session: str, fact: SessionFact) -> tuple[str, bool]:
    """Append a fact. Returns the record's hex id, and whether a credential was taken out of its text."""
    parcel, ref = Parcel(writer.store), ids.SESSION_REFS + session
    [oid] = writer.append({ref: [parcel.veil(fact, *_TEXT[type(fact)])]}, parcel=parcel)[ref]
    return oid, parcel.scrubbed


def permanent(checkout: Repository, value: str | None, what: str) -> str:
    """A name that goes into the chain itself."""
    if value and (label(value) is None or scanner_for(checkout).finds(value)):
        raise BadInput(
            f"That {what} cannot be stored, since it could never be erased",
            f"Give one line of at most {MAX_LABEL} characters, with no secret in it.",
        )
    return value or ""


def resolve(checkout: Repository, revision: str, kind: str = "commit") -> str:
    """The hex id that a revision names."""
    if (oid := revisions.resolve(checkout, revision, kind)) is None:
        raise BadInput(f"{revision} names no {kind} here", "Give an id, or a revision such as HEAD.")
    return oid


def full_ref(checkout: Repository, name: str) -> str:
    """The full name of a branch or tag."""
    if permanent(checkout, name, "ref").startswith("refs/"):
        return name
    found = revisions.full_name(checkout, name)
    return found if found and found.startswith("refs/") else f"refs/heads/{name}"


def find_decision(decisions: Sequence[Decision], wanted: str | None) -> Decision:
    """The decision whose id starts with `wanted`, or else the only open one."""
    matches = [d for d in decisions if (d.id.startswith(wanted.lower()) if wanted else d.chose is None)]
    if len(matches) != 1:
        which = f"start with {wanted}" if wanted else "are open"
        raise BadInput(
            f"{len(matches)} decisions {which}", "Name one with --decision; `git+ session show` has the ids."
        )
    return matches[0]
