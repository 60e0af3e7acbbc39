"""What a sender may ask of the receiver. The size of a request is in `request`."""

from gitplus.otlp.request import MAX_BODY_BYTES

SILENCE_SECONDS = 30.0
"""For a request's headers, and between two pieces of its body."""
SLOWEST_BYTES_A_SECOND = 8 * 2**10
"""A body may fall `SILENCE_SECONDS` behind this pace."""
HEADER_BYTES = 64 * 2**10
CONNECTIONS = 4096
WAITING_BYTES = 2 * MAX_BODY_BYTES
PARTS = 3_000_000
"""Spans, log records, events and attributes in one request. Each takes far more memory than its bytes."""
