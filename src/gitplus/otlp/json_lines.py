"""Splits a file that is either one JSON document or JSON Lines."""

import codecs
import gzip
from collections.abc import Iterator
from typing import IO

import msgspec

from gitplus.errors import BadInput
from gitplus.otlp import bodies
from gitplus.otlp.request import MAX_BODY_BYTES


def json_documents(stream: IO[bytes] | gzip.GzipFile) -> Iterator[tuple[int, bytes]]:
    """The documents of a JSON or JSON Lines file, each with its line number."""
    read = iter(lambda: bodies.within_limit(stream.readline(MAX_BODY_BYTES + 1)), b"")
    lines = ((number, line.removeprefix(codecs.BOM_UTF8)) for number, line in enumerate(read, 1))
    filled = ((number, line) for number, line in lines if line.strip())
    first = next(filled, None)
    if first is None:
        raise BadInput("The file is empty", "Give it JSON, or JSON Lines.")
    if _is_whole(first[1]):
        yield first
        yield from filled
        return
    # An indented document, or JSON Lines that begin with a torn line.
    second = next(filled, None)
    if second and second[1].startswith(b"{") and _is_whole(second[1]):
        yield from (first, second)
        yield from filled
    else:
        yield first[0], bodies.within_limit(first[1] + (second[1] if second else b"") + bodies.read_bounded(stream))


def _is_whole(line: bytes) -> bool:
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True
