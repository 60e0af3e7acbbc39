"""An answer as a record of Agent Trace 0.1.0 (https://agent-trace.dev), which other attribution tools read."""

import os
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from urllib.parse import quote

from gitplus import __version__
from gitplus.audit.documents import Json
from gitplus.links.answers import Account, Answer, Line
from gitplus.links.documents import link_document, printable
from gitplus.links.why import Why
from gitplus.records import ids
from gitplus.records.document import known

VERSION = "0.1.0"
_MAX_MODEL_ID = 250


def trace_record(why: Why, answer: Answer) -> Json:
    """Line numbers are those of the answer's revision. Lines that no session is sure of are left out."""
    files = [(answer, answer.lines)] if answer.path else _touched(why, answer)
    return known(
        version=VERSION,
        id=ids.new_id(),
        timestamp=ids.timestamp(ids.now_ms()),
        vcs={"type": "git", "revision": answer.revision} if answer.revision else None,
        tool={"name": "gitplus", "version": __version__},
        files=[
            {"path": printable(file.path or ""), "conversations": conversations}
            for file, lines in files
            if (conversations := list(_conversations(file, lines)))
        ],
        metadata={"gitplus": {"sessions": [link_document(account.link) for account in answer.sessions]}},
    )


def _touched(why: Why, answer: Answer) -> Iterator[tuple[Answer, list[Line]]]:
    """The files that the commits changed, and what is left of those commits' lines in the last of them."""
    oids, files = {linked.commit.oid for linked in answer.commits}, why.authors.files
    if answer.revision and answer.sessions:
        paths = sorted({path for entries in files.in_commits(oids).values() for path, _, _ in entries})
        for path, blob in zip(paths, files.blobs([(answer.revision, path) for path in paths]), strict=True):
            if blob and not files.text(blob).opaque:
                file = why.file(os.fsdecode(path), answer.revision)
                yield file, [line for line in file.lines if line.commit in oids]


def _conversations(answer: Answer, lines: list[Line]) -> Iterator[Json]:
    """One for each session and model."""
    for account in answer.sessions:
        name, models = account.link.session, _models(account)
        by_model: defaultdict[str | None, list[Line]] = defaultdict(list)
        for line in lines:
            if line.session == name:
                by_model[models.get(line.invocation)].append(line)
        for model, own in by_model.items():
            runs = [[line for _, line in run] for _, run in groupby(enumerate(own), lambda at: at[1].number - at[0])]
            invocations = dict.fromkeys(line.invocation for line in own if line.invocation)
            yield known(
                url=f"gitplus:session/{quote(name)}",
                contributor=known(type="ai", model_id=model),
                ranges=[{"start_line": run[0].number, "end_line": run[-1].number} for run in runs],
                related=[{"type": "invocation", "url": f"gitplus:record/{one}"} for one in invocations] or None,
            )


def _models(account: Account) -> dict[str | None, str]:
    """`provider/model` by Invocation. Under None is the session's model, if it used only one."""
    found: dict[str | None, str] = {}
    for row in account.session.projection.invocations if account.session else ():
        if row.call and (model := row.call.fact.model) and (name := model.response or model.requested):
            whole = f"{model.provider}/{name}" if model.provider and "/" not in name else name
            found[row.first.record] = whole[:_MAX_MODEL_ID]
    if len(names := set(found.values())) == 1:
        found[None] = names.pop()
    return found
