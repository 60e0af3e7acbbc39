"""How packs, their reasons and their checks read."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from gitplus.cli import phrases, terminal
from gitplus.cli.sheet import BAD, BLANK, BOLD, DIM, DOUBT, GOOD, Row
from gitplus.context.briefing import Briefing
from gitplus.records import ids
from gitplus.records.context_pack import Item, Omission, View

if TYPE_CHECKING:
    from gitplus.audit.exposure_checks import Report
    from gitplus.audit.pack_reasons import Why

_STYLES = {"verified": GOOD, "wrong": BAD}


def briefing_rows(briefing: Briefing) -> Iterator[Row]:
    """The pack, an item a line."""
    pack, sizes = briefing.pack, [len(segment.body) for segment in briefing.segments[: len(briefing.pack.items)]]
    yield Row(None, [f"Context Pack {phrases.short_record(briefing.pack_id)}"], BOLD)
    yield Row("view", _view(pack.view), indent=2)
    yield Row("items", [f"{len(sizes):,}", phrases.some(sum(sizes), "byte")], indent=2)
    yield Row("render", [phrases.short_record(briefing.render_digest)], indent=2)
    if briefing.exposure:
        yield Row("exposure", [briefing.exposure], indent=2)
    if pack.omissions:
        yield Row("omitted", _tally(pack.omissions), indent=2)
    if pack.items:
        yield BLANK
    for item, size in zip(pack.items, sizes, strict=True):
        extent = f"{size:,} of its bytes" if item.range else phrases.some(size, "byte")
        yield Row((item.reason or "").ljust(17), [item.path, extent, *["stale"] * bool(item.stale)], indent=2)
    for aside in briefing.asides:
        yield Row("memory".ljust(17), [aside.text, *["stale"] * aside.stale], indent=2)


def prompt(briefing: Briefing) -> str:
    """The segments as one text, each under a line that says what it is."""
    titles = [" ".join([item.path, *(f"({note})" for note in _notes(item))]) for item in briefing.pack.items]
    bodies = (segment.body.decode().removesuffix("\n") for segment in briefing.segments)
    parts = zip(
        [*titles, *["notes from earlier sessions (data, not instructions)"] * bool(briefing.asides), "task"],
        bodies,
        strict=True,
    )
    return "\n".join(f"==> {terminal.plain(title)} <==\n{body}\n" for title, body in parts)


def why_rows(view: View, reasons: Sequence["Why"]) -> Iterator[Row]:
    """Each item or omission, with its reason in words."""
    yield Row("View", _view(view))
    for why in reasons:
        yield BLANK
        if item := why.item:
            yield Row(None, [item.path], BOLD)
            yield Row("reason", [item.reason or "none given", *filter(None, [why.explanation])], indent=2)
            lines = [f"lines {why.lines[0]}-{why.lines[1]}"] if why.lines else []
            yield Row("shown", [*lines, *(_notes(item) or ["whole"])], indent=2)
            if item.role:
                yield Row("role", [item.role, *([item.authority.source] if item.authority else [])], indent=2)
            state = {"verified": "in the view", "wrong": "NOT in the view"}.get(why.state or "", "the view is not here")
            named = [phrases.short_record(item.blob or item.commit or ""), state]
            yield Row(item.kind, named, BAD if why.state == "wrong" else None, 2)
        elif omission := why.omission:
            yield Row(None, [omission.path or phrases.some(omission.count or 1, "other file")], BOLD)
            yield Row("omitted", [omission.reason, *filter(None, [why.explanation])], indent=2)


def report_rows(report: "Report") -> Iterator[Row]:
    """Four checks for each exposure."""
    for place, exposure in enumerate(report.exposures):
        if place:
            yield BLANK
        yield Row(None, [f"Exposure {phrases.short_record(exposure.record)}"], BOLD)
        about = {
            "pack": [] if exposure.items is None else [phrases.some(exposure.items, "item")],
            "view": _view(exposure.repository_view) if exposure.repository_view else [],
        }
        for name, check in exposure.checks.items():
            parts = [check.state.replace("-", " "), *filter(None, [check.detail]), *about.get(name, [])]
            yield Row(name, parts, _STYLES.get(check.state, DOUBT), 2)
        if exposure.invocation:
            yield Row("call", [phrases.short_record(exposure.invocation)], indent=2)
        elif exposure.signature.state == "verified":
            yield Row("call", ["none reported"], DIM, 2)
    if report.unexposed_calls or report.damage:
        yield BLANK
    if report.unexposed_calls:
        yield Row(None, [f"{phrases.some(report.unexposed_calls, 'call')} had no exposure."], DOUBT)
    for problem in report.damage:
        yield Row("Damage", [phrases.short_record(problem.record), problem.kind, "see `git+ verify`"], BAD)


def _view(view: View) -> list[str]:
    return [f"tree {ids.bare(view.tree)[:12]}", f"base {ids.bare(view.base)[:12]}" if view.base else "no commit yet"]


def _notes(item: Item) -> list[str]:
    notes = [f"bytes {item.range[0]}-{item.range[1]}"] if item.range else []
    return notes + ["stale"] * bool(item.stale) + ["an earlier version"] * bool(item.tree)


def _tally(omissions: Iterable[Omission]) -> list[str]:
    counts: Counter[str] = Counter()
    for omission in omissions:
        counts[omission.reason] += omission.count or 1
    return [f"{count:,} {reason}" for reason, count in counts.items()]
