"""Reads an exposure's pack, view and render back, and checks each against the signed record."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import NamedTuple, NoReturn, Self

from gitplus.context import private
from gitplus.context.trees import Absent, Mismatch, Trees
from gitplus.errors import BadInput
from gitplus.git.repository import Repository
from gitplus.ledger.removals import removed
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.context_pack import ContextPack, Item, decode_pack
from gitplus.records.context_render import RENDER_FORMAT, decode_render, render_digest
from gitplus.records.trace import ContextExposure
from gitplus.trust.tombstones import Fate


class Standing(StrEnum):
    """Only `wrong` is damage. `not-retained` was never stored; `not-shared` was, but not on this machine."""

    VERIFIED = "verified"
    NOT_RETAINED = "not-retained"
    NOT_SHARED = "not-shared"
    REDACTED = "redacted"
    EXPIRED = "expired"
    WRONG = "wrong"


class Finding(NamedTuple):
    """`detail` says what is wrong. A verified pack comes with `pack`."""

    state: Standing
    detail: str | None = None
    pack: ContextPack | None = None


def sources(store: Store) -> list[Repository]:
    """Where content and views may be. The private store reads the user's objects too."""
    has_private = (store.checkout.git_dir / private.FOLDER).exists()
    return [private.PrivateStore(store.checkout).repository if has_private else store.checkout, store.records]


class Evidence:
    """The exposures of one session. `fates`, from `trust.verdicts.fates`, are otherwise looked up."""

    def __init__(self, store: Store, session: str, fates: Mapping[str, Fate] | None = None) -> None:
        self._fates = removed(store, session).records if fates is None else fates
        self._items: dict[bytes, Item] = {}
        self.trees = Trees(*sources(store))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.trees.__exit__()

    def pack(self, record: str, fact: ContextExposure) -> Finding:
        """The pack that the record with this id names, if it is here and valid."""
        retained = fact.content is None or "pack" in fact.content

        def read() -> ContextPack:
            return decode_pack(self.trees.read(fact.pack, b"blob"), self._items) if retained else _absent()

        return self._judge(record, fact, "pack", read)

    def view(self, record: str, fact: ContextExposure, pack: Finding) -> Finding:
        """Whether each item of the pack is at its path in the view. Without the pack, nothing can be checked."""
        if pack.pack is None:
            return Finding(pack.state, "It cannot be checked without the pack")
        view, items = pack.pack.view, pack.pack.items

        def check() -> None:
            if (fact.content or {}).get("view", view.tree) != view.tree:
                raise Mismatch("The record and the pack name different trees")
            absent = None
            self.trees.listing(view.tree)
            for item in items:
                try:
                    self.trees.check(view, item)
                except Absent as error:  # A later item may still be wrong.
                    absent = error
            if absent:
                raise absent

        return self._judge(record, fact, "view", check)

    def render(self, record: str, fact: ContextExposure, given: bytes | None = None) -> Finding:
        """Whether the retained render, or one that is `given`, is well formed and has the signed digest."""

        def check() -> None:
            data = self.retained_render(record, fact) if given is None else given
            if render_digest(data) != fact.render_digest:
                raise Mismatch("Its digest is not the one that was signed")
            if fact.render_format == RENDER_FORMAT:
                decode_render(data)

        return self._judge(record, fact, "render", check)

    def retained_render(self, record: str, fact: ContextExposure) -> bytes:
        """The render's bytes, unchecked. Raises Absent."""
        if fact.content is not None:
            return self.trees.read(fact.content.get("render") or _absent(), b"blob")
        inline = self.trees.locate(self.trees.of_commit(record), b"context/render.bin")  # The reference format.
        return self.trees.read(inline.oid if inline else _absent(), b"blob")

    def _judge(self, record: str, fact: ContextExposure, role: str, check: Callable[[], ContextPack | None]) -> Finding:
        if fate := self._fates.get(ids.bare(record)):
            return Finding(Standing(fate))
        try:
            return Finding(Standing.VERIFIED, pack=check())
        except Absent:
            return Finding(Standing.NOT_SHARED if role in (fact.content or {}) else Standing.NOT_RETAINED)
        except (Mismatch, BadInput) as error:
            return Finding(Standing.WRONG, error.problem)


def _absent() -> NoReturn:
    raise Absent("It was not retained")
