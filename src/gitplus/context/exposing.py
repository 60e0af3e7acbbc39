"""Makes a Context Exposure, and decides what of it is shared, kept on this machine, or not stored at all.

    with open_view(store.checkout) as opened:
        staged = expose(store, session, opened, items, render=segments, capture=capture)
    writer.append({ids.TRACE_REFS + session: [staged.fact]}, parcel=staged.parcel)

Unless `share` is asked for, no view is shared: a clean one travels with its commit, and a dirty one stays here.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from gitplus.context.private import PrivateStore
from gitplus.context.trees import Absent, Mismatch, Trees
from gitplus.context.views import OpenView
from gitplus.errors import BadInput, StorageError
from gitplus.git.objects import object_id
from gitplus.git.repository import Repository
from gitplus.ledger.parcel import Parcel, scanner_for
from gitplus.ledger.removals import Removed, removed
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.context_pack import ContextPack, Item, Omission, Selector, encode_pack, make_pack, raw_path
from gitplus.records.context_render import RENDER_FORMAT, Segment, checked_digest, encode_render, render_digest
from gitplus.records.trace import Capture, ContextExposure


class Staged(NamedTuple):
    """Append `fact` with `parcel`. `notices` say what was stored otherwise than asked, and why."""

    fact: ContextExposure
    parcel: Parcel
    pack: ContextPack
    notices: list[str]


def expose(
    store: Store,
    session: str,
    opened: OpenView,
    items: Sequence[Item],
    omissions: Sequence[Omission] = (),
    *,
    render: Sequence[Segment] | str,
    capture: Capture | None = None,
    selector: Selector | None = None,
    retain_render: bool = False,
    share: bool = False,
    parcel: Parcel | None = None,
) -> Staged:
    """Store an exposure's content. `render` is the segments, or only their digest. Several may fill one `parcel`.

    Raises BadInput if an item is not in the view.
    """
    view = opened.view
    pack = make_pack(view, items, omissions, selector)
    data = encode_pack(pack)
    framed = b"" if isinstance(render, str) else encode_render(render)
    digest = checked_digest(render) if isinstance(render, str) else render_digest(framed)
    keeper = _Keeper(store, parcel or Parcel(store), removed(store))
    with Trees(opened.repository) as trees:
        try:
            trees.listing(view.tree)
            for item in items:
                trees.check(view, item)
        except (Absent, Mismatch) as error:
            raise BadInput(error.problem, "A pack can name only what its view holds.") from None
        evidence = set(trees.visited)
        base = view.base and trees.of_commit(view.base)
        paths = [item.path for item in items] + [omission.path for omission in omissions if omission.path]
        only_committed_names = all(base and trees.locate(base, raw_path(path)) for path in paths)

    earlier = sorted({item.tree for item in items if item.tree})
    clean = view.tree == base and not earlier
    pack_id = keeper.blob("pack", data, shared=share or only_committed_names)
    # A commit holds a clean view's bytes anyway, so keeping them puts nothing back.
    dirty = [tree for tree in (view.tree, *earlier) if tree != base]
    if keeper.allows("view", *dirty):
        keeper.trees(opened, evidence, earlier, shared=share)
    if retain_render and framed and keeper.allows("render", digest, *dirty):  # A render repeats its view.
        shared = share or clean
        if shared and scanner_for(store.checkout).finds(framed.decode(errors="replace")):
            keeper.notices.append("the render seems to hold a credential, so it stays on this machine")
            shared = False
        keeper.blob("render", framed, shared=shared)
    keeper.private.pin(session, keeper.pins)
    fact = ContextExposure(
        capture=capture, pack=pack_id, render_format=RENDER_FORMAT, render_digest=digest, content=keeper.content
    )
    return Staged(fact, keeper.parcel, pack, keeper.notices)


def set_aside(store: Store, pack: ContextPack) -> str:
    """The id of a pack that no record names. It stays in the private store, for `context why`, until the next `gc`."""
    data = encode_pack(pack)
    name = _blob_id(store.checkout, data)
    with suppress(OSError, StorageError):  # A read-only repository can be selected from all the same.
        if not removed(store).forbids(name):
            PrivateStore(store.checkout).write(data)
    return name


def _blob_id(repository: Repository, data: bytes) -> str:
    return ids.qualify(object_id(repository.object_format, b"blob", data))


class _Keeper:
    """Puts each part in the parcel or the private store, and notes its role."""

    def __init__(self, store: Store, parcel: Parcel, gone: Removed) -> None:
        self.parcel = parcel
        self.private = PrivateStore(store.checkout)
        self.content: dict[str, str] = {}
        self.pins: list[str] = []
        self.notices: list[str] = []
        self._gone = gone

    def allows(self, role: str, *names: str) -> bool:
        if not any(map(self._gone.forbids, names)):
            return True
        if self._gone.redacted.isdisjoint(names):
            why = f"{min(self._gone.unread)} cannot be read whole, and may hold a tombstone; see `git+ verify`"
        else:
            why = "the same bytes were redacted"
        self.notices.append(f"the {role} is not retained: {why}")
        return False

    def blob(self, role: str, data: bytes, *, shared: bool) -> str:
        name = _blob_id(self.private.checkout, data)
        if self.allows(role, name):
            self.content[role] = name
            if shared:
                self.parcel.blob(data)
            else:
                self.pins.append(self.private.write(data))
        return name

    def trees(self, opened: OpenView, evidence: set[str], earlier: list[str], *, shared: bool) -> None:
        """`evidence` is copied, so that the pack can be checked after its commit has been rewritten and pruned."""
        if opened.draft:
            self.private.adopt(opened.draft, [ids.bare(opened.view.tree)])
        self.private.keep(sorted(evidence))
        trees = {"view": opened.view.tree}
        if earlier:  # Under one name, however many there are.
            listing = "".join(f"040000 tree {oid}\t{oid}\n" for oid in map(ids.bare, earlier))
            trees["earlier"] = ids.qualify(
                self.private.repository.git("mktree", stdin=listing.encode()).decode().strip()
            )
        self.content |= trees
        self.pins += map(ids.bare, trees.values())
        for tree in trees.values() if shared else ():
            self.parcel.copy(self.private.repository, tree)
