"""The size limit of a request, and its compression."""

import gzip
import io
import zlib
from typing import IO, Any

from isal import igzip, igzip_lib

from gitplus.errors import BadInput, TooLarge
from gitplus.otlp.request import MAX_BODY_BYTES

GZIP_ERRORS: tuple[Any, ...] = (gzip.BadGzipFile, EOFError, zlib.error, igzip_lib.IsalError)


def gunzip(body: bytes) -> bytes:
    """Decompress a request, stopping at the size limit."""
    try:
        return read_bounded(igzip.GzipFile(fileobj=io.BytesIO(body)))  # type: ignore[no-untyped-call]
    except GZIP_ERRORS:
        raise broken_gzip() from None


def read_bounded(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    """The rest of `stream`, which must fit in one request."""
    return within_limit(stream.read(MAX_BODY_BYTES + 1))


def within_limit(body: bytes) -> bytes:
    """`body`, if it is no larger than a request may be."""
    if len(body) > MAX_BODY_BYTES:
        raise too_large()
    return body


def too_large() -> TooLarge:
    """The refusal of an oversized request."""
    return TooLarge(f"The request is over {MAX_BODY_BYTES >> 20} MiB", "Lower the exporter's batch size.")


def broken_gzip() -> BadInput:
    """The refusal of damaged compression."""
    return BadInput("The gzip data is cut off or damaged", "Send it again whole.")
