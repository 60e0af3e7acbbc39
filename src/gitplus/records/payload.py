"""A record's signed payload: an envelope that binds it to its place, then one fact, in one JSON object."""

from collections.abc import Sequence

import msgspec

from gitplus.errors import TooLarge
from gitplus.records import ids
from gitplus.records.authority import TrustFact
from gitplus.records.document import MAX_PAYLOAD_BYTES, Content, Document, Fact, QualifiedId, encode, type_of
from gitplus.records.session import OutcomeEvaluated, SessionFact, SessionSummary
from gitplus.records.task import TaskFact
from gitplus.records.trace import TraceFact

VERSION = 1
_IDS_PER_SERIES = 0x10000


class Join(Fact, tag="join"):
    """Merges diverged heads. It says nothing but its parents."""


class Redacted(Fact, tag="event.redacted", kw_only=True):
    """A tombstone for the record whose id is `target`."""

    target: str
    target_commit: str
    reason: str


class AllRedacted(Fact, tag="session.redacted"):
    """A tombstone for every record on its ref that does not descend from it."""

    reason: str


class Expired(Fact, tag="content.expired"):
    """A tombstone for the content of the `targets`. Their facts stay."""

    targets: list[QualifiedId]


Tombstone = Redacted | AllRedacted | Expired
AnyFact = TraceFact | SessionFact | SessionSummary | OutcomeEvaluated | TaskFact | TrustFact | Join | Tombstone


class Envelope(Document):
    """What can be read of a record of any type.

    `parents` is None in records whose order is not attested. `writer` is None if no closing record is owed.
    `content` is the fact's own field, read here so that types from later versions can be erased too.
    """

    version: int
    type: str
    repo: str
    id: str
    issued_at: str
    session: str | None = None
    task: str | None = None
    trust_head: str | None = None
    writer: str | None = None
    parents: list[str] | None = None
    content: Content | None = None


_envelope = msgspec.json.Decoder(Envelope).decode
_fact = msgspec.json.Decoder(AnyFact).decode


def decode(payload: bytes) -> tuple[Envelope | None, Fact | None]:
    """As much of a payload as this version can read."""
    envelope = None
    try:
        envelope = _envelope(payload)
        return envelope, _fact(payload) if envelope.version == VERSION else None
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return envelope, None


class Stamper:
    """Wraps the facts of one append. What their envelopes share is encoded once."""

    def __init__(self, binding: dict[str, str | None]) -> None:
        self.issued = ids.now_ms()
        self._shared = encode({**binding, "issuedAt": ids.timestamp(self.issued)})[1:-3]
        self._openings: dict[type[Fact], tuple[bytes, bytes, int]] = {}
        self._series = b""
        self._count = 0

    def stamp(self, fact: Fact, parents: Sequence[str]) -> tuple[bytes, bytes]:
        """The payload that puts `fact` after the commits `parents`, and the subject for its commit."""
        kind, opening, tag_end = self._openings.get(type(fact)) or self._open(fact)
        if self._count % _IDS_PER_SERIES == 0:
            self._series = ids.id_series(self.issued).encode()
        record_id = b"%b%04x" % (self._series, self._count % _IDS_PER_SERIES)
        self._count += 1
        named = '\n    "' + '",\n    "'.join(map(ids.qualify, parents)) + '"\n  ' if parents else ""
        payload = b'%b%b",\n  "parents": [%b]%b' % (opening, record_id, named.encode(), encode(fact)[tag_end:])
        if len(payload) > MAX_PAYLOAD_BYTES:
            raise TooLarge(f"A {kind.decode()} record would be over {MAX_PAYLOAD_BYTES // 1024} KiB", "Split it.")
        return payload, kind + b" " + record_id

    def _open(self, fact: Fact) -> tuple[bytes, bytes, int]:
        kind = type_of(fact).encode()
        opening = b'{\n  "version": %d,\n  "type": "%b",%b,\n  "id": "' % (VERSION, kind, self._shared)
        self._openings[type(fact)] = found = (kind, opening, len(b'{\n  "type": "%b"' % kind))
        return found
