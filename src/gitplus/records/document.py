"""How payloads are declared and turned into the bytes that are signed."""

from typing import Annotated, Any

import msgspec

from gitplus.records.ids import QUALIFIED

MAX_COUNT = 2**53 - 1
"""The largest integer that every JSON reader keeps exact."""
MAX_PAYLOAD_BYTES = 512 * 1024

Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_COUNT)]
QualifiedId = Annotated[str, msgspec.Meta(pattern=rf"^({QUALIFIED})$(?!\n)")]  # `$` alone allows a last newline.
Content = dict[str, QualifiedId]
"""A fact's `content` field: the erasable blobs and trees that it names, by role."""


class Document(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    """A JSON object with camel-case keys, from which unknown values are left out."""


class Fact(Document, tag_field="type"):
    """What one record says, without its envelope. The tag is the record's type."""


def nullable() -> Any:
    """Declares a field that is written even when it is null."""
    return msgspec.field(default_factory=lambda: None)


def known(**fields: object) -> dict[str, Any]:
    """A JSON object of the fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


def type_of(fact: Fact) -> str:
    """The record type, such as `invocation-telemetry`."""
    return str(fact.__struct_config__.tag)


def encode(document: object) -> bytes:
    """UTF-8 JSON with two-space indents and a final newline."""
    return msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n"
