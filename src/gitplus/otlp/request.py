"""One OTLP export request, as it came off the wire."""

from dataclasses import dataclass
from typing import Literal

Signal = Literal["traces", "logs", "metrics"]
Encoding = Literal["protobuf", "json"]

SIGNALS: tuple[Signal, ...] = ("traces", "logs", "metrics")
CONTENT_TYPES: dict[Encoding, str] = {"protobuf": "application/x-protobuf", "json": "application/json"}
MAX_BODY_BYTES = 64 * 2**20


@dataclass(frozen=True, slots=True)
class Request:
    """An uncompressed `Export…ServiceRequest`, and the session that its sender asked for."""

    signal: Signal
    encoding: Encoding
    body: bytes
    session: str | None = None
    over_grpc: bool = False


@dataclass(frozen=True, slots=True)
class Receipt:
    """The answer to a request that was recorded: how many of its items were not, and why."""

    rejected: int = 0
    reason: str = ""
