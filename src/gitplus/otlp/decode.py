"""From the bytes of a request to its signals."""

from gitplus.errors import TooLarge
from gitplus.otlp import from_json, from_protobuf, limits
from gitplus.otlp.request import Encoding, Request
from gitplus.otlp.signals import Export

# In protobuf, field 2 is each item and each attribute's value. The pairs are empty resources, attributes and events.
_PART_MARKS: dict[Encoding, tuple[bytes, ...]] = {
    "json": (b"{",),
    "protobuf": (b"\x12", b"\n\0", b"2\0", b"J\0", b"Z\0", b"j\0"),
}


def decode(request: Request) -> Export:
    """Raises BadInput if the request as a whole is unreadable."""
    body = request.body
    if len(body) > limits.PARTS and sum(map(body.count, _PART_MARKS[request.encoding])) > limits.PARTS:
        raise TooLarge(f"The request has over {limits.PARTS:,} parts", "Lower the exporter's batch size.")
    if request.encoding == "json":
        return from_json.decode(body)
    return from_protobuf.decode(request.signal, body)
