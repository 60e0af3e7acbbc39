"""What each verdict means, and the next step. Every interface says it in these words."""

from gitplus.records import ids
from gitplus.trust.verdict import Problem, Verdict

_RESTORE = "Restore {ref} from a clone where `git+ verify` passes."
_ADVICE = {
    Verdict.ALTERED: f"It is not what was signed. {_RESTORE}",
    Verdict.MISSING_OBJECTS: "Git lacks a part of it. Run `git fetch --refetch REMOTE {ref}`.",
    Verdict.UNREADABLE: "It is signed, but is no record. Ask its signer what wrote it.",
    Verdict.UNKNOWN_TYPE: "A later version wrote it, and it is left out here. Upgrade Git+.",
    Verdict.UNKNOWN_SIGNER: "The trust log has never heard of {signer}. If the key is a teammate's, have them run "
    "`git+ sync` with it; if not, `git+ redact` the record.",
    Verdict.NOT_ADMITTED: "To admit the key with its earlier records, an admin runs:",
    Verdict.REVOKED: "{signer} was revoked, and its revocation does not accept this. Review it, then `git+ redact` it.",
    Verdict.WRONG_REPOSITORY: "It was signed for another repository. Move {ref} back there.",
    Verdict.WRONG_SESSION: "It was signed for another session. Move it off {ref}.",
    Verdict.DROPPED: f"The record that came before this one is gone. {_RESTORE}",
    Verdict.REPEATED: f"It is a copy of an earlier record, and counts once. {_RESTORE}",
    Verdict.REORDERED: f"It stands elsewhere than it was signed to. {_RESTORE}",
    Verdict.NOT_CLOSED: "Its writer is still recording, or was cut short. Look again when the agent has ended.",
    Verdict.REDACTED: "A tombstone removed it on purpose. Nothing needs doing.",
    Verdict.TOO_LONG: "{ref} is longer than readers take in. Raise gitplus.maxTraceRecords or gitplus.maxRecords.",
    Verdict.REWOUND: "{ref} once held this record. Run `git+ sync`, or `git update-ref {ref} {oid}`. If you moved it "
    "on purpose, run `git+ verify --forget`.",
    Verdict.MISSING_LANE: "A checkpoint says that {ref} holds this record. Run `git+ sync` in the clone that wrote it, "
    "then here.",
    Verdict.MISSING_SESSION: "{ref} is gone. Run `git+ sync` in a clone that has it, then here. If it was never shared "
    "and you deleted it, run `git+ verify --forget`.",
}


def admission(key: str) -> str:
    """The one command that admits a key."""
    return f"git+ hub grant {key[:23]} --earlier"


def next_step(problem: Problem) -> str:
    """A sentence or two, with commands in backticks."""
    return _ADVICE[problem.kind].format(ref=problem.ref, signer=problem.signer, oid=ids.bare(problem.record))
