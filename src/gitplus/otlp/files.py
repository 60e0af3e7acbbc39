"""Reads saved OTLP: one protobuf request, one JSON request, or JSON Lines, each possibly gzipped."""

import gzip
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import msgspec

from gitplus.errors import BadInput
from gitplus.otlp import bodies, decode
from gitplus.otlp.json_lines import json_documents
from gitplus.otlp.request import SIGNALS, Request, Signal

PROTOBUF_SUFFIXES = frozenset({".pb", ".binpb", ".bin", ".proto", ".protobuf"})


def read_requests(name: str, signal: Signal | None = None) -> Iterator[tuple[str, Request]]:
    """Each request in a file, or in standard input for `-`, with where it stands. Raises BadInput."""
    suffixes = [suffix.lower() for suffix in Path(name).suffixes]
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as file:
            stream = gzip.GzipFile(fileobj=file) if suffixes[-1:] == [".gz"] else file
            if PROTOBUF_SUFFIXES.intersection(suffixes[-2:]):
                body = bodies.read_bounded(stream)
                yield name, Request(signal or _protobuf_signal(name, body), "protobuf", body)
            else:
                for line, body in json_documents(stream):
                    yield from ((f"{name}:{line}", Request("traces", "json", part)) for part in _elements(body))
    except bodies.GZIP_ERRORS:
        raise bodies.broken_gzip() from None
    except OSError as error:
        raise BadInput(error.strerror or "The file cannot be read", "Check its name and permissions.") from None


def _elements(body: bytes) -> list[bytes]:
    """The requests in an array of them, as `jq --slurp` writes one. Anything else is left for the decoder to judge."""
    try:
        return list(map(bytes, msgspec.json.decode(body, type=list[msgspec.Raw])))
    except (msgspec.DecodeError, RecursionError):
        return [body]


def _protobuf_signal(name: str, body: bytes) -> Signal:
    """Protobuf does not say which message it is, but only spans carry valid ids where a span does."""
    named = [signal for signal in SIGNALS if signal.removesuffix("s") in Path(name).name.lower()]
    if len(named) == 1:
        return named[0]
    if any(group.items for group in decode.decode(Request("traces", "protobuf", body)).groups):
        return "traces"
    raise BadInput("It holds no spans, and its name does not say what it holds", "Pass --signal logs or metrics.")
