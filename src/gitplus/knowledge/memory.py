"""Repository Memory. It is distilled at each asking and never written to Git, where its text could not be erased."""

import re

from gitplus.git import refs
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.document import Document
from gitplus.work.gists import gists

MAX_UNITS = 16_384
"""The size of the text, in UTF-16 code units."""
REFERENCE_NOTE = "refs/notes/hub/memory"
_CITED = 3
_KIND = re.compile(r"([^:]{1,23}):(?!//) ?(.+)").fullmatch


class Source(Document):
    """The record that holds a note, and the commit that its session had reached."""

    session: str
    record: str
    commit: str | None = None


class Entry(Document):
    """`sources` has one for each session that observed it, newest first."""

    kind: str
    text: str
    observations: int
    sources: list[Source]

    def lines(self) -> list[str]:
        cited = ", ".join(source.session for source in self.sources[:_CITED])
        return [f"- {self.kind}: {self.text}", f"  [{self.observations} observation(s); sessions {cited}]"]


class Memory(Document):
    """Its own JSON document. `omitted` counts the entries that did not fit."""

    sessions: int
    entries: list[Entry]
    omitted: int

    def lines(self) -> list[str]:
        """The reference's text."""
        heading = f"# Repository memory, distilled from {self.sessions} session(s)"
        return [heading, "", *(line for entry in self.entries for line in entry.lines())]


def distill(store: Store, most: int | None = MAX_UNITS) -> Memory:
    """The notes that most sessions made come first, then the newest. `most` bounds the text."""
    sessions = gists(store)
    found: dict[str, Entry] = {}
    for name in sorted(sessions, key=_age, reverse=True):
        for note in sessions[name].notes:
            if line := " ".join(note.text.split()):
                kind, text = (split[1].strip(), split[2]) if (split := _KIND(line)) else ("note", line)
                entry = found.setdefault(_folded(f"{kind}: {text}"), Entry(kind, text, 0, []))
                if not entry.sources or entry.sources[-1].session != name:
                    entry.sources.append(Source(name, note.record, note.commit))
                    entry.observations += 1
    entries = sorted(found.values(), key=lambda entry: -entry.observations)
    kept = entries if most is None else _fitting(entries, most - _units(Memory(len(sessions), [], 0).lines()))
    return Memory(len(sessions), kept, len(entries) - len(kept))


def withdraw_note(store: Store) -> None:
    """Drop the reference's copy of the memory if it repeats a note that no longer stands. It can be distilled again."""
    records = store.records
    if head := refs.read(records, REFERENCE_NOTE):
        patches = records.git("log", "--root", "--patch", "--text", "--format=", "--no-color", "--no-ext-diff", head)
        copied = {_folded(line[3:]) for line in patches.decode(errors="replace").split("\n") if line.startswith("+- ")}
        if copied - {_folded(f"{entry.kind}: {entry.text}") for entry in distill(store, None).entries}:
            refs.move(records, {REFERENCE_NOTE: refs.Move(head, None)}, my_turn=False)


def _fitting(entries: list[Entry], room: int) -> list[Entry]:
    kept = []
    for entry in entries:
        if len(entry.text) < room and (size := _units(entry.lines())) <= room:
            kept.append(entry)
            room -= size
    return kept


def _age(session: str) -> tuple[int, str]:
    return ids.id_time(session) or 0, session


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _units(lines: list[str]) -> int:
    return sum(len(line.encode("utf-16-le")) // 2 + 1 for line in lines)
