"""Turns the private journals into records: which commits hold a session's work, and the fingerprints of pushed lines.

Only commits that are new since the last time are looked at, and those that a journal's changes may bear on.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import msgspec

from gitplus.git import refs
from gitplus.git.files import locks
from gitplus.git.reader import kinds
from gitplus.git.repository import Repository
from gitplus.ledger.history import read_membership
from gitplus.ledger.parcel import Parcel
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.links import commits, journal, strokes
from gitplus.links.authors import Authors, Credited
from gitplus.links.commits import Commit
from gitplus.links.index import LinkIndex
from gitplus.links.strokes import DOUBT, LINES, Stroke
from gitplus.links.text import Mark
from gitplus.privacy.labels import label
from gitplus.records import ids
from gitplus.records.session import SessionProduced

MAX_COMMITS = 4096
"""Looked at in one go, newest first."""
_PATIENCE = 30
_LOCAL = ""

Vouched = Callable[[LinkIndex], Iterable[tuple[str, list[str]]]]
"""Gives sessions, each with commits that are its own whatever they hold."""


class _Examined(msgspec.Struct):
    tips: list[str] = []
    stamps: dict[str, str] = {}


@dataclass
class _News:
    """What is to be said of one session."""

    commits: list[str] = field(default_factory=list)
    strokes: list[Stroke] = field(default_factory=list)


def record(store: Store, writer: Callable[[], Writer], only: str | None = None, vouched: Vouched | None = None) -> None:
    """List the commits on local branches and HEADs that hold the work of this machine's sessions, or of `only` one."""
    journals = journal.Journals(store.checkout.git_dir)
    if only:  # A run that made no commit is not kept waiting for the index.
        starts = [stroke.moment for name in journals.names(only) for stroke in journals.read(name)]
        if not (starts and _since(store.checkout, _local_tips(store.checkout), min(starts))):
            return
    elif not (vouched or journals.names()):
        return
    with _authors(store) as authors:
        stamps = {n: stamp for n, stamp in authors.index.journals().items() if only in (None, journal.session_of(n))}
        now = _Examined(sorted(_local_tips(store.checkout)), stamps)
        news = _news(authors, _Examined() if only else _recall(authors.index, _LOCAL), now, share=False)
        for session, oids in vouched(authors.index) if vouched else ():
            news[session].commits += oids
        _write(store, authors.index, writer, {name: told for name, told in news.items() if only in (None, name)})
        if not only:
            _remember(authors.index, _LOCAL, now)


def share(
    store: Store, writer: Callable[[], Writer] | None, remote: str, pushed: Callable[[], Collection[str]]
) -> list[str]:
    """Do the same for the commits that a remote has, and add their lines' fingerprints as content.

    `pushed` gives the remote's branches. Returns the sessions that gain fingerprints, or with no `writer` would.
    """
    if not journal.Journals(store.checkout.git_dir).names():
        return []
    tips = kinds(store.checkout, pushed())
    with _authors(store) as authors:
        now = _Examined(sorted(tips), authors.index.journals())
        news = _news(authors, _recall(authors.index, remote), now, share=True)
        if writer:
            _write(store, authors.index, writer, news)
            _remember(authors.index, remote, now)
    return [session for session, told in news.items() if told.strokes]


@contextmanager
def _authors(store: Store) -> Iterator[Authors]:
    with locks([store.state / "links.lock"], _PATIENCE), Authors(store, read_membership(store.records)) as authors:
        yield authors


def _local_tips(checkout: Repository) -> set[str]:
    """The branches, and each work tree's HEAD."""
    listing = checkout.git("worktree", "list", "--porcelain", "-z").split(b"\0")
    heads = {entry[5:].decode() for entry in listing if entry.startswith(b"HEAD ")}
    return {*heads, *refs.under(checkout, "refs/heads/").values()}


def _recall(index: LinkIndex, place: str) -> _Examined:
    stored = index.rows("SELECT state FROM examined WHERE place = ?", place)
    return msgspec.json.decode(stored[0][0], type=_Examined) if stored else _Examined()


def _remember(index: LinkIndex, place: str, now: _Examined) -> None:
    index.rows("INSERT OR REPLACE INTO examined VALUES (?, ?)", place, msgspec.json.encode(now))


def _news(authors: Authors, then: _Examined, now: _Examined, *, share: bool) -> defaultdict[str, _News]:
    news = defaultdict[str, _News](_News)
    sent: set[tuple[str, str, bytes, Mark]] = set()
    found = _unexamined(authors.files.repository, authors.index, then, now)
    for commit, sides in authors.of_commits(found, hasty=True):
        for side in sides:
            for session in _writers(side):
                news[session].commits.append(commit.oid)
            for stroke in _fingerprints(side, sent) if share else ():
                news[stroke.session].strokes.append(stroke)
    return news


def _unexamined(checkout: Repository, index: LinkIndex, then: _Examined, now: _Examined) -> list[Commit]:
    starts = index.starts(now.stamps)
    changed = [start for name, start in starts.items() if then.stamps.get(name) != now.stamps[name]]
    found = _since(checkout, now.tips, min(changed)) if changed else []
    if starts and then.tips != now.tips:
        found += _since(checkout, [*now.tips, *(f"^{tip}" for tip in then.tips)], min(starts.values()))
    return list({commit.oid: commit for commit in reversed(found)}.values())


def _since(checkout: Repository, tips: Collection[str], moment: int) -> list[Commit]:
    bounds = (f"--max-age={moment // 1000}", f"--max-count={MAX_COMMITS}")
    return commits.listed(checkout, list(tips), "--ignore-missing", "--no-merges", *bounds)


def _writers(side: Credited) -> set[str]:
    """The sessions that are known here, at first hand, to have written some of it."""
    sure = (found for found in side.credits.values() if found.sure)
    return {
        one.session for found in sure for one in found.strokes if not one.shared and [one.session] == found.sessions
    }


def _fingerprints(side: Credited, sent: set[tuple[str, str, bytes, Mark]]) -> list[Stroke]:
    """Marks are made anew from the commit, since a journal's tell of neighbours that may never have been pushed."""
    places: defaultdict[tuple[Stroke, bool], set[int]] = defaultdict(set)
    for place, found in side.credits.items():
        wanted = set(found.sessions) - {stroke.session for stroke in found.strokes if stroke.shared}
        for stroke in found.strokes:
            if stroke.session in wanted:
                places[stroke, found.sure].add(place)
    made = []
    for (stroke, sure), own in places.items():
        path, grade = side.change.path, stroke.grade if sure else DOUBT
        copy = Stroke(side.sign, grade, stroke.moment, stroke.slack, stroke.cause, path)
        marks = side.change.texts[side.sign].marks(own)
        keys = [(stroke.session, side.sign, path, marks[place]) for place in sorted(own)]
        copy.session, copy.marks = stroke.session, [key[3] for key in keys if key not in sent]
        sent.update(keys)
        made += [copy] if copy.marks else []
    return made


def _write(store: Store, index: LinkIndex, writer: Callable[[], Writer], news: Mapping[str, _News]) -> None:
    listings = index.listings({oid for told in news.values() for oid in told.commits})
    parcel, facts = Parcel(store), {}
    for session, told in news.items():
        listed = {oid for oid in told.commits if any(entry.session == session for entry in listings.get(oid, ()))}
        new = [oid for oid in dict.fromkeys(told.commits) if oid not in listed]
        if (new or told.strokes) and not index.redacted(session):
            content = {LINES: parcel.salted(strokes.encode(told.strokes))} if told.strokes else None
            produced = SessionProduced(commits=new, refs=_branches(store.checkout, new), pulls=[], content=content)
            facts[ids.SESSION_REFS + session] = [produced]
    if facts:
        writer().append(facts, parcel=parcel)


def _branches(checkout: Repository, oids: Sequence[str]) -> list[str]:
    """The local branches that end in one of the commits."""
    heads = refs.under(checkout, "refs/heads/") if oids else {}
    return sorted(ref for ref, oid in heads.items() if oid in oids and label(ref) == ref)
