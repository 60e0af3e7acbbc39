"""Weighs the three kinds of evidence, for commits and for lines. No trace is read."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence

from gitplus.git import refs
from gitplus.git.objects import object_id
from gitplus.ledger.store import Store
from gitplus.links import commits
from gitplus.links.answers import Doubt, Evidence, Line, Link, LinkedCommit
from gitplus.links.authors import Authors
from gitplus.links.blame import Blamed, Origin, blame, on_disk
from gitplus.links.changes import Change
from gitplus.links.commits import Commit
from gitplus.links.matching import Credit
from gitplus.links.strokes import ADDED, RUN
from gitplus.links.text import MAX_BYTES, Text
from gitplus.records import ids

Links = dict[str, Link]


class Linker:
    """Links as one reading of the index has them."""

    def __init__(self, store: Store, authors: Authors) -> None:
        self._store = store
        self._authors = authors
        self._index = authors.index

    def commits(self, found: Sequence[Commit]) -> list[LinkedCommit]:
        """Each commit with its sessions."""
        stated, linked = self._stated(found), []
        for commit, sides in self._authors.of_commits(found):
            links = stated[commit.oid]
            for change, sign, credits in sides:
                for credit in credits.values():
                    self._count(links, credit, os.fsdecode(change.path), sign)
            added = sum(len(change.fresh[ADDED]) for change, sign, _ in sides if sign == ADDED)
            linked.append(LinkedCommit(commit, merged(links.values()), added))
        return linked

    def lines(
        self, path: bytes, revision: str | None, span: tuple[int, int] | None
    ) -> tuple[list[Line], list[LinkedCommit], list[Link]]:
        """A file's lines, the commits that wrote them, and the sessions. A commit's link alone gives no line away."""
        by_origin: defaultdict[Origin, list[Blamed]] = defaultdict(list)
        for one in blame(self._store.checkout, path, revision, span):
            by_origin[one.origin].append(one)
        oids = sorted({origin.commit for origin in by_origin} - {""})
        found = {commit.oid: commit for commit in commits.listed(self._store.checkout, oids, "--no-walk")}
        stated = self._stated(list(found.values()))
        versions = list({v for origin in by_origin for v in (origin[:2], origin.previous) if v and v[0]})
        blobs = dict(zip(versions, self._authors.files.blobs(versions), strict=True))
        lines, of_commit = [], defaultdict[str, Links](dict)
        for origin, blamed in by_origin.items():
            links, said = of_commit[origin.commit], stated.get(origin.commit, {})
            blind = [link for link in said.values() if not self._index.knows_lines(link.session)]
            credits = self._credits(origin, blamed, blobs, found.get(origin.commit))
            for one in blamed:
                line = Line(one.number, one.text.decode(errors="replace").rstrip("\r"), origin.commit or None)
                if credit := credits.get(one.was):
                    self._count(links, credit, os.fsdecode(path), ADDED if one.text.strip() else None)
                    for link in (links[name] for name in credit.sessions if name in said):
                        link.kinds |= said[link.session].kinds
                    if credit.sure:
                        best = credit.strokes[0]
                        line.session, line.cause = best.session, best.cause or None
                        line.evidence = links[best.session].evidence
                    else:
                        line.possible = credit.sessions
                else:
                    line.possible = [link.session for link in blind]
                    for link in blind:
                        links.setdefault(link.session, link).doubts |= link.doubts or {Doubt.LINES_UNKNOWN}
                lines.append(line)
        linked = [LinkedCommit(commit, merged(of_commit[oid].values())) for oid, commit in found.items()]
        everyone = merged(link for links in of_commit.values() for link in links.values())
        return sorted(lines, key=lambda line: line.number), linked, everyone

    def _credits(
        self, origin: Origin, blamed: list[Blamed], blobs: dict[tuple[str, bytes], str], commit: Commit | None
    ) -> dict[int, Credit]:
        """By number in the origin. A blank line goes with its neighbours, if they agree."""
        if not self._index.knows_any(one.text for one in blamed):
            return {}
        files = self._authors.files
        new = files.text(blobs[origin[:2]]) if commit else self._uncommitted(origin.path)
        change = Change(origin.path, files.text(blobs[origin.previous] if origin.previous else ""), new)
        numbers, asked = new.numbers(), {one.was for one in blamed}
        places = {place for place, number in enumerate(numbers) if number in asked and not new.opaque}
        found = self._authors.of_lines(change, ADDED, places, commit)
        credits = {numbers[place]: credit for place, credit in found.items()}
        for place, credit in found.items():
            for step in (1, -1) if credit.sure else ():
                beyond = place + step
                edge = numbers[beyond] if 0 <= beyond < len(numbers) else max(asked) + 1 if step > 0 else 0
                if edge not in asked or (beyond in found and found[beyond].sessions == credit.sessions):
                    credits |= dict.fromkeys(range(numbers[place] + step, edge, step), credit)
        return credits

    def _uncommitted(self, path: bytes) -> Text:
        data = on_disk(self._store.checkout, path) or b""
        oid = object_id(self._store.checkout.object_format, b"blob", data)
        return Text(data if len(data) <= MAX_BYTES else None, oid)

    def _stated(self, found: Sequence[Commit]) -> dict[str, Links]:
        """What records and trailers say."""
        listings = self._index.listings([commit.oid for commit in found])
        stated: dict[str, Links] = {}
        for commit in found:
            links = stated[commit.oid] = {}
            for name, admitted in listings.get(commit.oid, ()):
                links[name] = Link(name, admitted, {Evidence.RECORDED}, set() if admitted else {Doubt.NOT_ADMITTED})
            for name in filter(ids.is_session, commit.trailers):
                link = links.setdefault(name, Link(name, True))
                link.kinds.add(Evidence.TRAILER)
                if self._index.redacted(name) == "all":
                    link.doubts.add(Doubt.REDACTED)
                elif not any(refs.read(self._store.records, p + name) for p in (ids.SESSION_REFS, ids.TRACE_REFS)):
                    link.doubts.add(Doubt.NO_RECORDS)
        return stated

    def _count(self, links: Links, credit: Credit, path: str, sign: str | None) -> None:
        for name in credit.sessions:
            link = links.setdefault(name, Link(name))
            stroke = next(stroke for stroke in credit.strokes if stroke.session == name)
            link.kinds.add(Evidence.MATCHED)
            if not credit.sure:
                link.doubts.add(Doubt.NOT_ADMITTED if stroke in self._index.unadmitted else Doubt.TIMING)
                continue
            link.given = True
            link.doubts |= {Doubt.NO_TOOLS} if stroke.grade == RUN else set()
            if sign:
                (link.added if sign == ADDED else link.removed)[path] += 1
                link.causes[stroke.cause] += 1


def merged(links: Iterable[Link]) -> list[Link]:
    """One link a session: those that are given first, then by their lines."""
    found: Links = {}
    for link in links:
        total = found.setdefault(link.session, Link(link.session))
        total.given |= link.given
        total.kinds |= link.kinds
        total.doubts |= link.doubts
        for counts, more in ((total.added, link.added), (total.removed, link.removed), (total.causes, link.causes)):
            counts.update(more)
    return sorted(found.values(), key=lambda link: (not link.given, -link.causes.total(), link.session))
