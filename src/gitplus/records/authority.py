"""The genesis, and the facts on the trust log."""

import hashlib
from base64 import b64encode

from gitplus.records.document import Count, Document, Fact, nullable


class Genesis(Document):
    """`automatic` marks one that first use made, with nobody deciding on it."""

    version: int
    object_format: str
    uuid: str
    root_keys: list[str]
    threshold: Count
    automatic: bool | None = None


class Grant(Fact, tag="trust.grant", kw_only=True):
    subject: str
    public_key: str | None = None
    capabilities: list[str]
    expires_at: str | None = nullable()


class Revoke(Fact, tag="trust.revoke", kw_only=True):
    subject: str
    reason: str
    compromised_at: str | None = nullable()


class RootChange(Fact, tag="trust.root-change"):
    root_keys: list[str]
    threshold: Count


class Checkpoint(Fact, tag="trust.checkpoint"):
    frontier: list[str]


TrustFact = Grant | Revoke | RootChange | Checkpoint


def fingerprint(data: bytes) -> str:
    """OpenSSH's `SHA256:` form. Of a public key it names a signer; of `genesis.json`, the repository."""
    return "SHA256:" + b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
