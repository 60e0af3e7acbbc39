"""Concepts, and how each stands."""

from collections import Counter
from collections.abc import Iterator

from gitplus.cli import phrases, terminal
from gitplus.cli.sheet import BAD, BOLD, DIM, DOUBT, GOOD, Row
from gitplus.knowledge.checking import Checked, Report

_STYLES = {"current": GOOD, "unchanged": GOOD, "verified": GOOD, "invalid": BAD}
_RANGE_WORDS = {True: ["the cited lines are still in it"], False: ["so have the cited lines"], None: []}


def concept_table(report: Report) -> list[str]:
    """`knowledge list`."""
    rows = [[c.id, c.status or "-", c.standing, c.title or c.type or ""] for c in report.concepts]
    return terminal.fitted(terminal.table(["CONCEPT", "STATUS", "STANDING", "TITLE"], rows, []))


def report_rows(report: Report) -> Iterator[Row]:
    """`knowledge check`: each Concept, then how many stand how."""
    for concept in report.concepts:
        yield from _rows(concept)
    counts = [f"{count:,} {name}" for name, count in Counter(c.standing for c in report.concepts).items()]
    yield Row(None, [phrases.some(len(report.concepts), "Concept"), *counts], BOLD)


def _rows(concept: Checked) -> Iterator[Row]:
    status = [concept.status] if concept.status and concept.status != "stable" else []
    yield Row(None, [concept.id, concept.standing, *status], _STYLES.get(concept.standing, DOUBT))
    yield from (Row("error", [error], BAD, 2) for error in concept.errors)
    if concept.stale_after:
        yield Row("review", [f"due {phrases.local_time(concept.stale_after.isoformat())}"], None, 2)
    for item in concept.evidence:
        yield Row(item.state, [item.path, *_RANGE_WORDS[item.range_kept]], _STYLES.get(item.state, DOUBT), 2)
        yield Row("", [f"now {item.current}"] if item.current else [], DIM, 2)
    for cited in concept.citations:
        parts = [phrases.short_record(cited.record), cited.state.replace("-", " "), *filter(None, [cited.type])]
        yield Row("cites", parts, _STYLES.get(cited.state, DOUBT), 2)
