"""What a reader can find out about a record, and what to do about it."""

from enum import StrEnum

from gitplus.records.document import Document


class Verdict(StrEnum):
    """The last three are about a ref, and name the head that it should hold."""

    VERIFIED = "verified"
    ALTERED = "altered"
    MISSING_OBJECTS = "missing-objects"
    UNREADABLE = "unreadable"
    UNKNOWN_TYPE = "unknown-type"
    UNKNOWN_SIGNER = "unknown-signer"
    NOT_ADMITTED = "signer-not-admitted"
    REVOKED = "revoked"
    WRONG_REPOSITORY = "wrong-repository"
    WRONG_SESSION = "wrong-session"
    DROPPED = "dropped"
    REPEATED = "repeated"
    REORDERED = "reordered"
    NOT_CLOSED = "not-closed"
    REDACTED = "redacted"
    TOO_LONG = "too-long"
    REWOUND = "rewound"
    MISSING_LANE = "missing-lane"
    MISSING_SESSION = "missing-session"

    @property
    def counts(self) -> bool:
        """Whether what the record says can be relied on."""
        return self is Verdict.VERIFIED

    @property
    def is_damage(self) -> bool:
        """Whether it fails `verify`. The others come about in ordinary use."""
        return self not in _ORDINARY


_ORDINARY = frozenset(
    {Verdict.VERIFIED, Verdict.UNKNOWN_TYPE, Verdict.NOT_ADMITTED, Verdict.NOT_CLOSED, Verdict.REDACTED}
)


class Problem(Document):
    """A verdict other than `verified`. `record` is a qualified id."""

    record: str
    kind: Verdict
    signer: str | None = None
    ref: str | None = None
