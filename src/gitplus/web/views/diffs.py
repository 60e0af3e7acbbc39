"""The difference between two versions of a file, wherever this machine holds them."""

import difflib
from itertools import islice
from typing import Annotated, Literal

import msgspec

from gitplus.context.evidence import sources
from gitplus.context.trees import Absent, Mismatch, Trees
from gitplus.records.document import Document
from gitplus.web.desk import Desk
from gitplus.web.endpoints import endpoint

Blob = Annotated[str, msgspec.Meta(pattern=r"^(sha1:|sha256:)?([0-9a-f]{40}|[0-9a-f]{64})$(?!\n)")]
_MAX_BYTES = 512 * 1024
_MAX_LINES = 1500


class Diff(Document):
    """`lines` are those of a unified diff, without its file names. `cut` says that there are more."""

    state: Literal["text", "binary", "too-large", "not-here"]
    lines: list[str]
    cut: bool = False


@endpoint("/api/diff")
def diff(desk: Desk, before: Blob | None = None, after: Blob | None = None) -> Diff:
    """Compares two blobs. Leave one out for a file that was created or deleted."""
    with Trees(*sources(desk.store)) as trees:
        return compare(trees, before, after)


def compare(trees: Trees, before: str | None, after: str | None) -> Diff:
    try:
        versions = [trees.read(blob, b"blob") if blob else b"" for blob in (before, after)]
    except (Absent, Mismatch):
        return Diff("not-here", [])
    if any(b"\0" in data for data in versions):
        return Diff("binary", [])
    if max(map(len, versions)) > _MAX_BYTES:
        return Diff("too-large", [])
    old, new = ([line.decode(errors="replace") for line in data.splitlines()] for data in versions)
    lines = list(islice(difflib.unified_diff(old, new, lineterm=""), 2, _MAX_LINES + 3))
    return Diff("text", lines[:_MAX_LINES], len(lines) > _MAX_LINES)
