"""ContextRender: the segments that were handed to a model, framed so that one digest commits to all of them."""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from gitplus.errors import BadInput, TooLarge

RENDER_FORMAT = "git+context-render/v1"
PLAIN_TEXT = "text/plain; charset=utf-8"
MAX_RENDER_BYTES = 64 * 2**20
MAX_SEGMENTS = 1024
MAX_BODY_BYTES = 16 * 2**20

_MAGIC = b"git+ContextRender\0v1\0"
_WIDTHS = (4, 4, 8)
_PLACEMENT = re.compile(r"system|developer|user|tool|other|[^\s/]+/[^\s/]+").fullmatch


class Segment(NamedTuple):
    """`placement` is system, developer, user, tool, other or `vendor/name`."""

    placement: str
    media_type: str
    body: bytes


def encode_render(segments: Sequence[Segment]) -> bytes:
    """The framed bytes. Raises BadInput for a segment that the format does not allow."""
    _check(segments)
    parts = [_MAGIC, len(segments).to_bytes(4)]
    for placement, media_type, body in segments:
        for field, width in zip((placement.encode(), media_type.encode(), body), _WIDTHS, strict=True):
            parts += [len(field).to_bytes(width), field]
    if sum(map(len, parts)) > MAX_RENDER_BYTES:
        raise TooLarge("A render holds at most 64 MiB", "Leave some segments out.")
    return b"".join(parts)


def decode_render(data: bytes) -> list[Segment]:
    """Raises BadInput for anything but one whole render."""
    invalid = BadInput(f"The bytes are not a {RENDER_FORMAT} render")
    at = len(_MAGIC) + 4
    count = int.from_bytes(data[len(_MAGIC) : at])
    if not data.startswith(_MAGIC) or count > MAX_SEGMENTS or len(data) > MAX_RENDER_BYTES:
        raise invalid
    fields = []
    for width in _WIDTHS * count:
        start = at + width
        at = start + int.from_bytes(data[at:start])
        fields.append(data[start:at])
    if at != len(data):
        raise invalid
    try:
        segments = [Segment(fields[n].decode(), fields[n + 1].decode(), fields[n + 2]) for n in range(0, 3 * count, 3)]
    except UnicodeDecodeError:
        raise invalid from None
    _check(segments)
    return segments


def render_digest(render: bytes) -> str:
    """What an exposure commits to."""
    return f"sha256:{hashlib.sha256(render).hexdigest()}"


def checked_digest(digest: str) -> str:
    """`digest`, if it has the form of a render's."""
    if not re.fullmatch(r"sha256:[0-9a-f]{64}", digest):
        raise BadInput("That is no render digest", "Give `sha256:` and 64 lower-case hex digits.")
    return digest


def _check(segments: Sequence[Segment]) -> None:
    if len(segments) > MAX_SEGMENTS:
        raise TooLarge(f"A render holds at most {MAX_SEGMENTS:,} segments", "Join some, or leave some out.")
    for placement, media_type, body in segments:
        if len(placement.encode()) > 128 or not _PLACEMENT(placement):
            raise BadInput(
                f"{placement[:40]!r} is no placement", "Use system, developer, user, tool, other or vendor/name."
            )
        if not 1 <= len(media_type.encode()) <= 256:
            raise BadInput("A segment's media type must have 1 to 256 bytes", f"For text, use {PLAIN_TEXT!r}.")
        if len(body) > MAX_BODY_BYTES:
            raise TooLarge("A render's segment holds at most 16 MiB", "Split it.")
