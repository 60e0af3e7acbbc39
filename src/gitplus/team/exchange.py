"""What one sync moves: the report of it, the exchange of records, and the preview of a dry run."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import msgspec

from gitplus.git.reader import Objects, kinds
from gitplus.git.repository import Repository
from gitplus.ledger.content_tree import ContentTree
from gitplus.ledger.history import verified
from gitplus.ledger.removals import Removed
from gitplus.progress import step
from gitplus.records.authority import Checkpoint
from gitplus.records.ids import CHECKPOINT_REF, CONTENT_REFS, GENESIS_REF, TRUST_LOG_REF, bare
from gitplus.records.payload import Tombstone
from gitplus.records.record import Record
from gitplus.team import comparing
from gitplus.team.comparing import Difference, Heads
from gitplus.trust.membership import Membership
from gitplus.trust.verdict import Problem, Verdict


class Report(msgspec.Struct, rename="camel"):
    """`received` and `sent` count each ref's records. Content counts as 1, or by the piece in a dry run."""

    remote: str
    received: dict[str, int] = {}
    sent: dict[str, int] = {}
    joined: int = 0
    retries: int = 0
    erased: int = 0
    yielded: bool = False
    pinned: bool = False
    refused: dict[str, str] = {}
    damaged_there: list[Problem] = []
    damaged_here: list[Problem] = []

    @property
    def left_behind(self) -> set[str]:
        """The refs that were refused, or are damaged."""
        return {*self.refused, *(found.ref or "" for found in (*self.damaged_there, *self.damaged_here))}

    @property
    def failed(self) -> bool:
        """Whether something was left behind."""
        return bool(self.left_behind)


@dataclass
class Exchange:
    """Of the refs that are good, how many records each has to send.

    `read` spares the tombstone look-up a second reading. For a whole history with no tombstone, its head is enough.
    """

    going: dict[str, int] = field(default_factory=dict)
    read: dict[str, list[Record]] = field(default_factory=dict)
    vouched: set[str] = field(default_factory=set)

    def note(self, good: Mapping[str, Difference], ours: Heads, theirs: Heads, report: Report) -> None:
        """Count a batch."""
        for ref, difference in good.items():
            if difference.incoming:
                report.received[ref] = report.received.get(ref, 0) + len(difference.incoming)
            for record in difference.incoming if ref == CHECKPOINT_REF else ():
                if isinstance(record.fact, Checkpoint):
                    self.vouched.update(map(bare, record.fact.heads.values()))
            if difference.outgoing:
                self.going[ref] = len(difference.outgoing)
            if (ref not in ours or ref not in theirs) and all(map(_is_plain, new := difference.new)):
                self.read[ref] = new[-1:]

    def misses_vouched_heads(self, records: Repository) -> bool:
        """A listing that is made in the middle of another's push can show its checkpoint, and not yet its refs."""
        return len(kinds(records, self.vouched)) < len(self.vouched)


def _is_plain(record: Record) -> bool:
    return record.form != "missing" and not isinstance(record.fact, Tombstone)


def differences(repository: Repository, ours: Heads, theirs: Heads, report: Report) -> Iterator[dict[str, Difference]]:
    """The record refs that differ, a batch at a time."""
    skipped = {GENESIS_REF, TRUST_LOG_REF, *report.refused}
    chains = (ref for ref in {*ours, *theirs} - skipped if not ref.startswith(CONTENT_REFS))
    differing, done = sorted(ref for ref in chains if ours.get(ref) != theirs.get(ref)), 0
    with step("Checking", len(differing)) as reached:
        for found in comparing.compare(repository, differing, ours, theirs):
            report.damaged_there += [Problem("", Verdict.TOO_LONG, ref=ref) for ref in found if found[ref] is None]
            yield {ref: difference for ref, difference in found.items() if difference}
            reached(done := done + len(found))


def undamaged(found: dict[str, Difference], membership: Membership | None, report: Report) -> dict[str, Difference]:
    """Check what is new on either side, and report the refs that fail."""
    verified([record for difference in found.values() for record in difference.new])
    good = {}
    for ref, difference in found.items():
        there, here = difference.damage(ref, membership)
        report.damaged_there += there
        report.damaged_here += here
        if not (there or here):
            good[ref] = difference
    return good


def content_leaving(
    view: Repository, names: Collection[str], ours: Heads, theirs: Heads, gone: Removed
) -> dict[str, int]:
    """How many pieces each content ref has that the remote lacks."""
    leaving = {}
    with Objects(view) as objects:
        for ref in (CONTENT_REFS + name for name in names):
            new = ContentTree(objects, ours.get(ref)).entries() - ContentTree(objects, theirs.get(ref)).entries()
            leaving[ref] = sum(entry.record not in gone.records for entry in new)
    return leaving
