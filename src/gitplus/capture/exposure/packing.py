"""From the excerpts that were found in a request to the items of a Context Pack, and the render that they make."""

from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from gitplus.capture.exposure.lines import Version
from gitplus.capture.exposure.matcher import Excerpt, Found
from gitplus.records import ids
from gitplus.records.context_pack import OWN_WORDS, Item, Omission, Selector
from gitplus.records.context_render import PLAIN_TEXT, Segment

SELECTOR = Selector("1", "request-matcher")
_MAX_ITEMS = 2000  # With long paths too, a pack stays under its 1 MiB.
_REASONS = {
    "system": "instructions",
    "developer": "instructions",
    "user": "message",
    "tool": "tool-result",
    "assistant": OWN_WORDS,
}


class Packed(NamedTuple):
    items: list[Item]
    omissions: list[Omission]
    render: list[Segment]


def pack(
    found: Found, home_of: Callable[[str, str], str | None], version: Callable[[str, str], Version | None]
) -> Packed:
    """Past the limit, each file keeps its longest excerpt before any keeps a second.

    The render has one segment for each placement, so it holds repository text and nothing else.
    """
    excerpts = found.excerpts
    omissions = [Omission(reason=reason, count=count) for reason, count in sorted(found.doubts.items())]
    if len(excerpts) > _MAX_ITEMS:
        omissions.append(Omission(reason="item-limit", count=len(excerpts) - _MAX_ITEMS))
        ranked = [
            pair
            for _, same in groupby(excerpts, lambda excerpt: excerpt.path)
            for pair in enumerate(sorted(same, key=lambda excerpt: excerpt.start - excerpt.end))
        ]
        excerpts = sorted(excerpt for _, excerpt in sorted(ranked)[:_MAX_ITEMS])

    def body(excerpt: Excerpt) -> bytes:
        whole = version(excerpt.path, excerpt.blob)
        return whole.data[excerpt.start : excerpt.end] if whole else b""

    excerpts = sorted(excerpts, key=lambda excerpt: list(_REASONS).index(excerpt.placement))
    render = [
        Segment("other" if placement == "assistant" else placement, PLAIN_TEXT, b"".join(map(body, same)))
        for placement, same in groupby(excerpts, lambda excerpt: excerpt.placement)
    ]
    return Packed([_item(excerpt, home_of(excerpt.path, excerpt.blob)) for excerpt in excerpts], omissions, render)


def _item(excerpt: Excerpt, tree: str | None) -> Item:
    whole = (excerpt.start, excerpt.end) == (0, excerpt.size)
    return Item(
        "blob",
        excerpt.path,
        ids.qualify(excerpt.blob),
        range=None if whole else (excerpt.start, excerpt.end),
        reason=_REASONS[excerpt.placement],
        tree=tree and ids.qualify(tree),
        lines=None if whole else (excerpt.first, excerpt.last),
    )
