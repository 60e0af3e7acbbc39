"""Content on its way into the store. A fact names it in its `content` field, and `Writer.append` stores both.

    parcel = Parcel(store)
    opened = parcel.veil(TaskOpened(title=title), "title")
    exposure = ContextExposure(..., content={"pack": parcel.blob(pack), "view": parcel.copy(private, tree)})
    writer.append({ref: [opened]}, parcel=parcel)

What a fact names but the parcel does not hold reads as not shared, until `content.share` adds it.
"""

import os
import re
from functools import cached_property
from typing import Any, TypeVar

import msgspec

from gitplus.errors import BadInput, TooLarge
from gitplus.git.objects import object_id
from gitplus.git.pack import BLOB, TREE
from gitplus.git.reader import Objects, kinds, reachable
from gitplus.git.repository import Repository
from gitplus.ledger.store import PATTERNS_FILE, Store, secret_patterns
from gitplus.privacy.secrets import REDACTED, Scanner
from gitplus.records import ids
from gitplus.records.document import Fact, encode

TEXT = "text"
"""The role of the content that holds a fact's free text."""
MAX_CONTENT_BYTES = 64 * 2**20
_F = TypeVar("_F", bound=Fact)


class Parcel:
    """`held` has the kind of each object that a fact may name; `objects` has what must be written for it."""

    def __init__(self, store: Store, scanner: Scanner | None = None) -> None:
        self.held: dict[str, int] = {}
        self.objects: dict[str, list[tuple[int, bytes]]] = {}
        self.unsalted: set[str] = set()
        self.scrubbed = False
        self._store = store
        if scanner:
            self._scanner = scanner

    def veil(self, fact: _F, *fields: str) -> _F:
        """`fact` with the free text in its `fields` moved to content. `Contents.unveil` puts it back."""
        text = {field: value for field in fields if (value := getattr(fact, field))}
        if not text:
            return fact
        blanks = {field: type(value)() for field, value in text.items()}
        return msgspec.structs.replace(
            fact, **blanks, content={**(getattr(fact, "content", None) or {}), TEXT: self.text(text)}
        )

    def text(self, fields: dict[str, Any]) -> str:
        """Add free text as a JSON object, without its credentials, and salted so that its id gives nothing away."""
        return self._add(encode({"salt": os.urandom(16).hex(), **self._scrub(fields)}))

    def salted(self, data: bytes) -> str:
        """Add bytes that hold a salt of their own, and no free text."""
        return self._add(data)

    def blob(self, data: bytes) -> str:
        """Add bytes as they are. They are left out if a tombstone has removed the same bytes before."""
        self.unsalted.add(oid := self._add(data))
        return oid

    def copy(self, source: Repository, oid: str) -> str:
        """Add a blob, or a tree with all that is in it, from any object store. It is left out as a `blob` is."""
        oid, name = ids.bare(oid), ids.qualify(ids.bare(oid))
        found = kinds(source, reachable(source, [oid]))
        if found.get(oid) not in ("blob", "tree"):
            raise BadInput(f"{name} is no blob or tree in {source.git_dir}")
        codes = {"blob": BLOB, "tree": TREE}
        with Objects(source, MAX_CONTENT_BYTES) as objects:
            lacking = found.keys() - kinds(self._store.records, found).keys()
            read = [(codes[found[part]], objects.get(part, found[part].encode())) for part in lacking]
        if any(data is None for _, data in read):
            raise _too_large()
        self.held[name], self.objects[name] = codes[found[oid]], [(kind, data or b"") for kind, data in read]
        self.unsalted.add(name)
        return name

    def _add(self, data: bytes) -> str:
        if len(data) > MAX_CONTENT_BYTES:
            raise _too_large()
        name = ids.qualify(object_id(self._store.records.object_format, b"blob", data))
        self.held[name], self.objects[name] = BLOB, [(BLOB, data)]
        return name

    @cached_property
    def _scanner(self) -> Scanner:
        return scanner_for(self._store.checkout)

    def _scrub_field(self, name: str, value: Any) -> Any:
        """A password is often known only by the name that it stands under."""
        clean = self._scrub(value)
        if isinstance(clean, str) and REDACTED not in clean and self._scanner.finds(f"{name}={clean[:200]}"):
            self.scrubbed = True
            return REDACTED
        return clean

    def _scrub(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._scrub(name): self._scrub_field(name, item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._scrub(item) for item in value]
        if not isinstance(value, str):
            return value
        clean = self._scanner.scrub(value)
        self.scrubbed |= clean != value
        return clean.encode(errors="replace").decode()


def scanner_for(checkout: Repository) -> Scanner:
    """The secret scanner with the repository's own patterns."""
    remedy = f"Correct {PATTERNS_FILE} or gitplus.secretPattern. No text is stored until then."
    try:
        return Scanner(secret_patterns(checkout))
    except UnicodeDecodeError:
        raise BadInput(f"{PATTERNS_FILE} is not UTF-8", remedy) from None
    except re.error as error:
        raise BadInput(f"A secret pattern is no regular expression: {error}", remedy) from None


def _too_large() -> TooLarge:
    return TooLarge(f"One piece of content is over {MAX_CONTENT_BYTES // 2**20} MiB", "Leave it out, or split it.")
