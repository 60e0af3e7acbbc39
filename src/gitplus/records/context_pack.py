"""The Context Pack: which parts of which Repository View were put before a model. Its identity is its blob id."""

import codecs
import re
from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec

from gitplus.errors import BadInput, TooLarge
from gitplus.records.document import Count, Document, QualifiedId, encode, nullable

MAX_PACK_BYTES = 2**20
MAX_ITEMS = 4096
INSTRUCTION = "instruction"
OWN_WORDS = "model-output"
"""The `reason` of an item that is in a request only because the model wrote it, as in the arguments of an edit."""

Path = Annotated[str, msgspec.Meta(min_length=1)]
_UNSAFE = re.compile(rb'[^ -~]|["\\]')


class View(Document, kw_only=True):
    """`tree` holds the files as they were. `base` is the commit that was checked out, unless there was none yet."""

    base: QualifiedId | None = nullable()
    tree: QualifiedId


class Selector(Document):
    version: str
    name: str


class Authority(Document):
    """Where an instruction comes from: a path in the tree `root`."""

    path: str
    source: str
    root: str


class Item(Document):
    """A file, a half-open `range` of its bytes, or a submodule. `path` is spelled by `spell_path`.

    `tree` is an earlier tree, for a version that the view no longer holds. `stale` marks knowledge that is out of date.
    `lines` has the numbers of a range's first and last lines.
    """

    kind: Literal["blob", "gitlink"]
    path: Path
    blob: QualifiedId | None = None
    commit: QualifiedId | None = None
    range: tuple[Count, Count] | None = None
    role: str | None = None
    reason: str | None = None
    symbol: str | None = None
    authority: Authority | None = None
    tree: QualifiedId | None = None
    stale: bool | None = None
    lines: tuple[Count, Count] | None = None

    def __post_init__(self) -> None:
        if self.kind == "blob" and (self.commit or not self.blob):
            raise ValueError("a blob item needs `blob`, and takes no `commit`")
        if self.kind == "gitlink" and (self.blob or self.range or self.authority or not self.commit):
            raise ValueError("a gitlink item needs `commit`, and takes no `blob`, `range` or `authority`")
        if self.range and not 0 <= self.range[0] < self.range[1]:
            raise ValueError("a range must end after it starts")

    @property
    def oid(self) -> str:
        """The qualified id of the blob, or of the submodule's commit."""
        return self.blob or self.commit or ""


class Omission(Document, kw_only=True):
    """One path, or a `count` of them, that was left out."""

    path: str | None = None
    reason: str
    count: Count | None = None


class ContextPack(Document, kw_only=True):
    version: Literal[1]
    view: View
    selector: Selector | None = None
    items: Annotated[list[Item], msgspec.Meta(max_length=MAX_ITEMS)]
    omissions: list[Omission] | None = None


class _Outline(ContextPack, kw_only=True):
    items: Annotated[list[msgspec.Raw], msgspec.Meta(max_length=MAX_ITEMS)]  # type: ignore[assignment]


def make_pack(
    view: View, items: Iterable[Item], omissions: Iterable[Omission], selector: Selector | None
) -> ContextPack:
    """A pack of the current version."""
    return ContextPack(version=1, view=view, selector=selector, items=list(items), omissions=list(omissions) or None)


def encode_pack(pack: ContextPack) -> bytes:
    """The bytes whose blob id names the pack."""
    data = encode(pack)
    if len(pack.items) > MAX_ITEMS or len(data) > MAX_PACK_BYTES:
        raise TooLarge(f"A Context Pack holds at most {MAX_ITEMS:,} items and 1 MiB", "Give it fewer items.")
    return data


def decode_pack(data: bytes, known: dict[bytes, Item] | None = None) -> ContextPack:
    """Raises BadInput for anything but a valid pack. Packs that are read with one `known` share their equal items."""
    if len(data) > MAX_PACK_BYTES:
        raise TooLarge("The Context Pack is over 1 MiB")
    try:
        if known is None:
            return msgspec.json.decode(data, type=ContextPack)
        outline = msgspec.json.decode(data, type=_Outline)
        texts = list(map(bytes, outline.items))
        known.update((text, msgspec.json.decode(text, type=Item)) for text in set(texts).difference(known))
        return make_pack(outline.view, map(known.__getitem__, texts), outline.omissions or (), outline.selector)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"The Context Pack is invalid: {error}") from None


def spell_path(path: bytes) -> str:
    """A path as JSON can hold it. One that is not UTF-8, or starts with a quote, is quoted with octal escapes."""
    text = path.decode(errors="replace")
    if text.encode() == path and not text.startswith('"'):
        return text
    return '"' + _UNSAFE.sub(lambda found: b"\\%03o" % found[0][0], path).decode() + '"'


def raw_path(spelled: str) -> bytes:
    """The inverse of `spell_path`."""
    data = spelled.encode(errors="surrogateescape")
    if not re.fullmatch(rb'"(?:[^"\\]|\\[0-3][0-7]{2})+"', data):
        return data
    return codecs.decode(data[1:-1], "unicode_escape").encode("latin-1")
