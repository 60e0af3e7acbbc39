"""The tombstone look-up skips packed refs that it knows, and misses nothing by it."""

import os

from gitplus.ledger.removals import removed
from tests.trust.test_erasing import keep_bytes


def pack(person, age):
    person.git("pack-refs", "--all")
    os.utime(person.repo / ".git/packed-refs", (age, age))


def test_a_tombstone_is_found_before_and_after_its_ref_is_packed(ann):
    (first, one), (second, two) = (keep_bytes(ann, name.encode(), name) for name in "ab")
    pack(ann, 1)
    assert removed(ann.store).redacted == set()
    far = ann.store.state / "redaction-packed.json"
    assert "session/a" in far.read_text()
    far.unlink()
    assert (removed(ann.store).redacted, far.exists()) == (set(), False)

    ann.redact(first)
    assert removed(ann.store).redacted == {one}
    near = ann.store.state / "redaction.json"
    before = near.read_bytes()
    ann.redact(second)
    pack(ann, 2)
    near.write_bytes(before)
    assert [removed(ann.store).redacted for _ in range(2)] == [{one, two}] * 2
