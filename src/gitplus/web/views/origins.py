"""Commits and files, with the sessions and Invocations that wrote them."""

import os
from functools import cache, lru_cache, partial

import msgspec

from gitplus.audit.documents import Json
from gitplus.errors import BadInput, StorageError
from gitplus.git.repository import Repository
from gitplus.links import changes, commits
from gitplus.links.answers import Account, Answer
from gitplus.links.authors import Authors
from gitplus.links.blame import on_disk
from gitplus.links.commits import Commit
from gitplus.links.documents import account_document, commit_document, line_document
from gitplus.links.linker import Linker
from gitplus.links.why import Why
from gitplus.records import ids
from gitplus.records.context_pack import raw_path, spell_path
from gitplus.records.document import Document, known
from gitplus.web.desk import Desk, NotFound
from gitplus.web.endpoints import Limit, Offset, Text, endpoint, paged
from gitplus.web.views.files import finding_between
from gitplus.web.views.sessions import title_of
from gitplus.work.writing import resolve

_LAST_SECOND = 253_402_300_799


class Commits(Document):
    """`more` says whether there is a next page."""

    commits: list[Json]
    more: bool


class Listed(Document):
    path: str
    folder: bool = False


class Folder(Document):
    """A path that is no folder of the revision has `isFile`."""

    entries: list[Listed]
    total: int
    is_file: bool = False


@endpoint("/api/commits")
def history(desk: Desk, rev: Text = "", offset: Offset = 0, limit: Limit = 50) -> Commits:
    """The commits up to `rev` or HEAD, newest first, each with its sessions."""
    checkout = desk.store.checkout
    start = _commit(checkout, rev)
    found = commits.listed(checkout, [start] if start else [], f"--skip={offset}", f"--max-count={limit + 1}")
    with Authors(desk.store, desk.reader.membership) as authors:
        linked = Linker(desk.store, authors).commits(found[:limit])
    return Commits([commit_document(one) | {"at": _made_at(one.commit)} for one in linked], len(found) > limit)


@endpoint("/api/commits/{rev:path}")
def commit(desk: Desk, rev: Text, offset: Offset = 0, limit: Limit = 50) -> Json:
    """What `why` says of a commit, and a page of its `files`.

    A file's `stories` say, for each session that wrote in it, whether it was in context at the edits that are in it.
    """
    checkout = desk.store.checkout
    [found] = commits.listed(checkout, [_commit(checkout, rev) or ""], "--no-walk")
    with Why(desk.store, desk.reader) as why:
        answer = why.commits(found.oid)
    sides = [found.parents[0], found.oid] if found.parents else ["--root", "--no-commit-id", found.oid]
    entries = changes.parse(checkout.git("diff-tree", *changes.RAW, *sides)).get("", [])
    return known(
        id=found.oid,
        subject=found.subject,
        author=found.author,
        at=_made_at(found),
        sessions=[_account(desk, account) for account in answer.sessions],
        possible=[_account(desk, account) for account in answer.possible],
        files=[_changed(desk, answer, entry) for entry in paged(entries, offset, limit)],
        total=len(entries),
    )


@endpoint("/api/tree")
def tree(desk: Desk, path: Text = "", rev: Text = "", offset: Offset = 0, limit: Limit = 200) -> Folder:
    """What a folder holds at `rev` or HEAD, folders first."""
    checkout, folder = desk.store.checkout, _inside(path) + b"/" if path else b""
    if (start := _commit(checkout, rev)) is None:
        return Folder([], 0, bool(path))
    try:
        listing = checkout.git("ls-tree", "-z", f"{start}:{os.fsdecode(folder[:-1])}")
    except StorageError:
        return Folder([], 0, is_file=True)
    named = (line.partition(b"\t") for line in listing.split(b"\0")[:-1])
    entries = [
        Listed(spell_path(folder + name), b" tree " in kind) for kind, _, name in named if b" commit " not in kind
    ]
    return Folder(paged(sorted(entries, key=lambda entry: not entry.folder), offset, limit), len(entries))


@endpoint("/api/lines")
def lines(desk: Desk, path: Text, rev: Text = "", offset: Offset = 0, limit: Limit = 200) -> Json:
    """What `why PATH` says of each line, at `rev` or in the work tree. `number` is that of the line's Invocation."""
    name, checkout = os.fsdecode(_inside(path)), desk.store.checkout
    known_to_git = ("--literal-pathspecs", "ls-files", "--cached", "--others", "--exclude-standard", "--", name)
    if not rev and checkout.work_tree and not checkout.ask(*known_to_git):
        raise NotFound(f"The work tree has no file {path}", "It may be deleted or ignored. Open it from a commit.")
    answer = _blamed(desk, name, rev, None if rev else on_disk(checkout, os.fsencode(name)))
    if any("\0" in line.text for line in answer.lines):
        return {"lines": [], "total": 0, "sessions": [], "binary": True}
    subjects = {linked.commit.oid: linked.commit.subject for linked in answer.commits}
    number = cache(partial(_number, desk))
    page = [
        line_document(line)
        | known(subject=subjects.get(line.commit or ""), number=number(line.session, line.invocation))
        for line in paged(answer.lines, offset, limit)
    ]
    sessions = [known(id=one.link.session, agent=one.session and one.session.agent) for one in answer.accounts]
    return {"lines": page, "total": len(answer.lines), "sessions": sessions}


@lru_cache(2)
def _blamed(desk: Desk, path: str, revision: str, _content: bytes | None) -> Answer:
    """Kept for the next page of lines, until the repository or the file in the work tree changes."""
    with Why(desk.store, desk.reader) as why:
        return why.file(path, revision or None)


def _account(desk: Desk, account: Account) -> Json:
    prompts, steps = account.session.work.prompts if account.session else [], []
    for step in account.steps:
        name = step.invocation.first.record if step.invocation else None
        number = _number(desk, account.link.session, name)
        steps.append(known(lines=step.lines, tools=step.tools, invocation=name, number=number))
    document = account_document(msgspec.structs.replace(account, steps=[])) | {"models": account.models}
    return document | known(steps=steps, title=title_of(prompts[0].prompt) if prompts else None)


def _changed(desk: Desk, answer: Answer, entry: changes.Entry) -> Json:
    path, before, after = entry
    stories = []
    for account in answer.sessions:
        if account.session and os.fsdecode(path) in account.link.added + account.link.removed:
            flight = desk.reader.flight(account.session.id).with_content()
            finding = finding_between(flight, spell_path(path), before, after)
            stories.append(known(session=account.session.id, finding=finding))
    return known(path=spell_path(path), before=before or None, after=after or None, stories=stories)


def _number(desk: Desk, session: str | None, invocation: str | None) -> int | None:
    entry = desk.reader.flight(session).by_id.get(invocation) if session and invocation else None
    return entry.number if entry else None


def _commit(checkout: Repository, revision: str) -> str | None:
    """None if there is no commit yet."""
    if revision.startswith("^"):  # Git takes this for "all but", and answers with no plain id.
        raise NotFound(f"{revision} names no commit here", "Give an id, or a revision such as HEAD.")
    try:
        return resolve(checkout, revision or "HEAD")
    except BadInput as error:
        if revision:
            raise NotFound(error.problem, error.remedy) from None
        return None


def _inside(path: str) -> bytes:
    raw = raw_path(path)
    if b"\0" in raw or {b"", b".", b"..", b".git"}.intersection(raw.lower().split(b"/")):
        raise BadInput(f"{path} is no path of this repository", "Give one from its top folder, such as src/app.py.")
    return raw


def _made_at(found: Commit) -> str:
    return ids.timestamp(min(found.second, _LAST_SECOND) * 1000)
