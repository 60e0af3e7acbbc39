"""Records past sessions from the agents' own transcripts, leaving out the calls that are on record already."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from gitplus.audit.index import Holdings
from gitplus.audit.session import Reader
from gitplus.audit.summing_up import sum_up_in_passing
from gitplus.capture import routing
from gitplus.capture.recorder import Recorder
from gitplus.capture.transcripts import files, search
from gitplus.capture.transcripts.parser import Head
from gitplus.capture.transcripts.record import record_files
from gitplus.capture.transcripts.search import Family
from gitplus.errors import BadInput
from gitplus.git import refs
from gitplus.git.repository import Repository
from gitplus.ledger.writer import Writer
from gitplus.progress import track
from gitplus.records import ids
from gitplus.records.trace import IMPORT
from gitplus.work.opening import open_session


@dataclass
class Imported:
    """`sessions` gained records. `known` counts the calls that were left out because another session holds them."""

    sessions: list[str] = field(default_factory=list)
    calls: int = 0
    known: int = 0


def find(repository: Repository, named: Sequence[Path], fault: Callable[[str], None]) -> list[Family]:
    """The repository's sessions in the `named` folders, or in the agents' own. A named file is taken as it is."""
    holds = search.inside(repository)

    def heads(paths: Iterable[Path], *, asked_for: bool) -> Iterator[tuple[Path, Head]]:
        for path in paths:
            try:
                head = files.read_head(path)
            except BadInput as error:
                fault(str(error))
                continue
            if head and (asked_for or holds(head.folder)):
                yield path, head
            elif asked_for:
                fault(
                    f"{path} is not a Claude Code or Codex transcript. Give a .jsonl file as they write it, in UTF-8."
                )

    folders = [path for path in named if path.is_dir()] if named else search.homes(os.environ)
    found = dict(heads((path for folder in folders for path in search.under(folder)), asked_for=False))
    found.update(heads((path for path in named if not path.is_dir()), asked_for=True))
    return search.families(found.items())


def import_sessions(writer: Writer, families: Sequence[Family], fault: Callable[[str], None]) -> Imported:
    """Record each family into its own session. Raises StorageError, and a later import then goes on from there."""
    result, by_session = Imported(), {family.session: family for family in families}
    recorder = Recorder(writer, routing.by_signal, None)
    with closing(recorder), Reader(writer.store) as reader, closing(Holdings(reader)) as holdings:
        for session in track("Importing", by_session):
            family = by_session[session]
            known, opening = partial(holdings.elsewhere, session), partial(_open, writer, family)
            recorded = record_files(recorder, family.paths, session, IMPORT, known, opening)
            for message in recorded.faults:
                fault(message)
            result.calls += recorded.calls
            result.known += recorded.known
            if recorded.records:
                result.sessions.append(session)
                holdings.changed(session)
    sum_up_in_passing(writer, result.sessions)
    return result


def _open(writer: Writer, family: Family) -> None:
    if refs.read(writer.store.records, ids.SESSION_REFS + family.session) is None:
        branch = family.head.branch
        open_session(writer, family.session, family.head.agent, f"refs/heads/{branch}" if branch else "")
