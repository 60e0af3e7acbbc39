"""Counts the terms of blobs for the word index."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, groupby
from typing import NamedTuple
from zlib import crc32

from gitplus.context.selector.words import count_terms
from gitplus.git.objects import id_lines
from gitplus.git.reader import MAX_OBJECT_BYTES, Objects
from gitplus.git.repository import Repository
from gitplus.parallel import spread

MAX_FILE_BYTES = MAX_OBJECT_BYTES
ROUNDED_COUNTS = tuple(1 << level for level in range(8))
_BYTES_AT_ONCE = 2**21
_BLOBS_AT_ONCE = 200  # Their ids fit in a pipe.
_BLOBS_A_PROCESS = 1000


class Row(NamedTuple):
    """A blob as the index takes it. `length` is in terms."""

    oid: str
    length: int
    tokens: str


def rows(repository: Repository, oids: Sequence[str]) -> Iterator[Row]:
    """Those of the blobs that are present."""
    return filter(None, spread(_rows_here, repository, oids, _BLOBS_A_PROCESS))


def counted(repository: Repository, oids: Collection[str]) -> Iterator[tuple[str, Counter[str] | None]]:
    """The terms of each blob, or None if it is not present. One that is binary or too large has none."""
    found = sizes(repository, oids)
    small = {oid for oid, size in found.items() if size <= MAX_FILE_BYTES}
    weights = (max(found[oid] if oid in small else 0, _BYTES_AT_ONCE // _BLOBS_AT_ONCE) for oid in oids)
    with Objects(repository) as objects:
        for _, group in groupby(zip(oids, accumulate(weights), strict=True), lambda one: one[1] // _BYTES_AT_ONCE):
            batch = [oid for oid, _ in group]
            objects.read_ahead(small.intersection(batch))
            for oid in batch:
                data = objects.get(oid, b"blob") if oid in small else b"" if oid in found else None
                yield oid, None if data is None else Counter() if b"\0" in data else count_terms(data)


def sizes(repository: Repository, oids: Collection[str]) -> dict[str, int]:
    """The sizes of those objects that are present."""
    if not oids:
        return {}
    answer = repository.git("cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)", stdin=id_lines(oids))
    return {oid: int(size) for oid, size in map(str.split, answer.decode().splitlines()) if size != "missing"}


def tokens(counts: Mapping[str, int]) -> str:
    """Each term's checksum and the level of its count, so that the index needs no positions."""
    checksums = map(crc32, map(str.encode, counts))
    return " ".join(map("0x%x%d".__mod__, zip(checksums, map(level, counts.values()), strict=True)))


@lru_cache(maxsize=1024)
def level(count: int) -> int:
    """The place in `ROUNDED_COUNTS` of a count that is rounded down."""
    return min(count.bit_length(), len(ROUNDED_COUNTS)) - 1


def _rows_here(repository: Repository, oids: Collection[str]) -> Iterator[Row | None]:
    for oid, counts in counted(repository, oids):
        yield None if counts is None else Row(oid, counts.total(), tokens(counts))
