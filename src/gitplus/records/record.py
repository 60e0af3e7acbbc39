"""A record as it was found in Git: parsed and with its signatures checked, but not yet judged."""

from typing import Literal

import msgspec

from gitplus.records.document import Fact
from gitplus.records.payload import Envelope


class Record(msgspec.Struct, gc=False):
    """One commit of a record ref.

    `form` is `record` when the payload and its signatures were there, `join` for a commit with an empty tree,
    `missing` when an object could not be read, and `foreign` for a commit that is no record at all.
    `signers` are the fingerprints of the keys whose signatures are good.
    """

    oid: str
    parents: tuple[str, ...]
    form: Literal["record", "join", "missing", "foreign"]
    payload: bytes = b""
    signatures: bytes = b""
    signers: tuple[str, ...] = ()
    envelope: Envelope | None = None
    fact: Fact | None = None
