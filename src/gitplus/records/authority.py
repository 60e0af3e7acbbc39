"""The genesis, and the facts on the trust log, the checkpoint log and the policy ref."""

import hashlib
from base64 import b64encode

from gitplus.records.document import Count, Document, Fact, QualifiedId, nullable


class Genesis(Document):
    """`automatic` marks one that first use made, with nobody deciding on it."""

    version: int
    object_format: str
    uuid: str
    root_keys: list[str]
    threshold: Count
    automatic: bool | None = None


class Grant(Fact, tag="trust.grant", kw_only=True):
    """`earlier` says whether the grant also admits what the key signed before it."""

    subject: str
    public_key: str | None = None
    capabilities: list[str]
    expires_at: str | None = nullable()
    earlier: bool | None = None


class Revoke(Fact, tag="trust.revoke", kw_only=True):
    """Of the key's records, those stand that `accepts` names or descends from, and the `tombstones` named."""

    subject: str
    reason: str
    compromised_at: str | None = nullable()
    accepts: list[QualifiedId] | None = None
    tombstones: list[QualifiedId] | None = None


class RootChange(Fact, tag="trust.root-change"):
    root_keys: list[str]
    threshold: Count


class Request(Fact, tag="trust.request"):
    """A key introduces itself, which gives it no right. `genesis` is the text of the one that it began under."""

    public_key: str
    genesis: str | None = None


class Frontier(Fact, tag="trust.checkpoint"):
    """The reference's checkpoint of the trust log. It changes nothing."""

    frontier: list[str]


class Checkpoint(Fact, tag="sync.checkpoint"):
    """The heads, by ref, that one sync put on a remote."""

    heads: dict[str, QualifiedId]


class Policy(Fact, tag="policy.set", kw_only=True):
    """The reference's `policy.json`, signed. Git+ enforces `require_provenance`, and carries the rest along."""

    protected: list[str]
    required_approvals: Count
    required_checks: list[str]
    require_resolved_threads: bool
    require_pull_request: bool
    require_provenance: bool = False


TrustFact = Grant | Revoke | RootChange | Request | Frontier | Checkpoint | Policy


def fingerprint(data: bytes) -> str:
    """OpenSSH's `SHA256:` form. Of a public key it names a signer; of `genesis.json`, the repository."""
    return "SHA256:" + b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
