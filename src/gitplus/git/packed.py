"""Looks refs up in `packed-refs`. Git keeps the file sorted, so the cost is that of the answer."""

import mmap
import os
import re
import time
from bisect import bisect_left
from contextlib import suppress
from pathlib import Path

CLOCK_STEP = 2 * 10**9
"""The nanoseconds within which a file system may give two changes one time."""
_LINE = re.compile(r"^([0-9a-f]+) (.+)$", re.MULTILINE)


def starting_with(git_dir: Path, prefix: str) -> dict[str, str]:
    """The packed refs whose names start with `prefix`, each with its hex id."""
    with (
        suppress(FileNotFoundError, ValueError),  # An empty file cannot be mapped.
        open(f"{git_dir}/packed-refs", "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        start, end = 0, len(data)
        if b" sorted " in data.readline():
            start, end = (_first_line_from(data, os.fsencode(prefix) + last) for last in (b"", b"\xff"))
        return {ref: oid for oid, ref in _LINE.findall(os.fsdecode(data[start:end])) if ref.startswith(prefix)}
    return {}


def stamp(git_dir: Path) -> str:
    """Differs for each state of the file. Empty while it is so new that the next could have the same time."""
    try:
        status = os.stat(f"{git_dir}/packed-refs")
    except FileNotFoundError:
        return "none"
    settled = abs(time.time_ns() - status.st_mtime_ns) > CLOCK_STEP
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}" if settled else ""


def _first_line_from(data: mmap.mmap, name: bytes) -> int:
    """The offset that parts the refs before `name` from the rest. Only a ref's line has a space in it."""

    def next_name(offset: int) -> bytes:
        space = data.find(b" ", offset)
        return data[space + 1 : data.find(b"\n", space)] if space >= 0 else b"\xff"

    header = data.find(b"\n", 0)
    return data.find(b"\n", bisect_left(range(len(data)), name, header, key=next_name)) + 1 or len(data)
