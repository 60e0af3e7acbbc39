"""The distilled summary on a session ref. It names the trace head that it sums, and stands for nothing else."""

from collections.abc import Collection

from gitplus.audit.projection import RULES
from gitplus.errors import StorageError
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.authority import fingerprint
from gitplus.records.session import SessionSummary
from gitplus.trust.membership import Membership
from gitplus.trust.verdicts import Judged


def basis(membership: Membership, signers: Collection[str]) -> str:
    """Changes with whatever, other than a new record, could change how a trace by these keys reads."""
    return fingerprint(" ".join([str(RULES), membership.repo_id, *membership.events_of(signers)]).encode())


def current(judged: Judged, head: str | None, membership: Membership | None) -> tuple[str, SessionSummary] | None:
    """The last trusted summary that is true of the trace at `head`, with its qualified id."""
    for record, verdict in reversed(judged):
        summary = record.fact
        if not (head and membership and verdict.counts and isinstance(summary, SessionSummary)):
            continue
        own = not set(summary.signers).isdisjoint(record.signers)
        if own and summary.trace == ids.qualify(head) and summary.basis == basis(membership, summary.signers):
            return ids.qualify(record.oid), summary
    return None


def holds(store: Store, head: str, expected: Collection[str]) -> bool:
    """Whether the heads that a ref is known to have had all lead to `head`. No record is opened."""
    asked = "".join(f"{oid}\n" for oid in expected if oid != head)
    try:
        return not (asked and store.records.git("rev-list", "-1", f"^{head}", "--stdin", stdin=asked.encode()))
    except StorageError:
        return False
