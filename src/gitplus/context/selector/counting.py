"""Counts the terms of blobs for the word index: here, or in several processes that run this module."""

import os
import pickle
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import lru_cache
from itertools import accumulate, chain, groupby, zip_longest
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, NamedTuple
from zlib import crc32

from gitplus.context.selector.words import count_terms
from gitplus.git.objects import id_lines
from gitplus.git.reader import MAX_OBJECT_BYTES, Objects
from gitplus.git.repository import Repository

MAX_FILE_BYTES = MAX_OBJECT_BYTES
ROUNDED_COUNTS = tuple(1 << level for level in range(8))
_BYTES_AT_ONCE = 2**21
_BLOBS_AT_ONCE = 200  # Their ids fit in a pipe.
_BLOBS_A_PROCESS = 1000
_MAX_PROCESSES = 4  # More would only wait for SQLite.


class Row(NamedTuple):
    """A blob as the index takes it. `length` is in terms."""

    oid: str
    length: int
    tokens: str


def rows(repository: Repository, oids: Sequence[str]) -> Iterator[Row]:
    """Those of the blobs that are present. Whatever the other processes did not count is counted here."""
    left = set(oids)
    if (processes := min(len(oids) // _BLOBS_A_PROCESS, os.cpu_count() or 1, _MAX_PROCESSES)) > 1:
        with suppress(OSError), ExitStack() as stack:
            share = -(-len(oids) // processes)
            outputs = [_start(stack, repository, oids[first : first + share]) for first in range(0, len(oids), share)]
            for line in chain.from_iterable(zip_longest(*outputs, fillvalue=b"")):
                if line.endswith(b"\n"):
                    oid, length, text = line.decode().split(" ", 2)
                    left.remove(oid)
                    yield Row(oid, int(length), text)
    yield from _rows_here(repository, [oid for oid in oids if oid in left])


def counted(repository: Repository, oids: Collection[str]) -> Iterator[tuple[str, Counter[str]]]:
    """The terms of each blob that is present. One that is binary or too large has none."""
    found = sizes(repository, oids)
    yield from ((oid, Counter()) for oid, size in found.items() if size > MAX_FILE_BYTES)
    small = {oid: max(size, _BYTES_AT_ONCE // _BLOBS_AT_ONCE) for oid, size in found.items() if size <= MAX_FILE_BYTES}
    totals = dict(zip(small, accumulate(small.values()), strict=True))
    with Objects(repository) as objects:
        for batch in (list(group) for _, group in groupby(small, lambda oid: totals[oid] // _BYTES_AT_ONCE)):
            objects.read_ahead(batch)
            for oid in batch:
                if (data := objects.get(oid, b"blob")) is not None:
                    yield oid, Counter() if b"\0" in data else count_terms(data)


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


def _rows_here(repository: Repository, oids: Collection[str]) -> Iterator[Row]:
    return (Row(oid, counts.total(), tokens(counts)) for oid, counts in counted(repository, oids))


def _start(stack: ExitStack, repository: Repository, oids: Sequence[str]) -> IO[bytes]:
    """Not through `multiprocessing`, which would fork a caller's threads or run its main script again."""
    command = [sys.executable, "-P", "-m", __name__]
    process = stack.enter_context(Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, pipesize=2**20))
    assert process.stdin
    assert process.stdout
    with process.stdin:
        pickle.dump((repository, oids), process.stdin)
    return process.stdout


if __name__ == "__main__":
    for row in _rows_here(*pickle.load(sys.stdin.buffer)):
        print(*row)
