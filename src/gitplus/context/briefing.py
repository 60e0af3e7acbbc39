"""From a task to what a model is to be shown, recorded before the call if a session is named."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import msgspec

from gitplus.context.exposing import expose, set_aside
from gitplus.context.selector.selection import SELECTOR, Budget, Offer, select
from gitplus.context.snapshots import STAND_IN
from gitplus.context.trees import Trees
from gitplus.context.views import OpenView, open_view
from gitplus.errors import BadInput, TooLarge
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.records import ids
from gitplus.records.context_pack import ContextPack, Item, Omission, Selector, View, make_pack, raw_path
from gitplus.records.context_render import PLAIN_TEXT, Segment, encode_render, render_digest
from gitplus.records.trace import Capture

_ASIDES_PART = 8
_OFFERS_PART = 3


class Aside(msgspec.Struct):
    """An entry of Repository Memory, with the records that it came from. Its text is shown, and never stored."""

    text: str
    records: list[str]
    stale: bool

    @property
    def line(self) -> str:
        return f"- {self.text}{' (stale)' * self.stale}\n"


class Adviser(Protocol):
    """What a repository knows about one task, in one view."""

    def offers(self, most: int) -> list[Offer]:
        """Files that go ahead of the ranked ones."""

    def stale(self, paths: Collection[str]) -> set[str]:
        """Those of the selected files that are out of date."""

    def asides(self) -> Iterable[Aside]:
        """Best first."""


@dataclass(frozen=True)
class Briefing:
    """`exposure` is the qualified id of the signed record, if one was written.

    `segments` has one for each item, one for the `asides` if there are any, and one for the task.
    """

    pack: ContextPack
    pack_id: str
    segments: Sequence[Segment]
    render_digest: str
    exposure: str | None = None
    asides: Sequence[Aside] = ()

    @property
    def render(self) -> bytes:
        """The bytes that the digest is over."""
        return encode_render(self.segments)


@dataclass(frozen=True)
class Exposer:
    """Where exposures are recorded, and what of them is retained."""

    writer: Writer
    session: str
    say: Callable[[str], None]
    retain_render: bool = False
    share: bool = False
    capture: Capture | None = None

    def record(
        self,
        opened: OpenView,
        items: Sequence[Item],
        omissions: Sequence[Omission],
        segments: Sequence[Segment],
        selector: Selector | None = None,
    ) -> Briefing:
        """When this returns, the exposure is signed and on disk."""
        staged = expose(
            self.writer.store,
            self.session,
            opened,
            items,
            omissions,
            render=segments,
            capture=self.capture,
            selector=selector,
            retain_render=self.retain_render,
            share=self.share,
        )
        [[oid]] = self.writer.append({ids.TRACE_REFS + self.session: [staged.fact]}, parcel=staged.parcel).values()
        for notice in staged.notices:
            self.say(notice)
        return Briefing(staged.pack, staged.fact.pack, segments, staged.fact.render_digest, ids.qualify(oid))


def brief(
    store: Store,
    task: str,
    budget: Budget,
    say: Callable[[str], None],
    revision: str | None = None,
    exposer: Exposer | None = None,
    advice: Callable[[Store, OpenView, str], Adviser] | None = None,
) -> Briefing:
    """Select from a revision or the work tree. `advice` adds what the repository knows."""
    with open_view(store.checkout, revision) as opened:
        adviser = advice(store, opened, task) if advice else None
        asides = _fitting(adviser.asides(), budget.bytes // _ASIDES_PART) if adviser else []
        if asides and exposer and exposer.retain_render:
            say("Repository Memory is left out: a retained render would outlive a note's redaction")
            asides = []
        remembered = "".join(aside.line for aside in asides).encode()
        offers = adviser.offers(budget.items // _OFFERS_PART) if adviser else []
        rest = Budget(budget.items, budget.bytes - len(remembered))
        items, omissions, segments = select(store.checkout, opened, task, rest, offers)
        stale = adviser.stale([item.path for item in items]) if adviser else set()
        for item in items:
            item.stale = item.path in stale or None
        segments[-1:-1] = [Segment("other", PLAIN_TEXT, remembered)] if asides else []
        if exposer:
            return replace(exposer.record(opened, items, omissions, segments, SELECTOR), asides=asides)
    return replace(_unrecorded(store, make_pack(opened.view, items, omissions, SELECTOR), segments), asides=asides)


def declare(
    store: Store,
    parts: Iterable[tuple[str, tuple[int, int] | None]],
    segments: Sequence[Segment],
    revision: str | None = None,
    exposer: Exposer | None = None,
) -> Briefing:
    """A briefing of the paths and byte ranges that someone else chose."""
    with open_view(store.checkout, revision, untracked=True) as opened:
        with Trees(opened.repository) as trees:
            items = [_declared(trees, opened.view, *part) for part in parts]
        if exposer:
            return exposer.record(opened, items, (), segments)
    return _unrecorded(store, make_pack(opened.view, items, (), None), segments)


def _declared(trees: Trees, view: View, path: str, span: tuple[int, int] | None) -> Item:
    if (item := trees.item(view.tree, raw_path(path))) is None:
        raise BadInput(f"The view has no file {path}", "Give a path from the repository's root that is not ignored.")
    if item.blob is None:
        return item
    text = trees.read(item.blob, b"blob")
    if text.startswith(STAND_IN):
        raise TooLarge(f"{path} has uncommitted changes, and is too large for a view", "Commit it, or leave it out.")
    if span and not 0 <= span[0] < span[1] <= len(text):
        raise BadInput(f"{span} is no range of the {len(text):,} bytes of {path}", "Give a start and an end, in bytes.")
    return msgspec.structs.replace(item, range=span)


def _unrecorded(store: Store, pack: ContextPack, segments: Sequence[Segment]) -> Briefing:
    return Briefing(pack, set_aside(store, pack), segments, render_digest(encode_render(segments)))


def _fitting(asides: Iterable[Aside], room: int) -> list[Aside]:
    chosen = []
    for aside in asides:
        if (size := len(aside.line.encode())) <= room:
            chosen.append(aside)
            room -= size
    return chosen
