"""Fills a budget: instruction files, then what others offer, then the ranked files. All that is left out is listed."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from gitplus.context.selector import excerpts
from gitplus.context.selector.counting import MAX_FILE_BYTES, sizes
from gitplus.context.selector.files import Files, holds_credentials, role
from gitplus.context.selector.ranking import rank
from gitplus.context.snapshots import STAND_IN
from gitplus.context.trees import GITLINK, SYMLINK
from gitplus.context.views import OpenView
from gitplus.errors import BadInput
from gitplus.git.reader import Objects
from gitplus.git.repository import Repository
from gitplus.records import ids
from gitplus.records.context_pack import INSTRUCTION, Authority, Item, Omission, Selector, raw_path, spell_path
from gitplus.records.context_render import PLAIN_TEXT, Segment

SELECTOR = Selector(version="1", name="gitplus-lexical")
MAX_ITEMS = 1000
MAX_BYTES = 4 * 2**20
_LISTED = 16  # Omissions of one reason that are given by path. The rest are counted.


@dataclass(frozen=True)
class Budget:
    """`bytes` bounds the items' bodies together. The task is not counted."""

    items: int = 32
    bytes: int = 64 * 1024

    def __post_init__(self) -> None:
        if not (1 <= self.items <= MAX_ITEMS and 1 <= self.bytes <= MAX_BYTES):
            raise BadInput("The budget is out of range", f"Give 1 to {MAX_ITEMS:,} items, and 1 byte to 4 MiB.")


class Offer(NamedTuple):
    """A file of the view that goes ahead of the ranked ones. `role` and `reason` are stored in the pack."""

    path: str
    role: str
    reason: str


class Selection(NamedTuple):
    """`segments` are the default render: one for each item, in order, then the task."""

    items: list[Item]
    omissions: list[Omission]
    segments: list[Segment]


def select(
    checkout: Repository,
    opened: OpenView,
    task: str,
    budget: Budget,
    offers: Iterable[Offer] = (),
) -> Selection:
    """What to show of the view. Nothing of the task's text enters the items or the omissions."""
    if not task.strip():
        raise BadInput("The task is empty", "Say what the model is to do.")
    files = Files(opened)
    ranking = rank(opened.repository, checkout, files, task)
    with Objects(opened.repository) as objects:
        basket = _Basket(opened, files, objects, budget)
        for path in files.instructions():
            basket.add(path, INSTRUCTION, "instruction")
        for offer in offers:
            basket.add(raw_path(offer.path), offer.role, offer.reason)
        for path, reason in ranking.reasons.items():
            for governing in [] if basket.full else files.instructions(path):
                basket.add(governing, INSTRUCTION, "instruction")
            basket.add(path, role(path), reason)
    basket.unlisted["item-budget"] += ranking.matched - len(ranking.reasons)
    basket.unlisted["not-in-view"] += opened.left_out
    chosen = basket.fit(ranking.weights)
    segments = [Segment("system" if item.authority else "developer", PLAIN_TEXT, body) for item, body in chosen]
    segments.append(Segment("user", PLAIN_TEXT, task.encode(errors="replace")))
    return Selection([item for item, _ in chosen], basket.omissions(), segments)


class _Basket:
    """Takes files up to the item budget, then cuts them to the byte budget."""

    def __init__(self, opened: OpenView, files: Files, objects: Objects, budget: Budget) -> None:
        self.unlisted: Counter[str] = Counter()
        self._opened, self._files, self._objects, self._budget = opened, files, objects, budget
        self._taken: list[tuple[Item, bytes]] = []
        self._omitted: dict[str, list[str]] = {}
        self._seen: set[bytes] = set()

    @property
    def full(self) -> bool:
        return len(self._taken) == self._budget.items

    def add(self, path: bytes, role: str, reason: str) -> None:
        if role == INSTRUCTION:
            path = self._through_link(path)
        if path in self._seen:
            return
        self._seen.add(path)
        name = spell_path(path)
        body = "item-budget" if self.full else self._body(path)
        if isinstance(body, str):
            self._omit(name, body)
            return
        oid = ids.qualify(self._files.oids[path])
        if self._files.special.get(path) == GITLINK:
            item = Item("gitlink", name, commit=oid, role="dependency", reason=reason)
        else:
            authority = Authority(name, "repository-instructions", self._opened.view.tree)
            item = Item("blob", name, oid, role=role, reason=reason)
            item.authority = authority if role == INSTRUCTION else None
        self._taken.append((item, body))

    def fit(self, weights: dict[str, float]) -> list[tuple[Item, bytes]]:
        """Instructions are kept whole while they take at most half of the bytes, and are cut from their end."""
        rules = [entry for entry in self._taken if entry[0].authority]
        others = [entry for entry in self._taken if not entry[0].authority]
        total = self._budget.bytes
        chosen = self._cut(rules, max(total // 2, total - sum(len(body) for _, body in others)), {})
        return chosen + self._cut(others, total - sum(len(body) for _, body in chosen), weights)

    def omissions(self) -> list[Omission]:
        listed = [Omission(path=path, reason=reason) for reason, paths in self._omitted.items() for path in paths]
        return listed + [Omission(reason=reason, count=count) for reason, count in self.unlisted.items() if count]

    def _cut(
        self, entries: Sequence[tuple[Item, bytes]], budget: int, weights: dict[str, float]
    ) -> list[tuple[Item, bytes]]:
        chosen = []
        shares = excerpts.allowances([len(body) for _, body in entries], budget)
        for place, (item, body) in enumerate(entries):
            share = shares[place] if place < len(shares) else -1
            if share >= len(body):
                chosen.append((item, body))
                continue
            start, stop = excerpts.excerpt(body, share, weights) if share > 0 and item.blob else (0, 0)
            if start < stop:
                chosen.append((msgspec.structs.replace(item, range=(start, stop)), body[start:stop]))
            else:
                self._omit(item.path, "byte-budget")
        return chosen

    def _body(self, path: bytes) -> bytes | str:
        """What a model would be shown of the file, or the reason for which it is not."""
        oid, mode = self._files.oids.get(path), self._files.special.get(path)
        if oid is None:
            return "not-in-view"
        if mode == GITLINK:
            return f"{spell_path(path)} @ {ids.qualify(oid)}\n".encode()
        if mode == SYMLINK or holds_credentials(path):
            return "symlink" if mode else "credentials"
        data = self._objects.get(oid, b"blob")
        if data is None:
            return "too-large" if sizes(self._opened.repository, [oid]).get(oid, 0) > MAX_FILE_BYTES else "unavailable"
        if path in self._files.changed and data.startswith(STAND_IN):
            return "too-large"
        if b"\0" in data:
            return "binary"
        return data if data.decode(errors="ignore").encode() == data else "not-utf-8"

    def _through_link(self, path: bytes) -> bytes:
        """`CLAUDE.md` is often a link to `AGENTS.md`. A link is followed once, and only to a file of the view."""
        if self._files.special.get(path) != SYMLINK:
            return path
        link = self._objects.get(self._files.oids[path], b"blob") or b""
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link))
        return target if target in self._files.oids else path

    def _omit(self, name: str, reason: str) -> None:
        listed = self._omitted.setdefault(reason, [])
        if len(listed) < _LISTED:
            listed.append(name)
        else:
            self.unlisted[reason] += 1
