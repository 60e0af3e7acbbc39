"""From the bytes of a request to its signals."""

from gitplus.otlp import from_json, from_protobuf
from gitplus.otlp.request import Request
from gitplus.otlp.signals import Export


def decode(request: Request) -> Export:
    """Raises BadInput if the request as a whole is unreadable."""
    if request.encoding == "json":
        return from_json.decode(request.body)
    return from_protobuf.decode(request.signal, request.body)
