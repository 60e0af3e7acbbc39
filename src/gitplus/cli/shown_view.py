"""How the audit words what the model was shown: in each Invocation, at the end, and as the story of one file."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from gitplus.audit.presence import Edit, Presence, Shown
from gitplus.audit.projection import Invocation, Projection
from gitplus.cli import phrases
from gitplus.cli.sheet import BAD, BLANK, BOLD, DOUBT, Row
from gitplus.records import ids, trace
from gitplus.records.context_pack import OWN_WORDS

if TYPE_CHECKING:
    from gitplus.audit.story import Event, Story

_SOURCES = {trace.TAP: "seen by the tap", trace.REQUEST_LOG: "read from the agent's log afterwards"}
_UNSEEN = {
    "provider-history": "the provider holds earlier conversation",
    "provider-edits": "the provider may drop parts of the request",
    "system-prompt": "the system prompt",
    "attachment": "an image or uploaded file",
    "not-searched": "text that there was no time to search for",
    "ambiguous": "text that several files have",
    "item-limit": "more excerpts than a pack holds",
}
_IN_CONTEXT = {"present": "in context", "absent": "not in context", "unknown": "context unknown"}


def context_rows(row: Invocation, among_exposed: bool) -> Iterator[Row]:
    if row.exposure is None:
        if among_exposed:
            yield Row(None, ["no exposure: what it was shown is unknown"], DOUBT)
        return
    fact, shown = row.exposure.fact, row.shown
    source = _SOURCES.get(fact.capture.transport) if fact.capture else None
    yield Row("exposure", [phrases.short_record(row.exposure.first.record), *filter(None, [source])])
    if shown and shown.pack is None:
        yield Row("shown", [f"unknown: the pack is {shown.standing.replace('-', ' ')}"], _style(shown))
    elif shown and shown.pack:
        files = phrases.some(len(shown.files), "file") if shown.files else "no file of the repository"
        yield Row("shown", [files, f"tree {ids.bare(shown.pack.view.tree)[:12]}"])
        yield from _differences(shown)
        if fact.dropped_pieces:
            yield Row("dropped", [f"{phrases.some(fact.dropped_pieces, 'text')} of earlier answers and tool results"])
        doubts = [*(fact.unseen or ()), *(one.reason for one in shown.pack.omissions or () if fact.from_request)]
        held = [f"{phrases.some(len(shown.held), 'file')} may still be there"] if shown.held else []
        yield Row("unknown", [_UNSEEN.get(doubt, doubt) for doubt in doubts] + held, DOUBT)


def edit_rows(row: Invocation) -> Iterator[Row]:
    """The files that changed after the call. One that it could not see is marked."""

    def named(edit: Edit) -> str:
        blind = edit.before and edit.after and row.shown and row.shown.state_of(edit.path) == "absent"
        return f"{edit.path} (not in context)" if blind and not edit.uncertain else edit.path

    for verb in ("created", "edited", "deleted") if row.edits else ():
        yield Row(verb, phrases.few([named(edit) for edit in row.edits if _verb(edit.before, edit.after) == verb]))


def closing_rows(projection: Projection) -> Iterator[Row]:
    """The files that no call was shown as they ended up."""
    if projection.final_blobs is None:
        if projection.invocations and not any(row.exposures for row in projection.invocations):
            yield from [BLANK, Row(None, ["No call has an exposure, so what the model was shown is unknown."])]
        return
    news = (one for row in projection.invocations if row.shown for one in (*row.shown.entered, *row.shown.changed))
    latest = {one.path: one for one in news if not one.own_words}
    final = projection.final_blobs
    changed = sorted(path for path, one in latest.items() if path in final and not _has(one, final[path]))
    if changed:
        yield from [BLANK, Row(None, ["Changed since the model last read them"], BOLD)]
        yield Row(None, phrases.few(changed), None, 2)
        yield Row(None, ["`--file PATH` tells the story of one."], None, 2)


def story_rows(story: "Story", invocations: int) -> Iterator[Row]:
    yield from [BLANK, Row(None, [f"File {story.path}"], BOLD)]
    unknown = [f"unknown for {story.unknown_in:,}"] if story.unknown_in else []
    yield Row(
        None, [f"in context for {story.shown_in:,} of {phrases.some(invocations, 'Invocation')}", *unknown], None, 2
    )
    several = len({event.lane for event in story.events if event.lane}) > 1
    for event in story.events:
        where = [f"Invocation {event.number} ({phrases.short_record(event.invocation)})"] if event.invocation else []
        if event.kind == "edited":
            where = [f"after {where[0]}"] if where else []
        lane = [event.lane] if several and event.lane else []
        label = _verb(event.before_blob, event.after_blob) if event.kind == "edited" else event.kind
        blind = event.context == "absent" and label == "edited"
        yield Row(label, [*where, *lane, *_told(event)], DOUBT if blind or event.kind == "dropped" else None, 2)
    if not story.events:
        yield Row(None, ["Nothing shows that it was read or edited. Paths start at the current folder."], None, 2)


def _told(event: "Event") -> list[str]:
    match event.kind:
        case "shown" | "changed":
            flags = {"an outdated version": event.outdated, "as the model wrote it": event.own_words}
            extent = "whole" if event.whole else f"lines {_lines(event.lines)}" if event.lines else "in part"
            return [extent, *(flag for flag, is_on in flags.items() if is_on)]
        case "held":
            return ["not in the request, but the provider may hold it"]
        case "compaction":
            pressure = [f"after {event.input_pressure:.0%} input pressure"] if event.input_pressure else []
            return [str(event.evidence), *pressure]
        case "edited":
            context = [_IN_CONTEXT[event.context]] if event.context and event.before_blob else []
            return [*context, *([f"by tool {event.tool}"] if event.tool else [])]
        case "committed":
            return [ids.bare(event.commit or "")[:12]]
    return []


def _differences(shown: Shown) -> Iterator[Row]:
    yield Row("entered", phrases.few([_extent(one) for one in shown.entered]))
    yield Row("changed", phrases.few([_extent(one) for one in shown.changed]))
    yield Row("left", phrases.few(shown.left), DOUBT)


def _extent(one: Presence) -> str:
    notes = ["outdated"] * one.outdated + ["own words"] * one.own_words
    part = "" if one.whole else f":{_lines(one.lines)}" if one.lines else " (part)"
    return one.path + part + (f" ({', '.join(notes)})" if notes else "")


def _has(one: Presence, blob: str | None) -> bool:
    return any(blob in (item.blob, item.commit) for item in one.items if blob and item.reason != OWN_WORDS)


def _lines(lines: Sequence[tuple[int, int]]) -> str:
    named = [str(first) if first == last else f"{first}-{last}" for first, last in lines[:4]]
    return ",".join(named + ["…"] * (len(lines) > len(named)))


def _verb(before: str | None, after: str | None) -> str:
    return "edited" if before and after else "created" if after else "deleted"


def _style(shown: Shown) -> dict[str, object]:
    return BAD if shown.standing == "wrong" else DOUBT
