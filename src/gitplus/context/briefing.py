"""From a task to what a model is to be shown, recorded before the call if a session is named."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from gitplus.context.exposing import expose, set_aside
from gitplus.context.selector.selection import SELECTOR, Budget, Offer, select
from gitplus.context.views import OpenView, open_view
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.records import ids
from gitplus.records.context_pack import ContextPack, Item, Omission, Selector, make_pack
from gitplus.records.context_render import Segment, encode_render, render_digest
from gitplus.records.trace import Capture


@dataclass(frozen=True)
class Briefing:
    """`exposure` is the qualified id of the signed record, if one was written."""

    pack: ContextPack
    pack_id: str
    segments: Sequence[Segment]
    render_digest: str
    exposure: str | None = None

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
    offers: Callable[[OpenView], Iterable[Offer]] = lambda _: (),
) -> Briefing:
    """Select from a revision or the work tree. `offers` names files of the view that go ahead of the ranked ones."""
    with open_view(store.checkout, revision) as opened:
        items, omissions, segments = select(store.checkout, opened, task, budget, offers(opened), say)
        if exposer:
            return exposer.record(opened, items, omissions, segments, SELECTOR)
    pack = make_pack(opened.view, items, omissions, SELECTOR)
    return Briefing(pack, set_aside(store, pack), segments, render_digest(encode_render(segments)))
