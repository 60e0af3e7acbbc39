"""Draws Invocations and operations in their lanes, side by side, in the order that they were recorded."""

from gitplus.audit.projection import Invocation, Operation, Projection
from gitplus.cli import shown_view
from gitplus.cli.invocation_view import heading_rows, operation_row, sections_of
from gitplus.cli.sheet import BLANK, Row, Sheet
from gitplus.records.trace import AgentOperation

_MAX_COLUMNS = 8


def draw(sheet: Sheet, projection: Projection) -> None:
    """A lane keeps its column from its first entry to its last. Past eight, lanes share the last column."""
    entries: list[Invocation | Operation] = [*projection.invocations, *filter(_tells, projection.operations)]
    entries.sort(
        key=lambda entry: entry.first.position if isinstance(entry, Invocation) else entry.thing.first.position
    )
    last = {entry.lane: entry for entry in entries}
    parents = {lane.id: lane.parent for lane in projection.lanes}
    exposed = any(row.exposures for row in projection.invocations)
    columns: list[str | None] = []
    previous: Invocation | Operation | None = None
    for entry in entries:
        if previous is None or isinstance(entry, Invocation) or isinstance(previous, Invocation):
            sheet.add(BLANK, _gutter(columns))
        is_new = entry.lane not in columns
        column = _claim(columns, entry.lane)
        if is_new and len(last) > 1:
            origin = [f"started from {parents[entry.lane]}"] if parents.get(entry.lane) else []
            sheet.add(Row(None, [f"lane {entry.lane}", *origin]), _gutter(columns, column, "╷"), _gutter(columns))
        head, *body = heading_rows(entry) if isinstance(entry, Invocation) else [operation_row(entry)]
        if isinstance(entry, Invocation) and len(last) > 1:
            head = head._replace(parts=[*head.parts, entry.lane])
        below = _gutter(columns, column, " " if last[entry.lane] is entry else "│")
        sheet.add(head, _gutter(columns, column, "●" if isinstance(entry, Invocation) else "○"), below)
        for row in body:
            sheet.add(row, below)
        for title, rows in sections_of(entry, among_exposed=exposed) if isinstance(entry, Invocation) else ():
            sheet.add_section(title, rows, below)
        if last[entry.lane] is entry:
            columns[column] = None
            while columns and columns[-1] is None:
                columns.pop()
        previous = entry
    for row in shown_view.closing_rows(projection):
        sheet.add(row)


def _tells(operation: Operation) -> bool:
    """The run of an agent with no name only wraps the calls that are drawn anyway."""
    fact = operation.thing.fact
    return not isinstance(fact, AgentOperation) or bool(fact.agent and fact.agent.name)


def _claim(columns: list[str | None], lane: str) -> int:
    if lane not in columns:
        if None not in columns and len(columns) < _MAX_COLUMNS:
            columns.append(None)
        columns[columns.index(None) if None in columns else -1] = lane
    return columns.index(lane)


def _gutter(columns: list[str | None], column: int = -1, mark: str = "") -> str:
    return "".join((mark if place == column else "│" if lane else " ") + " " for place, lane in enumerate(columns))
