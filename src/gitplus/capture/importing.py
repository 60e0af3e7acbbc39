"""Records past sessions from the agents' own transcripts, leaving out the calls that are on record already."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from gitplus.audit import copies
from gitplus.audit.index import Holdings
from gitplus.audit.reader import Reader
from gitplus.audit.summing_up import sum_up_in_passing
from gitplus.capture import routing
from gitplus.capture.recorder import Recorder
from gitplus.capture.transcripts import files, search
from gitplus.capture.transcripts.parser import Head
from gitplus.capture.transcripts.record import Transcripts
from gitplus.capture.transcripts.search import Family
from gitplus.errors import BadInput
from gitplus.git import refs
from gitplus.git.repository import Repository
from gitplus.ledger.writer import Writer
from gitplus.privacy.labels import label
from gitplus.progress import track
from gitplus.records import ids
from gitplus.records.session import SessionAgent, SessionOpened
from gitplus.records.trace import IMPORT, InvocationTelemetry

_MAX_KEYS = 500_000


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
    by_session = {family.session: family for family in families}
    with (
        closing(Recorder(writer, routing.by_signal, None)) as recorder,
        closing(Transcripts(recorder, IMPORT, partial(_open, writer, by_session))) as transcripts,
        Reader(writer.store) as reader,
        closing(Holdings(reader)) as holdings,
    ):
        held, recorded = _Held(holdings, transcripts), transcripts.recorded
        for session in track("Importing", by_session):
            transcripts.read(session, by_session[session].paths, partial(held.elsewhere, session))
            while recorded.faults:
                fault(recorded.faults.pop(0))
        transcripts.write()
    sum_up_in_passing(writer, recorded.sessions)
    return Imported(list(recorded.sessions), recorded.calls, recorded.known)


class _Held:
    """Reading a session back costs as much as importing it. That is done only once another shares a key with it."""

    def __init__(self, holdings: Holdings, transcripts: Transcripts) -> None:
        self._holdings, self._transcripts = holdings, transcripts
        self._unread: dict[int, str] = {}

    def elsewhere(self, session: str, calls: Sequence[InvocationTelemetry]) -> set[int]:
        """The places of the `calls` that another session holds, one of this import included."""
        keys = {key for call in calls for _, _, key, *_ in copies.keys(session, 0, call, [call])}
        if len(self._unread) > _MAX_KEYS:
            due, self._unread = set(self._unread.values()), {k: s for k, s in self._unread.items() if s == session}
        else:
            due = {self._unread.get(key, session) for key in keys}
        if due := due - {session}:
            self._transcripts.write()
            for other in due:
                self._holdings.changed(other)
        self._unread |= dict.fromkeys(keys, session)
        return self._holdings.elsewhere(session, calls)


def _open(writer: Writer, families: Mapping[str, Family], sessions: list[str]) -> None:
    facts = {}
    for session in sessions:
        if refs.read(writer.store.records, ref := ids.SESSION_REFS + session) is None:
            head = families[session].head
            branch = label(head.branch and f"refs/heads/{head.branch}")
            facts[ref] = [SessionOpened(agent=SessionAgent(head.agent, "", ""), prompt="", role="user", branch=branch)]
    writer.append(facts)
